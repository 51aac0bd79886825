"""Cut a table by time: into earlier rows, and a window or periods that validate.

It also refuses the two flaws that would make such a cut mislead: labels that have not yet arrived,
and a mistyped time stamp far after all the others.
"""

import time
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import bdtrc

from ...bounds import clopper_pearson
from ...configs.errors import InputError, counted
from ...configs.plan import Recipe
from ...configs.plan_values import seconds_in
from ..splits.periods import Periods
from ..splits.time_cut import Clock, Period
from .cells import Cells
from .convert import clock_of, labels_of
from .features import Rows
from .schema import Schema

_FEWEST_EARLIER = 5
_FEWEST_STEPS = 2
_FALSE_ALARM = 1e-4

ZONE_SLACK = 86_400
"""The seconds by which an honest stamp can be ahead of this machine's clock."""
_FEW_ROWS, _FEW_SHARE = 3, 0.02
_TIMES_WIDER = 10


@dataclass(frozen=True)
class Timeline:
    """The time of each row in use, whether it is in the window, and the period they cover."""

    times: NDArray[np.float64]
    in_window: NDArray[np.bool_]
    period: Period
    periods: Periods | None = None
    """Those of a walk forward. The window is then all rows from the first of them on."""

    def take(self, rows: Rows) -> "Timeline":
        """Return the timeline of these rows, in this order."""
        return replace(self, times=self.times[rows], in_window=self.in_window[rows])

    def blocks(self, recipe: Recipe) -> pd.Series | None:
        """Return each row's block of time as its group, or None if the plan has no blocks."""
        return blocks_of(Clock(self.times, self.period.is_calendar), recipe)


def blocks_of(clock: Clock, recipe: Recipe) -> pd.Series | None:
    """Return each row's block, named alike in every table, or None if the plan has no blocks."""
    return None if recipe.block is None else as_names(clock.steps(recipe))


def as_names(times: NDArray[np.float64]) -> pd.Series:
    """Return times as a category column, which can be hashed or used as groups."""
    return pd.Series(times + 0.0, dtype="category").cat.rename_categories(str)


def timeline_of(
    cells: Cells, schema: Schema, recipe: Recipe, is_labelled: NDArray[np.bool_]
) -> tuple[Rows, Timeline]:
    """Return the labelled rows that the plan's cut uses, and their timeline.

    Raises InputError if either side has too few rows, or the window's newest labels are missing.
    """
    clock = clock_of(cells, schema)
    if recipe.is_of_next_period:
        return _timeline_of_periods(clock, recipe, is_labelled)
    earlier, window = clock.cut(recipe, clock.times[is_labelled].max(initial=-np.inf))
    trained = clock.times[earlier & is_labelled]
    validated = clock.times[window & is_labelled]
    units = len(validated if recipe.block is None else np.unique(clock.steps(recipe)[window]))
    if len(trained) < _FEWEST_EARLIER or min(units, len(validated)) < _FEWEST_STEPS:
        flags = ["--window"]
        if recipe.gap:
            flags.append("--gap")
        if recipe.block:
            flags.append("--block")
        raise InputError(
            f"The cut leaves {counted(len(trained), 'row')} to train on, and "
            f"{counted(units, 'row' if recipe.block is None else 'block')} in the window. "
            f"Change {', '.join(flags)}."
        )
    period = Period(
        is_calendar=clock.is_calendar,
        start=trained.min(),
        trained_until=trained.max(),
        window_from=validated.min(),
        window_until=validated.max(),
        window_rows=len(validated),
    )
    _require_labels(clock.times, earlier, window, is_labelled, period)
    rows = np.flatnonzero((earlier | window) & is_labelled)
    return rows, Timeline(clock.times[rows], window[rows], period)


