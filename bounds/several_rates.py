"""Bounds on a function of several rates of one model, such as the gap between two slices' recalls.

Given the sizes of K disjoint sets of rows, their counts are independent. So at the true rates the
sum of their K *surprises*, each −ln of a one-sided p-value, exceeds the upper δ point of Gamma(K)
with probability at most δ. This is Fisher's method. A function that rises with each rate is then at
most its maximum over the rates whose surprises stay within that budget.

Each surprise is convex, so it lies above its tangents. With those in its place the region only
grows, and a linear function's maximum over it is found by buying the cheapest steps first.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincc, betainccinv, betaln, gammainccinv, xlog1py, xlogy

from . import checks
from .checks import Floats
from .gaffke import gaffke_bound, tangent_at

_STEPS, _GRADED_STEPS = 600, 60  # Each of Gaffke's p-values is an integral.
_LEAST_SURPRISE = 1e-9
_SLACK = 1e-9  # covers the rounding of SciPy's functions and of our sums
_HALVINGS = 36


class Curve(NamedTuple):
    """How high one rate can be: `free` at no surprise, and more in steps that each cost some."""

    free: float
    gains: Floats = np.zeros(0)
    costs: Floats = np.zeros(0)

    @property
    def highest(self) -> float:
        """The rate if the whole budget goes to it."""
        return self.free + float(self.gains.sum())


@dataclass(frozen=True)
class Region:
    """Upper limits on some rates, which hold together."""

    curves: Sequence[Curve]
    budget: float

    def highest_sum(self, weights: ArrayLike) -> float:
        """Return at least the largest Σ weight × rate in it. No weight may be negative."""
        weighted = list(zip(np.asarray(weights, np.float64).tolist(), self.curves, strict=True))
        gains = np.concatenate([weight * curve.gains for weight, curve in weighted])
        costs = np.concatenate([curve.costs for curve in self.curves])
        order = np.argsort(-gains / costs)
        spent, gained = (np.append(0, own[order].cumsum()) for own in (costs, gains))
        free = sum(weight * curve.free for weight, curve in weighted)
        return float(free + np.interp(self.budget, spent, gained))

    def highest(self, quotient: "Quotient") -> float:
        """Return at least the quotient's largest value in it."""
        above, below = quotient.numerator, quotient.denominator
        if not below[1:].any():
            value = (above[0] + self.highest_sum(above[1:])) / below[0]
            return float(np.clip(value + _SLACK, 0, 1))
        low, high = 0.0, 1.0
        for _ in range(_HALVINGS):
            middle = (low + high) / 2
            excess = above - middle * below
            is_within = excess[0] + self.highest_sum(excess[1:]) < 0
            low, high = (low, middle) if is_within else (middle, high)
        return min(1.0, high + _SLACK)


class Quotient(NamedTuple):
    """A value from 0 to 1 that rises with each rate: one linear function of them over another.

    Each has its constant first, and then a weight for each rate.
    """

    numerator: Floats
    denominator: Floats

    @classmethod
    def of(cls, numerator: ArrayLike, denominator: ArrayLike | None = None) -> "Quotient":
        """Return the quotient, whose denominator is 1 unless it is given."""
        above = np.asarray(numerator, np.float64)
        below = np.eye(len(above))[0] if denominator is None else denominator
        return cls(above, np.asarray(below, np.float64))

    def at(self, rates: ArrayLike) -> float | None:
        """Return its value at these rates, or None if that is 0/0 or some rate is not known."""
        terms = np.append(1, rates)
        above, below = (float(weights @ terms) for weights in self)
        return min(max(above / below, 0.0), 1.0) if below > 0 and not math.isnan(above) else None

    def opposite(self) -> "Quotient":
        """Return 1 less its value, as a function of 1 less each rate."""
        rest = self.denominator - self.numerator
        return Quotient(*(np.append(own.sum(), -own[1:]) for own in (rest, self.denominator)))


DIFFERENCE = Quotient.of([-1, 1, 1])
"""b − a, from the rates b and 1 − a."""
SHORTFALL = Quotient.of([-1, 1, 1], [0, 1, 0])
"""1 − a/b, likewise."""


def budget_for(rates: int, delta: float) -> float:
    """Return the sum that so many rates' surprises exceed with probability at most delta."""
    return float(gammainccinv(rates, delta)) * (1 + _SLACK)


def binomial_curve(count: float, size: int, budget: float) -> Curve:
    """Return the curve of a rate that was seen `count` times in `size` rows."""
    if count >= size:
        return Curve(1.0)
    a, b = count + 1, size - count
    aims = np.linspace(0, math.sqrt(1.01 * budget), _STEPS) ** 2 + _LEAST_SURPRISE
    rates = np.unique(betainccinv(a, b, np.exp(-aims)))
    if rates[-1] >= 1 - _SLACK:  # too near 1 for floats, which happens only with very few rows
        rates = np.append(rates[rates < 1 - _SLACK], 1)
    at = rates[:-1]
    surprises = -np.log(betaincc(a, b, at))
    slopes = np.exp(xlogy(a - 1, at) + xlog1py(b - 1, -at) - betaln(a, b) + surprises)
    return _under_tangents(rates, surprises, slopes)


