"""Test a list of rules, to find one that meets the requirements. `rule_list.py` makes the list.

It is made from training rows alone, so a poor one can cost a useful rule, but cannot make a false
certificate.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from ...configs.measures import Topic
from ...configs.plan import ResolvedPlan
from ..data.domain import Domain
from ..models.rule import Rule
from ..predictions.counting import Predictions, Truth, count
from ..routes.period_series import losses_by_period, worst_shortfalls
from .agenda import claim_delta, requirements
from .conclude import meets
from .pricing import Pricing


def passes_in_a_row(
    plan: ResolvedPlan,
    domain: Domain,
    rules: Sequence[Rule],
    truth: Truth,
    validation: Predictions,
) -> int:
    """Return how many rules pass before one fails.

    With chance 1 − δ, all of those meet every limit. If one of them does not, then neither does the
    first such in the list. That rule was fixed in advance, and passed a test that it passes with
    chance at most δ.
    """
    top, delta, limits = float(truth.costs.max()), claim_delta(plan), requirements(plan, domain)
    for place, rule in enumerate(rules):
        (own,) = Pricing.of_each(plan, domain, limits, truth, [validation.by(rule, truth.slices)])
        for topic, limit in limits.items():
            if not meets(topic, topic.kind.bound(own.bound(topic, delta), top), limit):
                return place
    return len(rules)


def passes_by_period(
    allowed: Mapping[Topic, float],
    rules: Sequence[Rule],
    truth: Truth,
    periods: Sequence[Predictions],
) -> tuple[int, ...]:
    """Return, for each period, how many rules from the start of the list met every limit in it."""
    passes = np.zeros(len(periods), int)
    for place, rule in enumerate(rules):
        if not len(unbroken := np.flatnonzero(passes == place)):
            break
        tallies = count(
            list(allowed), truth, (periods[at].by(rule, truth.slices) for at in unbroken.tolist())
        )
        losses = {
            topic: losses_by_period(counts, len(unbroken))
            for topic, counts in zip(allowed, tallies, strict=True)
        }
        passes[unbroken] += worst_shortfalls(losses, allowed) <= 0
    return tuple(passes.tolist())
