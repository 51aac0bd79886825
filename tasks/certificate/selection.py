"""The rules that pick members. A run follows them, and an audit follows them again."""

import math
from collections.abc import Sequence

import numpy as np

from ...configs.plan import SettledPlan
from ..sampling.splits import FULL
from ..sampling.streams import Stream, below
from .evidence import Counts, Evidence


def planned_fraction(plan: SettledPlan) -> float:
    return 1 / len(plan.learner) if plan.select == "best-learner" else plan.select


def selected_count(plan: SettledPlan) -> int:
    if plan.select == "best-learner":
        return plan.splits
    # Rounded first, so that 1/11 of 11 members is one member.
    return max(1, math.ceil(round(plan.select * plan.splits * len(plan.learner), 9)))


def rates(counts: Counts) -> np.ndarray:
    """A member with no validation rows counts as always wrong."""
    sizes = np.array(counts.sizes)
    return np.divide(counts.errors, sizes, out=np.ones(len(sizes)), where=sizes > 0)


def select(plan: SettledPlan, members: Counts) -> tuple[int, ...]:
    """Ties go to the earlier learner or member."""
    learners, rate = len(plan.learner), rates(members)
    if plan.select == "best-learner":
        best = np.argmin([math.fsum(rate[learner::learners]) for learner in range(learners)])
        return tuple(range(best, len(rate), learners))
    return tuple(sorted(np.argsort(rate, kind="stable")[: selected_count(plan)].tolist()))


def drawn_member(selected: Sequence[int], seed: int) -> int:
    return selected[below(len(selected), seed, Stream.DRAWN_MEMBER)]


def learner_and_split(plan: SettledPlan, member: int) -> tuple[str, int]:
    split, learner = divmod(member, len(plan.learner))
    return plan.learner[learner], split


def leading_learner(plan: SettledPlan, selected: Sequence[int]) -> str:
    """The learner with the most selected members, which is the full classifier's."""
    return plan.learner[np.bincount(np.array(selected) % len(plan.learner)).argmax()]


def model_choices(plan: SettledPlan, evidence: Evidence) -> list[tuple[str, int | None]]:
    """The members that make up the subject of the claim."""
    if plan.subject == "full":
        return [(leading_learner(plan, evidence.selected), FULL)]
    if plan.subject == "member":
        return [learner_and_split(plan, evidence.holdout.member)]
    choices = [learner_and_split(plan, member) for member in evidence.selected]
    return [(name, None if plan.scheme == "all-subsets" else split) for name, split in choices]
