"""The routes through rows without labels, to the full classifier or the vote.

Let a be the share of members that agree with the subject on an input. Where it errs, they err too,
so its error is at most G/τ + the mean of max(0, 1 − a/τ). That mean needs no labels.
"""

from collections.abc import Iterator, Sequence
from typing import Annotated

import numpy as np
from pydantic import Field

from ...bounds import kl_bound
from ...bounds.rounding import outward
from ...configs.measures import OVERALL, Topic
from ...configs.plan import ResolvedPlan
from ...configs.record import Record
from ..predictions.counting import mean_over_units
from ..predictions.counts import Rate
from ..predictions.held_out import HeldOut, Member
from ..splits.splits import FULL
from .ensemble import Ensemble, ratio
from .member_evidence import Tally
from .route import Aside, OwnEvidence, Route, unless_misclassification
from .selection import Subject, leading_learner, member_at, subject_of
from .vote import twice

_HALVINGS = 45


class Disagreement(Record, frozen=True):
    """Between the selected members and the certified model, on the rows without labels."""

    sha256: str
    units: Annotated[int, Field(ge=1)]
    mean: Rate
    shortfall: Rate
    """The mean of max(0, 1 − a/τ), where a is the share of members that agree."""


class MeasuredDisagreement(OwnEvidence[Disagreement]):
    """How often the selected members differ from the subject on the rows without labels."""

    key = "disagreement"
    takes_all_members = True

    def gather(
        self, plan: ResolvedPlan, selected: Sequence[int], held_out: HeldOut
    ) -> Disagreement | None:
        if (extra := held_out.extra_rows) is None:
            return None
        each = (held_out.answers_on_extra_rows(member_at(plan, number)) for number in selected)
        classes = np.eye(held_out.truth.classes, dtype=np.int32)
        votes = np.asarray(sum(classes[answers] for answers in each))
        answers = votes.argmax(axis=1)
        if subject_of(plan).is_retrained:
            answers = held_out.answers_on_extra_rows(Member(leading_learner(plan, selected), FULL))
        agreement = votes[np.arange(len(votes)), answers] / len(selected)
        mean, units = mean_over_units(1 - agreement, extra.groups)
        shortfall, _ = mean_over_units((1 - agreement / plan.tau).clip(0), extra.groups)
        return Disagreement(sha256=extra.sha256, units=units, mean=mean, shortfall=shortfall)


_DISAGREEMENT = MeasuredDisagreement()


class ByDisagreement(Route):
    """What the two routes share. They differ in which rows the claim is about."""

    needs = _DISAGREEMENT

    def __init__(self, subject: Subject) -> None:
        self.subject = subject

    def parts(self, gibbs: float, rate: float, units: int, delta: float) -> tuple[float, float]:
        """Return bounds on the ensemble's error and a rate of disagreement, on the claim's rows.

        `gibbs` bounds its true error, and `rate` was seen on so many `units`. They fail with
        chance at most `delta`, besides that of `gibbs`.
        """
        raise NotImplementedError

    def objections(self, plan: ResolvedPlan, units: int) -> Iterator[str]:
        if plan.group_repeats:
            yield "Unlabeled rows cannot be grouped by their repeats. Name a column with --group."

    def bound(self, ensemble: Ensemble, tally: Tally, delta: float) -> float:
        seen = _DISAGREEMENT.read(ensemble.evidence)
        rest = delta * ensemble.plan.disagreement_share
        gibbs = ensemble.bound(tally, delta - rest)
        gibbs, shortfall = self.parts(gibbs, seen.shortfall, seen.units, rest)
        return outward(ratio(gibbs, ensemble.plan.tau) + shortfall)

    def aside(self, ensemble: Ensemble, overall: Tally, delta: float) -> Aside:
        seen = _DISAGREEMENT.read(ensemble.evidence)
        rest = delta * ensemble.plan.disagreement_share
        parts = self.parts(ensemble.bound(overall, delta - rest), seen.mean, seen.units, rest)
        return Aside(delta - rest, outward(sum(parts)))


class FreshInputs(ByDisagreement):
    """Fresh inputs bound the rate of disagreement on all new rows."""

    name = extra_rows = "unlabeled"

    def parts(self, gibbs: float, rate: float, units: int, delta: float) -> tuple[float, float]:
        return gibbs, kl_bound(rate, units, delta)

    def refusal(self, plan: ResolvedPlan, topic: Topic) -> str | None:
        if topic != OVERALL and plan.grouped and self.subject.is_retrained:
            return "a group's mean disagreement says too little about some few of its rows"
        if topic.kind.averages_classes and self.subject.is_retrained:
            return "rows without labels do not say which classes the disagreement falls on"
        return unless_misclassification(topic)

    def bound(self, ensemble: Ensemble, tally: Tally, delta: float) -> float:
        if tally.topic == OVERALL:
            return super().bound(ensemble, tally, delta)
        if not self.subject.is_retrained:
            return twice(ensemble, tally, delta)
        # With no labels, all of the disagreement may fall on this base.
        seen = _DISAGREEMENT.read(ensemble.evidence)
        rest = delta * ensemble.plan.disagreement_share
        shortfall = kl_bound(seen.shortfall, seen.units, rest / 2)
        on_base = ratio(shortfall, ensemble.least_share(tally, rest / 2))
        return outward(ratio(ensemble.bound(tally, delta - rest), ensemble.plan.tau) + on_base)


class Transductive(ByDisagreement):
    """The claim is about the given rows, on which the disagreement is known exactly."""

    name = extra_rows = "transductive"
    is_about_new_rows = False

    def parts(self, gibbs: float, rate: float, units: int, delta: float) -> tuple[float, float]:
        # The ensemble's error on just these rows still varies. A rate is too high to be believed
        # once its lower confidence limit passes the bound on the true error.
        low, high = gibbs, 1.0
        for _ in range(_HALVINGS):
            middle = (low + high) / 2
            too_high = kl_bound(middle, units, delta, side="lower") > gibbs
            low, high = (low, middle) if too_high else (middle, high)
        return high, rate

    def refusal(self, plan: ResolvedPlan, topic: Topic) -> str | None:
        return None if topic == OVERALL else "it bounds only the overall error on the given rows"
