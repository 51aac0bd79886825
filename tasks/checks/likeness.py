"""How alike the rows are that share a value of some column."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import betainc, chdtr, fdtrc

from ..data.features import Rows


class Likeness(NamedTuple):
    """Each field has an entry for each quantity that was measured."""

    share: NDArray[np.float64]
    """The share of its variance that lies between the values: the intraclass correlation."""
    chance: NDArray[np.float64]
    """The chance of so large a share, were the values dealt out to the rows at random."""
    jumps: NDArray[np.float64]
    """The share again, judged only by the differences between one value and the next."""

    @property
    def is_trend(self) -> NDArray[np.bool_]:
        """Whether it changes little from one value to the next, as it does along a measurement.

        Between the names or numbers of sources it jumps, since their order means nothing.
        """
        return self.jumps < self.share / 2


def likeness(values: Rows, quantities: NDArray) -> Likeness:
    """Analyse the variance of each column of `quantities` by the rows' `values`.

    There must be at least two values, and more rows than values. A gap counts as the mean.
    """
    _, codes, sizes = np.unique(values, return_inverse=True, return_counts=True)
    rows, count = len(codes), len(sizes)
    present = np.isfinite(quantities)
    filled = np.where(present, quantities, 0).astype(np.float64)
    centred = present * (filled - filled.sum(axis=0) / np.maximum(present.sum(axis=0), 1))
    members = sparse.csr_array((np.ones(rows), (codes, np.arange(rows))))
    means = (members @ centred) / sizes[:, None]

    tiny = np.finfo(float).tiny ** 0.5
    between = sizes @ means**2 / (count - 1)
    within = ((centred - means[codes]) ** 2).sum(axis=0) / (rows - count) + tiny
    usual_size = (rows - sizes @ sizes / rows) / (count - 1)
    of_values = np.maximum(between - within, 0) / usual_size

    weights = 1 / (1 / sizes[1:] + 1 / sizes[:-1])
    of_steps = (weights @ np.diff(means, axis=0) ** 2 - (count - 1) * within) / (2 * weights.sum())
    total = of_values + within
    return Likeness(
        of_values / total, fdtrc(count - 1, rows - count, between / within), of_steps / total
    )


def chance_of_counts_so_even(counts: NDArray) -> float:
    """Return about how often independent draws give counts this even, at the very most."""
    if len(counts) == 2:  # a binomial tail, with no need for scipy.stats, which is slow to import
        return float(2 * betainc(counts.min(), counts.max() + 1, 0.5) - 1)
    # Counts are whole, so even equal ones stand for a small range of the statistic.
    squares = ((counts - counts.mean()) ** 2).sum() + len(counts) / 4
    return float(chdtr(len(counts) - 1, squares / counts.mean()))
