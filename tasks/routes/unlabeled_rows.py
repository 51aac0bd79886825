"""What the routes through rows without labels share.

Let a be the share of members that agree with the subject on an input. Where it errs, they err too,
so its error is at most G/τ + the mean of max(0, 1 − a/τ). That mean needs no labels.

The unlabeled route: fresh inputs bound the rate of disagreement on all new rows.

The claim is about the given rows, on which the disagreement is known exactly.
"""

from collections.abc import Iterator, Sequence
from typing import Annotated

import numpy as np
from pydantic import Field

from ...bounds import kl_bound
from ...bounds.rounding import outward
from ...configs.measures import OVERALL, Topic
from ...configs.plan import Recipe, SettledPlan
from ...configs.record import Record
from ..predictions.counting import mean_over_units
from ..predictions.counts import Rate
from ..splits.splits import FULL
from .ensemble import Ensemble, ratio
from .route import Aside, Route, Shape, Subject, Trained, unless_misclassification
from .selection import leading_learner, learner_and_split
from .validation import Tally
from .vote import twice


class Disagreement(Record, frozen=True):
    """Between the selected members and the certified model, on the rows without labels."""

    sha256: str
    units: Annotated[int, Field(ge=1)]
    mean: Rate
    shortfall: Rate
    """The mean of max(0, 1 − a/τ), where a is the share of members that agree."""


class ByDisagreement(Route[Disagreement]):
    evidence_key = "disagreement"
    replays_whole = True

    def __init__(self, subject: Subject) -> None:
        self.subject = subject

    def parts(self, gibbs: float, rate: float, units: int, delta: float) -> tuple[float, float]:
        """Bounds on the ensemble's error and a rate of disagreement, on the claim's rows.

        `gibbs` bounds its true error, and `rate` was seen on so many `units`. They fail with
        chance at most `delta`, besides that of `gibbs`.
        """
        raise NotImplementedError

    def suits(self, recipe: Recipe, shape: Shape) -> bool:
        return shape.extra_rows == self.extra_rows

    def objections(self, plan: SettledPlan, units: int) -> Iterator[str]:
        if plan.group_repeats:
            yield "Unlabeled rows cannot be grouped by their repeats. Name a column with --group."

    def gather(
        self, plan: SettledPlan, selected: Sequence[int], trained: Trained
    ) -> Disagreement | None:
        if (extra := trained.extra_rows) is None:
            return None
        each = (trained.on_extra_rows(*learner_and_split(plan, member)) for member in selected)
        classes = np.eye(trained.truth.classes, dtype=np.int32)
        votes = np.asarray(sum(classes[answers] for answers in each))
        answers = votes.argmax(axis=1)
        if self.subject.is_retrained:
            answers = trained.on_extra_rows(leading_learner(plan, selected), FULL)
        agreement = votes[np.arange(len(votes)), answers] / len(selected)
        mean, units = mean_over_units(1 - agreement, extra.groups)
        shortfall, _ = mean_over_units((1 - agreement / plan.tau).clip(0), extra.groups)
        return Disagreement(sha256=extra.sha256, units=units, mean=mean, shortfall=shortfall)

    def bound(self, ensemble: Ensemble, tally: Tally, delta: float) -> float:
        seen, rest = self.own(ensemble), delta * ensemble.plan.disagreement_share
        gibbs = ensemble.bound(tally, delta - rest)
        gibbs, shortfall = self.parts(gibbs, seen.shortfall, seen.units, rest)
        return outward(ratio(gibbs, ensemble.plan.tau) + shortfall)

    def aside(self, ensemble: Ensemble, overall: Tally, delta: float) -> Aside:
        seen, rest = self.own(ensemble), delta * ensemble.plan.disagreement_share
        parts = self.parts(ensemble.bound(overall, delta - rest), seen.mean, seen.units, rest)
        return Aside(delta - rest, outward(sum(parts)))


class FreshInputs(ByDisagreement):
    name = extra_rows = "unlabeled"

    def parts(self, gibbs: float, rate: float, units: int, delta: float) -> tuple[float, float]:
        return gibbs, kl_bound(rate, units, delta)

    def refusal(self, plan: SettledPlan, topic: Topic) -> str | None:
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
        seen, rest = self.own(ensemble), delta * ensemble.plan.disagreement_share
        shortfall = kl_bound(seen.shortfall, seen.units, rest / 2)
        on_base = ratio(shortfall, ensemble.least_share(tally, rest / 2))
        return outward(ratio(ensemble.bound(tally, delta - rest), ensemble.plan.tau) + on_base)


_HALVINGS = 45


class Transductive(ByDisagreement):
    name = extra_rows = "transductive"
    scope, grouped_scope = "the given rows", "the given rows, averaged over their groups"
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

    def refusal(self, plan: SettledPlan, topic: Topic) -> str | None:
        return None if topic == OVERALL else "it bounds only the overall error on the given rows"
