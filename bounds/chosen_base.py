"""The pooled bound on a rate whose base the members choose themselves, such as precision.

The ensemble's rate is Σ bᵢpᵢ / Σ bᵢ, where bᵢ is the chance that a row is in member i's base. Each
bᵢ gets an interval, and the pᵢ share the pooled budget. For any price μ on surprise, the rate is
at most t once μ × budget + Σ max over b and p of [b (p − t) − μ × spending] is no longer positive.
"""

import math

import numpy as np

from .checks import Floats
from .one_classifier import member_bounds
from .pooled import level_and_budget
from .rounding import outward
from .surprise import ExactSurprise, MidPSurprise, informative, touch

_FOR_INTERVALS = 0.1
_LEAST_BASE = 1e-300  # so that a base that may be empty still has a slope to aim for


def pooled_on_chosen_base(
    errors: Floats,
    bases: Floats,
    sizes: Floats,
    hypotheses: int,
    delta: float,
    *,
    fraction: float | None = None,
    most_hypotheses: int | None = None,
) -> float:
    """Return a bound on the Gibbs ensemble's error among the rows in its base.

    P(that error > bound) ≤ delta.

    A selected member had `bases` of its `sizes` validation rows in its base, and `errors` among
    them. Assumes what `gibbs_bound` does. A sweep gives its largest m as `most_hypotheses`.
    """
    from scipy.optimize import minimize_scalar  # slow to import

    level, budget = level_and_budget(
        hypotheses, len(errors), (1 - _FOR_INTERVALS) * delta, fraction
    )
    members, copies = np.unique(np.column_stack([errors, bases, sizes]), axis=0, return_counts=True)
    errors, bases, sizes = members.T.astype(np.float64)
    copies = copies.astype(np.float64)
    each_side = math.log(2 * (most_hypotheses or hypotheses) / (_FOR_INTERVALS * delta))
    low = 1 - member_bounds(ExactSurprise, sizes - bases, sizes, each_side) - 1e-15
    ends = np.maximum([low, member_bounds(ExactSurprise, bases, sizes, each_side)], _LEAST_BASE)
    solvable = informative(errors, bases)
    if not solvable.any():
        return 1.0
    surprise = MidPSurprise(np.tile(errors[solvable], 2), np.tile(bases[solvable], 2))
    of_solvable = ends[:, solvable].ravel()
    last = touch(surprise, level)

    def rate(log_price: float) -> float:
        nonlocal last
        price = math.exp(log_price)
        # A tangent that is a hair too flat is worth most at p = 1, so aim a hair too steep.
        steepness = np.log(of_solvable) - log_price + 1e-6
        last = touch(surprise, level, lambda *_: steepness, last.point, tolerance=1e-7)
        free = np.minimum(last.crossing(level), 1.0)
        worth = ends.copy()  # at p = 1, for a member of which nothing is known
        gain = of_solvable * free + np.maximum(of_solvable - price * last.slope, 0) * (1 - free)
        worth[:, solvable] = gain.reshape(2, -1)
        return _least_rate(price * budget, worth * copies, ends * copies)

    usual = math.log(np.median((of_solvable / last.slope)[solvable.sum() :]))
    best = minimize_scalar(
        rate, bounds=(usual - 3, usual + 1), method="bounded", options={"xatol": 0.003}
    )
    return outward(best.fun * (1 + 1e-12))  # pyright: ignore[reportAttributeAccessIssue]


def _least_rate(cost: float, worth: Floats, bases: Floats) -> float:
    """Return the t at which cost + Σ max over the two rows of (worth − t × bases) is zero, or 1.

    Each step takes the ends that are worst at t, whose own ratio is then higher, until none is.
    """
    members = np.arange(worth.shape[1])
    t = 0.0
    while t < 1:
        worst = (worth - t * bases).argmax(axis=0)
        higher = (cost + math.fsum(worth[worst, members])) / math.fsum(bases[worst, members])
        if higher <= t:
            return t
        t = higher
    return 1.0
