"""Price the evidence: the one pure function from a plan and its counts to claims.

Runs, sweeps and audits all call `conclude`. The terms and comparisons that come with the claims
only explain the bound on the overall error, and are not certified.
"""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

import numpy as np

from ...configs.measures import OVERALL, Topic, recalls
from ...configs.plan import ResolvedPlan
from ..data.domain import Domain
from ..predictions.counting import Truth
from ..predictions.counts import GROUP_STEPS, Counts
from ..routes.ensemble import Ensemble, one_model_bound
from ..routes.member_evidence import MemberEvidence, Tally
from ..routes.one_model import DrawnMember, rule_of
from ..routes.route import Aside, Route
from ..routes.selection import GIBBS, MEMBER, leading_learner, subject_of
from .agenda import Item, agenda, allowed_losses, claim_delta, topic_of, typed_names
from .claim import Claim, ClassClaim, Comparison, Conclusions, Terms
from .combined import combination
from .evidence import Evidence
from .leaderboard import has_leaderboard, leaderboard
from .pricing import Pricing
from .route_table import route_of


def conclude(plan: ResolvedPlan, evidence: Evidence, domain: Domain) -> Conclusions:
    """Return every claim on the plan's agenda. Each is false with chance at most its own `delta`.

    The plan must break no condition, and must have been fixed before the evidence was seen.
    """
    route = route_of(plan)
    top = domain.highest_cost(plan.cost)
    ensemble = route.ensemble(plan, evidence)
    tallies = {tally.topic: tally for tally in evidence.tallies()}
    rule, rules = rule_of(plan, evidence, domain)
    items = agenda(plan, domain, rules)
    pricing, estimates, losses = Pricing.of(ensemble, domain), {}, {}
    combined = {item.topic for item in items if combination(item.topic, plan, domain)}
    for topic, delta in ((item.topic, item.delta) for item in items):
        if topic in combined:
            estimates[topic], losses[topic] = pricing.estimate(topic), pricing.bound(topic, delta)
        else:
            estimates[topic] = ensemble.estimate(tallies[topic])
            losses[topic] = route.bound(ensemble, tallies[topic], delta)
    joint = route.bound_together(ensemble, allowed_losses(plan, domain), claim_delta(plan))
    losses |= joint
    bounds = {topic: topic.kind.bound(loss, top) for topic, loss in losses.items()}
    limits = {item.topic: item.limit for item in items if item.limit is not None}
    verdicts = {topic: meets(topic, bounds[topic], limit) for topic, limit in limits.items()}
    verdicts |= dict.fromkeys(joint, all(verdicts.values()))
    if rules > 1:
        # The limits chose the rule, so they are all that is certified of it, and only together.
        verdicts = dict.fromkeys(limits, all(verdicts.values()))
        for topic, limit in limits.items():
            bounds[topic] = limit if verdicts[topic] else topic.kind.bound(1.0, top)
            losses[topic] = topic.kind.loss_at(bounds[topic], top)

    typed = typed_names(plan, domain)

    def claim(item: Item) -> Claim:
        topic, by = item.topic, item.topic.slice and item.topic.slice[0]
        is_counted = topic not in combined and not ensemble.is_exhaustive
        return Claim(
            measure=topic.kind.name,
            label=None if topic.label is None else domain.classes[topic.label],
            slice=None if topic.slice is None else domain.described(*topic.slice),
            side="lower" if topic.kind.higher_is_better else "upper",
            estimate=topic.kind.estimate(estimates[topic], top),
            bound=bounds[topic],
            limit=item.limit,
            meets_limit=verdicts.get(topic),
            route=plan.route,
            delta=item.delta,
            together=topic in joint
            or (topic in limits and (rules > 1 or not route.subject.is_one_member)),
            by=by if by in domain.columns_of else None,
            typed_as=typed.get(topic),
            **(_mean_counts(topic, pricing.counts[topic]) if is_counted else {}),
        )

    first, overall = items[0], tallies[items[0].topic]
    aside = route.aside(ensemble, overall, first.delta)
    if first.topic in combined:
        rate = estimates[first.topic] or 0.0
        margin = bounds[first.topic] - rate
        terms = Terms(
            validation_error=rate, sampling_margin=margin, selectivity_price=0, subject_price=0
        )
    else:
        terms = terms_of(route, ensemble, overall, bounds[first.topic], aside)
    hypotheses, selected = ensemble_sizes(ensemble)
    return Conclusions(
        subject=plan.subject,
        bound=bounds[first.topic],
        confidence=plan.confidence,
        validation_error=terms.validation_error,
        hypotheses=hypotheses,
        selected=selected,
        route=plan.route,
        method=ensemble.method,
        leading_learner=leading_learner(plan, ensemble.members),
        delta=first.delta,
        agreement=aside.agreement,
        terms=terms,
        classes=tuple(
            ClassClaim(label=label, bound=losses[topic], validation_error=estimates[topic])
            for label, topic in zip(domain.classes, recalls(len(domain.classes)), strict=True)
            if topic in losses
        ),
        comparisons=comparisons(plan, evidence, overall, aside)
        if first.topic == OVERALL and plan.prevalence is None
        else (),
        baseline_error=domain.guessing(None, plan.prevalence),
        meets_limit=all(verdicts.values()) if verdicts else None,
        rule=rule,
        flagged=_shares_flagged(plan, evidence, domain),
        claims=tuple(map(claim, items)),
        leaderboard=leaderboard(plan, evidence, evidence.duels, domain)
        if has_leaderboard(plan)
        else (),
    )


