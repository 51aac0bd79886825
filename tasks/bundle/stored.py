"""The JSON files of a bundle, as formats 2 and 3 store them. docs/schemas is made from these.

The code has types of its own, which may change freely. `formats.py` reads a bundle into those.
Never rename or remove a key here. A key with a default may be absent from a stored file, so its
default must mean what the runs that lack it did.
"""

from typing import Annotated, Any, Literal

from pydantic import Field

from ...configs.record import Record

Count = Annotated[int, Field(ge=0)]
Positive = Annotated[int, Field(ge=1)]
Loss = Annotated[float, Field(ge=0)]
Rate = Annotated[float, Field(ge=0, le=1)]
Sha256 = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]
Names = tuple[str, ...]
Span = str | float | None
Selection = Literal["best-learner"] | float
Cutoff = Literal["auto"] | float | None


class FileOptions(Record, frozen=True):
    sheet: str | None = None
    separator: str | None = None
    encoding: str | None = None
    decimal: Literal[".", ","] | None = None
    header: bool | None = None
    skip_rows: int | None = None


class Reading(FileOptions, frozen=True):
    target: str | None = None
    group: str | None = None
    time: str | None = None
    numeric: Names = ()
    categorical: Names = ()
    text: Names = ()
    drop: Names = ()


class Grid(Record, frozen=True):
    splits: tuple[int, ...] = ()
    select: tuple[Selection, ...] = ()
    validation: tuple[float, ...] = ()
    each_learner: bool = False
    ship: Positive | None = None


class Plan(Reading, frozen=True):
    learner: Names = ("gradient-boosting", "extra-trees", "logistic")
    scheme: str = "random"
    splits: Positive = 1
    validation: Rate = 0.2
    reserved: Count = 0
    select: Selection = "best-learner"
    method: str = "auto"
    confidence: Rate = 0.95
    attempts: Positive = 1
    subject: str = "gibbs"
    route: str = "direct"
    tau: Rate = 1.0
    disagreement_share: Rate = 0.3
    expected_error: Rate = 0.05
    seed: Count | None = None
    allow_repeats: bool = False
    group_repeats: bool = False
    max_error: Rate | None = None
    max_class_error: Rate | None = None
    require: Names = ()
    by: Names = ()
    cost: dict[str, float | dict[str, float]] | None = None
    prevalence: dict[str, float] | None = None
    positive: str | None = None
    threshold: Cutoff = None
    threshold_by: str | None = None
    abstain: Cutoff = None
    fail_on: Names = ()
    accept: Names = ()
    sweep: Grid | None = None
    period: Span = None
    window: Span = None
    gap: Span = None
    until: Span = None
    block: Span = None
    predictions: Names = ()
    score: str | None = None
    map: dict[str, str] | None = None
    swept_learners: Names = ()
    raced_learners: Names = ()
    repeats_of_any_size: bool = False


class Native(Record, frozen=True):
    dtype: str
    holds: str
    label: int | None = None
    categories: Names | None = None
    ordered: bool = False
    missing_words: Names = ()
    gap: str = "nan"


class Column(Record, frozen=True):
    name: str
    kind: str
    native: Native | None = None


class SliceColumn(Record, frozen=True):
    name: str
    cuts: tuple[float, ...] = ()


class Schema(Record, frozen=True):
    columns: tuple[Column, ...]
    target: str
    classes: Names
    group: str | None = None
    time: str | None = None
    time_format: str | None = None
    container: str = "frame"
    verbatim: bool = False
    as_given: bool = False
    slice_words: dict[str, Names] = Field(default_factory=dict)
    slicings: dict[str, tuple[SliceColumn, ...]] = Field(default_factory=dict)
    answer_map: dict[str, str] = Field(default_factory=dict)


class Period(Record, frozen=True):
    is_calendar: bool
    start: float
    trained_until: float
    window_from: float
    window_until: float
    window_rows: int


class Step(Record, frozen=True):
    start: float
    end: float
    trained: Count
    first: Count
    rows: Positive


