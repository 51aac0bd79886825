"""The pooled bound: all members draw on one budget of surprise.

With probability 1 − δ, the members' surprises beyond ln(1/(δf)) add up to at most f m. The bound is
the worst mean error that this budget can buy. Tangents in place of the surprises can only make
errors cheaper, and leave a fractional knapsack, which is solved exactly.
"""

import math

import numpy as np
from numpy.typing import NDArray

from .checks import Floats
from .problem import Problem, Solution
from .rounding import log_ratio, outward
from .surprise import KlSurprise, MidPSurprise, Surprise, Tangent, informative, touch

_LOG_BOUNDLESS = 200.0  # A budget this large already buys an error of 1 for every member.


def pooled(problem: Problem) -> Solution:
    """Return the greatest weighted mean of true errors whose surprises keep to the budget."""
    level, budget = level_and_budget(
        problem.hypotheses, problem.selected, problem.delta, problem.fraction
    )
    weights = problem.weights
    if weights is None:
        weights = np.full(problem.selected, 1 / problem.selected)
    # Leaving a member out counts it as always wrong, which is harmless if it has next to no weight.
    solvable = informative(problem.errors, problem.sizes) & (weights > 1e-100)
    written_off = math.fsum(weights[~solvable])
    if not solvable.any():
        return Solution(1.0)

    members = np.column_stack([problem.errors, problem.sizes, weights])[solvable]
    distinct, copies = np.unique(members, axis=0, return_counts=True)
    errors, sizes, weights = distinct.T
    surprise = (KlSurprise if problem.grouped else MidPSurprise)(errors, sizes)
    return Solution(outward(written_off + worst_mean(surprise, weights, copies, level, budget)))


def worst_mean(
    surprise: Surprise, weights: Floats, copies: NDArray[np.intp], level: float, budget: float
) -> float:
    """Return at least the greatest Σ copies × weights × p whose spending keeps to the budget."""

    def spend_the_budget(leaves_at: Floats, gain: Floats) -> Floats:
        # At the optimum, every member that spends has a slope in proportion to its weight.
        log_weights = np.log(weights)
        return log_weights + _water_line(leaves_at - log_weights, copies * gain, budget)

    return _knapsack(touch(surprise, level, spend_the_budget), weights, copies, level, budget)


def level_and_budget(
    hypotheses: int, selected: int, delta: float, fraction: float | None
) -> tuple[float, float]:
    """Return the level ln(1/(δf)) up to which surprise is free, and the budget f m beyond it.

    With no planned `fraction`, f is the share of the hypotheses that was selected.
    """
    if fraction is None:
        return log_ratio(hypotheses, selected) - math.log(delta), selected
    log_budget = min(math.log(fraction) + math.log(hypotheses), _LOG_BOUNDLESS)
    return -math.log(fraction) - math.log(delta), math.exp(log_budget)


def _water_line(floors: Floats, widths: Floats, volume: float) -> float:
    """Return the x at which Σ widths × max(0, x − floors) is `volume`."""
    order = np.argsort(floors)
    floors, widths = floors[order], widths[order]
    return float(np.min((volume + np.cumsum(widths * floors)) / np.cumsum(widths)))


def _knapsack(
    tangent: Tangent, weights: Floats, copies: NDArray[np.intp], level: float, budget: float
) -> float:
    """Return the most weighted error that the budget buys, when each surprise is its tangent."""
    free = np.minimum(tangent.crossing(level), 1.0)
    order = np.argsort(tangent.slope / weights, kind="stable")
    slopes, worth = tangent.slope[order], weights[order]
    full_costs = (copies * (1 - free))[order] * slopes
    spent_before = np.concatenate([[0.0], np.cumsum(full_costs[:-1])])
    spent = np.clip(budget - spent_before, 0, full_costs)
    return math.fsum(copies * weights * free) + math.fsum(worth * spent / slopes)
