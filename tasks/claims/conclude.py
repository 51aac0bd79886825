"""The one pure function from plan and evidence to claims. Runs, sweeps and audits all call it."""

from ...configs.measures import OVERALL, Topic, recalls
from ...configs.plan import ResolvedPlan
from ..data.domain import Domain
from ..predictions.counting import Truth
from ..predictions.counts import GROUP_STEPS, Counts
from ..routes.ensemble import one_model_bound
from ..routes.one_model import rule_of
from ..routes.selection import leading_learner
from .agenda import Item, agenda
from .claim import Claim, ClassClaim, Conclusions, Terms
from .evidence import Evidence
from .explaining import comparisons, ensemble_sizes, terms_of
from .route_table import route_of


def conclude(plan: ResolvedPlan, evidence: Evidence, domain: Domain) -> Conclusions:
    """Every claim on the plan's agenda. Each is false with chance at most its own `delta`.

    The plan must break no condition, and must have been fixed before the evidence was seen.
    """
    route, top = route_of(plan), float(domain.costs(plan.cost).max())
    ensemble, tallies = (
        route.ensemble(plan, evidence),
        {one.topic: one for one in evidence.tallies()},
    )
    rule, rules = rule_of(plan, evidence, domain)
    items = agenda(plan, domain, rules)
    losses = {one.topic: route.bound(ensemble, tallies[one.topic], one.delta) for one in items}
    bounds = {topic: topic.kind.bound(loss, top) for topic, loss in losses.items()}
    limits = {one.topic: one.limit for one in items if one.limit is not None}
    verdicts = {topic: meets(topic, bounds[topic], limit) for topic, limit in limits.items()}
    if rules > 1:
        # The limits chose the rule, so they are all that is certified of it, and only together.
        verdicts = dict.fromkeys(limits, all(verdicts.values()))
        for topic, limit in limits.items():
            bounds[topic] = limit if verdicts[topic] else topic.kind.bound(1.0, top)
            losses[topic] = topic.kind.loss_at(bounds[topic], top)

    def claim(item: Item) -> Claim:
        topic, loss = item.topic, ensemble.estimate(tallies[item.topic])
        return Claim(
            measure=topic.kind.name,
            label=None if topic.label is None else domain.classes[topic.label],
            slice=None if topic.slice is None else dict([topic.slice]),
            side="lower" if topic.kind.higher_is_better else "upper",
            estimate=topic.kind.estimate(loss, top),
            bound=bounds[topic],
            limit=item.limit,
            meets_limit=verdicts.get(topic),
            route=plan.route,
            delta=item.delta,
            together=topic in limits and (rules > 1 or not route.subject.is_one_member),
        )

    first, overall = items[0], tallies[items[0].topic]
    aside = route.aside(ensemble, overall, first.delta)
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
            ClassClaim(
                label=label, bound=losses[one], validation_error=ensemble.estimate(tallies[one])
            )
            for label, one in zip(domain.classes, recalls(len(domain.classes)), strict=True)
            if one in losses
        ),
        comparisons=comparisons(plan, evidence, overall, aside) if first.topic == OVERALL else (),
        baseline_error=domain.guessing(),
        meets_limit=all(verdicts.values()) if verdicts else None,
        rule=rule,
        claims=tuple(map(claim, items)),
    )


def headline(plan: ResolvedPlan, evidence: Evidence, domain: Domain) -> tuple[float, Terms]:
    """The first claim's bound and terms from the members' errors alone, where the rule is fixed."""
    route, delta, overall = route_of(plan), agenda(plan, domain)[0].delta, next(evidence.tallies())
    ensemble = route.ensemble(plan, evidence)
    bound = route.bound(ensemble, overall, delta)
    return bound, terms_of(route, ensemble, overall, bound, route.aside(ensemble, overall, delta))


def meets(topic: Topic, bound: float, limit: float) -> bool:
    """Whether the bound, and never an estimate, is on the good side of the limit."""
    return bound >= limit if topic.kind.higher_is_better else bound <= limit


def is_refuted(claim: Claim, topic: Topic, counts: Counts, truth: Truth, level: float) -> bool:
    """Return whether the counts refute the claim. If it is true, that has chance at most `level`.

    It is refuted if a lower confidence bound on the loss is above the claim's upper one. That lower
    bound is one less the upper bound on what is left of the loss.
    """
    left = Counts(
        errors=tuple(max(0.0, n - k) for k, n in zip(counts.errors, counts.sizes, strict=True)),
        sizes=counts.sizes,
        losses=counts.losses
        and tuple(tuple((1 - value, n) for value, n in own) for own in counts.losses),
    )
    rounding = 0 if truth.groups is None else 1 / GROUP_STEPS  # groups' losses were rounded up
    least_loss = 1 - one_model_bound(topic, left, level) - rounding
    return least_loss > topic.kind.loss_at(claim.bound, float(truth.costs.max()))
