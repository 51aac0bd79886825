"""The route to the next period: walk forward, and bound what comes next in the series of rates.

Its members are one procedure at each past period, and the certified model is that procedure on all
rows. The unit is a period, so the rows within one may depend on each other in any way.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...bounds.next_period import (
    angle_of,
    next_period_bound,
    next_value_bound,
    periods_needed,
    rate_at,
)
from ...configs.measures import ERROR, Topic
from ...configs.plan import ResolvedPlan
from ...configs.settings import NEXT_PERIOD
from ..data.domain import Domain
from ..predictions.counts import Counts
from ..splits.schemes import Forward, HoldoutRows
from .ensemble import Ensemble
from .member_evidence import MemberEvidence, Tally
from .one_model import TriedRules
from .period_series import (
    RISING,
    SHRINKING,
    Series,
    first_telling_period,
    is_rising,
    losses_by_period,
    rules_that_will_pass,
    shrunken_size,
    sizes_by_period,
    worst_shortfalls,
)
from .route import Route, own_bound_objections
from .selection import WALKED


class RulesByPeriod(TriedRules):
    """The rules that were tested in each period."""

    takes_all_members = False

    def misfits(self, ensemble: Ensemble, domain: Domain) -> Iterator[str]:
        yield from super().misfits(ensemble, domain)
        plan, choice = ensemble.plan, self.read(ensemble.evidence)
        if len(choice.rules) > 1 and (
            len(choice.by_period) != plan.splits
            or max(choice.by_period) > len(choice.rules)
            or choice.passed != rules_that_will_pass(choice.by_period, plan.risk)
        ):
            yield "The rule that was kept does not follow from those that passed in each period."


_RULES = RulesByPeriod()


@dataclass(frozen=True)
class PastPeriods(Ensemble):
    """The models of the past periods, in time order, in the place of an ensemble."""

    @property
    def method(self) -> str:
        return "conformal"

    @cached_property
    def _counts(self) -> dict[Topic, Counts]:
        return {tally.topic: tally.counts for tally in self.evidence.tallies()}

    def losses(self, topic: Topic) -> Series:
        """Return each period's loss, or NaN where it has no row in the topic's base."""
        return losses_by_period(self._counts[topic], self.plan.splits)

    def angles(self, topic: Topic) -> Series:
        """Return the topic's own series, without the periods that have no row in its base."""
        losses = self.losses(topic)
        return angle_of(losses[~np.isnan(losses)])

    def shrunken_size(self, topic: Topic) -> int | None:
        """Return the size of the topic's base in the latest periods, if it is unusually small."""
        return shrunken_size(sizes_by_period(self._counts[topic], self.plan.splits))

    def gate_series(self, allowed: Mapping[Topic, float]) -> Series | None:
        """Return the one series that decides a gate of several limits, or of a searched rule."""
        choice = _RULES.read(self.evidence)
        if len(choice.rules) == 1 and len(allowed) <= 1:
            return None
        losses = {topic: self.losses(topic) for topic in allowed}
        first = max(map(first_telling_period, losses.values()), default=0)
        if len(choice.rules) > 1:
            return -np.array(choice.by_period[first:], np.float64)
        return worst_shortfalls(losses, allowed)[first:]

    def estimate(self, tally: Tally) -> float | None:
        losses = self.losses(tally.topic)
        return None if np.isnan(losses).all() else float(np.nanmean(losses))

    def bound(self, tally: Tally, delta: float, *, unselected: bool = False) -> float:
        losses = self.losses(tally.topic)
        if np.isnan(losses[-1]) or self._is_in_doubt(tally.topic, delta):
            return 1.0
        return next_period_bound(losses[~np.isnan(losses)], delta=delta)

    def _is_in_doubt(self, topic: Topic, delta: float) -> bool:
        """Return whether this one claim is withheld. A doubt of the overall error withholds all."""
        if (topic.kind.name, topic.label, topic.slice) == (ERROR.name, None, None):
            return False
        accepted = self.plan.accepted
        return (RISING not in accepted and is_rising(self.angles(topic), delta)) or (
            SHRINKING not in accepted and self.shrunken_size(topic) is not None
        )


class NextPeriod(Route):
    """Any measure has a rate in each period, so none is refused."""

    name = NEXT_PERIOD
    subject = WALKED
    needs = _RULES
    has_own_price = False

    def objections(self, plan: ResolvedPlan, units: int) -> Iterator[str]:
        if plan.time is None or plan.period is None:
            yield "The next period goes by a column of times. Name it with --time."
        yield from own_bound_objections(plan)
        if (
            plan.scheme not in (Forward.name, HoldoutRows.name)
            or plan.splits < periods_needed(plan.risk)
            or plan.select != "best-learner"
            or any((plan.grouped, plan.window, plan.sweep))
        ):
            yield "The next period needs a walk through enough periods, with no groups or window."

    def refusal(self, plan: ResolvedPlan, topic: Topic) -> str | None:
        return None

    def ensemble(self, plan: ResolvedPlan, evidence: MemberEvidence) -> PastPeriods:
        return PastPeriods(plan, evidence)

    def bound_together(
        self, ensemble: Ensemble, allowed: Mapping[Topic, float], delta: float
    ) -> dict[Topic, float]:
        # Which limit is missed depends on the period, so their own series cannot decide a gate.
        series = PastPeriods(ensemble.plan, ensemble.evidence).gate_series(allowed)
        if series is None:
            return {}
        choice = _RULES.read(ensemble.evidence)
        if len(choice.rules) > 1:  # All that is then known is whether the limits will be met.
            passes = rules_that_will_pass((-series).tolist(), delta) >= max(choice.passed, 1)
            return dict.fromkeys(allowed, 0.0 if passes else 1.0)
        worst = next_value_bound(series, delta)
        return {topic: rate_at(float(angle_of(limit)) + worst) for topic, limit in allowed.items()}
