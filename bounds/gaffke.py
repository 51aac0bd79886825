"""Gaffke's bounds on the mean of a loss that takes more than two values.

Gaffke's p-value is computed with no sampling and in log space. Give the losses, and one more at 1,
weights that are uniform on the simplex. P(p) is the chance that their weighted mean is at least p.
That is the chance that Σ (v − p) Gamma(count of v) ≥ 0, whose moment generating function is M(z) =
Π (1 − z (v − p))^(−count). So P is the integral of M(z)/z along a vertical line, over 2πi. Through
the saddle point it has one peak, and hardly cancels.
"""

import math
import sys
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import checks
from .checks import Floats
from .pooled import level_and_budget, worst_mean
from .rounding import outward
from .surprise import Tangent, informative, touch

_FARTHEST = 36  # of t, at the height width × sinh(t): the integrands fall at least as e^−t
_NEGLIGIBLE = math.log(1e-15)
_AGREEMENT = 1e-11
_MOST_CELLS = 20_000_000


def gaffke_bound(
    values: ArrayLike, counts: ArrayLike | None = None, *, top: float = 1.0, delta: float = 0.05
) -> float:
    """Return Gaffke's bound for one model: P(true mean loss > bound) ≤ delta.

    Assumes i.i.d. losses that can never exceed `top`, which was fixed in advance. Each of `values`
    was seen as often as `counts` says, or once. On 0 and 1 it is Clopper-Pearson's bound.

    >>> round(gaffke_bound([0, 0.2, 1], [30, 9, 1]), 4)
    0.1569
    """
    given: Any = np.ones(np.shape(values)) if counts is None else counts
    low, shares, table = _scaled(values, [given], top)
    level = -math.log(checks.delta(delta))
    bound = 1.0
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
    """Return the pooled bound on the selected members' mean true loss: P(that > bound) ≤ delta.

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
    """Return the least value, the distinct values scaled from 0 to 1, and their counts."""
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


class GaffkeSurprise:
    """The surprise −ln P(p) of members with these counts of losses from 0 to 1, not all 1."""

    def __init__(self, values: Floats, counts: Floats) -> None:
        self.errors, self.sizes = counts @ values, counts.sum(axis=1)
        self._members = [
            (np.append(values[row > 0], 1), np.append(row[row > 0], 1)) for row in counts
        ]

    def tangent(self, p: Floats) -> Tangent:
        """Return the tangents at p, but above the sample's mean, where the surprise rises."""
        p = np.maximum(p, (self.errors + 0.5) / (self.sizes + 0.5))
        found = [tangent_at(*member, at) for member, at in zip(self._members, p, strict=True)]
        height, slope, bend = np.array(found).reshape(-1, 3).T
        return Tangent(p, height - 1e-9 * (1 + height) - 1e-14 * self.sizes, slope, bend)


def tangent_at(values: Floats, counts: Floats, p: float) -> tuple[Any, Any, Any]:
    """Return the height, slope and bend at p of the surprise, or of a convex function under it."""
    gaps = values - p
    size = counts.sum() - 1
    z = _saddle(gaps, counts, pole=1)
    # M(z + iy) / M(z) = Π (1 − iy × pull)^(−count), and the factor 1/z is one more such term.
    pulls = np.append(gaps / (1 - z * gaps), -1 / z)
    powers = np.append(counts, 1)
    if integrals := _integrate(pulls, powers, z):
        tail, density, change = integrals
        slope = size * z * density / tail
        height = counts @ np.log1p(-z * gaps) - math.log(tail / (math.pi * z))
        return height, slope, slope - (size - 1) * z * change / density
    # In doubt, Chernoff's bound on P. It is (n + 1) times a least divergence, so convex in p too.
    if counts @ gaps >= 0:
        return 0.0, 1e-300, 1.0
    z = _saddle(gaps, counts, pole=0)
    return counts @ np.log1p(-z * gaps), z * (size + 1), 1 / p


def _saddle(gaps: Floats, counts: Floats, pole: int) -> float:
    """Return where M(z) / z^pole is least, between 0 and M's first pole."""
    from scipy.optimize import brentq  # slow to import, and most callers never get here

    end = 1 / gaps[-1]

    def rise(share: float) -> float:
        z = share * end
        return z * (counts @ (gaps / (1 - z * gaps))) - pole

    return float(brentq(rise, 1e-200, 1 - 1e-15, xtol=1e-300, rtol=1e-14, maxiter=2_000)) * end  # pyright: ignore[reportArgumentType]


def _integrate(pulls: Floats, powers: Floats, z: float) -> tuple[float, float, float] | None:
    """Return ∫ Re of the integrand times 1, (1 + iy/z) and its square, for y > 0.

    The trapezoid rule's error falls exponentially as its step is halved, so two steps that agree
    are both right. If none agree, it returns None.
    """
    width = 1 / math.sqrt(powers @ pulls**2)

    def log_size(t: Floats) -> Floats:
        return np.log(np.cosh(t)) - np.log1p(np.outer(width * np.sinh(t), pulls) ** 2) @ powers / 2

    def total(t: Floats) -> Floats:
        y = width * np.sinh(t)
        value = width * np.exp(log_size(t) + 1j * (np.arctan(np.outer(y, pulls)) @ powers))
        return np.array([(value * (1 + 1j * y / z) ** power).real.sum() for power in range(3)])

    coarse = np.arange(1.0, _FARTHEST + 1, 0.5)
    matters = log_size(coarse) + np.log1p(width * np.sinh(coarse) / z) > _NEGLIGIBLE
    end = coarse[matters].max(initial=0.5) + 0.5
    step = 1 / 4
    sums = width / 2 + total(np.arange(step, end, step))
    while end / step * len(pulls) < _MOST_CELLS:
        between = total(np.arange(step / 2, end, step))
        agree = (np.abs(sums - between) <= _AGREEMENT * sums)[:2].all()
        sums = sums + between
        step /= 2
        if agree:
            return tuple(sums * step)
    return None
