"""The plans of the jobs that put a certified model to later rows."""

from typing import Annotated

from pydantic import Field

from .plan import Operation
from .plan_values import Alias, Attempts, Confidence, Margin, Share
from .reading import FileOptions


class ComparePlan(Operation, FileOptions, frozen=True):
    """Each model is a bundle's folder, an MLflow run id or a registry name."""

    challenger: str
    champion: str
    margin: Margin = 0.0
    promote: Alias = None
    confidence: Confidence = 0.95
    attempts: Attempts = 1
    growing: bool = False
    """The rows keep growing, and the bound must hold however often they are looked at."""


class MonitorPlan(Operation, FileOptions, frozen=True):
    monitor: str
    """A bundle's folder, an MLflow run id or a registry name."""
    alarm: Annotated[Share, Field(le=0.5)] | None = None
    """The chance of ever raising a false alarm. The first look fixes it."""
    key: str | None = None
