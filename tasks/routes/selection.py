"""The rules that pick members. A run follows them, and an audit follows them again."""

import math
from collections.abc import Sequence

import numpy as np

from ...configs.plan import SettledPlan
from ..predictions.counts import Counts
from ..splits.streams import Stream, below
from .validation import Race


def select(plan: SettledPlan, members: Counts, race: Race | None = None) -> tuple[int, ...]:
    """The members that the plan keeps. Ties go to the earlier learner or member."""
    learners, rate = len(plan.learner), members.rates
    if race:
        return counted_members(plan, race)
    if plan.select == "best-learner":
        best = np.argmin([math.fsum(rate[learner::learners]) for learner in range(learners)])
        return tuple(range(best, len(rate), learners))
    return tuple(sorted(np.argsort(rate, kind="stable")[: plan.selected_count].tolist()))


def counted_members(plan: SettledPlan, race: Race | None) -> tuple[int, ...]:
    """Those that are trained and validated: all, or after a race the winner's."""
    learners = len(plan.learner)
    first, step = (plan.learner.index(race.winner), learners) if race else (0, 1)
    return tuple(range(first, plan.splits * learners, step))


def drawn_member(selected: Sequence[int], seed: int) -> int:
    """Uniformly, and with no regard to any count."""
    return selected[below(len(selected), seed, Stream.DRAWN_MEMBER)]


def learner_and_split(plan: SettledPlan, member: int) -> tuple[str, int]:
    """What a member's number stands for."""
    split, learner = divmod(member, len(plan.learner))
    return plan.learner[learner], split


def leading_learner(plan: SettledPlan, members: Sequence[int]) -> str:
    """The learner that most of these members have."""
    return plan.learner[np.bincount(np.array(members) % len(plan.learner)).argmax()]
