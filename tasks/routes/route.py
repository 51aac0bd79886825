"""The models that a certificate can be about.

What a route must say: one argument that leads from the members' counts to a claim.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from numpy.typing import NDArray

from ...configs.measures import Topic
from ...configs.plan import Recipe, SettledPlan
from ..data.domain import Domain
from ..models.rule import Rule
from ..predictions.counting import Predictions, Truth
from ..splits.schemes import Scheme
from ..splits.splits import FULL, SCHEMES, Splits
from .ensemble import POOLED_METHODS, Ensemble
from .selection import leading_learner, learner_and_split
from .validation import Tally, Validation


@dataclass(frozen=True)
class Subject:
    name: str
    title: str
    phrase: str
    """Names one such model, from its {learner}, its {members} and the table's {rows}."""
    explanation: str = ""
    is_retrained: bool = False
    """It is trained on all rows, so its members are not kept."""


GIBBS = Subject(
    "gibbs",
    "Gibbs ensemble",
    "Gibbs ensemble of {members}",
    "Each prediction comes from one member, drawn at random.",
)
FULL_CLASSIFIER = Subject(
    "full", "full classifier", "{learner} classifier trained on all {rows} rows", is_retrained=True
)
VOTE = Subject(
    "vote",
    "majority vote",
    "majority vote of {members}",
    "Each prediction is the class that most members choose.",
)
MEMBER = Subject("member", "drawn member", "drawn {learner} member")
SINGLE = Subject("single", "single model", "{learner} model")
SUBJECTS = {one.name: one for one in (GIBBS, FULL_CLASSIFIER, VOTE, MEMBER, SINGLE)}


Own = TypeVar("Own")


@dataclass(frozen=True)
class Shape:
    """All that a default may depend on."""

    units: int
    domain: Domain
    has_numbers: bool = True
    extra_rows: str | None = None
    """Whether the run was given unlabeled or transductive rows."""
    is_holdout: bool = False
    """The model already exists, and has seen none of these rows."""
    earlier: int = 0
    """How many of the units are from before the window."""


class ExtraRows(NamedTuple):
    """What a route may know of rows that have no labels."""

    sha256: str
    groups: NDArray | None


class Trained(Protocol):
    """What a route may ask of the members."""

    splits: Splits
    truth: Truth
    extra_rows: ExtraRows | None
    choice: Any
    """What a rehearsal settled, if there was one."""

    def on_withheld(self, learner: str, split: int) -> Predictions: ...

    def on_extra_rows(self, learner: str, split: int) -> NDArray: ...

    def corrected_losses(self, learner: str, order: int, draws: int) -> NDArray: ...


class Aside(NamedTuple):
    """How a route came by the overall bound. None of it is certified."""

    ensemble_delta: float
    """The share of δ at which the ensemble was bounded on the way."""
    additive: float | None = None
    """The paper's figure for the same subject: the Gibbs bound plus the disagreement."""
    agreement: float | None = None


