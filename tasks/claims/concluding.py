"""The one pure function from plan and evidence to claims. Runs, sweeps and audits all call it."""

from collections.abc import Mapping

from ...configs.plan import SettledPlan
from ..measures.measure import MEASURES, RECALL
from ..routes.catalogue import route_of
from ..routes.ensemble import Ensemble
from ..routes.member import DrawnMember
from ..routes.route import Aside
from ..routes.selection import leading_learner
from ..routes.subjects import GIBBS, MEMBER
from ..routes.validation import Tally
from .agenda import Item, agenda
from .budget import claim_delta
from .claim import Claim, ClassClaim, Comparison, Conclusions, Terms
from .evidence import Evidence


def conclude(plan: SettledPlan, evidence: Evidence, class_counts: Mapping[str, int]) -> Conclusions:
    """Every claim on the plan's agenda. Each is false with chance at most its own `delta`.

    The plan must break no condition, and must have been fixed before the evidence was seen.
    """
    route, names = route_of(plan), list(class_counts)
    ensemble, items = route.ensemble(plan, evidence), agenda(plan, len(names))
    tallies = {tally.topic: tally for tally in evidence.tallies()}
    claims, classes = [], []
    for item in items:
        tally = tallies[item.topic]
        loss, bound = ensemble.estimate(tally), route.bound(ensemble, tally, item.delta)
        label = None if item.topic.label is None else names[item.topic.label]
        claims.append(_claim(plan, item, label, loss, bound))
        if label is not None and item.topic.measure == RECALL.name:
            classes.append(ClassClaim(label=label, bound=bound, validation_error=loss))

    overall, delta = tallies[items[0].topic], items[0].delta
    aside = route.aside(ensemble, overall, delta)
    terms = _terms(ensemble, overall, claims[0].bound, aside)
    verdicts = [claim.meets_limit for claim in claims if claim.limit is not None]
    hypotheses, selected = _ensemble_sizes(ensemble)
    return Conclusions(
        subject=plan.subject,
        bound=claims[0].bound,
        confidence=plan.confidence,
        validation_error=terms.validation_error,
        hypotheses=hypotheses,
        selected=selected,
        route=plan.route,
        method=ensemble.method,
        leading_learner=leading_learner(plan, ensemble.members),
        delta=delta,
        agreement=aside.agreement,
        terms=terms,
        classes=tuple(classes),
        comparisons=_comparisons(plan, evidence, overall, aside),
        baseline_error=1 - max(class_counts.values()) / sum(class_counts.values()),
        meets_limit=all(verdicts) if verdicts else None,
        claims=tuple(claims),
    )


def headline(plan: SettledPlan, evidence: Evidence) -> tuple[float, Terms]:
    """The first claim's bound and its terms alone, which is all that a sweep needs of a point."""
    route, delta, overall = (
        route_of(plan),
        agenda(plan, len(evidence.class_units))[0].delta,
        next(evidence.tallies()),
    )
    ensemble = route.ensemble(plan, evidence)
    bound = route.bound(ensemble, overall, delta)
    return bound, _terms(ensemble, overall, bound, route.aside(ensemble, overall, delta))


def _claim(
    plan: SettledPlan, item: Item, label: str | None, loss: float | None, loss_bound: float
) -> Claim:
    measure, limit = MEASURES[item.topic.measure], item.limit
    bound, meets_limit = measure.bound(loss_bound), None
    if limit is not None:
        meets_limit = bound >= limit if measure.higher_is_better else bound <= limit
    return Claim(
        measure=measure.name,
        label=label,
        slice=None,
        side="lower" if measure.higher_is_better else "upper",
        estimate=None if loss is None else measure.value(loss),
        bound=bound,
        limit=limit,
        meets_limit=meets_limit,
        route=plan.route,
        delta=item.delta,
    )


def _terms(ensemble: Ensemble, overall: Tally, bound: float, aside: Aside) -> Terms:
    rate, of_members = (
        ensemble.estimate(overall) or 0.0,
        ensemble.bound(overall, aside.ensemble_delta),
    )
    unselected = min(ensemble.without_selection(overall, aside.ensemble_delta), of_members)
    return Terms(
        validation_error=rate,
        sampling_margin=unselected - rate,
        selectivity_price=of_members - unselected,
        subject_price=bound - of_members,
    )


def _ensemble_sizes(ensemble: Ensemble) -> tuple[int | str, int | str]:
    plan, evidence = ensemble.plan, ensemble.evidence
    if not ensemble.is_exhaustive:
        return len(evidence.members.sizes), len(evidence.selected)
    subsets = f"C({evidence.units - plan.reserved}, {evidence.members.sizes[0]})"
    return subsets if len(plan.learner) == 1 else f"{len(plan.learner)} × {subsets}", subsets


def _comparisons(
    plan: SettledPlan, evidence: Evidence, overall: Tally, aside: Aside
) -> tuple[Comparison, ...]:
    route, delta = route_of(plan), claim_delta(plan)
    gibbs, figures = Ensemble(plan, evidence, route.sweeps_for_free(plan)), []
    if aside.additive is not None:
        figures.append(("additive", route.subject, aside.additive))
    if route.subject is not GIBBS:
        figures.append(("gibbs", GIBBS, gibbs.bound(overall, delta)))
    for method in ("telescoping", "pac-bayes-kl"):
        if method != plan.method and min(evidence.members.sizes) > 0:
            figures.append((method, GIBBS, gibbs.by_method(method, overall.counts, delta)))
    if route.subject is not MEMBER:
        figures.append(("holdout", MEMBER, DrawnMember(plan, evidence).bound(overall, delta)))
    return tuple(Comparison(name=name, subject=of.name, bound=bound) for name, of, bound in figures)
