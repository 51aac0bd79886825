"""Whether early and late rows differ, by the file's order and by each column of dates."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtrc

from ..data.features import Labels

Column = tuple[str, NDArray, bool]
"""A name, the values, and whether they are codes of categories."""

_PARTS = 5
_FALSE_ALARM = 1e-4
_MOST_CATEGORIES = 30
_FEWEST_IN_BIN = 15
_LEAST_EFFECT = 0.01  # excess of Pearson's statistic, for each row


def drifting(
    clocks: Mapping[str | None, NDArray], columns: Sequence[Column], target: str, labels: Labels
) -> Iterator[tuple[str | None, list[str]]]:
    """Each clock along which something changes, and what. Rows are in a random order.

    A clock has a time for each row, or NaN. Besides each column, it tests how the column goes
    with the label, which can change while both look the same apart.
    """
    classes = _bins(labels, is_text=True)
    alone = {target: classes} | {name: _bins(values, text) for name, values, text in columns}
    level = _FALSE_ALARM / (2 * len(alone) * max(1, len(clocks)))
    for clock, times in clocks.items():
        known = ~np.isnan(times)
        if not known.any():
            continue
        part = np.argsort(np.argsort(times[known], kind="stable")) * _PARTS // known.sum()
        own = {name: bins[known] for name, bins in alone.items() if name not in clocks}
        changed = [name for name, bins in own.items() if _depends(bins, part, level)] or [
            f"{target} given {name}"
            for name, bins in own.items()
            if _depends(bins * _MOST_CATEGORIES + classes[known], part, level)
        ]
        if changed:
            yield clock, changed


def _bins(values: NDArray, is_text: bool) -> NDArray[np.intp]:
    if is_text:
        return np.unique(values, return_inverse=True)[1] % _MOST_CATEGORIES
    values = np.nan_to_num(values, nan=np.finfo(float).max)
    step = max(1, len(values) // _PARTS)
    return np.searchsorted(np.sort(values)[len(values) // _PARTS :: step], values)


def _depends(bins: NDArray, part: NDArray, level: float) -> bool:
    """Pearson's test, and an effect that is large enough to matter."""
    cells = (bins.max() + 1) * _PARTS
    counts = np.bincount(bins * _PARTS + part, minlength=cells).reshape(-1, _PARTS)
    counts = counts[counts.sum(axis=1) >= _FEWEST_IN_BIN][:, counts.sum(axis=0) > 0]
    if min(counts.shape) < 2:
        return False
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    statistic = ((counts - expected) ** 2 / np.maximum(expected, 1e-9)).sum()
    freedom = (counts.shape[0] - 1) * (counts.shape[1] - 1)
    return chdtrc(freedom, statistic) < level and statistic - freedom > _LEAST_EFFECT * counts.sum()
