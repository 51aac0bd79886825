"""The records of format 1, as release 0.1 wrote them. Frozen."""

from typing import Annotated, Any, Literal

from pydantic import Field

from ....configs.record import Record

Count = Annotated[int, Field(ge=0)]
Positive = Annotated[int, Field(ge=1)]
Loss = Annotated[float, Field(ge=0)]
Rate = Annotated[float, Field(ge=0, le=1)]
Share = Annotated[float, Field(gt=0, lt=1)]


class Grid(Record, frozen=True):
    splits: tuple[int, ...]
    select: tuple[str | float, ...]
    validation: tuple[float, ...]
    each_learner: bool


class Plan(Record, frozen=True):
    sheet: str | None
    separator: str | None
    encoding: str | None
    decimal: str | None
    header: bool | None
    skip_rows: int | None
    target: str | None
    group: str | None
    numeric: tuple[str, ...]
    categorical: tuple[str, ...]
    drop: tuple[str, ...]
    learner: tuple[str, ...]
    scheme: Literal["random", "kfold", "bootstrap", "all-subsets", "external"]
    splits: Positive
    validation: Share
    reserved: Count
    select: Literal["best-learner"] | float
    method: str
    confidence: Share
    attempts: Positive
    subject: Literal["gibbs", "full", "vote", "member"]
    route: Literal[
        "direct", "local", "all-subsets", "unlabeled", "transductive", "first-order", "tandem"
    ]
    tau: float
    disagreement_share: Share
    expected_error: Share
    seed: Count | None
    allow_repeats: bool
    group_repeats: bool
    max_error: Share | None
    max_class_error: Share | None
    sweep: Grid | None
    swept_learners: tuple[str, ...]

    @property
    def grouped(self) -> bool:
        """Whether the units are groups."""
        return self.group is not None or self.group_repeats


class ClassClaim(Record, frozen=True):
    label: str
    bound: Rate
    validation_error: Rate | None


class Certificate(Record, frozen=True):
    """The parts left as dictionaries are checked when it is brought up to date."""

    subject: str
    bound: Rate
    confidence: float
    validation_error: Rate
    hypotheses: int | str
    selected: int | str
    route: str
    method: str
    leading_learner: str
    delta: float
    agreement: Rate | None
    terms: dict[str, float]
    classes: tuple[ClassClaim, ...]
    comparisons: tuple[dict[str, Any], ...]
    baseline_error: Rate
    meets_limit: bool | None
    format: Literal[1]
    plan: Plan
    data: dict[str, Any]
    seed: dict[str, Any]
    checks: tuple[dict[str, str], ...]
    assumptions: tuple[str, ...]
    attempts: dict[str, Any]
    contains_training_rows: bool | None
    versions: dict[str, str]


class Counts(Record, frozen=True):
    errors: tuple[Loss, ...]
    sizes: tuple[Count, ...]


class Holdout(Record, frozen=True):
    member: Count
    errors: Loss
    size: Count


class Disagreement(Record, frozen=True):
    sha256: str
    units: Positive
    mean: Rate
    shortfall: Rate


class Evidence(Record, frozen=True):
    units: Positive
    class_units: tuple[Count, ...]
    members: Counts
    selected: tuple[Count, ...]
    by_class: tuple[Counts, ...]
    holdout: Holdout
    splits_sha256: str | None
    missed_most: tuple[Count, ...] = ()
    disagreement: Disagreement | None = None
    pairs: Counts | None = None
