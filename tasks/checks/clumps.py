"""Clumps of rows that stem from one case, as augmentation makes them, with no gap around them.

Two signs usually come together at one size of clump. A row's nearest neighbours share its label far
more often than the next ones, after which little changes. And distances jump at that same rank,
as they do not when each column is shuffled on its own. A fine pattern in honest rows gives only
the first sign, and columns that depend on each other give only the second.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import digamma

from ..data.features import Labels, Rows
from ..knn.near_duplicates import scrambled, search_in
from ..knn.search import Search

_SIZES = (4, 8, 16, 32)
_SAMPLE = 600
_FEW_VALUES = 10
_FEWEST_CLUMPS, _CLUMPS_FOR_EACH_CLASS = 20, 10
_LEAST_FLATTERY, _LEAST_RELATIVE_FLATTERY = 0.02, 0.3
_PLAIN_JUMPS, _PLAIN_FLATTERY = 0.8, 0.08
_FEWEST_COLUMNS = 4  # in fewer, honest rows are dense enough to show a pattern at two scales
_FEWEST_ROWS = 300  # in fewer, luck alone gives such a sign now and then
_STANDARD_ERRORS = 3.5


class Clumps(NamedTuple):
    """How often a row's label differs from that of a neighbour."""

    inside: float
    outside: float


def find_clumps(
    features: pd.DataFrame, labels: Labels, classes: int, search: Search
) -> Clumps | None:
    """Return any evidence of clumps in these shuffled rows. `search` is in the same rows."""
    fewest = max(_FEWEST_CLUMPS, _CLUMPS_FOR_EACH_CLASS * classes)
    if not (sizes := [size for size in _SIZES if size * fewest <= len(features)]):
        return None
    own, neighbours, distances = _neighbourhoods(search, 4 * sizes[-1])
    differs, by_chance = labels[neighbours] != labels[own, None], None
    for size in (size for size in sizes if 4 * size <= differs.shape[1]):
        inside = differs[:, : size // 4].mean(axis=1)
        outside = differs[:, size - 1 : size + size // 2].mean(axis=1)
        flattery = outside - inside
        least = max(
            _LEAST_FLATTERY,
            _LEAST_RELATIVE_FLATTERY * outside.mean(),
            _STANDARD_ERRORS * flattery.std() / np.sqrt(len(flattery)),
        )
        if flattery.mean() < least:
            continue
        found = Clumps(inside.mean(), outside.mean())
        far = differs[:, 3 * size : 4 * size].mean()
        if _labels_alone_show(found, far, features, labels):
            return found
        jumps = _share_that_jump(distances, size)
        levels_off = far - found.outside < flattery.mean() / 2
        if jumps < (0.5 if levels_off else _PLAIN_JUMPS):
            continue
        if by_chance is None:
            by_chance = _neighbourhoods(search_in(_without_clumps(features)), 4 * sizes[-1])[2]
        luck = _STANDARD_ERRORS * np.sqrt(0.5 / len(own))
        if by_chance.shape[1] >= 4 * size and jumps > _share_that_jump(by_chance, size) + luck:
            return found
    return None


def _labels_alone_show(found: Clumps, far: float, features: pd.DataFrame, labels: Labels) -> bool:
    """Return whether labels agree at two separate scales: within a clump, and far beyond it.

    Clumps that overlap leave the distances as they were. But once a fine pattern has faded, far
    neighbours are no better than strangers, unless a column of few values makes the clumps.
    """
    flattery = found.outside - found.inside
    of_strangers = 1 - ((np.bincount(labels) / len(labels)) ** 2).sum()
    return bool(
        flattery >= _PLAIN_FLATTERY
        and abs(far - found.outside) < flattery / 3
        and far < 0.9 * of_strangers
        and features.shape[1] >= _FEWEST_COLUMNS
        and len(features) >= _FEWEST_ROWS
        and all(dtype != "category" for dtype in features.dtypes)
        and (features.head(_SAMPLE).nunique() > min(len(features), _SAMPLE) / 4).all()
    )


def _without_clumps(features: pd.DataFrame) -> pd.DataFrame:
    """Shuffle each measurement on its own. Columns of few values, like dummies, stay together."""
    is_measured = features.head(_SAMPLE).nunique() > _FEW_VALUES
    shuffled = scrambled(features.loc[:, is_measured], seed=0)
    return pd.concat(
        [shuffled, features.loc[:, ~is_measured].reset_index(drop=True)], axis="columns"
    )


def _neighbourhoods(search: Search, depth: int) -> tuple[Rows, Rows, NDArray]:
    """Return a sample of distinct rows, each one's nearest others, and their squared distances."""
    points = np.unique(search.point_of_row[:_SAMPLE])
    near, squares = search.candidates(search.points[points], min(depth + 1, len(search.points)))
    return search.first_row[points], search.first_row[near[:, 1:]], squares[:, 1:]


def _share_that_jump(squares: NDArray, size: int) -> float:
    """Return the share of rows whose distances grow faster up to this rank than after it.

    Among independent rows, the logarithm of the distance grows evenly with the digamma of the rank.
    """
    ranks = np.array([size // 4, size, 4 * size])
    growth = np.diff(np.log(squares[:, ranks - 1] + 1e-12), axis=1) / np.diff(digamma(ranks))
    return float((growth[:, 0] > growth[:, 1]).mean())
