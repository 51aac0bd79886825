"""Select members, and collect the evidence about them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from ...configs.measures import COST, Topic, recalls
from ...configs.plan import SettledPlan
from ..checks.check import Check
from ..checks.error_runs import error_runs_check
from ..claims.agenda import other_topics
from ..claims.evidence import Evidence
from ..claims.route_table import route_of
from ..data.domain import Domain
from ..predictions.counting import Predictions, Truth, count, unit_means
from ..predictions.counts import Counts
from ..routes.selection import counted_members, drawn_member, learner_and_split, select
from ..routes.validation import Holdout, Tally
from ..splits.splits import splits_sha256
from ..splits.time_cut import Clock
from .validating import Validated

_MOST_CONFUSED_CLASSES = 30
_MOST_CONFUSED_MEMBERS = 100


@dataclass(frozen=True)
class Selection:
    """One point of a run: its members are chosen, and its overall error can be bounded."""

    plan: SettledPlan
    validated: Validated
    evidence: Evidence

    @classmethod
    def of(cls, plan: SettledPlan, validated: Validated) -> "Selection":
        """The plan's members are the first of those that `validated` can give."""
        trainer, route = validated.trainer, route_of(plan)
        places, total = counted_members(plan, validated.race), plan.splits * len(plan.learner)
        counted = [learner_and_split(plan, member) for member in places]
        members, costs = validated.overall(counted).among(places, total), None
        if plan.cost is not None:
            costs = validated.count([Topic(measure=COST.name)], counted)[0].among(places, total)
        selected = select(plan, costs or members, validated.race)
        drawn = drawn_member(selected, trainer.table.seed)
        errors, size = validated.errors_of(learner_and_split(plan, drawn))
        own = route.gather(plan, selected, trainer)
        evidence = Evidence(
            units=trainer.table.units,
            earlier=trainer.table.earlier,
            class_units=validated.class_units,
            members=members,
            member_costs=costs,
            selected=selected,
            by_class=(),
            holdout=Holdout(member=drawn, errors=errors, size=size),
            splits_sha256=splits_sha256(trainer.digests[split] for split in range(plan.splits)),
            race=validated.race,
            **({route.evidence_key: own} if route.evidence_key else {}),  # pyright: ignore[reportArgumentType]
        )
        return cls(plan, validated, evidence)

    def error_runs(self) -> Check:
        """Of the drawn member's mistakes in the window."""
        trainer, member = self.validated.trainer, self.evidence.holdout.member
        table = trainer.table
        assert table.timeline is not None
        rows, answers, _ = trainer.on_withheld(*learner_and_split(self.plan, member))
        clock = Clock(table.timeline.times[rows], table.timeline.period.is_calendar)
        wrong = answers != table.labels[rows]
        if self.plan.grouped:
            return error_runs_check(unit_means(wrong, clock.steps(self.plan)), "block")
        return error_runs_check(wrong[np.argsort(clock.times, kind="stable")] + 0.0, "row")

    def whole_evidence(self, domain: Domain) -> Evidence:
        """With the counts for every other claim, which a sweep may need only of its best point."""
        trainer = self.validated.trainer
        chosen = [learner_and_split(self.plan, member) for member in self.evidence.selected]
        shown = (trainer.on_withheld(*member) for member in chosen[:_MOST_CONFUSED_MEMBERS])
        return with_tallies(
            self.evidence,
            self.plan,
            domain,
            trainer.truth,
            lambda topics: self.validated.count(topics, chosen),
            shown,
        )


def with_tallies(
    evidence: Evidence,
    plan: SettledPlan,
    domain: Domain,
    truth: Truth,
    counted: Callable[[Sequence[Topic]], list[Counts]],
    shown: Iterable[Predictions],
) -> Evidence:
    """Add what `counted` gives for the plan's agenda, and the confusion of the members `shown`."""
    by_class, others = recalls(truth.classes), other_topics(plan, domain)
    counts, bases = counted([*by_class, *others]), count(others, truth, [truth.rightly()])
    tallies = zip(others, counts[len(by_class) :], bases, strict=True)
    return evidence.model_copy(
        update={
            "by_class": tuple(counts[: len(by_class)]),
            "others": tuple(
                Tally(topic=topic, counts=own, units=sum(base.sizes))
                for topic, own, base in tallies
            ),
            "confusion": _confusion(truth, shown)
            if truth.classes <= _MOST_CONFUSED_CLASSES
            else None,
        }
    )


def _confusion(truth: Truth, members: Iterable[Predictions]) -> tuple[tuple[float, ...], ...]:
    answers = truth.classes + 1
    cells = (
        truth.labels[one.rows].astype(int) * answers + one.answers % answers for one in members
    )
    mean = np.mean([np.bincount(own, minlength=truth.classes * answers) for own in cells], axis=0)
    return tuple(map(tuple, mean.reshape(-1, answers).tolist()))
