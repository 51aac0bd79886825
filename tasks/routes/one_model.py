"""One member, drawn once from the selected ones, has its own holdout bound at δ s/m.

Each of the m members' bounds at that level fails with at most that chance, and a failed one is
drawn with chance at most 1/s.

One model and its holdout. All that is chosen about it is chosen on its training rows.

So competing learners cost nothing. A threshold may also be searched for on the validation rows, by
testing rules in an order that the training rows fixed, and stopping at the first that fails.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from ...configs.measures import Topic
from ...configs.plan import Recipe, SettledPlan
from ...configs.record import Record
from ..data.domain import Domain
from ..models.rule import Rule
from ..predictions.counts import Count, Counts
from ..splits.schemes import HoldoutRows, RandomSplits
from ..splits.time_cut import Forward
from .ensemble import Ensemble, one_model_bound
from .route import MEMBER, SINGLE, Own, Route, Shape, Trained, own_bound_objections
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


_ONE_SPLIT = (RandomSplits.name, HoldoutRows.name, Forward.name)


class Choice(Record, frozen=True):
    """The rules that were tested before the model was settled."""

    rules: Annotated[tuple[Rule, ...], Field(min_length=1)]
    """From the surest to the most useful."""
    passed: Count
    """How many of the rules passed in a row. The last of them is the model's, or else the first."""

    @property
    def rule(self) -> Rule:
        """The one that the model answers by."""
        return self.rules[max(self.passed, 1) - 1]


class Single(OneModel[Choice]):
    subject = SINGLE
    evidence_key = "choice"
    scheme = RandomSplits.name
    rehearses = replays_whole = True

    def suits(self, recipe: Recipe, shape: Shape) -> bool:
        return False  # only a plan that names it, or needs it, gets it

    def objections(self, plan: SettledPlan, units: int) -> Iterator[str]:
        yield from super().objections(plan, units)
        is_one_split = plan.splits == 1 and plan.scheme in _ONE_SPLIT
        if not is_one_split or plan.selected_count != 1:
            yield "A single model has one random split. Leave out --splits, --scheme and --select."

    def gather(self, plan: SettledPlan, selected: Sequence[int], trained: Trained) -> Choice:
        return trained.choice

    def rules(self, ensemble: Ensemble, domain: Domain) -> tuple[Rule, int]:
        return self.own(ensemble).rule, len(self.own(ensemble).rules)

    def misfits(self, ensemble: Ensemble, domain: Domain) -> Iterator[str]:
        plan, choice = ensemble.plan, self.own(ensemble)
        fixed = super().rules(ensemble, domain)[0]
        open_key = {plan.searched} if plan.searched else set()
        if len(plan.learner) != 1 or not set(plan.learner) <= set(plan.candidates):
            yield "A single model has one learner, from among those that the plan lists."
        if (
            choice.passed > len(choice.rules)
            or (len(choice.rules) > 1 and not open_key)
            or any(
                one.model_dump(exclude=open_key) != fixed.model_dump(exclude=open_key)
                for one in choice.rules
            )
        ):
            yield "The rules that were tested are not those of the plan."
