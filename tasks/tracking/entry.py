"""Prepare a plan whose model may be in MLflow. Only then is MLflow imported."""

from pathlib import Path

from ...configs.plan import Plan
from ..steps.preparing import Prepared, prepare


def prepare_plan(plan: Plan) -> Prepared:
    """As `prepare`, which takes only a model's file."""
    if not plan.model_is_in_mlflow:
        return prepare(plan, Path(plan.model) if plan.model else None)
    from .fetching import fetched_model

    with fetched_model(str(plan.model)) as file:
        return prepare(plan, file)
