"""One member, drawn once from the selected ones, has its own holdout bound at δ s/m.

Each of the m members' bounds at that level fails with at most that chance, and a failed one is
drawn with chance at most 1/s.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from ...configs.plan import SettledPlan
from ..measures.counts import Counts
from ..measures.measure import Topic
from .ensemble import Ensemble, one_model_bound
from .route import Own, Route, own_bound_objections
from .subjects import MEMBER
from .validation import Tally, Validation


@dataclass(frozen=True)
class DrawnMember(Ensemble):
    @property
    def members(self) -> tuple[int, ...]:
        return (self.evidence.holdout.member,)

    @property
    def method(self) -> str:
        return "gaffke" if self.plan.grouped else "clopper-pearson"

    def estimate(self, tally: Tally) -> float | None:
        return self._counts(tally).mean_rate

    def bound(self, tally: Tally, delta: float, *, unselected: bool = False) -> float:
        share = 1 if unselected else len(self.evidence.selected) / self.tried
        return one_model_bound(tally.topic, self._counts(tally), delta * share)

    def _counts(self, tally: Tally) -> Counts:
        drawn = self.evidence.holdout
        if self.is_exhaustive:  # only a comparison: this is the one count of a real split
            return Counts(errors=(drawn.errors,), sizes=(drawn.size,))
        return self.evidence.entries(tally, drawn.member)


class OneModel(Route[Own]):
    """Given the model, any base has i.i.d. losses, even one that the model decides."""

    name = "direct"
    requirements_share_delta = False  # its training rows settle which one is false
    price_meaning = None

    def objections(self, plan: SettledPlan, units: int) -> Iterator[str]:
        return own_bound_objections(plan)

    def refusal(self, plan: SettledPlan, topic: Topic) -> str | None:
        return (
            "pairs of rows within a group are not independent"
            if topic.kind.ranks and plan.grouped
            else None
        )

    def ensemble(self, plan: SettledPlan, evidence: Validation) -> Ensemble:
        return DrawnMember(plan, evidence)


class Member(OneModel[None]):
    subject = MEMBER
