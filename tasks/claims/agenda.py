"""How δ is divided. Everything here follows from the plan, before any error is counted.

Which claims a plan makes, at what level and with what limit. No count is seen here.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from ...configs.measures import (
    ANSWERED,
    AUC,
    COST,
    ERROR,
    F1,
    IF_ANSWERED,
    OF_GROUPS,
    OVERALL,
    PRECISION,
    RECALL,
    SYNONYMS,
    Topic,
    recalls,
)
from ...configs.plan import ResolvedPlan
from ...configs.requirement import Requirement
from ..data.domain import Domain, joined
from ..routes.selection import subject_of
from ..splits.schemes import scheme_of
from .claim import Claim
from .combined import combination, counted_for, unproved_at_mix
from .route_table import route_of


def paid_choices(plan: ResolvedPlan) -> int:
    """Return the number of a sweep's points that need a share of δ each."""
    grid = plan.sweep
    if grid is None:
        return 1
    counts = 1 if route_of(plan).sweeps_for_free(plan) else len(grid.splits) or 1
    learners = len(plan.swept_learners) or 1
    return counts * learners * (len(grid.select) or 1) * (len(grid.validation) or 1)


def claim_delta(plan: ResolvedPlan) -> float:
    """Return the share of δ that one point of the run has."""
    return plan.risk / paid_choices(plan)


def requirement_delta(plan: ResolvedPlan, requirements: int) -> float:
    """Return the level of each of so many claims, at which a gate on all keeps `claim_delta`."""
    shared = not subject_of(plan).is_one_member
    return claim_delta(plan) / (max(1, requirements) if shared else 1)


@dataclass(frozen=True)
class Item:
    """A claim that is to be made: its topic, its share of δ, and any limit."""

    topic: Topic
    delta: float
    limit: float | None
    """In the measure's own terms."""


def agenda(plan: ResolvedPlan, domain: Domain, rules: int = 1) -> list[Item]:
    """Return the overall error, the other usual claims that the route proves, and the requirements.

    Where one of several `rules` is chosen by the requirements, any other claim must hold for all.
    """
    limits = requirements(plan, domain)
    required = requirement_delta(plan, len(limits))
    alone = claim_delta(plan) / rules
    usual = (topic for topic in _usual(plan, domain) if refusal(plan, domain, topic) is None)
    return [
        Item(topic, required if topic in limits else alone, limits.get(topic))
        for topic in dict.fromkeys([*usual, *limits])
    ]


def refusal(plan: ResolvedPlan, domain: Domain, topic: Topic) -> str | None:
    """Return why no claim about this topic is proved for the plan, or None if one is."""
    route = route_of(plan)
    if reason := unproved_at_mix(topic, plan, domain):
        return reason
    if (found := combination(topic, plan, domain)) is None:
        return route.refusal(plan, topic)
    if not route.combines_rates or scheme_of(plan).is_exhaustive:
        return "a function of several rates is proved only for one model or a Gibbs ensemble"
    if len(found.rates) < 2:
        return "that column has only one value"
    if topic.kind.of_slices is ERROR and plan.abstain is not None:
        return "with --abstain, the error is among the answered"
    return route.refusal(plan, found.rates[0].topic)


def requirements(plan: ResolvedPlan, domain: Domain) -> dict[Topic, float]:
    """Return each topic that has a limit, with the strictest one.

    Each class and slice is a topic.
    """
    found = [
        (topic, requirement.limit)
        for requirement in plan.requirements
        for topic in _topics(plan, domain, requirement)
    ]
    if plan.max_error is not None:
        found.append((Topic(measure=_key(plan, ERROR.name)), plan.max_error))
    if plan.max_class_error is not None:
        found += [
            (topic, round(1 - plan.max_class_error, 15)) for topic in recalls(len(domain.classes))
        ]
    limits: dict[Topic, float] = {}
    for topic, limit in found:
        strictest = max if topic.kind.higher_is_better else min
        limits[topic] = strictest(limit, limits.get(topic, limit))
    return limits