class Periods(Record, frozen=True):
    length: str | float
    lag: Positive
    steps: Annotated[tuple[Step, ...], Field(min_length=1)]
    labels_end: float
    start: float
    end: float
    slack: float
    skipped: Count
    expected_rows: Count
    unlabelled_share: Rate


class Data(Record, frozen=True):
    name: str
    format: str
    rows: Count
    units: Count
    rows_without_label: Count
    class_counts: dict[str, Count]
    columns: Schema
    sha256: Sha256
    source_sha256: Sha256
    layout_sha256: Sha256 | None = None
    reading: FileOptions | None = None
    slices: dict[str, dict[str, Count]] = Field(default_factory=dict)
    slices_sha256: Sha256 | None = None
    period: Period | None = None
    periods: Periods | None = None
    why_window: str | None = None
    window_class_counts: dict[str, Count] | None = None
    notices: Names


class Rule(Record, frozen=True):
    positive: int | None = None
    threshold: float | None = None
    abstain: float | None = None
    by: str | None = None
    thresholds: dict[str, float] = Field(default_factory=dict)


class Claim(Record, frozen=True):
    measure: str
    label: str | None
    slice: dict[str, str | None] | None
    side: Literal["upper", "lower"]
    estimate: float | None
    bound: float
    limit: float | None
    meets_limit: bool | None
    route: str
    delta: float
    together: bool = False
    by: str | None = None
    typed_as: str | None = None
    mistakes: Loss | None = None
    rows: Loss | None = None


class Terms(Record, frozen=True):
    validation_error: float
    sampling_margin: float
    selectivity_price: float
    subject_price: float


class ClassClaim(Record, frozen=True):
    label: str
    bound: Rate
    validation_error: Rate | None


class Comparison(Record, frozen=True):
    name: str
    subject: str
    bound: Rate


class Standing(Record, frozen=True):
    name: str
    estimate: float | None
    bound: float
    may_be_best: bool


class LearnerRecord(Record, frozen=True):
    kind: str
    prepare: str
    settings: dict[str, str]
    configuration: dict[str, str | int | bool | None] = Field(default_factory=dict)
    hides_rare_values: bool = False


class Seed(Record, frozen=True):
    value: Count
    source: Literal["data", "user"]


class Check(Record, frozen=True):
    name: str
    outcome: Literal["passed", "notice", "warning", "allowed", "stop"]
    message: str
    cure: str | None = None
    flags: Names = ()


class Attempts(Record, frozen=True):
    counted: bool
    count: int
    joint_confidence: Rate


class EarlierCut(Record, frozen=True):
    period: Period
    estimate: Rate | None
    bound: Rate
    later_error: Rate | None
    refuted: Names


class NextPeriod(Record, frozen=True):
    start: str | float
    end: str | float
    rows: Count
    rates: tuple[Rate | None, ...]
    times_missed: tuple[Count, ...] = ()
    times_tested: tuple[Count, ...] = ()


class Certificate(Record, frozen=True):
    """certificate.json. Its claims and its leaderboard are certified, unless it is withheld."""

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
    terms: Terms
    classes: tuple[ClassClaim, ...]
    comparisons: tuple[Comparison, ...]
    baseline_error: Rate
    meets_limit: bool | None
    rule: Rule = Rule()
    claims: tuple[Claim, ...] = ()
    leaderboard: tuple[Standing, ...] = ()
    flagged: tuple[Rate, ...] = ()
    format: Literal[1, 2, 3] = 3
    verdict: Literal["passed", "missed", "withheld"] = "withheld"
    plan: Plan
    learners: dict[str, LearnerRecord] = Field(default_factory=dict)
    data: Data
    seed: Seed
    checks: tuple[Check, ...]
    assumptions: Names
    attempts: Attempts
    contains_training_rows: bool | None
    versions: dict[str, str]
    backtest: tuple[EarlierCut, ...] = ()
    next_period: NextPeriod | None = None
    changed_answers: Rate | None = None


class Counts(Record, frozen=True):
    errors: tuple[Loss, ...]
    sizes: tuple[Count, ...]
    losses: tuple[tuple[tuple[Rate, Count], ...], ...] | None = None


