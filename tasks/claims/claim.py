"""The records of what follows from a plan and its evidence."""

from typing import Literal

from pydantic import Field

from ...configs.measures import Measure, measure_of
from ...configs.record import Record
from ...configs.settings import RouteName, SubjectName
from ..models.rule import Rule
from ..predictions.counts import Rate


class Claim(Record, frozen=True):
    """With chance 1 − `delta`, the model's true `measure` is on the good side of `bound`."""

    measure: str
    label: str | None
    slice: dict[str, str | None] | None
    """A value for each of its columns. A gap or a ratio, which is across them all, has None."""
    side: Literal["upper", "lower"]
    estimate: float | None
    """On the validation rows. None if there were none."""
    bound: float
    limit: float | None
    meets_limit: bool | None
    route: RouteName
    delta: float
    together: bool = False
    """The bounds that have this set all hold at once, at the certificate's confidence."""
    by: str | None = Field(default=None, exclude_if=lambda by: by is None)
    """The plan's name for its slices, if they are bands or go by several columns."""
    typed_as: str | None = Field(default=None, exclude_if=lambda name: name is None)
    """The synonym by which the plan required its measure, such as "specificity"."""
    mistakes: float | None = Field(default=None, exclude_if=lambda count: count is None)
    rows: float | None = Field(default=None, exclude_if=lambda count: count is None)
    """The estimate's losses and their units: for several members or periods, the mean of each.

    A claim that combines several rates has none.
    """

    @property
    def kind(self) -> Measure:
        """The measure that its name stands for."""
        return measure_of(self.measure)

    @property
    def slicing(self) -> str | None:
        """The entry of `data.slices` that it goes by, if it is not about all rows."""
        return self.by or next(iter(self.slice or ()), None)


class Terms(Record, frozen=True):
    """The parts of the bound on the overall error, which add up to it."""

    validation_error: float
    sampling_margin: float
    selectivity_price: float
    subject_price: float
    """What it costs to speak of the full classifier or the vote, and not of the ensemble."""


class ClassClaim(Record, frozen=True):
    """The claim about a class's recall, as a bound on its error."""

    label: str
    bound: Rate
    validation_error: Rate | None


class Comparison(Record, frozen=True):
    """A figure that another method gives. It is not certified."""

    name: Literal["additive", "gibbs", "telescoping", "pac-bayes-kl", "holdout"]
    subject: SubjectName
    bound: Rate


class Standing(Record, frozen=True):
    """One of several models on the same rows: its error or, if the plan has costs, its cost."""

    name: str
    estimate: float | None
    bound: float
    """The bounds of all the models hold together."""
    may_be_best: bool
    """No other model was shown to be better."""


class Conclusions(Record, frozen=True):
    """All that is certified is in `claims` and `leaderboard`. The other keys explain those."""

    subject: SubjectName
    bound: Rate
    confidence: float
    validation_error: Rate
    hypotheses: int | str
    """How many members were tried. With all subsets, a formula such as "C(16000, 800)"."""
    selected: int | str
    route: RouteName
    method: str
    leading_learner: str
    delta: float
    """The level of `bound`: 1 − confidence, divided among attempts, points and requirements."""
    agreement: Rate | None
    terms: Terms
    classes: tuple[ClassClaim, ...]
    comparisons: tuple[Comparison, ...]
    baseline_error: Rate
    """The error, on these rows, of always guessing the commonest class."""
    meets_limit: bool | None
    """Whether the run passes its gate. None when the plan has none."""
    rule: Rule = Rule()
    """How the model turns scores into answers. Its `positive` is an index into the classes."""
    claims: tuple[Claim, ...] = ()
    leaderboard: tuple[Standing, ...] = Field(default=(), exclude_if=lambda models: not models)
    flagged: tuple[Rate, ...] = Field(default=(), exclude_if=lambda shares: not shares)
    """An estimate of the share of rows that get each class as their answer."""

    @property
    def deciding_bound(self) -> float:
        """That on the overall cost, if there are costs, and otherwise that on the error."""
        overall = (claim for claim in self.claims if claim.label is None and claim.slice is None)
        return next((claim.bound for claim in overall if claim.measure == "cost"), self.bound)
