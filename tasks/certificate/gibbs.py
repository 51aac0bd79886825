"""Bounds on the Gibbs ensemble of the selected members, from which most claims follow."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ...bounds import (
    clopper_pearson,
    epsilon,
    gibbs_bound,
    kl_bound,
    pac_bayes_kl,
    pooled_from_mean,
)
from ...bounds.rounding import outward
from ...configs.plan import SettledPlan
from .budget import split_count_is_free
from .evidence import Counts, Evidence
from .selection import planned_fraction


@dataclass(frozen=True)
class Ensemble:
    plan: SettledPlan
    evidence: Evidence

    @property
    def all_subsets(self) -> bool:
        return self.plan.scheme == "all-subsets"

    @property
    def counts(self) -> Counts:
        members, selected = self.evidence.members, self.evidence.selected
        return Counts(
            errors=tuple(members.errors[member] for member in selected),
            sizes=tuple(members.sizes[member] for member in selected),
        )

    @property
    def fraction(self) -> float:
        return len(self.evidence.selected) / len(self.evidence.members.sizes)

    @property
    def method(self) -> str:
        """The method that the plan's `auto` stands for."""
        if self.plan.method != "auto":
            return self.plan.method
        if self.all_subsets or split_count_is_free(self.plan) or len(self.evidence.selected) > 1:
            return "pooled"
        return "kl" if self.plan.grouped else "clopper-pearson"

    def bound(self, delta: float, method: str | None = None) -> float:
        """P(G > bound) ≤ delta, by the plan's method or, for comparison, by another."""
        return self._bound(self.counts, delta, method or self.plan.method, free=False)

    def bound_without_selection(self, delta: float) -> float:
        """What the same counts would certify had no other member been tried. Not a bound."""
        return self._bound(self.counts, delta, self.plan.method, free=True)

    def class_bound(self, label: int, delta: float) -> float:
        """The same as `bound`, for the rows of one class."""
        counts = self.evidence.by_class[label]
        if not self.all_subsets:
            return self._bound(counts, delta, "auto", free=False)
        # Only the mean count is known, so bound P(wrong, class) and divide by P(class).
        joint = self._bound(counts, 0.8 * delta, "auto", free=False)
        return ratio(joint, self.least_class_share(label, 0.2 * delta))

    def least_class_share(self, label: int, delta: float) -> float:
        units = self.evidence.units
        return clopper_pearson(self.evidence.class_units[label], units, delta, side="lower")

    def one_member(self, errors: float, size: int, delta: float, *, selected: bool = True) -> float:
        """For the member that the seed draws, once, from the selected."""
        level = delta * self.fraction if selected else delta
        if self.plan.grouped:
            return kl_bound(errors / max(size, 1), size, level)
        return clopper_pearson(round(errors), size, level)

    def tandem(self, delta: float) -> float:
        """The chance that two members, drawn independently, both err."""
        pairs, selected = self.evidence.pairs, len(self.evidence.selected)
        assert pairs is not None
        first, second = np.triu_indices(selected)
        orders = np.where(first == second, 1, 2)
        errors, sizes = np.repeat(pairs.errors, orders), np.repeat(pairs.sizes, orders)
        hypotheses = len(self.evidence.members.sizes) ** 2
        return gibbs_bound(errors, sizes, hypotheses, delta=delta, grouped=self.plan.grouped).bound

    def _bound(self, counts: Counts, delta: float, method: str, *, free: bool) -> float:
        tried = len(counts.sizes) if free else len(self.evidence.members.sizes)
        if self.all_subsets:
            return self._from_mean(counts.errors[0], counts.sizes[0], tried, delta, method)
        options = {}
        if method not in ("auto", "pooled"):
            options["least_size"] = min(self.evidence.members.sizes)
        elif split_count_is_free(self.plan):
            method, options["fraction"] = "pooled", 1.0 if free else planned_fraction(self.plan)
        return gibbs_bound(
            counts.errors,
            counts.sizes,
            tried,
            delta=delta,
            method=method,
            grouped=self.plan.grouped,
            **options,
        ).bound

    def _from_mean(
        self, errors: float, size: int, learners: int, delta: float, method: str
    ) -> float:
        if method in ("auto", "pooled"):
            return pooled_from_mean(errors, size, fraction=1 / learners, delta=delta)
        if method == "pac-bayes-kl":
            return pac_bayes_kl(errors / size, learners, 1, size, delta)
        subsets = _subsets(self.evidence.units - self.plan.reserved, size)
        additive = method.removesuffix("-observed")  # with only a mean, no rate is observed
        return outward(errors / size + epsilon(additive, learners * subsets, subsets, size, delta))


def ratio(bound: float, share: float) -> float:
    return outward(min(1.0, bound / share)) if share > 0 else 1.0


_subsets = lru_cache(maxsize=4)(math.comb)
