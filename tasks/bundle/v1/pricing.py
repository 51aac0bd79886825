"""How release 0.1 priced its evidence. Frozen, so that no later bound makes it look forged."""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from ....bounds import (
    clopper_pearson,
    epsilon,
    gibbs_bound,
    kl_bound,
    pac_bayes_kl,
    pooled_from_mean,
)
from ....bounds.rounding import outward
from ....configs.learner import LearnerSpec
from .records import Counts, Evidence, Plan

_POOLED = ("auto", "pooled")


@dataclass(frozen=True)
class Pricing:
    """Format 1's plan and evidence, with the arithmetic of its release."""

    plan: Plan
    evidence: Evidence

    def conclusions(self, class_counts: dict[str, int]) -> dict[str, Any]:
        """Return the keys of certificate.json that follow from the plan and the evidence."""
        plan, delta = self.plan, self._delta
        bound, gibbs_delta, additive, agreement = self._overall(delta)
        terms = self._terms(bound, gibbs_delta)
        (hypotheses, selected) = self._sizes
        unlabeled_groups = (plan.route, plan.subject, plan.grouped) == ("unlabeled", "full", True)
        classes = [
            {"label": name, "bound": self._class(at, delta), "validation_error": self._rate(at)}
            for at, name in enumerate(class_counts)
            if plan.route != "transductive" and not unlabeled_groups
        ]
        worst = max((one["bound"] for one in classes), default=1)
        limits = ((bound, plan.max_error), (worst, plan.max_class_error))
        verdicts = [found <= limit for found, limit in limits if limit is not None]
        return {
            "subject": plan.subject,
            "bound": bound,
            "confidence": plan.confidence,
            "validation_error": terms["validation_error"],
            "hypotheses": hypotheses,
            "selected": selected,
            "route": plan.route,
            "method": self._method,
            "leading_learner": plan.learner[self._leader],
            "delta": delta,
            "agreement": agreement,
            "terms": terms,
            "classes": classes,
            "comparisons": self._comparisons(additive),
            "baseline_error": 1 - max(class_counts.values()) / sum(class_counts.values()),
            "meets_limit": all(verdicts) if verdicts else None,
        }

    @property
    def _count_is_free(self) -> bool:
        plan = self.plan
        swept = plan.sweep is not None and len(plan.sweep.splits) > 1
        free = plan.subject != "member" and plan.route in ("direct", "local", "first-order")
        return swept and free and plan.method in _POOLED

    @property
    def _delta(self) -> float:
        plan, choices = self.plan, 1
        if grid := plan.sweep:
            counts = () if self._count_is_free else grid.splits
            axes = (counts, plan.swept_learners, grid.select, grid.validation)
            choices = math.prod(len(axis) or 1 for axis in axes)
        return round(1 - plan.confidence, 15) / plan.attempts / choices

    @property
    def _members(self) -> tuple[int, ...]:
        is_drawn = self.plan.subject == "member"
        return (self.evidence.holdout.member,) if is_drawn else self.evidence.selected

    @property
    def _leader(self) -> int:
        return int(np.bincount(np.array(self._members) % len(self.plan.learner)).argmax())

    @property
    def _counts(self) -> Counts:
        return _of(self.evidence.members, self.evidence.selected)

    @property
    def _method(self) -> str:
        plan = self.plan
        if plan.method != "auto" and plan.subject != "member":
            return plan.method
        several = plan.scheme == "all-subsets" or self._count_is_free or len(self._members) > 1
        return "pooled" if several else "kl" if plan.grouped else "clopper-pearson"

    @property
    def _sizes(self) -> tuple[int | str, int | str]:
        plan, evidence = self.plan, self.evidence
        if plan.scheme != "all-subsets":
            return len(evidence.members.sizes), len(evidence.selected)
        subsets = f"C({evidence.units - plan.reserved}, {evidence.members.sizes[0]})"
        return subsets if len(plan.learner) == 1 else f"{len(plan.learner)} × {subsets}", subsets

    def _gibbs(self, counts: Counts, delta: float, method: str, *, free: bool = False) -> float:
        plan, everyone = self.plan, self.evidence.members
        tried = len(counts.sizes if free else everyone.sizes)
        if plan.scheme == "all-subsets":
            errors, size = counts.errors[0], counts.sizes[0]
            if method in _POOLED:
                return pooled_from_mean(errors, size, fraction=1 / tried, delta=delta)
            if method == "pac-bayes-kl":
                return pac_bayes_kl(errors / size, tried, 1, size, delta)
            subsets = math.comb(self.evidence.units - plan.reserved, size)
            margin = epsilon(
                method.removesuffix("-observed"), tried * subsets, subsets, size, delta
            )
            return outward(errors / size + margin)
        options: dict[str, Any] = {"delta": delta, "method": method, "grouped": plan.grouped}
        if method not in _POOLED:
            options["least_size"] = min(everyone.sizes)
        elif self._count_is_free:
            planned = 1 / len(plan.learner) if plan.select == "best-learner" else plan.select
            options |= {"method": "pooled", "fraction": 1.0 if free else planned}
        return gibbs_bound(counts.errors, counts.sizes, tried, **options).bound

    def _one_member(self, errors: float, size: int, delta: float, *, free: bool = False) -> float:
        share = 1 if free else len(self.evidence.selected) / len(self.evidence.members.sizes)
        if self.plan.grouped:
            return kl_bound(errors / max(size, 1), size, delta * share)
        return clopper_pearson(round(errors), size, delta * share)

    def _overall(self, delta: float) -> tuple[float, float, float | None, float | None]:
        """Return the bound, the ensemble's share of δ, the paper's additive figure, and ρ."""
        plan, evidence = self.plan, self.evidence
        if plan.subject == "member":
            drawn = evidence.holdout
            return self._one_member(drawn.errors, drawn.size, delta), delta, None, None
        if plan.route == "tandem":
            assert evidence.pairs is not None
            orders = np.where(np.equal(*np.triu_indices(len(evidence.selected))), 1, 2)
            errors, sizes = (np.repeat(part, orders) for _, part in evidence.pairs)
            tried = len(evidence.members.sizes) ** 2
            both = gibbs_bound(errors, sizes, tried, delta=delta, grouped=plan.grouped).bound
            return _ratio(both, 0.25), delta, None, None
        if plan.route in ("unlabeled", "transductive"):
            return self._by_disagreement(delta)
        gibbs = self._gibbs(self._counts, delta, plan.method)
        if plan.route in ("direct", "first-order"):
            return gibbs if plan.route == "direct" else _ratio(gibbs, 0.5), delta, None, None
        decisive, whole = self._agreements()
        return _ratio(gibbs, decisive), delta, outward(gibbs + 1 - whole), decisive

    def _by_disagreement(self, delta: float) -> tuple[float, float, float, None]:
        plan, seen = self.plan, self.evidence.disagreement
        assert seen is not None
        rest = delta * plan.disagreement_share
        gibbs = self._gibbs(self._counts, delta - rest, plan.method)
        shortfall, mean = seen.shortfall, seen.mean
        if plan.route == "unlabeled":
            shortfall, mean = (kl_bound(rate, seen.units, rest) for rate in (shortfall, mean))
        else:
            low, high = gibbs, 1.0
            for _ in range(45):
                middle = (low + high) / 2
                too_high = kl_bound(middle, seen.units, rest, side="lower") > gibbs
                low, high = (low, middle) if too_high else (middle, high)
            gibbs = high
        return (
            outward(_ratio(gibbs, plan.tau) + shortfall),
            delta - rest,
            outward(gibbs + mean),
            None,
        )

    def _agreements(self) -> tuple[float, float]:
        plan, evidence = self.plan, self.evidence
        k = int(LearnerSpec.parse(plan.learner[self._leader]).options.get("k", 1))
        majority = len(evidence.class_units) == 2 and k % 2 and plan.scheme != "bootstrap"

        def keeping(rows: int) -> float:
            if plan.scheme == "all-subsets":
                pool = evidence.units - plan.reserved
                kept = pool - min(max(1, round(plan.validation * pool)), pool - 1)
                return float(Fraction(math.perm(kept, rows), math.perm(pool, rows) or 1))
            own = sum(one % len(plan.learner) == self._leader for one in evidence.selected)
            return max(0, own - sum(evidence.missed_most[:rows])) / len(evidence.selected)

        return keeping((k + 1) // 2 if majority else k), keeping(k)

    def _class(self, label: int, delta: float) -> float:
        plan = self.plan
        evidence = self.evidence
        counts = self._of_class(label)

        def least_share(level: float) -> float:
            return clopper_pearson(evidence.class_units[label], evidence.units, level, side="lower")

        def gibbs(level: float) -> float:
            if plan.scheme != "all-subsets":
                return self._gibbs(counts, level, "auto")
            return _ratio(self._gibbs(counts, 0.8 * level, "auto"), least_share(0.2 * level))

        if plan.subject == "member":
            return self._one_member(counts.errors[0], counts.sizes[0], delta)
        if plan.route == "direct":
            return gibbs(delta)
        if plan.route in ("local", "all-subsets"):
            return _ratio(gibbs(delta), self._agreements()[0])
        if plan.subject == "vote":
            return _ratio(gibbs(delta), 0.5)
        seen = evidence.disagreement
        rest = delta * plan.disagreement_share
        assert seen is not None
        on_class = _ratio(kl_bound(seen.shortfall, seen.units, rest / 2), least_share(rest / 2))
        return outward(_ratio(gibbs(delta - rest), plan.tau) + on_class)

    def _of_class(self, label: int) -> Counts:
        evidence = self.evidence
        if self.plan.subject != "member":
            return evidence.by_class[label]
        return _of(evidence.by_class[label], (evidence.selected.index(evidence.holdout.member),))

    def _rate(self, label: int) -> float | None:
        rate = _mean_rate(self._of_class(label))
        evidence = self.evidence
        if self.plan.scheme == "all-subsets" and rate is not None:
            return min(1.0, rate * evidence.units / max(1, evidence.class_units[label]))
        return rate

    def _terms(self, bound: float, delta: float) -> dict[str, float]:
        if self.plan.subject == "member":
            drawn = self.evidence.holdout
            rate = drawn.errors / drawn.size if drawn.size else 0.0
            gibbs = bound
            unselected = self._one_member(drawn.errors, drawn.size, delta, free=True)
        else:
            rate = _mean_rate(self._counts) or 0.0
            gibbs = self._gibbs(self._counts, delta, self.plan.method)
            unselected = self._gibbs(self._counts, delta, self.plan.method, free=True)
        unselected = min(unselected, gibbs)
        return {
            "validation_error": rate,
            "sampling_margin": unselected - rate,
            "selectivity_price": gibbs - unselected,
            "subject_price": bound - gibbs,
        }

    def _comparisons(self, additive: float | None) -> list[dict[str, Any]]:
        plan, drawn, delta, figures = self.plan, self.evidence.holdout, self._delta, []
        if additive is not None:
            figures.append(("additive", plan.subject, additive))
        if plan.subject != "gibbs":
            figures.append(("gibbs", "gibbs", self._gibbs(self._counts, delta, plan.method)))
        for method in ("telescoping", "pac-bayes-kl"):
            if method != plan.method and min(self.evidence.members.sizes) > 0:
                figures.append((method, "gibbs", self._gibbs(self._counts, delta, method)))
        if plan.subject != "member":
            figures.append(("holdout", "member", self._one_member(drawn.errors, drawn.size, delta)))
        return [dict(zip(("name", "subject", "bound"), one, strict=True)) for one in figures]


def _of(counts: Counts, places: tuple[int, ...]) -> Counts:
    return Counts(**{key: tuple(own[place] for place in places) for key, own in counts})


def _mean_rate(counts: Counts) -> float | None:
    rates = [k / n for k, n in zip(counts.errors, counts.sizes, strict=True) if n]
    return math.fsum(rates) / len(rates) if rates else None


def _ratio(bound: float, share: float) -> float:
    return outward(min(1.0, bound / share)) if share > 0 else 1.0
