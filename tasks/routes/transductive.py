"""The claim is about the given rows, on which the disagreement is known exactly."""

from ...bounds import kl_bound
from ...configs.plan import SettledPlan
from ..measures.measure import OVERALL, Topic
from .disagreement import ByDisagreement

_HALVINGS = 45


class Transductive(ByDisagreement):
    name = extra_rows = "transductive"
    scope, grouped_scope = "the given rows", "the given rows, averaged over their groups"
    is_about_new_rows = False

    def parts(self, gibbs: float, rate: float, units: int, delta: float) -> tuple[float, float]:
        # The ensemble's error on just these rows still varies. A rate is too high to be believed
        # once its lower confidence limit passes the bound on the true error.
        low, high = gibbs, 1.0
        for _ in range(_HALVINGS):
            middle = (low + high) / 2
            too_high = kl_bound(middle, units, delta, side="lower") > gibbs
            low, high = (low, middle) if too_high else (middle, high)
        return high, rate

    def refusal(self, plan: SettledPlan, topic: Topic) -> str | None:
        return None if topic == OVERALL else "it bounds only the overall error on the given rows"
