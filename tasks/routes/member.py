"""One member, drawn once from the selected ones, has its own holdout bound at δ s/m.

Each of the m members' bounds at that level fails with at most that chance, and a failed one is
drawn with chance at most 1/s.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from ...bounds import clopper_pearson, kl_bound
from ...configs.plan import SettledPlan
from ..measures.counting import Counts
from ..measures.measure import OVERALL
from .ensemble import Ensemble
from .route import Route, own_bound_objections
from .subjects import MEMBER
from .validation import Tally, Validation


@dataclass(frozen=True)
class DrawnMember(Ensemble):
    @property
    def members(self) -> tuple[int, ...]:
        return (self.evidence.holdout.member,)

    @property
    def method(self) -> str:
        return "kl" if self.plan.grouped else "clopper-pearson"

    def estimate(self, tally: Tally) -> float | None:
        return self._counts(tally).mean_rate

    def bound(self, tally: Tally, delta: float) -> float:
        share = len(self.evidence.selected) / len(self.evidence.members.sizes)
        return self.without_selection(tally, delta * share)

    def without_selection(self, tally: Tally, delta: float) -> float:
        counts = self._counts(tally)
        (errors,), (size,) = counts.errors, counts.sizes
        if self.plan.grouped:
            return kl_bound(errors / max(size, 1), size, delta)
        return clopper_pearson(round(errors), size, delta)

    def _counts(self, tally: Tally) -> Counts:
        drawn = self.evidence.holdout
        if tally.topic == OVERALL:  # with all subsets, this is the only count of one split
            return Counts(errors=(drawn.errors,), sizes=(drawn.size,))
        return tally.counts.of([self.evidence.selected.index(drawn.member)])


class Member(Route[None]):
    name = "direct"
    subject = MEMBER
    requirements_share_delta = False  # its training rows settle which one is false
    price_meaning = None

    def objections(self, plan: SettledPlan) -> Iterator[str]:
        return own_bound_objections(plan)

    def ensemble(self, plan: SettledPlan, evidence: Validation) -> Ensemble:
        return DrawnMember(plan, evidence)
