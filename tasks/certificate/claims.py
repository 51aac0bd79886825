"""The one pure function from plan and evidence to claims. Runs, sweeps and audits all call it."""

import math
from typing import Literal

from ...configs.plan import Route, SettledPlan, Subject
from ...configs.record import Record
from .budget import claim_delta, gate_deltas
from .evidence import Counts, Evidence, Rate
from .gibbs import Ensemble
from .routes import Priced, has_class_bounds, price, price_class
from .selection import leading_learner


class Terms(Record, frozen=True):
    """The parts of the bound, which add up to it."""

    validation_error: float
    sampling_margin: float
    selectivity_price: float
    subject_price: float
    """What it costs to speak of the full classifier or the vote, and not of the ensemble."""


class ClassClaim(Record, frozen=True):
    """A claim of its own, at the certificate's confidence."""

    label: str
    bound: Rate
    validation_error: Rate | None


class Comparison(Record, frozen=True):
    """A figure that another method gives. It is not certified."""

    name: Literal["additive", "gibbs", "telescoping", "pac-bayes-kl", "holdout"]
    subject: Subject
    bound: Rate


class Claims(Record, frozen=True):
    subject: Subject
    bound: Rate
    confidence: float
    validation_error: Rate
    hypotheses: int | str
    """How many members were tried. With all subsets, a formula such as "C(16000, 800)"."""
    selected: int | str
    route: Route
    method: str
    leading_learner: str
    delta: float
    """The level of this bound: 1 − confidence, divided among attempts and a sweep's choices."""
    agreement: Rate | None
    terms: Terms
    classes: tuple[ClassClaim, ...]
    comparisons: tuple[Comparison, ...]
    baseline_error: Rate
    """The error, on these rows, of always guessing the commonest class."""
    meets_limit: bool | None
    """None when the plan sets no limit."""


def headline(plan: SettledPlan, evidence: Evidence) -> tuple[float, Terms]:
    """The bound and its terms alone, which is all that a sweep needs of most points."""
    ensemble = Ensemble(plan, evidence)
    priced = price(ensemble, gate_deltas(plan, len(evidence.class_units))[0])
    return priced.bound, _terms(ensemble, priced)


def make_claims(
    plan: SettledPlan, evidence: Evidence, class_counts: dict[str, int], *, format: int = 2
) -> Claims:
    ensemble = Ensemble(plan, evidence)
    delta, class_delta = gate_deltas(plan, len(class_counts))
    if format == 1:
        delta = class_delta = claim_delta(plan)
    priced = price(ensemble, delta)
    terms = _terms(ensemble, priced)
    classes = ()
    if has_class_bounds(plan):
        classes = tuple(
            ClassClaim(
                label=label,
                bound=price_class(ensemble, place, class_delta),
                validation_error=_class_rate(ensemble, place),
            )
            for place, label in enumerate(class_counts)
        )
    hypotheses, selected = _ensemble_sizes(plan, evidence)
    return Claims(
        subject=plan.subject,
        bound=priced.bound,
        confidence=plan.confidence,
        validation_error=terms.validation_error,
        hypotheses=hypotheses,
        selected=selected,
        route=plan.route,
        method=_method(ensemble),
        leading_learner=leading_learner(plan, _subject_members(ensemble)),
        delta=delta,
        agreement=priced.agreement,
        terms=terms,
        classes=classes,
        comparisons=_comparisons(ensemble, priced),
        baseline_error=1 - max(class_counts.values()) / sum(class_counts.values()),
        meets_limit=_meets_limit(plan, priced.bound, classes),
    )


def _subject_members(ensemble: Ensemble) -> tuple[int, ...]:
    evidence = ensemble.evidence
    return (evidence.holdout.member,) if ensemble.plan.subject == "member" else evidence.selected


def _method(ensemble: Ensemble) -> str:
    if ensemble.plan.subject == "member":
        return "kl" if ensemble.plan.grouped else "clopper-pearson"
    return ensemble.method


def _terms(ensemble: Ensemble, priced: Priced) -> Terms:
    if ensemble.plan.subject == "member":
        drawn, delta = ensemble.evidence.holdout, priced.gibbs_delta
        rate = drawn.errors / drawn.size if drawn.size else 0.0
        unselected = ensemble.one_member(drawn.errors, drawn.size, delta, selected=False)
        gibbs = priced.bound
    else:
        rate = _mean_rate(ensemble.counts) or 0.0
        unselected = ensemble.bound_without_selection(priced.gibbs_delta)
        gibbs = ensemble.bound(priced.gibbs_delta)
    unselected = min(unselected, gibbs)
    return Terms(
        validation_error=rate,
        sampling_margin=unselected - rate,
        selectivity_price=gibbs - unselected,
        subject_price=priced.bound - gibbs,
    )


def _mean_rate(counts: Counts) -> float | None:
    rates = [k / n for k, n in zip(counts.errors, counts.sizes, strict=True) if n]
    return math.fsum(rates) / len(rates) if rates else None


def _class_rate(ensemble: Ensemble, label: int) -> float | None:
    evidence = ensemble.evidence
    counts = evidence.by_class[label]
    if ensemble.plan.subject == "member":
        place = evidence.selected.index(evidence.holdout.member)
        return _mean_rate(Counts(errors=(counts.errors[place],), sizes=(counts.sizes[place],)))
    rate = _mean_rate(counts)
    if ensemble.all_subsets and rate is not None:
        return min(1.0, rate * evidence.units / max(1, evidence.class_units[label]))
    return rate


def _ensemble_sizes(plan: SettledPlan, evidence: Evidence) -> tuple[int | str, int | str]:
    if plan.scheme != "all-subsets":
        return len(evidence.members.sizes), len(evidence.selected)
    subsets = f"C({evidence.units - plan.reserved}, {evidence.members.sizes[0]})"
    return subsets if len(plan.learner) == 1 else f"{len(plan.learner)} × {subsets}", subsets


def _comparisons(ensemble: Ensemble, priced: Priced) -> tuple[Comparison, ...]:
    plan, drawn = ensemble.plan, ensemble.evidence.holdout
    delta = claim_delta(plan)
    figures = []
    if priced.additive is not None:
        figures.append(Comparison(name="additive", subject=plan.subject, bound=priced.additive))
    if plan.subject != "gibbs":
        figures.append(Comparison(name="gibbs", subject="gibbs", bound=ensemble.bound(delta)))
    if min(ensemble.evidence.members.sizes) > 0:
        figures += [
            Comparison(name=method, subject="gibbs", bound=ensemble.bound(delta, method))
            for method in ("telescoping", "pac-bayes-kl")
            if method != plan.method
        ]
    if plan.subject != "member":
        holdout = ensemble.one_member(drawn.errors, drawn.size, delta)
        figures.append(Comparison(name="holdout", subject="member", bound=holdout))
    return tuple(figures)


def _meets_limit(plan: SettledPlan, bound: float, classes: tuple[ClassClaim, ...]) -> bool | None:
    verdicts = []
    if plan.max_error is not None:
        verdicts.append(bound <= plan.max_error)
    if plan.max_class_error is not None:
        verdicts.append(max((one.bound for one in classes), default=1) <= plan.max_class_error)
    return all(verdicts) if verdicts else None
