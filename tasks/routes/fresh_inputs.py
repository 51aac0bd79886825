"""The unlabeled route: fresh inputs bound the rate of disagreement on all new rows."""

from ...bounds import kl_bound
from ...bounds.rounding import outward
from ...configs.plan import SettledPlan
from ..measures.measure import OVERALL, Topic
from .disagreement import ByDisagreement
from .ensemble import Ensemble, ratio
from .first_order import twice
from .route import unless_misclassification
from .validation import Tally


class FreshInputs(ByDisagreement):
    name = extra_rows = "unlabeled"

    def parts(self, gibbs: float, rate: float, units: int, delta: float) -> tuple[float, float]:
        return gibbs, kl_bound(rate, units, delta)

    def refusal(self, plan: SettledPlan, topic: Topic) -> str | None:
        if topic != OVERALL and plan.grouped and self.subject.is_retrained:
            return "a group's mean disagreement says too little about some few of its rows"
        if topic.kind.averages_classes and self.subject.is_retrained:
            return "rows without labels do not say which classes the disagreement falls on"
        return unless_misclassification(topic)

    def bound(self, ensemble: Ensemble, tally: Tally, delta: float) -> float:
        if tally.topic == OVERALL:
            return super().bound(ensemble, tally, delta)
        if not self.subject.is_retrained:
            return twice(ensemble, tally, delta)
        # With no labels, all of the disagreement may fall on this base.
        seen, rest = self.own(ensemble), delta * ensemble.plan.disagreement_share
        shortfall = kl_bound(seen.shortfall, seen.units, rest / 2)
        on_base = ratio(shortfall, ensemble.least_share(tally, rest / 2))
        return outward(ratio(ensemble.bound(tally, delta - rest), ensemble.plan.tau) + on_base)
