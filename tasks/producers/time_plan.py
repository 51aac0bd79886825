"""Settle which certificate rows in time order get: the next period's, or the window's."""

import shlex
from typing import Any, NamedTuple

from ...configs.errors import InputError
from ...configs.plan import Recipe
from ...configs.settings import NEXT_PERIOD
from ..data.cells import Cells
from ..data.convert import clock_of, labels_of
from ..data.schema import Column, Schema
from ..splits.period_choice import NoPeriods, choose_periods, require_no_setting_of_the_window
from .slice_names import slice_columns


class TimePlan(NamedTuple):
    """What the time stamps settle of a run."""

    schema: Schema
    settings: dict[str, Any]
    """The values that they give to keys of the plan."""
    why_window: str | None = None
    notices: tuple[str, ...] = ()


def time_plan(recipe: Recipe, cells: Cells, schema: Schema, *, trains: bool) -> TimePlan:
    """Choose the next period's certificate where the plan and the times allow it.

    Raises InputError if the plan needs that one, and they do not.
    """
    if schema.time is None:
        return TimePlan(schema, {})
    try:
        require_no_setting_of_the_window(recipe)
        clock = clock_of(cells, schema)
        labelled = clock.labelled_times(recipe, labels_of(cells, schema).notna().to_numpy())
        periods = choose_periods(recipe, labelled, clock.length(recipe, "gap"), trains=trains)
    except NoPeriods as reason:
        _require_window_will_do(recipe, reason)
        return TimePlan(schema, {"period": None}, str(reason))
    settings = {
        "route": NEXT_PERIOD,
        "subject": "single",
        "period": periods.length,
        "splits": len(periods.steps),
        "group": None,
        "group_repeats": False,
    }
    notices = _needless_groups(recipe, schema)
    if schema.group is not None:
        columns = schema.columns
        if schema.group in slice_columns(recipe, schema):
            columns = (*columns, Column(name=schema.group, kind="dropped"))
        schema = schema.model_copy(update={"group": None, "columns": columns})
    return TimePlan(schema, settings, None, tuple(notices))


def _require_window_will_do(recipe: Recipe, reason: NoPeriods) -> None:
    refusal = f"The next period cannot be certified, because {reason}."
    if recipe.is_of_next_period:
        raise InputError(f"{refusal} For the window's certificate, leave out --route.") from None
    if recipe.group is not None or recipe.group_repeats:
        raise InputError(
            f"{refusal} Its certificate needs no groups, but the window's is not proved for groups "
            "that last through time. For that one, count stretches of time with --block 1d, or "
            "keep one row of each group."
        ) from None


def _needless_groups(recipe: Recipe, schema: Schema) -> list[str]:
    reason = "is not needed, since the rows of a period may depend on each other in any way."
    if schema.group is not None:
        return [
            f"--group {shlex.quote(schema.group)} {reason} The column is left out, and the claims "
            "are about all of the period's rows, from old and new groups alike."
        ]
    return [f"--group-repeats {reason}"] if recipe.group_repeats else []
