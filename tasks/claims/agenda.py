"""Which claims a plan makes, at what level and with what limit. No count is seen here."""

from dataclasses import dataclass

from ...configs.plan import SettledPlan
from ..measures.measure import OVERALL, Topic, recalls
from ..routes.catalogue import route_of
from .budget import claim_delta, requirement_delta


@dataclass(frozen=True)
class Item:
    topic: Topic
    delta: float
    limit: float | None
    """In the measure's own terms."""


def requirements(plan: SettledPlan, classes: int) -> dict[Topic, float]:
    """Each topic that has a limit."""
    limits = {} if plan.max_error is None else {OVERALL: plan.max_error}
    if plan.max_class_error is not None:
        limits |= dict.fromkeys(recalls(classes), round(1 - plan.max_class_error, 15))
    return limits


def agenda(plan: SettledPlan, classes: int) -> list[Item]:
    """The overall error first, and then every other topic that the route can prove."""
    limits, route = requirements(plan, classes), route_of(plan)
    required, alone = requirement_delta(plan, len(limits)), claim_delta(plan)
    return [
        Item(topic, required if topic in limits else alone, limits.get(topic))
        for topic in (OVERALL, *recalls(classes))
        if route.refusal(plan, topic) is None
    ]