def _timeline_of_periods(
    clock: Clock, recipe: Recipe, is_labelled: NDArray[np.bool_]
) -> tuple[Rows, Timeline]:
    assert recipe.period is not None and recipe.splits is not None
    labelled = clock.labelled_times(recipe, is_labelled)
    periods = labelled.cut(recipe.period, clock.length(recipe, "gap"), recipe.splits)
    if not periods.steps:
        raise InputError(f"The rows do not fill one period of {recipe.period}. Give all of them.")
    times, first = labelled.times, periods.steps[0].first
    period = Period(
        is_calendar=clock.is_calendar,
        start=times[0],
        trained_until=times[max(0, first - 1)],
        window_from=times[first],
        window_until=times[-1],
        window_rows=len(times) - first,
    )
    in_reach = clock.before_until(recipe) & (clock.times < periods.labels_end)
    is_recent = clock.times >= periods.steps[-max(1, len(periods.steps) // 4)].start
    _require_labels(clock.times, in_reach & ~is_recent, in_reach & is_recent, is_labelled, period)
    unlabelled = float((~is_labelled[in_reach & is_recent]).mean())
    periods = periods.model_copy(update={"unlabelled_share": unlabelled})
    rows = np.flatnonzero(in_reach & is_labelled)
    return rows, Timeline(clock.times[rows], clock.times[rows] >= times[first], period, periods)


def _usual_share(lacking: NDArray[np.bool_], lacking_lately: NDArray[np.bool_]) -> float:
    """Return the share of rows that never get a label.

    The latest rows cap it, so that a time before labelling began excuses no gaps in the window.
    """
    return min(
        float(lacking.mean()), clopper_pearson(int(lacking_lately.sum()), len(lacking_lately), 0.01)
    )


def _require_labels(
    times: NDArray, earlier: NDArray, latest: NDArray, is_labelled: NDArray, period: Period
) -> None:
    """Raise InputError if the end of the `latest` rows lacks labels more often than is usual."""
    lacked = ~is_labelled[earlier][np.argsort(times[earlier], kind="stable")]
    usual_share = _usual_share(lacked, lacked[-int(latest.sum()) :])
    times, lacking = times[latest], ~is_labelled[latest]
    newest_first = np.argsort(-times, kind="stable")
    so_far = np.cumsum(lacking[newest_first])
    ends = np.flatnonzero((np.diff(times[newest_first], append=-np.inf) < 0) & (so_far > 0))
    chances = bdtrc(so_far[ends] - 1, ends + 1, usual_share)
    if chances.min(initial=1) < _FALSE_ALARM:
        since = period.text(times[lacking].min())
        raise InputError(
            f"Of the latest rows, {int(lacking.sum()):,} from {since} on have no label. The labels "
            "that come first are seldom a fair sample, so stop where they are complete, with "
            "--until and a date, or a delay such as 30d. With that delay as --gap too, the "
            "certificate is for rows that are still to come."
        )


def stray_times(clock: Clock) -> NDArray[np.bool_]:
    """Return which rows come after a gap that nothing in the table explains.

    The gap is far wider than any in the later half of the times before it. And either it leads into
    the future, or it is longer than that whole half and only a few rows follow it.
    """
    times, copies = np.unique(clock.times, return_counts=True)
    rows = len(clock.times)
    middle = max(0, len(times) - 2) // 2
    rows_after = (rows - copies.cumsum())[middle + 1 : -1]
    times = times[middle:]
    before, after = times[1:-1], times[2:]
    gaps = after - before
    widest_so_far = np.maximum.accumulate(np.diff(times))[:-1]
    tomorrow = time.time() + ZONE_SLACK if clock.is_calendar else np.inf
    is_into_future = (before <= tomorrow) & (after > tomorrow)
    is_far_out = (gaps > before - times[0]) & (rows_after <= max(_FEW_ROWS, _FEW_SHARE * rows))
    is_leap = (gaps > _TIMES_WIDER * widest_so_far) & (is_into_future | is_far_out)
    return clock.times >= after[is_leap & (rows_after < rows / 2)].min(initial=np.inf)


def require_no_stray_times(cells: Cells, schema: Schema, recipe: Recipe) -> None:
    """Raise InputError for a stray time that would decide where the window ends."""
    if schema.time is None:
        return
    clock = clock_of(cells, schema)
    matters = is_stray = stray_times(clock)
    if not seconds_in(recipe.until):  # a delay is measured from the newest row, labelled or not
        matters = is_stray & clock.before_until(recipe) & labels_of(cells, schema).notna()
    if not matters.any():
        return
    row = int(np.argmax(matters))
    last = clock.times[~is_stray].max()
    text = clock.text
    raise InputError(
        f"In {schema.time!r}, data row {row + 1:,} has the time {text(clock.times[row])}, and all "
        f"but {counted(int(is_stray.sum()), 'row')} end by {text(last)}. The table would end "
        "there, and no row before then could count as later. Correct the time, or leave such rows "
        "out with --until and the time at which to stop."
    )