def allowed_losses(plan: ResolvedPlan, domain: Domain) -> dict[Topic, float]:
    """Return the highest mean loss that each limit allows, but for limits that cannot fail."""
    top = domain.highest_cost(plan.cost)
    limits = requirements(plan, domain).items()
    return {topic: loss for topic, limit in limits if (loss := topic.kind.loss_at(limit, top)) < 1}


def asked_for(plan: ResolvedPlan, domain: Domain) -> list[Topic]:
    """Return the topics that must be proved. Recall and precision are only offered."""
    usual = (topic for topic in _usual(plan, domain) if topic.label is None)
    return [
        *(topic for topic in usual if plan.prevalence is None or topic.slice is None),
        *requirements(plan, domain),
    ]


def other_topics(plan: ResolvedPlan, domain: Domain) -> list[Topic]:
    """Return the topics that the agenda needs counted, beyond those that all evidence has."""
    always = {OVERALL, *recalls(len(domain.classes))}
    needed = (own for item in agenda(plan, domain) for own in counted_for(item.topic, plan, domain))
    return [topic for topic in dict.fromkeys(needed) if topic not in always]


def topic_of(claim: Claim, plan: ResolvedPlan, domain: Domain) -> Topic:
    """Return the topic of a certificate's claim."""
    values = list((claim.slice or {}).values())
    value = None if None in values or not values else joined(list(map(str, values)))
    return Topic(
        measure=_key(plan, claim.measure),
        label=None if claim.label is None else domain.classes.index(claim.label),
        slice=None if claim.slicing is None else (claim.slicing, value),
    )


def typed_names(plan: ResolvedPlan, domain: Domain) -> dict[Topic, str]:
    """Return the synonym by which the plan requires each topic, if it uses one."""
    typed = (own for own in plan.requirements if own.measure in SYNONYMS)
    return {topic: own.measure for own in typed for topic in _topics(plan, domain, own)}


def _key(plan: ResolvedPlan, measure: str) -> str:
    if measure == F1.name and plan.grouped:
        return OF_GROUPS
    return IF_ANSWERED if measure == ERROR.name and plan.abstain is not None else measure


def _usual(plan: ResolvedPlan, domain: Domain) -> Iterator[Topic]:
    extras = {COST.name: plan.cost, ANSWERED.name: plan.abstain}
    slices = [(column, value) for column in plan.by for value in domain.slices[column]]
    for where in (None, *slices):
        for measure in (
            _key(plan, ERROR.name),
            *(name for name in extras if extras[name] is not None),
        ):
            yield Topic(measure=measure, slice=where)
        if plan.score is not None:
            label = domain.classes.index(str(plan.positive))
            yield Topic(measure=AUC.name, label=label, slice=where)
        for label in range(len(domain.classes)):
            yield from (
                Topic(measure=measure.name, label=label, slice=where)
                for measure in (RECALL, PRECISION)
            )


def _topics(plan: ResolvedPlan, domain: Domain, one: Requirement) -> list[Topic]:
    """Return the topics of one requirement.

    A measure that needs a class and is given none is about the positive one, or else each.
    """
    measure, names = one.kind, [one.label]
    if one.label is None and measure.needs_class:
        each = domain.classes[-1:] if measure.ranks and len(domain.classes) == 2 else domain.classes
        names = each if plan.positive is None else [plan.positive]
    labels = [None if name is None else domain.classes.index(name) for name in names]
    if one.is_of_negatives:
        labels = [1 - domain.classes.index(str(one.label))]
    slices: list[tuple[str, str | None] | None] = [None]
    if one.column is not None:
        values = [None] if one.across else domain.slices[one.column]
        slices = [(one.column, value) for value in values]
    key = _key(plan, measure.name)
    return [Topic(measure=key, label=label, slice=where) for where in slices for label in labels]
