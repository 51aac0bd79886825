"""The paper's one-step bounds: uniform (Inequality 4) and nearly uniform (5 and 6)."""

import math

import numpy as np

from .design import Design
from .problem import Problem, Solution
from .rounding import outward
from .schedule import Margin, Schedule, margin_of

_FINEST_SEARCH = 2**50


def uniform(design: Design) -> Margin:
    """Inequality 4: no member is missed."""
    return margin_of(Schedule((0,), (design.delta,)), design)


def nearly_uniform(design: Design) -> Margin:
    """Inequality 6 at its best j: that many members may be missed, and count as always wrong."""
    steps = min(design.selected, _FINEST_SEARCH)

    def missed(step: int) -> int:
        return design.selected * step // steps

    def epsilon(step: int) -> float:
        share = step / steps
        return (1 - share) * design.hoeffding(design.level(missed(step), design.delta)) + share

    # ε is 1 until enough members may be missed, then falls, then rises: so ties go to the right.
    low, high = 0, steps - 1
    while high - low > 2:
        third = (high - low) // 3
        if epsilon(low + third) < epsilon(high - third):
            high -= third + 1
        else:
            low += third + 1
    best = missed(min((0, *range(low, high + 1)), key=epsilon))
    return margin_of(Schedule((best, 0), (design.delta, 0.0)), design) if best else uniform(design)


def nearly_uniform_observed(problem: Problem) -> Solution:
    """Inequality 5, at the same j: a missed member's validation error is not counted twice."""
    design = problem.design
    schedule = nearly_uniform(design).schedule
    missed = int(schedule.allowed[0])
    margin = design.hoeffding(design.level(missed, design.delta))
    total = missed + math.fsum(np.sort(problem.rates)[missed:] + margin)
    return Solution(outward(total / design.selected), schedule)
