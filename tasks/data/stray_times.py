"""Time stamps that lie so far after all the others that they must be mistyped."""

import time

import numpy as np
from numpy.typing import NDArray

from ...configs.errors import InputError, counted
from ...configs.plan import Recipe
from ...configs.plan_values import moment_text, seconds_in
from ..splits.time_cut import Clock
from .cells import Cells
from .convert import clock_of, labels_of
from .schema import Schema

ZONE_SLACK = 86_400
"""The seconds by which an honest stamp can be ahead of this machine's clock."""
_FEW_ROWS, _FEW_SHARE = 3, 0.02
_TIMES_WIDER = 10


def stray_times(clock: Clock) -> NDArray[np.bool_]:
    """Return which rows come after a gap that nothing in the table explains.

    The gap is far wider than any in the later half of the times before it. And either it leads into
    the future, or it is longer than that whole half and only a few rows follow it.
    """
    times, copies = np.unique(clock.times, return_counts=True)
    rows, middle = len(clock.times), max(0, len(times) - 2) // 2
    rows_after = (rows - copies.cumsum())[middle + 1 : -1]
    times = times[middle:]
    before, after = times[1:-1], times[2:]
    gaps, widest_so_far = after - before, np.maximum.accumulate(np.diff(times))[:-1]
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
    row, last = int(np.argmax(matters)), clock.times[~is_stray].max()
    text = moment_text if clock.is_calendar else "{:.15g}".format
    raise InputError(
        f"In {schema.time!r}, data row {row + 1:,} has the time {text(clock.times[row])}, and all "
        f"but {counted(int(is_stray.sum()), 'row')} end by {text(last)}. The window would end "
        "there, and no row before then could count as later. Correct the time, or leave such rows "
        "out with --until and the time at which to stop."
    )