class Topic(Record, frozen=True):
    measure: str
    label: int | None = None
    slice: tuple[str, str] | None = None
    given: int | None = None


class Tally(Record, frozen=True):
    topic: Topic
    counts: Counts
    units: Count


class Holdout(Record, frozen=True):
    member: Count
    errors: Loss
    size: Count


class Round(Record, frozen=True):
    trained: Count
    splits: Count
    losses: dict[str, Rate]


class Race(Record, frozen=True):
    by: str
    rounds: tuple[Round, ...]
    winner: str


class Disagreement(Record, frozen=True):
    sha256: str
    units: Positive
    mean: Rate
    shortfall: Rate


class Choice(Record, frozen=True):
    rules: tuple[Rule, ...]
    passed: Count
    by_period: tuple[Count, ...] = ()


class Part(Record, frozen=True):
    label: Count
    slice: tuple[str, str] | None
    losses: tuple[tuple[int, Count], ...]


class Draws(Record, frozen=True):
    per_row: Positive
    parts: tuple[Part, ...]


class Duel(Record, frozen=True):
    rival: Count
    differences: tuple[tuple[int, Count], ...]


class Evidence(Record, frozen=True):
    """evidence.json. Members are numbered split by split: member = split × learners + learner."""

    units: Positive
    earlier: Count = 0
    class_units: tuple[Count, ...]
    members: Counts
    member_costs: Counts | None = None
    selected: tuple[Count, ...]
    by_class: tuple[Counts, ...]
    others: tuple[Tally, ...] = ()
    confusion: tuple[tuple[Loss, ...], ...] | None = None
    holdout: Holdout
    splits_sha256: str | None
    race: Race | None = None
    missed_most: tuple[Count, ...] = ()
    disagreement: Disagreement | None = None
    pairs: Counts | None = None
    choice: Choice | None = None
    series: Draws | None = None
    duels: tuple[Duel, ...] = ()


class Uncertified(Record, frozen=True):
    bound_alone: Rate | None = None
    full_classifier_bound: Rate | None = None


class Footprint(Record, frozen=True):
    members: Positive
    train_seconds: Loss
    model_bytes: Count
    predict_seconds: Loss


class SweepPoint(Record, frozen=True):
    splits: int
    select: Selection
    validation: float
    learner: Names
    hypotheses: int
    selected: int
    bound: Rate
    validation_error: Rate
    terms: Terms
    chosen: bool
    spread: tuple[Rate, Rate] | None = None
    papers_bounds: dict[str, Rate] = Field(default_factory=dict)
    number: Positive | None = None
    meets_limit: bool | None = None
    recommended: bool = False
    uncertified: Uncertified = Uncertified()
    footprint: Footprint | None = None


class Sweep(Record, frozen=True):
    """sweep.json."""

    runs: tuple[SweepPoint, ...]


class LearnerCard(Record, frozen=True):
    """A k-NN learner has `k` and `metric`. Any other has a file for each split in `formats`."""

    k: int | None = None
    metric: dict[str, Any] | None = None
    formats: dict[int, Literal["skops", "pickle"]] = Field(default_factory=dict)


class Splits(Record, frozen=True):
    scheme: str
    seed: int
    units: int
    reserved: int
    validation: float


class ColumnProfile(Record, frozen=True):
    missing: float
    span: tuple[float, float] | None
    words: Names | None


class ModelCard(Record, frozen=True):
    """model/model.json."""

    subject: str
    columns: Schema
    learners: dict[str, LearnerCard]
    choices: tuple[tuple[str, int | None], ...]
    splits: Splits | None
    profile: dict[str, ColumnProfile]
    rule: Rule = Rule()


def to_json(kind: type[Record], value: Record, indent: int | None = None) -> str:
    """Return one of the code's values as the stored record `kind`. Raises if it does not fit."""
    return kind.model_validate(value.model_dump()).model_dump_json(
        indent=indent, exclude_unset=True
    )


def fields_of(kind: type[Record], content: Any) -> dict[str, Any]:
    """Return a file's content with every default filled in. Raises pydantic's ValidationError."""
    return kind.model_validate(content).model_dump()
