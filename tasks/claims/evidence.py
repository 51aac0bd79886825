"""The evidence: all that a run counted in its held-out predictions, apart from how it is priced."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from pydantic import Field

from ...configs.measures import COST, Topic, recalls
from ...configs.plan import ResolvedPlan
from ..data.domain import Domain
from ..knn.locality_routes import MissedMost
from ..knn.series_route import Draws
from ..models.rule import RuleChoice
from ..predictions.counting import Predictions, Truth, count
from ..predictions.counts import Counts
from ..predictions.held_out import HeldOut
from ..routes.member_evidence import Holdout, MemberEvidence, Race, Tally
from ..routes.selection import counted_members, drawn_member, member_at, select
from ..routes.unlabeled_rows import Disagreement
from .agenda import other_topics
from .leaderboard import Duel, duels_of, has_leaderboard
from .route_table import route_of

_MOST_CONFUSED_CLASSES = 30
_MOST_CONFUSED_MEMBERS = 100


class Evidence(MemberEvidence, frozen=True):
    """The members' counts, and the evidence of the plan's route under its own key."""

    missed_most: MissedMost = ()
    disagreement: Disagreement | None = None
    pairs: Counts | None = None
    choice: RuleChoice | None = None
    series: Draws | None = None
    duels: tuple[Duel, ...] = Field(default=(), exclude_if=lambda duels: not duels)
    """One for each model of a leaderboard."""


def overall_evidence(
    plan: ResolvedPlan, held_out: HeldOut, seed: int, race: Race | None = None
) -> Evidence:
    """Select the plan's members, and return the evidence that their overall error needs.

    A sweep compares its points by this, and needs `with_every_claim` only for the best.
    """
    truth, total = held_out.truth, plan.splits * len(plan.learner)
    numbers = counted_members(plan, race)
    counted = [member_at(plan, number) for number in numbers]
    errors = held_out.errors(counted).among(numbers, total)
    costs = None
    if plan.cost is not None:
        costs = held_out.count([Topic(measure=COST.name)], counted)[0].among(numbers, total)
    selected = select(plan, costs or errors, race)
    drawn = drawn_member(selected, seed)
    drawn_errors, drawn_size = held_out.errors_of(member_at(plan, drawn))
    needs = route_of(plan).needs
    of_route: dict[str, Any] = {needs.key: needs.gather(plan, selected, held_out)} if needs else {}
    return Evidence(
        units=truth.units_among_first(len(truth.labels)),
        earlier=truth.units_among_first(truth.earlier),
        class_units=truth.class_units,
        members=errors,
        member_costs=costs,
        selected=selected,
        by_class=(),
        holdout=Holdout(member=drawn, errors=drawn_errors, size=drawn_size),
        splits_sha256=held_out.splits and held_out.splits.sha256(plan.splits),
        race=race,
        **of_route,
    )


def with_every_claim(
    evidence: Evidence, plan: ResolvedPlan, held_out: HeldOut, domain: Domain
) -> Evidence:
    """Return the evidence with the selected members' counts for the rest of the plan's agenda."""
    truth = held_out.truth
    selected = [member_at(plan, number) for number in evidence.selected]
    by_class = recalls(truth.classes)
    others = other_topics(plan, domain)
    counts = held_out.count([*by_class, *others], selected)
    bases = count(others, truth, [truth.rightly()])
    tallies = tuple(
        Tally(topic=topic, counts=of_members, units=sum(base.sizes))
        for topic, of_members, base in zip(others, counts[len(by_class) :], bases, strict=True)
    )
    confusion = None
    if truth.classes <= _MOST_CONFUSED_CLASSES:
        confusion = _confusion(truth, map(held_out.answers, selected[:_MOST_CONFUSED_MEMBERS]))
    duels = duels_of(plan, evidence, held_out) if has_leaderboard(plan) else ()
    return evidence.model_copy(
        update={
            "by_class": tuple(counts[: len(by_class)]),
            "others": tallies,
            "confusion": confusion,
            "duels": duels,
        }
    )


def _confusion(truth: Truth, members: Iterable[Predictions]) -> tuple[tuple[float, ...], ...]:
    answers = truth.classes + 1
    cells = (
        truth.labels[member.rows].astype(int) * answers + member.answers % answers
        for member in members
    )
    mean = np.mean([np.bincount(own, minlength=truth.classes * answers) for own in cells], axis=0)
    return tuple(map(tuple, mean.reshape(-1, answers).tolist()))
