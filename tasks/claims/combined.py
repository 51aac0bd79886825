"""Claims that are a function of several rates: a gap, a ratio, or a measure at another mix.

This says which rates, and which function. `pricing.py` bounds it.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...bounds.several_rates import DIFFERENCE, SHORTFALL, Quotient
from ...configs.measures import (
    ACCURACY,
    AUC,
    BALANCED_ERROR,
    COST,
    ERROR,
    F1,
    FALSE_ALARMS,
    FLAGGED,
    PRECISION,
    RECALL,
    Topic,
    recalls,
)
from ...configs.plan import ResolvedPlan
from ..data.domain import Domain


class Rate(NamedTuple):
    """One counted topic's mean loss, or a rate that follows from it."""

    topic: Topic
    is_complement: bool = False
    """It is 1 less that."""
    out_of: Topic | None = None
    """Its losses are counted out of this larger base."""
    top: float = 1.0
    """The largest loss of any row in its base, as a share of which it is taken."""

    @property
    def complement(self) -> "Rate":
        """1 less this rate."""
        return self._replace(is_complement=not self.is_complement)


class AcrossSlices(NamedTuple):
    """A loss that is the largest, over ordered pairs of slices, of a function of their rates."""

    rates: list[Rate]
    quotient: Quotient


class AtMix(NamedTuple):
    """A loss that is a function of one rate for each class."""

    rates: list[Rate]
    quotient: Quotient


def combination(topic: Topic, plan: ResolvedPlan, domain: Domain) -> AcrossSlices | AtMix | None:
    """Return what the topic's loss is made of, or None if it is simply counted."""
    if (measure := topic.kind.of_slices) is not None:
        assert topic.slice is not None
        by = topic.slice[0]
        each = (
            Topic(measure=measure.name, label=topic.label, slice=(by, value))
            for value in domain.slices[by]
        )
        rates = [Rate(own, is_complement=measure.higher_is_better) for own in each]
        return AcrossSlices(rates, SHORTFALL if topic.kind.higher_is_better else DIFFERENCE)
    if plan.prevalence is None or is_alike_in_any_mix(topic, domain):
        return None
    return at_mix(topic, domain.mix(plan.prevalence), domain.costs(plan.cost))


def is_alike_in_any_mix(topic: Topic, domain: Domain) -> bool:
    """Return whether the topic's rows are all of one class, or the classes weigh the same in it."""
    measure = topic.kind.of_slices or topic.kind
    if measure in (AUC, FALSE_ALARMS):
        return len(domain.classes) == 2
    is_of_class = topic.label is not None and measure in (RECALL, ERROR, COST)
    return is_of_class or measure is BALANCED_ERROR


def unproved_at_mix(topic: Topic, plan: ResolvedPlan, domain: Domain) -> str | None:
    """Return why the topic cannot be restated for the plan's prevalence, or None if it can."""
    if plan.prevalence is None or is_alike_in_any_mix(topic, domain):
        return None
    measure = topic.kind
    if measure.of_slices or (topic.slice and measure is not PRECISION):
        return (
            "each slice has its own mix of classes, so only its recalls and precisions carry over"
        )
    if measure.model_decides_base and plan.grouped:
        return "with groups, it does not follow from the classes' own rates"
    if measure not in (ERROR, ACCURACY, COST, PRECISION, F1, FLAGGED, FALSE_ALARMS):
        return "it does not follow from one rate of each class"
    return None


def at_mix(topic: Topic, shares: NDArray, costs: NDArray) -> AtMix:
    """Return the topic's loss where the classes have these shares, and at most these costs."""
    measure, classes, label = topic.kind, range(len(shares)), topic.label
    if measure is COST:
        tops = costs / costs.max()
        rates = [Rate(Topic(measure=COST.name, label=own), top=tops[own] or 1) for own in classes]
        return AtMix(rates, Quotient.of([0, *(shares * tops)]))
    if label is None:
        return AtMix(list(map(Rate, recalls(len(shares)))), Quotient.of([0, *shares]))

    # A row of each class is in the slice and is flagged: the slice's own mix follows from those.
    rates = [
        Rate(
            Topic(measure=FLAGGED.name, label=label, slice=topic.slice, given=own),
            out_of=topic.slice and of_class,
        )
        for own, of_class in enumerate(recalls(len(shares)))
    ]
    is_own = np.arange(len(shares)) == label
    own, others = shares * is_own, shares * ~is_own
    if measure in (FLAGGED, FALSE_ALARMS):
        weights = shares if measure is FLAGGED else others / others.sum()
        return AtMix(rates, Quotient.of([0, *weights]))
    rates[label] = rates[label].complement  # the class's own rows that are not flagged
    if measure is PRECISION:
        return AtMix(rates, Quotient.of([0, *others], [own.sum(), *(others - own)]))
    return AtMix(rates, Quotient.of([0, *shares], [own.sum(), *others]))


def counted_for(topic: Topic, plan: ResolvedPlan, domain: Domain) -> list[Topic]:
    """Return the topics whose counts a claim about this one needs."""
    if (found := combination(topic, plan, domain)) is None:
        return [topic]
    return [own for rate in found.rates for own in (rate.topic, rate.out_of) if own]
