"""One model and its holdout. All that is chosen about it is chosen on its training rows.

So competing learners cost nothing. A threshold may also be searched for on the validation rows, by
testing rules in an order that the training rows fixed, and stopping at the first that fails.
"""

from collections.abc import Iterator, Sequence
from typing import Annotated

from pydantic import Field

from ...configs.plan import Recipe, SettledPlan
from ...configs.record import Record
from ..measures.counts import Count
from ..measures.domain import Domain
from ..measures.rule import Rule
from ..sampling.forward import Forward
from ..sampling.holdout_rows import HoldoutRows
from ..sampling.random_splits import RandomSplits
from .ensemble import Ensemble
from .member import OneModel
from .route import Shape, Trained
from .subjects import SINGLE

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
