"""Bounds on the mean of a loss that takes more than two values."""

import math
import sys
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import checks
from .checks import Floats
from .contact import informative, touch
from .dirichlet_tail import GaffkeSurprise
from .pooled import level_and_budget, worst_mean
from .rounding import outward


def gaffke_bound(
    values: ArrayLike, counts: ArrayLike | None = None, *, top: float = 1.0, delta: float = 0.05
) -> float:
    """Gaffke's bound for one model: P(true mean loss > bound) ≤ delta.

    Assumes i.i.d. losses that can never exceed `top`, which was fixed in advance. Each of `values`
    was seen as often as `counts` says, or once. On 0 and 1 it is Clopper-Pearson's bound.

    >>> round(gaffke_bound([0, 0.2, 1], [30, 9, 1]), 4)
    0.1569
    """
    given: Any = np.ones(np.shape(values)) if counts is None else counts
    low, shares, table = _scaled(values, [given], top)
    level, bound = -math.log(checks.delta(delta)), 1.0
    if informative(table @ shares, table.sum(axis=1)).all():
        bound = touch(GaffkeSurprise(shares, table), level).crossing(level)[0]
    return _unscaled(bound, low, top)


def pooled_gaffke(
    values: ArrayLike,
    counts: ArrayLike,
    hypotheses: int | None = None,
    *,
    top: float = 1.0,
    delta: float = 0.05,
    fraction: float | None = None,
) -> float:
    """The pooled bound on the selected members' mean true loss: P(that > bound) ≤ delta.

    `counts` has a row for each selected member, which says how often it had each of `values`.
    Assumes what `gaffke_bound` does of each member, and what `gibbs_bound` does of the selection.

    >>> round(pooled_gaffke([-1, 0, 1], [[60, 1910, 30], [48, 1911, 41]], 6, delta=0.01), 5)
    0.00563
    """
    low, shares, table = _scaled(values, counts, top)
    selected = len(table)
    hypotheses = selected if hypotheses is None else checks.hypotheses(hypotheses, selected)
    planned = None if fraction is None else checks.fraction(fraction)
    level, budget = level_and_budget(hypotheses, selected, checks.delta(delta), planned)
    solvable = informative(table @ shares, table.sum(axis=1))
    bound = 1 - solvable.sum() / selected
    if solvable.any():
        distinct, copies = np.unique(table[solvable], axis=0, return_counts=True)
        weights = np.full(len(distinct), 1 / selected)
        bound += worst_mean(GaffkeSurprise(shares, distinct), weights, copies, level, budget)
    return _unscaled(bound, low, top)


def _scaled(values: ArrayLike, counts: ArrayLike, top: float) -> tuple[float, Floats, Floats]:
    """The least value, the distinct values from 0 at that to 1 at `top`, and their counts."""
    top = checks.between("top", top, -1e100, 1e100)
    try:
        losses, table = np.asarray(values, np.float64), np.asarray(counts, np.float64)
    except (TypeError, ValueError, OverflowError):
        raise checks.refusal("values and counts", "lists of numbers", (values, counts)) from None
    if losses.ndim != 1 or table.ndim != 2 or table.shape[1] != len(losses) or not len(table):
        raise checks.refusal("counts", "one number for each value, for each member", counts)
    checks.each("values", losses, (losses >= -1e100) & (losses <= top), f"at most top, {top}")
    flat = table.ravel()
    checks.each("counts", flat, (flat >= 0) & (flat <= checks.MAX_SIZE), "from 0 to 10**10")
    checks.each("counts", flat, flat % 1 == 0, "a whole number")
    distinct, which = np.unique(losses, return_inverse=True)
    merged = np.zeros((len(distinct), len(table)))
    np.add.at(merged, which, table.T)
    low = float(distinct.min(initial=top))
    return low, (distinct - low) / (top - low) if low < top else np.ones(len(distinct)), merged.T


def _unscaled(share: float, low: float, top: float) -> float:
    rounding = 4 * sys.float_info.epsilon * abs(low)
    return min(float(top), low + outward(outward(share)) * (top - low) + rounding)
