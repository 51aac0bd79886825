"""The subjects that a certificate can be about, and the rules that pick each one's members.

A run follows these rules, and an audit follows them again.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...configs.plan import ResolvedPlan
from ..predictions.counts import Counts
from ..predictions.held_out import Member
from ..splits.schemes import scheme_of
from ..splits.splits import FULL
from ..splits.streams import Stream, below
from .member_evidence import MemberEvidence, Race


@dataclass(frozen=True)
class Subject:
    """A kind of model that can be made from a run's members."""

    name: str
    title: str
    is_retrained: bool = False
    """It is trained on all rows, so the members are not kept."""
    is_one_member: bool = False
    """Its training rows alone settle which requirement is false, so those need not share δ."""
    is_tuned: bool = False
    """Its learner and its rule are chosen within its one member's training rows."""


GIBBS = Subject("gibbs", "Gibbs ensemble")
FULL_CLASSIFIER = Subject("full", "full classifier", is_retrained=True)
VOTE = Subject("vote", "majority vote")
MEMBER = Subject("member", "drawn member", is_one_member=True)
SINGLE = Subject("single", "single model", is_one_member=True, is_tuned=True)
WALKED = replace(SINGLE, is_retrained=True)
"""The single model of a walk forward. It has a member for each past period, and ships none."""
SUBJECTS = {subject.name: subject for subject in (GIBBS, FULL_CLASSIFIER, VOTE, MEMBER, SINGLE)}


def subject_of(plan: ResolvedPlan) -> Subject:
    """Return the subject that the plan names."""
    return WALKED if plan.is_of_next_period else SUBJECTS[plan.subject]


def select(plan: ResolvedPlan, members: Counts, race: Race | None = None) -> tuple[int, ...]:
    """Return the numbers of the members that the plan keeps. Ties go to the earlier one."""
    learners, rate = len(plan.learner), members.rates
    if race:
        return counted_members(plan, race)
    if plan.select == "best-learner":
        best = np.argmin([math.fsum(rate[learner::learners]) for learner in range(learners)])
        return tuple(range(best, len(rate), learners))
    return tuple(sorted(np.argsort(rate, kind="stable")[: plan.selected_count].tolist()))


def counted_members(plan: ResolvedPlan, race: Race | None) -> tuple[int, ...]:
    """Return the numbers of the members that are validated: all, or after a race the winner's."""
    learners = len(plan.learner)
    first, step = (plan.learner.index(race.winner), learners) if race else (0, 1)
    return tuple(range(first, plan.splits * learners, step))


def drawn_member(selected: Sequence[int], seed: int) -> int:
    """Return one of the selected members, drawn uniformly and with no regard to any count."""
    return selected[below(len(selected), seed, Stream.DRAWN_MEMBER)]


def member_at(plan: ResolvedPlan, number: int) -> Member:
    """Return the learner and the split that a member's number stands for."""
    split, learner = divmod(number, len(plan.learner))
    return Member(plan.learner[learner], split)


def shipped_members(plan: ResolvedPlan, evidence: MemberEvidence) -> list[tuple[str, int | None]]:
    """Return the learners and splits of the certified model. None stands for all subsets."""
    subject = subject_of(plan)
    if subject.is_retrained:
        return [(leading_learner(plan, evidence.selected), FULL if scheme_of(plan).trains else 0)]
    numbers = (evidence.holdout.member,) if subject.is_one_member else evidence.selected
    members = (member_at(plan, number) for number in numbers)
    is_exhaustive = scheme_of(plan).is_exhaustive
    return [(learner, None if is_exhaustive else split) for learner, split in members]


def leading_learner(plan: ResolvedPlan, members: Sequence[int]) -> str:
    """Return the learner that most of these members have."""
    return plan.learner[np.bincount(np.array(members) % len(plan.learner)).argmax()]
