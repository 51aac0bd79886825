"""From the counts of one model or of an ensemble to a claim's estimate and its bound.

For one model with independent rows, a function of several rates gets Fisher's region. Otherwise
each rate is bounded by itself, at a share of δ.
"""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from ...bounds.rounding import complement
from ...bounds.several_rates import (
    Curve,
    Region,
    binomial_curve,
    budget_for,
    graded_curve,
    worst_pair,
)
from ...configs.measures import Topic
from ...configs.plan import ResolvedPlan
from ..data.domain import Domain
from ..predictions.counting import Predictions, Truth, count
from ..predictions.counts import GROUP_STEPS, Counts
from ..routes.ensemble import Ensemble, one_model_bound
from ..routes.member_evidence import Tally
from ..routes.one_model import DrawnMember
from .combined import AcrossSlices, AtMix, Rate, combination, counted_for


@dataclass(frozen=True)
class Pricing:
    """The counts of a subject whose loss is its members' own: one model, or a Gibbs ensemble."""

    plan: ResolvedPlan
    domain: Domain
    counts: Mapping[Topic, Counts]
    of_ensemble: Callable[[Topic, Counts, float], float] | None = None
    """Bounds one rate of an ensemble. None for one model."""
    share: float = 1.0
    """Of δ, which is all that a model has that was drawn from several."""

    @classmethod
    def of(cls, ensemble: Ensemble, domain: Domain) -> "Pricing":
        """Return the pricing of a run's selected members, or of the one that was drawn."""
        tallies = list(ensemble.evidence.tallies())
        if isinstance(ensemble, DrawnMember):
            counts = {tally.topic: ensemble.own_counts(tally) for tally in tallies}
            return cls(ensemble.plan, domain, counts, share=ensemble.share)

        def of_ensemble(topic: Topic, counts: Counts, delta: float) -> float:
            return ensemble.bound(Tally(topic=topic, counts=counts, units=0), delta)

        return cls(ensemble.plan, domain, {own.topic: own.counts for own in tallies}, of_ensemble)

    @classmethod
    def of_each(
        cls,
        plan: ResolvedPlan,
        domain: Domain,
        topics: Iterable[Topic],
        truth: Truth,
        models: list[Predictions],
    ) -> list["Pricing"]:
        """Return the pricing of these topics for each of some models, on its own."""
        needed = list({own: None for topic in topics for own in counted_for(topic, plan, domain)})
        found = list(zip(needed, count(needed, truth, models), strict=True))

        def part(counts: Counts, place: int) -> Counts:
            each = len(counts.sizes) // len(models)
            return counts.of(range(each * place, each * (place + 1)))

        return [
            cls(plan, domain, {topic: part(counts, place) for topic, counts in found})
            for place in range(len(models))
        ]

    def estimate(self, topic: Topic) -> float | None:
        """Return the topic's loss on the counted rows, or None if they do not give one."""
        if (found := combination(topic, self.plan, self.domain)) is None:
            return self.counts[topic].mean_rate
        return self.estimate_of(found)

    def estimate_of(self, found: AcrossSlices | AtMix) -> float | None:
        """Return a function of rates at those that were counted."""
        each = map(self._counts_of, found.rates)
        rates = np.array([math.fsum(own.errors) / (sum(own.sizes) or math.nan) for own in each])
        if isinstance(found, AtMix):
            return found.quotient.at(rates)
        known = rates[~np.isnan(rates)]
        return found.quotient.at([known.max(), 1 - known.min()]) if len(known) > 1 else None

    def bound(self, topic: Topic, delta: float) -> float:
        """Return b such that P(the topic's true loss > b) ≤ delta."""
        if (found := combination(topic, self.plan, self.domain)) is None:
            return self._alone(Rate(topic), delta)
        return self.bound_of(found, delta)

    def lower_bound(self, topic: Topic, delta: float) -> float | None:
        """Return b such that P(the true loss < b) ≤ delta, or None for a gap or a ratio."""
        found = combination(topic, self.plan, self.domain)
        if isinstance(found, AcrossSlices):
            return None
        if found is None:
            return complement(self._alone(Rate(topic).complement, delta))
        opposite = AtMix([rate.complement for rate in found.rates], found.quotient.opposite())
        return complement(self.bound_of(opposite, delta))

    def bound_of(self, found: AcrossSlices | AtMix, delta: float) -> float:
        """Return b such that P(the function's true value > b) ≤ delta."""
        is_mix = isinstance(found, AtMix)
        at_once = len(found.rates) if is_mix else 2
        budget = budget_for(at_once, delta * self.share)
        # Which two slices are furthest apart is settled in advance only for one model.
        each = delta / (at_once if is_mix or self.of_ensemble is None else 2 * len(found.rates))
        curve = partial(self._curve, budget=budget, delta=each)
        curves = list(map(curve, found.rates))
        if is_mix:
            return Region(curves, budget).highest(found.quotient)
        lows = [curve(rate.complement) for rate in found.rates]
        return worst_pair(curves, lows, budget, found.quotient)

    def _curve(self, rate: Rate, *, budget: float, delta: float) -> Curve:
        # A group may have rows in several bases, and members share rows, so those are dependent.
        if self.of_ensemble or self.plan.grouped:
            return Curve(self._alone(rate, delta))
        counts = self._counts_of(rate)
        if counts.losses is None:
            return binomial_curve(counts.errors[0], counts.sizes[0], budget)
        values, table = counts.histograms
        return graded_curve(values, table[0], budget)

    def _alone(self, rate: Rate, delta: float) -> float:
        bound = self.of_ensemble or one_model_bound
        return bound(rate.topic, self._counts_of(rate), delta * self.share)

    def _counts_of(self, rate: Rate) -> Counts:
        counts = self.counts[rate.topic]
        if rate.out_of is not None:
            counts = counts.model_copy(update={"sizes": self.counts[rate.out_of].sizes})
        if rate.top != 1:
            counts = counts.as_shares_of(rate.top)
        rounding = 1 / (GROUP_STEPS * rate.top) if self.plan.grouped else 0.0
        return counts.complement(rounding) if rate.is_complement else counts
