"""The routes to one model, whose own held-out rows give it a holdout bound.

A member that is drawn once from the s selected ones of m is bounded at δ s/m. Each of the m bounds
at that level fails with at most that chance, and a failed one is drawn with chance at most 1/s.

All that is chosen about a single model is chosen on its training rows, so competing learners cost
nothing. Its threshold may also be searched for on the validation rows: see `rule_search.py`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ...configs.measures import Topic
from ...configs.plan import ResolvedPlan
from ..data.domain import Domain
from ..models.rule import Rule, RuleChoice
from ..predictions.counts import Counts
from ..predictions.held_out import HeldOut
from ..splits.schemes import Forward, HoldoutRows, RandomSplits
from .ensemble import Ensemble, one_model_bound
from .member_evidence import MemberEvidence, Tally
from .route import OwnEvidence, Route, own_bound_objections
from .selection import MEMBER, SINGLE, subject_of

_ONE_SPLIT = (RandomSplits.name, HoldoutRows.name, Forward.name)


@dataclass(frozen=True)
class DrawnMember(Ensemble):
    """The one member that the seed draws, in the place of an ensemble."""

    @property
    def members(self) -> tuple[int, ...]:
        return (self.evidence.holdout.member,)

    @property
    def method(self) -> str:
        return "gaffke" if self.plan.grouped else "clopper-pearson"

    @property
    def share(self) -> float:
        """The share of δ at which it is bounded."""
        return len(self.evidence.selected) / self.tried

    def estimate(self, tally: Tally) -> float | None:
        return self.own_counts(tally).mean_rate

    def bound(self, tally: Tally, delta: float, *, unselected: bool = False) -> float:
        share = 1 if unselected else self.share
        return one_model_bound(tally.topic, self.own_counts(tally), delta * share)

    def own_counts(self, tally: Tally) -> Counts:
        """Return the drawn member's part of the tally."""
        drawn = self.evidence.holdout
        if self.is_exhaustive:  # only a comparison: this is the one count of a real split
            return Counts(errors=(drawn.errors,), sizes=(drawn.size,))
        return self.evidence.entries(tally, drawn.member)


class OneMember(Route):
    """Given the model, any base has i.i.d. losses, even one that the model decides."""

    name = "direct"
    subject = MEMBER
    has_own_price = False
    combines_rates = True

    def objections(self, plan: ResolvedPlan, units: int) -> Iterator[str]:
        return own_bound_objections(plan)

    def refusal(self, plan: ResolvedPlan, topic: Topic) -> str | None:
        if topic.kind.ranks and plan.grouped:
            return "pairs of rows within a group are not independent"
        return None

    def ensemble(self, plan: ResolvedPlan, evidence: MemberEvidence) -> Ensemble:
        return DrawnMember(plan, evidence)


class TriedRules(OwnEvidence[RuleChoice]):
    """The rules that were tested before a single model was settled."""

    key = "choice"
    takes_all_members = True

    def gather(self, plan: ResolvedPlan, selected: Sequence[int], held_out: HeldOut) -> RuleChoice:
        return held_out.choice

    def misfits(self, ensemble: Ensemble, domain: Domain) -> Iterator[str]:
        plan, choice = ensemble.plan, self.read(ensemble.evidence)
        if len(plan.learner) != 1 or not set(plan.learner) <= set(plan.candidates):
            yield "A single model has one learner, from among those that the plan lists."
        searched = {plan.searched, "thresholds"} if plan.searched else set()
        fixed = (
            Rule.of(plan, domain.classes)
            .model_copy(update={"by": plan.threshold_by})
            .model_dump(exclude=searched)
        )
        if (
            choice.passed > len(choice.rules)
            or (len(choice.rules) > 1 and not searched)
            or any(rule.model_dump(exclude=searched) != fixed for rule in choice.rules)
        ):
            yield "The rules that were tested are not those of the plan."


_TRIED_RULES = TriedRules()


class Single(OneMember):
    """One model with one holdout."""

    subject = SINGLE
    needs = _TRIED_RULES

    def objections(self, plan: ResolvedPlan, units: int) -> Iterator[str]:
        yield from super().objections(plan, units)
        is_one_split = plan.splits == 1 and plan.scheme in _ONE_SPLIT
        if not is_one_split or plan.selected_count != 1:
            yield "A single model has one random split. Leave out --splits, --scheme and --select."


def rule_of(plan: ResolvedPlan, evidence: MemberEvidence, domain: Domain) -> tuple[Rule, int]:
    """Return the rule that the model answers by, and how many rules it was chosen from."""
    if not subject_of(plan).is_tuned:
        return Rule.of(plan, domain.classes), 1
    choice = _TRIED_RULES.read(evidence)
    return choice.rule, len(choice.rules)
