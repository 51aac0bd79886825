"""How many k-NN members must agree with the full classifier, whatever the input.

A member agrees unless one of the input's k nearest rows is not in its training set exactly once.
"""

import math
from collections.abc import Sequence
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from ...configs.learner import neighbour_options
from ...configs.plan import SettledPlan
from ..sampling.splits import Splits, validation_size
from .evidence import Evidence
from .selection import leading_learner, learner_and_split


def k_of(learner: str) -> int:
    options = neighbour_options(learner)
    assert options is not None
    return options.k


def decisive_neighbours(k: int, classes: int, scheme: str) -> int:
    """How many of its neighbours must be kept for a wrong vote to stay wrong.

    With two classes and an odd k, a bare majority is enough. Not so with the bootstrap, where
    copies of nearer rows can push that majority out.
    """
    return (k + 1) // 2 if classes == 2 and k % 2 and scheme != "bootstrap" else k


def missed_most(
    plan: SettledPlan, selected: Sequence[int], splits: Splits, groups: NDArray[np.intp] | None
) -> tuple[int, ...]:
    if plan.route != "local":
        return ()
    leader = leading_learner(plan, selected)
    missed = np.zeros(splits.units, np.int32)
    for learner, split in (learner_and_split(plan, member) for member in selected):
        if learner == leader:
            missed += splits.copies(split) != 1
    by_row = missed if groups is None else missed[groups]
    return tuple(np.sort(by_row)[::-1][: k_of(leader)].tolist())


def agreement(plan: SettledPlan, evidence: Evidence, neighbours: int) -> Fraction:
    """The least share of selected members that keep any given `neighbours` rows, exactly."""
    if plan.scheme == "all-subsets":
        pool = evidence.units - plan.reserved
        return share_keeping(neighbours, validation_size(plan.validation, pool), pool)
    leader = leading_learner(plan, evidence.selected)
    own = int((np.array(evidence.selected) % len(plan.learner) == plan.learner.index(leader)).sum())
    return Fraction(max(0, own - sum(evidence.missed_most[:neighbours])), len(evidence.selected))


def share_keeping(neighbours: int, withheld: int, pool: int) -> Fraction:
    """C(pool − neighbours, withheld) / C(pool, withheld)."""
    if neighbours > pool - withheld:
        return Fraction(0)
    return Fraction(math.perm(pool - withheld, neighbours), math.perm(pool, neighbours))