class Route(Generic[Own]):
    """`Own` is the type of the evidence that it adds, which is stored under `evidence_key`."""

    name: str
    subject: Subject
    evidence_key: str | None = None
    scheme: str | None = None
    """The scheme that it wants, if the plan names none."""
    extra_rows: str | None = None
    """The plan's key for the rows without labels that it needs."""
    takes_all_subsets = False
    rehearses = False
    """Its learner and its rule are settled within its one member's training rows."""
    split_count_is_free = False
    """Its claims follow from the pooled bound on the ensemble, at no further cost in δ."""
    requirements_share_delta = True
    """The validation rows help to decide which requirement is false."""
    replays_whole = False
    """Its evidence takes all the selected members together, so a sample cannot check it."""

    is_about_new_rows = True

    estimate_meaning = "mistakes on rows withheld from training"
    price_meaning: str | None = "for how far it can differ from the members"
    scope, grouped_scope = "new rows", "the rows of a new group, on average"
    advice: str | None = None

    # Before training

    def suits(self, recipe: Recipe, shape: Shape) -> bool:
        """Whether it is a good choice for a recipe that leaves the route open."""
        return True

    def default_share(self, recipe: Recipe, shape: Shape, scheme: Scheme, pool: int) -> float:
        """The validation share, where neither the recipe nor the scheme has one."""
        return usual_share(shape.units - shape.earlier)

    def expected_agreement(self, plan: SettledPlan, shape: Shape) -> float:
        """Roughly what the ensemble's bound will be divided by for these splits' sake."""
        return 1.0

    def objections(self, plan: SettledPlan, units: int) -> Iterator[str]:
        """One sentence, with its cure, for each thing in the plan that its proof does not cover."""
        return iter(())

    def refusal(self, plan: SettledPlan, topic: Topic) -> str | None:
        """Why it cannot prove a claim about this topic, if it cannot."""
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

    # Evidence and price

    def gather(self, plan: SettledPlan, selected: Sequence[int], trained: Trained) -> Own | None:
        """Its own evidence about the selected members."""
        return None

    def own(self, ensemble: Ensemble) -> Own:
        """What `gather` gave. Raises LookupError if the evidence lacks it."""
        found: Any = getattr(ensemble.evidence, self.evidence_key or "")
        if not found:
            raise LookupError(self.evidence_key)
        return found

    def sweeps_for_free(self, plan: SettledPlan) -> bool:
        """Whether one pooled bound holds for all of the plan's split counts at once."""
        counts = plan.sweep.splits if plan.sweep else ()
        return self.split_count_is_free and len(counts) > 1 and plan.method in POOLED_METHODS

    def is_fixed_multiple(self, plan: SettledPlan) -> bool:
        """Whether its bound is the ensemble's, times a factor that no luck of the splits moves."""
        return self.split_count_is_free

    def ensemble(self, plan: SettledPlan, evidence: Validation) -> Ensemble:
        """The members whose loss the route starts from."""
        return Ensemble(plan, evidence, self.sweeps_for_free(plan))

    def rules(self, ensemble: Ensemble, domain: Domain) -> tuple[Rule, int]:
        """The rule that the model answers by, and the length of the list that it came from."""
        return fixed_rule(ensemble.plan, domain), 1

    def choices(self, plan: SettledPlan, evidence: Validation) -> list[tuple[str, int | None]]:
        """The learners and splits of the model that it ships. None stands for all subsets."""
        members = self.ensemble(plan, evidence).members
        if self.subject.is_retrained:
            return [(leading_learner(plan, members), FULL)]
        pairs, every = (
            (learner_and_split(plan, one) for one in members),
            scheme_of(plan).is_exhaustive,
        )
        return [(learner, None if every else split) for learner, split in pairs]

    def bound(self, ensemble: Ensemble, tally: Tally, delta: float) -> float:
        """P(the subject's mean loss on the tally's base > bound) ≤ delta, unless it is refused."""
        return ensemble.bound(tally, delta)

    def aside(self, ensemble: Ensemble, overall: Tally, delta: float) -> Aside:
        """For the report."""
        return Aside(delta)

    # The audit

    def misfits(self, ensemble: Ensemble, domain: Domain) -> Iterator[str]:
        """Ways in which its evidence cannot have come from the plan."""
        return iter(())

    def misfits_with_data(self, ensemble: Ensemble, splits: Splits, truth: Truth) -> Iterator[str]:
        """The same, given the table but with no training."""
        return iter(())


def usual_share(units: int) -> float:
    """Small tables need a larger share, because the margin shrinks with its square root."""
    return 1 / 2 if units < 5_000 else 1 / 3 if units < 100_000 else 1 / 5


def fixed_rule(plan: SettledPlan, domain: Domain) -> Rule:
    """As far as the plan settles it."""
    given = {key: getattr(plan, key) for key in ("threshold", "abstain") if key != plan.searched}
    return Rule(
        positive=None if plan.threshold is None else domain.classes.index(str(plan.positive)),
        **given,
    )


def unless_misclassification(topic: Topic) -> str | None:
    """The refusal of a route whose argument is that members err wherever the subject does."""
    return (
        None
        if topic.kind.is_misclassification
        else "its argument covers only wrong classes on given rows"
    )


def own_bound_objections(plan: SettledPlan) -> Iterator[str]:
    """For a route that has no use for a method of the ensemble."""
    if plan.method != "auto":
        yield f"The subject {plan.subject} has its own bound on this route. Leave --method out."


def scheme_of(recipe: Recipe) -> Scheme:
    """The scheme that it names. With none named, one that has nothing special about it."""
    return SCHEMES.get(recipe.scheme or "", Scheme())
