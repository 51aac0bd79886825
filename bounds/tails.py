"""Appendix B: a schedule with each member's own kl or binomial bound in Hoeffding's place."""

import math
from itertools import pairwise

import numpy as np

from .one_classifier import Kind, member_bounds
from .problem import Problem, Solution
from .rounding import outward
from .schedule import Margin, levels
from .surprise import ExactSurprise, KlSurprise

_SHARPER: dict[str, Kind] = {"kl": KlSurprise, "binomial": ExactSurprise}
TAILS = ("hoeffding", *_SHARPER)


def scheduled_bound(problem: Problem, margin: Margin) -> Solution:
    """The bound that a schedule gives with the problem's tail."""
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
