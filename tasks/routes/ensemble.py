"""Bounds on the Gibbs ensemble of the selected members, from which most claims follow."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np

from ...bounds import (
    clopper_pearson,
    epsilon,
    gaffke_bound,
    gibbs_bound,
    pac_bayes_kl,
    pooled_from_mean,
    pooled_gaffke,
)
from ...bounds.chosen_base import pooled_on_chosen_base
from ...bounds.rounding import outward
from ...configs.measures import OVERALL, Topic
from ...configs.plan import ResolvedPlan
from ..predictions.counts import Counts
from ..splits.schemes import SCHEMES
from .member_evidence import MemberEvidence, Tally
from .selection import leading_learner

POOLED_METHODS = ("auto", "pooled")
_FOR_THE_BASE = 0.2  # of δ, where a base's share of the rows has to be bounded too


@dataclass(frozen=True)
class Ensemble:
    """The selected members of a run, of which the Gibbs ensemble draws one for each row."""

    plan: ResolvedPlan
    evidence: MemberEvidence
    at_every_count: bool = False
    """The bound must hold for all of a sweep's split counts at once."""

    @property
    def members(self) -> tuple[int, ...]:
        """Those that the bound is about."""
        return self.evidence.selected

    @property
    def is_exhaustive(self) -> bool:
        """Whether each entry of the evidence stands for all subsets."""
        return SCHEMES[self.plan.scheme].is_exhaustive

    @property
    def tried(self) -> int:
        """m. The best learner's members are as large a share of it as that learner's weight."""
        if self.plan.select != "best-learner":
            return len(self.evidence.members.sizes)
        return len(self.evidence.selected) * self._odds

    @property
    def _odds(self) -> int:
        return self.plan.odds(leading_learner(self.plan, self.evidence.selected))

    @property
    def method(self) -> str:
        """The method that the plan's `auto` stands for."""
        if self.plan.method != "auto":
            return self.plan.method
        if self.is_exhaustive or self.at_every_count or len(self.members) > 1:
            return "pooled"
        return "gaffke" if self.plan.grouped else "clopper-pearson"

    def estimate(self, tally: Tally) -> float | None:
        """Return the mean loss on validation rows, if there were any."""
        counts, rate = tally.counts, tally.counts.mean_rate
        if rate is not None and tally.topic.kind.model_decides_base:
            return math.fsum(counts.errors) / sum(counts.sizes)
        if rate is not None and self.is_exhaustive and tally.topic != OVERALL:
            return min(1.0, rate * self.evidence.sampled / max(1, tally.units))
        return rate

    def bound(self, tally: Tally, delta: float, *, unselected: bool = False) -> float:
        """Return b such that P(the ensemble's true mean loss on the base > b) ≤ delta.

        `unselected` gives what the counts would certify had no other member been tried, which is
        not a bound. The plan's method is for the overall error alone.
        """
        counts = tally.counts
        if tally.topic == OVERALL:
            return self.by_method(self.plan.method, counts, delta, unselected=unselected)
        if self.is_exhaustive:
            return self.on_base(tally, delta, partial(self.by_method, "auto", counts))
        if tally.topic.kind.model_decides_base and (len(self.members) > 1 or self.at_every_count):
            return self._on_chosen_base(counts, delta, unselected)
        return self.by_method("auto", counts, delta, unselected=unselected)

    def on_base(self, tally: Tally, delta: float, joint: Callable[[float], float]) -> float:
        """Bound the loss on a base, where `joint` can only bound P(wrong, and in the base)."""
        if tally.topic == OVERALL:
            return joint(delta)
        return ratio(
            joint((1 - _FOR_THE_BASE) * delta), self.least_share(tally, _FOR_THE_BASE * delta)
        )

    def least_share(self, tally: Tally, delta: float) -> float:
        """Return s such that P(the chance that a row is in the tally's base < s) ≤ delta."""
        return clopper_pearson(tally.units, self.evidence.sampled, delta, side="lower")

    def by_method(
        self, method: str, counts: Counts, delta: float, *, unselected: bool = False
    ) -> float:
        """Bound the loss on a base that no model affects, by any method of the bounds library."""
        tried, fraction = self._tried(counts, unselected)
        if self.is_exhaustive:
            return self._from_mean(counts.errors[0], counts.sizes[0], tried, delta, method)
        if method == "auto":
            return mean_loss_bound(counts, tried, delta, fraction)
        if method == "pooled":
            return mean_loss_bound(counts, tried, delta, fraction or len(counts.sizes) / tried)
        least, grouped = self.evidence.least_size, self.plan.grouped
        return gibbs_bound(
            counts.errors,
            counts.sizes,
            tried,
            delta=delta,
            method=method,
            least_size=least,
            grouped=grouped,
        ).bound

    def _tried(self, counts: Counts, unselected: bool) -> tuple[int, float | None]:
        """Return m, with each class's entry counted as a member, and any planned fraction."""
        if unselected:
            return len(counts.sizes), 1.0 if self.at_every_count else None
        each = len(counts.sizes) // len(self.evidence.selected)
        fraction = 1 / self._odds if self.plan.select == "best-learner" else self.plan.select
        return each * self.tried, fraction if self.at_every_count else None

    def _on_chosen_base(self, counts: Counts, delta: float, unselected: bool) -> float:
        plan = self.plan
        (tried, fraction) = self._tried(counts, unselected)
        sizes = self.evidence.members.of(self.members).sizes
        most = (
            max(plan.tried("splits")) * self.tried // plan.splits if self.at_every_count else None
        )
        arrays = (np.array(own, float) for own in (counts.errors, counts.sizes, sizes))
        return pooled_on_chosen_base(*arrays, tried, delta, fraction=fraction, most_hypotheses=most)  # pyright: ignore[reportCallIssue]

    def _from_mean(
        self, errors: float, size: int, learners: int, delta: float, method: str
    ) -> float:
        if method in POOLED_METHODS:
            return pooled_from_mean(errors, size, fraction=1 / learners, delta=delta)
        if method == "pac-bayes-kl":
            return pac_bayes_kl(errors / size, learners, 1, size, delta)
        subsets = _subsets(self.evidence.units - self.plan.reserved, size)
        additive = method.removesuffix("-observed")  # with only a mean, no rate is observed
        return outward(errors / size + epsilon(additive, learners * subsets, subsets, size, delta))


def mean_loss_bound(
    counts: Counts, tried: int, delta: float, fraction: float | None = None
) -> float:
    """Return b such that P(the mean true loss of these entries > b) ≤ delta.

    They may have been selected in any way from `tried` entries.
    """
    if counts.losses is None:
        return gibbs_bound(counts.errors, counts.sizes, tried, delta=delta, fraction=fraction).bound
    values, table = counts.histograms
    if len(table) == 1 and fraction is None:
        return gaffke_bound(values, table[0], delta=delta / tried)
    return pooled_gaffke(values, table, tried, delta=delta, fraction=fraction)


def one_model_bound(topic: Topic, counts: Counts, delta: float) -> float:
    """Return b such that P(true mean loss > b) ≤ delta, for a model chosen without these counts."""
    if topic.kind.ranks:  # each way to pair the rows off is a member, and only their mean is known
        return pooled_from_mean(counts.errors[0], counts.sizes[0], delta=delta)
    return mean_loss_bound(counts, len(counts.sizes), delta)


def ratio(bound: float, share: float) -> float:
    """Return a bound divided by a share that may be zero, rounded up."""
    return outward(min(1.0, bound / share)) if share > 0 else 1.0


_subsets = lru_cache(maxsize=4)(math.comb)
