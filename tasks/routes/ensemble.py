"""Bounds on the Gibbs ensemble of the selected members, from which most claims follow."""

import math
from dataclasses import dataclass
from functools import lru_cache

from ...bounds import clopper_pearson, epsilon, gibbs_bound, pac_bayes_kl, pooled_from_mean
from ...bounds.rounding import outward
from ...configs.plan import SettledPlan
from ..measures.counting import Counts
from ..measures.measure import OVERALL
from ..sampling.splits import SCHEMES
from .validation import Tally, Validation

POOLED_METHODS = ("auto", "pooled")
_FOR_THE_BASE = 0.2  # of δ, where a base's share of the rows has to be bounded too


@dataclass(frozen=True)
class Ensemble:
    plan: SettledPlan
    evidence: Validation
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
    def method(self) -> str:
        """The method that the plan's `auto` stands for."""
        if self.plan.method != "auto":
            return self.plan.method
        if self.is_exhaustive or self.at_every_count or len(self.members) > 1:
            return "pooled"
        return "kl" if self.plan.grouped else "clopper-pearson"

    def estimate(self, tally: Tally) -> float | None:
        """The mean loss on validation rows, if there were any."""
        rate = tally.counts.mean_rate
        if self.is_exhaustive and rate is not None and tally.topic != OVERALL:
            return min(1.0, rate * self.evidence.units / max(1, tally.units))
        return rate

    def bound(self, tally: Tally, delta: float) -> float:
        """P(the members' mean true loss > bound) ≤ delta. The plan's method is for `OVERALL`."""
        if tally.topic == OVERALL:
            return self.by_method(self.plan.method, tally.counts, delta)
        if not self.is_exhaustive:
            return self.by_method("auto", tally.counts, delta)
        # Only the mean count is known, so bound P(wrong, in the base) and divide by P(in the base).
        joint = self.by_method("auto", tally.counts, (1 - _FOR_THE_BASE) * delta)
        return ratio(joint, self.least_share(tally, _FOR_THE_BASE * delta))

    def without_selection(self, tally: Tally, delta: float) -> float:
        """What the same counts would certify had no other member been tried. Not a bound."""
        return self.by_method(self.plan.method, tally.counts, delta, unselected=True)

    def least_share(self, tally: Tally, delta: float) -> float:
        """P(the chance that a row is in the tally's base < this) ≤ delta."""
        return clopper_pearson(tally.units, self.evidence.units, delta, side="lower")

    def by_method(
        self, method: str, counts: Counts, delta: float, *, unselected: bool = False
    ) -> float:
        """`bound`, by any method of the bounds library."""
        plan, everyone = self.plan, self.evidence.members
        tried = len(counts.sizes if unselected else everyone.sizes)
        if self.is_exhaustive:
            return self._from_mean(counts.errors[0], counts.sizes[0], tried, delta, method)
        options: dict = {"delta": delta, "method": method, "grouped": plan.grouped}
        if method not in POOLED_METHODS:
            options["least_size"] = min(everyone.sizes)
        elif self.at_every_count:
            options |= {"method": "pooled", "fraction": 1.0 if unselected else plan.fraction}
        return gibbs_bound(counts.errors, counts.sizes, tried, **options).bound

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


def ratio(bound: float, share: float) -> float:
    """A bound divided by a share that may be zero, rounded up."""
    return outward(min(1.0, bound / share)) if share > 0 else 1.0


_subsets = lru_cache(maxsize=4)(math.comb)
