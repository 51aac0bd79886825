"""A wrong plurality has at least half of the members wrong, so it errs at most twice as often."""

from ...configs.plan import SettledPlan
from ..measures.measure import Topic
from .ensemble import Ensemble, ratio
from .route import Route, unless_misclassification
from .subjects import VOTE
from .validation import Tally


class FirstOrder(Route[None]):
    name = "first-order"
    subject = VOTE
    split_count_is_free = True

    def refusal(self, plan: SettledPlan, topic: Topic) -> str | None:
        return unless_misclassification(topic)

    def bound(self, ensemble: Ensemble, tally: Tally, delta: float) -> float:
        return twice(ensemble, tally, delta)


def twice(ensemble: Ensemble, tally: Tally, delta: float) -> float:
    """P(the vote's error on the tally's base > this) ≤ delta."""
    return ratio(ensemble.bound(tally, delta), 0.5)
