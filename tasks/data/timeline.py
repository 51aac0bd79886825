"""The rows of a table in time order: which of them train, and which validate."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import bdtrc

from ...bounds import clopper_pearson
from ...configs.errors import InputError, counted
from ...configs.plan import Recipe
from ..splits.time_cut import Clock, Period
from .cells import Cells
from .convert import clock_of
from .features import Rows
from .schema import Schema

_FEWEST_EARLIER, _FEWEST_STEPS = 5, 2
_FALSE_ALARM = 1e-4


@dataclass(frozen=True)
class Timeline:
    """For each row in use."""

    times: NDArray[np.float64]
    in_window: NDArray[np.bool_]
    period: Period

    def take(self, rows: Rows) -> "Timeline":
        """In another order."""
        return Timeline(self.times[rows], self.in_window[rows], self.period)

    def blocks(self, recipe: Recipe) -> pd.Series | None:
        """Each row's block as its group, if the plan has blocks."""
        return blocks_of(Clock(self.times, self.period.is_calendar), recipe)


def blocks_of(clock: Clock, recipe: Recipe) -> pd.Series | None:
    """Named alike in every table."""
    return None if recipe.block is None else as_names(clock.steps(recipe))


def as_names(times: NDArray[np.float64]) -> pd.Series:
    """Times as categories."""
    return pd.Series(times + 0.0, dtype="category").cat.rename_categories(str)


def timeline_of(
    cells: Cells, schema: Schema, recipe: Recipe, is_labelled: NDArray[np.bool_]
) -> tuple[Rows, Timeline]:
    """The rows in use, with their timeline. Raises InputError if the plan's cut will not do."""
    clock = clock_of(cells, schema)
    earlier, window = clock.cut(recipe, clock.times[is_labelled].max(initial=-np.inf))
    trained, validated = clock.times[earlier & is_labelled], clock.times[window & is_labelled]
    units = len(validated if recipe.block is None else np.unique(clock.steps(recipe)[window]))
    if len(trained) < _FEWEST_EARLIER or min(units, len(validated)) < _FEWEST_STEPS:
        raise InputError(
            f"The cut leaves {counted(len(trained), 'row')} to train on, and "
            f"{counted(units, 'row' if recipe.block is None else 'block')} in the window. "
            f"Change --window{', --gap' * bool(recipe.gap)}{', --block' * bool(recipe.block)}."
        )
    period = Period(
        is_calendar=clock.is_calendar,
        start=trained.min(),
        trained_until=trained.max(),
        window_from=validated.min(),
        window_until=validated.max(),
        window_rows=len(validated),
    )
    lacking = ~is_labelled[earlier][np.argsort(clock.times[earlier], kind="stable")]
    usual_share = _usual_share(lacking, lacking[-int(window.sum()) :])
    _require_labels(clock.times[window], ~is_labelled[window], usual_share, period)
    rows = np.flatnonzero((earlier | window) & is_labelled)
    return rows, Timeline(clock.times[rows], window[rows], period)


def _usual_share(lacking: NDArray[np.bool_], of_late: NDArray[np.bool_]) -> float:
    """Of rows that never get a label. A time before labelling began is no excuse."""
    return min(float(lacking.mean()), clopper_pearson(int(of_late.sum()), len(of_late), 0.01))


def _require_labels(times: NDArray, lacking: NDArray, usual_share: float, period: Period) -> None:
    """No stretch at the window's end may lack labels more often than the earlier rows do."""
    newest_first = np.argsort(-times, kind="stable")
    so_far = np.cumsum(lacking[newest_first])
    ends = np.flatnonzero((np.diff(times[newest_first], append=-np.inf) < 0) & (so_far > 0))
    chances = bdtrc(so_far[ends] - 1, ends + 1, usual_share)
    if chances.min(initial=1) < _FALSE_ALARM:
        since = period.text(times[lacking].min())
        raise InputError(
            f"In the window, {counted(int(lacking.sum()), 'row')} from {since} on have no label. "
            "The labels that come first are seldom a fair sample, so end the window where they "
            "are complete, with --until and a date, or a delay such as 30d."
        )