def _mean_counts(topic: Topic, counts: Counts) -> dict[str, Any]:
    """Return a claim's `mistakes` and `rows`, if its estimate is the one over the other."""
    if topic.kind.ranks or topic.kind.averages_classes:
        return {}
    return {"mistakes": fmean(counts.errors), "rows": fmean(counts.sizes)}


def _shares_flagged(plan: ResolvedPlan, evidence: Evidence, domain: Domain) -> tuple[float, ...]:
    if evidence.confusion is None:
        return ()
    answers = np.array(evidence.confusion)
    if plan.prevalence is not None:
        rows = np.maximum(answers.sum(axis=1), 1e-300)
        answers = answers * (domain.mix(plan.prevalence) / rows)[:, None]
    return tuple((answers.sum(axis=0)[:-1] / answers.sum()).clip(0, 1).tolist())


def overall_bound(plan: ResolvedPlan, evidence: Evidence, domain: Domain) -> tuple[float, Terms]:
    """Return the first claim's bound and terms from the errors alone. The rule must be fixed."""
    route = route_of(plan)
    delta = agenda(plan, domain)[0].delta
    overall = next(evidence.tallies())
    ensemble = route.ensemble(plan, evidence)
    bound = route.bound(ensemble, overall, delta)
    return bound, terms_of(route, ensemble, overall, bound, route.aside(ensemble, overall, delta))


def meets(topic: Topic, bound: float, limit: float) -> bool:
    """Return whether the bound, and never an estimate, is on the good side of the limit."""
    return bound >= limit if topic.kind.higher_is_better else bound <= limit


def testable_claims(claims: Sequence[Claim], plan: ResolvedPlan, domain: Domain) -> list[Claim]:
    """Return the claims that new rows can refute, which are those that are simply counted."""
    return [own for own in claims if not combination(topic_of(own, plan, domain), plan, domain)]


def is_refuted(claim: Claim, topic: Topic, counts: Counts, truth: Truth, level: float) -> bool:
    """Return whether the counts refute the claim. If it is true, that has chance at most `level`.

    It is refuted if a lower confidence bound on the loss is above the claim's upper one.
    """
    allowed = topic.kind.loss_at(claim.bound, float(truth.costs.max()))
    return least_loss(topic, counts, truth, level) > allowed


def least_loss(topic: Topic, counts: Counts, truth: Truth, level: float) -> float:
    """Return a bound that is above one model's true mean loss with chance at most `level`.

    It is one less the upper bound on what is left of the loss.
    """
    rounding = 0 if truth.groups is None else 1 / GROUP_STEPS
    return 1 - one_model_bound(topic, counts.complement(rounding), level)


def terms_of(route: Route, ensemble: Ensemble, overall: Tally, bound: float, aside: Aside) -> Terms:
    """Return the parts of the overall bound, which add up to it."""
    rate = ensemble.estimate(overall) or 0.0
    delta = aside.ensemble_delta
    of_members = ensemble.bound(overall, delta) if route.has_own_price else bound
    unselected = of_members
    if len(ensemble.evidence.selected) < len(ensemble.evidence.members.sizes):
        unselected = min(ensemble.bound(overall, delta, unselected=True), of_members)
    return Terms(
        validation_error=rate,
        sampling_margin=unselected - rate,
        selectivity_price=of_members - unselected,
        subject_price=bound - of_members,
    )


def ensemble_sizes(ensemble: Ensemble) -> tuple[int | str, int | str]:
    """Return how many members were tried, and how many selected."""
    plan, evidence = ensemble.plan, ensemble.evidence
    if subject_of(plan).is_tuned:
        return 1, 1
    if not ensemble.is_exhaustive:
        return len(evidence.members.sizes), len(evidence.selected)
    subsets = f"C({evidence.units - plan.reserved}, {evidence.members.sizes[0]})"
    return subsets if len(plan.learner) == 1 else f"{len(plan.learner)} × {subsets}", subsets


def comparisons(
    plan: ResolvedPlan, evidence: MemberEvidence, overall: Tally, aside: Aside
) -> tuple[Comparison, ...]:
    """Return what other methods make of the same members. A model that has no ensemble has none."""
    route, delta = route_of(plan), claim_delta(plan)
    if route.subject.is_tuned or plan.is_of_predictions:
        return ()
    gibbs = Ensemble(plan, evidence, route.sweeps_for_free(plan))
    figures = []
    if aside.additive is not None:
        figures.append(("additive", route.subject, aside.additive))
    if route.subject is not GIBBS:
        figures.append(("gibbs", GIBBS, gibbs.bound(overall, delta)))
    for method in ("telescoping", "pac-bayes-kl"):
        if method != plan.method and evidence.least_size > 0:
            figures.append((method, GIBBS, gibbs.by_method(method, overall.counts, delta)))
    if route.subject is not MEMBER:
        figures.append(("holdout", MEMBER, DrawnMember(plan, evidence).bound(overall, delta)))
    return tuple(Comparison(name=name, subject=of.name, bound=bound) for name, of, bound in figures)


def papers_bounds(plan: ResolvedPlan, evidence: MemberEvidence) -> dict[str, float]:
    """Return the Gibbs ensemble's bound by each of the paper's methods that applies."""
    gibbs = Ensemble(plan, evidence)
    delta = claim_delta(plan)
    counts = next(evidence.tallies()).counts
    methods = ["uniform", "nearly-uniform", "telescoping"]
    if delta <= 0.36:
        methods.append("closed-form")
    return {
        method: gibbs.by_method(method, counts, delta) for method in methods if evidence.least_size
    }
