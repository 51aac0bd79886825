"""A route is one argument that leads from the members' counts to a bound on one subject.

It prices, and says what it cannot price. The evidence that it needs is gathered by its
`OwnEvidence`, a plan's open settings are filled in by its `Defaults`, and the sentences about it
are with the certificate's other words.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

from ...configs.measures import Topic
from ...configs.plan import ResolvedPlan
from ..data.domain import Domain
from ..predictions.held_out import HeldOut
from ..splits.schemes import scheme_of
from ..splits.splits import RowSplits
from .ensemble import POOLED_METHODS, Ensemble
from .member_evidence import MemberEvidence, Tally
from .selection import GIBBS, Subject

Own = TypeVar("Own")


class Aside(NamedTuple):
    """How a route came by the overall bound. None of it is certified."""

    ensemble_delta: float
    """The share of δ at which the ensemble was bounded on the way."""
    additive: float | None = None
    """The paper's figure for the same subject: the Gibbs bound plus the disagreement."""
    agreement: float | None = None


class OwnEvidence(Generic[Own]):
    """Evidence that a route needs besides the members' counts: how it is gathered and audited."""

    key: str
    """Its field in `Evidence`."""
    takes_all_members = False
    """It is about the selected members together, so a replay of a sample cannot check it."""

    def gather(self, plan: ResolvedPlan, selected: Sequence[int], held_out: HeldOut) -> Own | None:
        """Return this evidence about the selected members, or None if its rows were not given."""
        raise NotImplementedError

    def read(self, evidence: MemberEvidence) -> Own:
        """Return what `gather` gave. Raises LookupError if the evidence lacks it."""
        if not (found := getattr(evidence, self.key)):
            raise LookupError(self.key)
        return found

    def misfits(self, ensemble: Ensemble, domain: Domain) -> Iterator[str]:
        """Yield a sentence for each way in which it cannot have come from the plan."""
        return iter(())

    def misfits_with_data(self, ensemble: Ensemble, splits: RowSplits) -> Iterator[str]:
        """Yield a sentence for each way in which the splits of the table's rows contradict it."""
        return iter(())


class Route:
    """By default, the subject's bound is that of the ensemble of the selected members."""

    name: str
    subject: Subject
    needs: OwnEvidence[Any] | None = None
    extra_rows: str | None = None
    """The plan's key for the rows without labels that it needs."""
    takes_all_subsets = False
    has_own_price = True
    """Its bound is the ensemble's plus a price for how far the subject can differ from it."""
    split_count_is_free = False
    """Its claims follow from the pooled bound on the ensemble, at no further cost in δ."""
    is_about_new_rows = True
    combines_rates = False
    """The subject's rates are its members' own, so they can be bounded from both sides."""

    def objections(self, plan: ResolvedPlan, units: int) -> Iterator[str]:
        """Yield a sentence, with its cure, for each setting that its proof does not cover."""
        return iter(())

    def refusal(self, plan: ResolvedPlan, topic: Topic) -> str | None:
        """Return why it cannot prove a claim about this topic, or None if it can."""
        measure = topic.kind
        if measure.ranks:
            return "that is proved for one model's scores only"
        if scheme_of(plan).is_exhaustive and (
            not measure.is_misclassification or measure.averages_classes
        ):
            return "all subsets give only the mean number of errors"
        if measure.model_decides_base and plan.grouped:
            return "with groups, the members' rates do not add up to the served model's"
        return None

    def sweeps_for_free(self, plan: ResolvedPlan) -> bool:
        """Return whether one pooled bound holds for all of the plan's split counts at once."""
        counts = plan.sweep.splits if plan.sweep else ()
        return self.split_count_is_free and len(counts) > 1 and plan.method in POOLED_METHODS

    def is_fixed_multiple(self, plan: ResolvedPlan) -> bool:
        """Return whether its bound is the ensemble's times a factor that no luck can move."""
        return self.split_count_is_free

    def ensemble(self, plan: ResolvedPlan, evidence: MemberEvidence) -> Ensemble:
        """Return the members whose loss the argument starts from."""
        return Ensemble(plan, evidence, self.sweeps_for_free(plan))

    def bound(self, ensemble: Ensemble, tally: Tally, delta: float) -> float:
        """Return b such that P(the subject's mean loss on the tally's base > b) ≤ delta.

        That holds only for a plan with no `objections`, and a topic with no `refusal`.
        """
        return ensemble.bound(tally, delta)

    def bound_together(
        self, ensemble: Ensemble, allowed: Mapping[Topic, float], delta: float
    ) -> dict[Topic, float]:
        """Return bounds on the required losses that all hold but for a chance of delta.

        `allowed` has each one's limit. With no such bounds, each requirement gets its own `bound`.
        """
        return {}

    def aside(self, ensemble: Ensemble, overall: Tally, delta: float) -> Aside:
        """Return the figures by which a report explains the overall bound."""
        return Aside(delta)


class Direct(Route):
    """The Gibbs ensemble's loss is the mean of its members', so their bound is its bound."""

    name = "direct"
    subject = GIBBS
    takes_all_subsets = True
    has_own_price = False
    combines_rates = True
    split_count_is_free = True


def unless_misclassification(topic: Topic) -> str | None:
    """Return the refusal of a route which argues that members err wherever the subject does."""
    if topic.kind.is_misclassification:
        return None
    return "its argument covers only wrong classes on given rows"


def own_bound_objections(plan: ResolvedPlan) -> Iterator[str]:
    """Yield an objection to --method, for a route that has no use for one."""
    if plan.method != "auto":
        yield f"The subject {plan.subject} has its own bound on this route. Leave --method out."
