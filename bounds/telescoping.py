"""The paper's bounds that add a margin to the members' mean validation error.

They are the uniform bound (Inequality 4), the nearly uniform ones (5 and 6), the geometric schedule
(Equation 11) with its closed form (Equation 8), and the ideal. Appendix B puts each member's own kl
or binomial bound in Hoeffding's place, as `scheduled_bound` does.
"""

import math
from itertools import pairwise

import numpy as np

from . import checks
from .one_classifier import Kind, member_bounds
from .problem import Design, Margin, Problem, Schedule, Solution, levels, margin_of
from .rounding import outward, portion
from .surprise import ExactSurprise, KlSurprise

_FINEST_SEARCH = 2**50

# The paper's candidates for c. Each step may miss exp(−c) times as many members as the one before.
DECAYS = tuple(tenths / 10 for tenths in range(1, 101))

_SHARPER: dict[str, Kind] = {"kl": KlSurprise, "binomial": ExactSurprise}
TAILS = ("hoeffding", *_SHARPER)


def uniform(design: Design) -> Margin:
    """Return the margin of Inequality 4, in which no member is missed."""
    return margin_of(Schedule((0,), (design.delta,)), design)


def nearly_uniform(design: Design) -> Margin:
    """Return the margin of Inequality 6 at its best j.

    That many members may be missed, and count as always wrong.
    """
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
    """Return the bound of Inequality 5, at the j that `nearly_uniform` takes.

    A missed member's validation error is not counted twice.
    """
    design = problem.design
    schedule = nearly_uniform(design).schedule
    missed = int(schedule.allowed[0])
    margin = design.hoeffding(design.level(missed, design.delta))
    total = missed + math.fsum(np.sort(problem.rates)[missed:] + margin)
    return Solution(outward(total / design.selected), schedule)


def telescoping(design: Design) -> Margin:
    """Return the geometric schedule and margin of Equation 11, at its best c."""
    epsilon, allowed, deltas = min(_geometric(design, decay) for decay in DECAYS)
    return Margin(Schedule((*allowed, 0), (*deltas, 0.0)), outward(epsilon))


def closed_form(design: Design) -> float:
    """Return the margin of Equation 8 at its best c. Raises ValueError if δ is above 1/e."""
    if design.delta > 1 / math.e:
        raise checks.refusal("delta", "at most 1/e for the closed-form method", design.delta)
    if design.size == 0:
        return 1.0
    least = min(
        scale * math.sqrt(design.price) + offset for scale, offset in map(constants, DECAYS)
    )
    return outward(least / math.sqrt(2 * design.size))


def constants(decay: float) -> tuple[float, float]:
    """Return the scale and offset of Equation 8 for c = `decay`.

    Equation 8 is (scale × sqrt(ln(m/s) + ln(1/δ)) + offset) / sqrt(2n).
    """
    scale = -1 / math.expm1(-decay)
    return scale, scale**2 * math.sqrt(decay + 1) + 1


def _geometric(design: Design, decay: float) -> tuple[float, list[int], list[float]]:
    """Return Equation 11 for one c, with the allowed counts and deltas of its steps."""
    steps = math.ceil(math.log(2 * max(design.size, 1)) / (2 * decay))
    shares = [math.exp(-decay * step) for step in range(steps + 1)]
    allowed = [portion(share, design.selected) for share in shares[1:]]
    deltas = [(math.e - 1) * design.delta * math.exp(-step) for step in range(1, steps + 1)]
    margins = [*map(design.hoeffding, map(design.level, allowed, deltas)), 1.0]
    epsilon = math.fsum(share * margin for share, margin in zip(shares, margins, strict=True))
    return epsilon, allowed, deltas


def ideal(design: Design) -> float:
    """Return Hoeffding's margin for one classifier chosen from m/s.

    The paper only compares with this ideal, but it is a valid bound when s is fixed in advance.
    """
    return outward(design.hoeffding(design.price))


def scheduled_bound(problem: Problem, margin: Margin) -> Solution:
    """Return the bound that a schedule gives with the problem's tail."""
    schedule = margin.schedule
    if problem.tail == "hoeffding":
        return Solution(outward(problem.mean_rate + margin.epsilon), schedule)
    steps = [
        member_bounds(_SHARPER[problem.tail], problem.errors, problem.sizes, level)
        for level in levels(schedule, problem.design)
    ]
    totals = [math.fsum(steps[0])]
    for allowed, (tighter, looser) in zip(schedule.allowed, pairwise(steps), strict=False):
        # At worst, a step misses the members that lose most by falling back on the next one.
        losses = np.sort(np.maximum(looser - tighter, 0))[::-1]
        totals.append(math.fsum(losses[: math.floor(allowed)]))
    return Solution(outward(math.fsum(totals) / problem.selected), schedule)
