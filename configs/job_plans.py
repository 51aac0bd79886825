"""The plans of the jobs on a certified model (audit, compare, monitor), and of a schedule."""

from pathlib import Path
from typing import Annotated, Self
from zoneinfo import available_timezones

from pydantic import BeforeValidator, Field, model_validator

from .by_class import costs_of
from .compared_measure import compared_measure
from .errors import InputError, unknown
from .plan_values import (
    Alias,
    Attempts,
    Confidence,
    Margin,
    Share,
    risk_of,
    seconds_in,
    spellings_from,
)
from .reading import FileOptions, Names
from .record import Record, as_tuple
from .settings import JobSettings
from .source import OnlyFiles, path_or_address


class AuditPlan(JobSettings, FileOptions, frozen=True):
    """What to audit, and how deeply. The options for reading a file apply to `data`."""

    audit: str | None = None
    """A bundle's folder, an MLflow run id or a registry name. With `registry`, a glob of names."""
    all: bool = False
    registry: bool = False
    key: Annotated[tuple[Path, ...], BeforeValidator(lambda keys: as_tuple(keys or ()))] = ()
    """The public keys, of which any one may have signed."""
    unlabeled: Annotated[Path | None, OnlyFiles] = None
    replay: bool = False
    sample: Annotated[int, Field(ge=1)] | None = None
    allow_import: bool = False
    fresh: Annotated[Path | str | None, BeforeValidator(path_or_address)] = None

    @property
    def model_name(self) -> str | None:
        """The model that is audited, if it is just one."""
        return self.audit


class ComparePlan(JobSettings, FileOptions, frozen=True):
    """Which two models to compare: bundles, by folder, run id or registry name, or two columns."""

    challenger: str
    champion: str
    measure: str | None = None
    """By default the cost, if there are costs, and otherwise the error."""
    positive: Annotated[
        str | None, BeforeValidator(lambda name: name if name is None else str(name))
    ] = None
    by: Names = ()
    margin: Margin = 0.0
    """How much worse the challenger may be: in each slice with `by`, and otherwise overall."""
    out: Path | None = None
    """The report's file."""
    promote: Alias = None
    confidence: Confidence = 0.95
    attempts: Attempts = 1
    growing: bool = False
    """The rows keep growing, and the bound must hold however often they are looked at."""

    # These are only for two columns of answers. A bundle has its own.
    target: str | None = None
    group: str | None = None
    map: Annotated[dict[str, str] | None, BeforeValidator(spellings_from)] = None
    cost: Annotated[dict[str, float | dict[str, float]] | None, BeforeValidator(costs_of)] = None
    accept: Names = ()

    @property
    def risk(self) -> float:
        """The chance that a bound of this comparison is false."""
        return risk_of(self.confidence, self.attempts)

    @property
    def model_name(self) -> str:
        """The alias that may move, or else the champion."""
        return self.promote or self.champion

    @model_validator(mode="after")
    def _measure_is_proved(self) -> Self:
        if self.measure is not None:
            compared_measure(self.measure)
        return self


class MonitorPlan(JobSettings, FileOptions, frozen=True):
    """Which model to watch, and how its rows are told apart."""

    monitor: str
    """A bundle's folder, an MLflow run id or a registry name."""
    alarm: Annotated[Share, Field(le=0.5)] | None = None
    """The chance of ever raising a false alarm. The first look fixes it."""
    key: str | None = None

    @property
    def model_name(self) -> str:
        """The model that is monitored."""
        return self.monitor


class Timing(Record, frozen=True):
    """When a schedule fires: by a cron line or at an interval."""

    cron: str | None = None
    interval: str | None = None
    timezone: str = "UTC"

    @property
    def seconds(self) -> int:
        """The interval in seconds. Raises InputError if it cannot be read."""
        if seconds := seconds_in(self.interval) or seconds_in(f"{self.interval}s"):
            return seconds
        raise InputError(f"Write the interval like 90s, 15m, 6h or 7d, not {self.interval!r}.")

    @model_validator(mode="after")
    def _says_when(self) -> Self:
        if (self.cron is None) == (self.interval is None):
            raise InputError('Give either --cron "0 6 * * MON" or --interval 7d.')
        if self.cron is not None and len(self.cron.split()) not in (1, 5, 6):
            raise InputError(
                f'A cron line has five fields, as in "0 6 * * MON", not {self.cron!r}.'
            )
        if self.cron is None:
            _ = self.seconds
        if self.timezone not in (zones := available_timezones()):
            raise unknown("time zone", self.timezone, sorted(zones))
        return self