def graded_curve(values: Floats, counts: Floats, budget: float) -> Curve:
    """Return the curve of a mean loss, where each of the `values` from 0 to 1 was seen so often."""
    values, counts = values[counts > 0], counts[counts > 0]
    if np.isin(values, (0, 1)).all():
        return binomial_curve(float(values @ counts), int(counts.sum()), budget)
    last = min(gaffke_bound(values, counts, delta=math.exp(-1.01 * budget)), 1.0)
    mean = float(values @ counts / (counts.sum() + 1))
    rates = np.linspace(max(2 * mean - last, (mean + values.min()) / 2), last, _GRADED_STEPS)
    with_top = np.append(values, 1), np.append(counts, 1)
    surprises, slopes, _ = np.array([tangent_at(*with_top, rate) for rate in rates[:-1]]).T
    return _under_tangents(rates, surprises - _SLACK * (1 + surprises), slopes)


def _under_tangents(rates: Floats, surprises: Floats, slopes: Floats) -> Curve:
    """Return a curve that is nowhere above the surprise, from its tangents at all but the last."""
    gains = np.diff(rates)
    reached = surprises + slopes * gains
    # Each step must lie under its own tangent at both of its ends, and none may lead down.
    heights = np.minimum(np.append(0, reached), np.append(surprises, np.inf))
    heights = np.minimum.accumulate(heights[::-1])[::-1].clip(0) * (1 - _SLACK)
    return Curve(float(rates[0]), gains, np.maximum(np.diff(heights), 1e-100))


def worst_pair(
    highs: Sequence[Curve], lows: Sequence[Curve], budget: float, quotient: Quotient
) -> float:
    """Return the quotient's bound for the worst ordered pair of different slices.

    `highs` are the curves of their rates, and `lows` those of 1 less each. Every pair has the whole
    budget, since the truly worst one is settled before any row is seen.
    """
    tops = [[curve.highest for curve in curves] for curves in (highs, lows)]
    b, rest = np.meshgrid(*tops, indexing="ij")
    above, below = (own[0] + own[1] * b + own[2] * rest for own in quotient)
    # No pair can beat what it would reach with the whole budget for each of its two rates.
    ceilings = np.where(np.eye(len(highs), dtype=bool), -np.inf, above / below)
    worst = 0.0
    for place in np.argsort(-ceilings, axis=None).tolist():
        if ceilings.flat[place] + _SLACK <= worst or worst == 1:
            break
        high, low = divmod(place, len(lows))
        worst = max(worst, Region((highs[high], lows[low]), budget).highest(quotient))
    return worst


def gap_bound(counts: ArrayLike, sizes: ArrayLike, *, delta: float = 0.05) -> float:
    """Return b such that P(the largest true rate less the least > b) ≤ delta.

    Assumes that the counts are independent binomials, as one model's are on disjoint slices.

    >>> round(gap_bound([60, 55], [300, 280]), 4)
    0.0689
    """
    return _across(counts, sizes, delta, DIFFERENCE)


def ratio_bound(counts: ArrayLike, sizes: ArrayLike, *, delta: float = 0.05) -> float:
    """Return b such that P(the least true rate over the largest < b) ≤ delta, as for `gap_bound`.

    >>> round(ratio_bound([60, 55], [300, 280]), 3)
    0.704
    """
    return 1 - _across(counts, sizes, delta, SHORTFALL)


def mix_bound(
    errors: ArrayLike, sizes: ArrayLike, shares: ArrayLike, *, delta: float = 0.05
) -> float:
    """Return b such that P(one model's true error > b) ≤ delta, at these shares of the classes.

    Assumes i.i.d. rows within each class, however many of each were sampled.

    >>> round(mix_bound([50, 25], [500, 500], [0.02, 0.98]), 4)
    0.078
    """
    pairs = _checked(errors, sizes)
    weights = checks.per_member("shares", shares, members=len(pairs))
    if not math.isclose(weights.sum(), 1):
        raise checks.refusal("shares", "numbers that add up to 1", shares)
    budget = budget_for(len(pairs), checks.delta(delta))
    region = Region([binomial_curve(*pair, budget) for pair in pairs], budget)
    return region.highest(Quotient.of([0, *weights]))


def _across(counts: ArrayLike, sizes: ArrayLike, delta: float, quotient: Quotient) -> float:
    pairs, budget = _checked(counts, sizes), budget_for(2, checks.delta(delta))
    if len(pairs) < 2:
        raise checks.refusal("counts", "those of at least two slices", counts)
    highs = [binomial_curve(count, size, budget) for count, size in pairs]
    lows = [binomial_curve(size - count, size, budget) for count, size in pairs]
    return worst_pair(highs, lows, budget, quotient)


def _checked(counts: ArrayLike, sizes: ArrayLike) -> list[tuple[int, int]]:
    seen = checks.per_member("counts", counts).tolist()
    rows = map(checks.size, checks.per_member("sizes", sizes, members=len(seen)).tolist())
    return [
        (checks.whole("counts", count, least=0, most=size), size)
        for count, size in zip(seen, rows, strict=True)
    ]
