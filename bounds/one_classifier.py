"""Bound one classifier's error: exactly by Clopper-Pearson, or by the kl inequality."""

import math
from collections.abc import Callable

import numpy as np

from . import checks
from .checks import Floats
from .problem import Problem, Solution
from .rounding import complement, outward
from .surprise import ExactSurprise, KlSurprise, Surprise, informative, touch

Kind = Callable[[Floats, Floats], Surprise]


def clopper_pearson(errors: int, size: int, delta: float = 0.05, *, side: str = "upper") -> float:
    """Return the exact binomial bound: P(true error > bound) ≤ delta, or `<` for the lower side.

    Assumes that `errors` is Binomial(size, true error): the rows are i.i.d., and played no part in
    making or choosing the classifier.

    >>> round(clopper_pearson(0, 1000), 6)
    0.002991
    """
    size = checks.size(size)
    errors = checks.whole("errors", errors, least=0, most=size)
    return _one_sided(ExactSurprise, errors, size, delta, side)


def kl_bound(rate: float, size: int, delta: float = 0.05, *, side: str = "upper") -> float:
    """Return the furthest p with size × kl(rate ‖ p) ≤ ln(1/delta).

    P(true mean > bound) ≤ delta. For the lower side read `<`. Assumes that `rate` is the mean of
    `size` i.i.d. losses in [0, 1].

    >>> round(kl_bound(0.1, 1000), 4)
    0.1248
    """
    size = checks.size(size)
    return _one_sided(KlSurprise, checks.between("rate", rate, 0, 1) * size, size, delta, side)


def chosen_alone(problem: Problem) -> Solution:
    """Return the bound of the only selected member, at δ/m since it was chosen from m."""
    kind = KlSurprise if problem.grouped else ExactSurprise
    level = math.log(problem.hypotheses) - math.log(problem.delta)
    return Solution(outward(member_bounds(kind, problem.errors, problem.sizes, level)[0]))


def member_bounds(kind: Kind, errors: Floats, sizes: Floats, level: float) -> Floats:
    """Return, for each member, the p beyond which its surprise exceeds `level`, or else 1."""
    bounds = np.ones_like(errors)
    solvable = informative(errors, sizes)
    if math.isfinite(level):
        tangent = touch(kind(errors[solvable], sizes[solvable]), level)
        bounds[solvable] = np.minimum(tangent.crossing(level), 1.0)
    return bounds


def member_bound(kind: Kind, errors: float, size: int, level: float) -> float:
    """Return what `member_bounds` gives for a single member, rounded outward."""
    return outward(
        member_bounds(kind, np.array([errors], float), np.array([size], float), level)[0]
    )


def _one_sided(kind: Kind, errors: float, size: int, delta: float, side: str) -> float:
    level = -math.log(checks.delta(delta))
    if checks.side(side) == "upper":
        return member_bound(kind, errors, size, level)
    return complement(member_bound(kind, size - errors, size, level))
