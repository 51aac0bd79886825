"""Keep each claim's losses over the data's own time, in a memory that does not grow."""

from collections.abc import Mapping, Sequence
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from .monitor_memory import Stretch, Watch

Losses = Mapping[int, tuple[NDArray, NDArray[np.float64]]]
"""By a claim's place: the numbers of the units in its base, and the loss of each."""

_MOST_STRETCHES = 48


def stretches_after(
    watch: Watch, losses: Losses, times: NDArray[np.float64] | None, new_rows: int
) -> tuple[Stretch, ...]:
    """Return the watch's stretches with a look's losses added. `times` has each unit's."""
    if times is None:
        totals = {place: (len(own), float(own.sum())) for place, (_, own) in losses.items()}
        new = [Stretch(start=watch.rows, end=watch.rows + new_rows, totals=totals)]
    else:
        new = _by_time(losses, times)
    stretches = sorted([*watch.stretches, *new], key=lambda own: own.start + own.end)
    while len(stretches) > _MOST_STRETCHES:
        sizes = np.array([max(own.totals.values(), default=(0,))[0] for own in stretches])
        smallest = int(np.argmin(sizes[:-1] + sizes[1:]))
        stretches[smallest : smallest + 2] = [joined(stretches[smallest : smallest + 2])]
    return tuple(stretches)


def joined(stretches: Sequence[Stretch]) -> Stretch:
    """Return one stretch with the losses of all of these."""

    def add(first: Stretch, second: Stretch) -> Stretch:
        totals = dict(first.totals)
        for place, (units, loss) in second.totals.items():
            earlier_units, earlier_loss = totals.get(place, (0, 0.0))
            totals[place] = (earlier_units + units, earlier_loss + loss)
        start, end = min(first.start, second.start), max(first.end, second.end)
        return Stretch(start=start, end=end, totals=totals)

    return reduce(add, stretches)


def _by_time(losses: Losses, times: NDArray[np.float64]) -> list[Stretch]:
    """Cut the units into stretches of like size. Those with one time stay together."""
    if not len(times):
        return []
    shares = np.arange(_MOST_STRETCHES) / _MOST_STRETCHES
    starts = np.unique(np.quantile(times, shares, method="lower"))
    stretch_of = np.searchsorted(starts, times, side="right") - 1
    ends = starts.copy()
    np.maximum.at(ends, stretch_of, times)
    totals: list[dict[int, tuple[int, float]]] = [{} for _ in starts]
    for place, (units, own) in losses.items():
        counts = np.bincount(stretch_of[units], minlength=len(starts))
        sums = np.bincount(stretch_of[units], own, len(starts))
        for at in np.flatnonzero(counts):
            totals[at][place] = (int(counts[at]), float(sums[at]))
    return [
        Stretch(start=start, end=end, totals=own)
        for start, end, own in zip(starts.tolist(), ends.tolist(), totals, strict=True)
    ]
