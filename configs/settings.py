"""The four groups of settings that a plan is made of: data, model, claims and run.

Users write them as one flat list of keys, so `plan.py` joins the groups by inheritance.
"""

from collections import Counter
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from ..bounds import METHODS
from .by_class import costs_of, shares_of
from .errors import InputError, unknown
from .learner import AUTO, GIVEN, candidates
from .limits import MAX_ROWS, MAX_WORKERS
from .notify import Destinations
from .plan_values import (
    Alias,
    Attempts,
    Confidence,
    Cutoff,
    Margin,
    Selection,
    Share,
    ShareUpToAll,
    Span,
    SplitCount,
    risk_of,
    spellings_from,
)
from .reading import SPAN_KEYS, Names, Reading
from .record import Record, as_tuple
from .requirement import Requirement
from .source import MLFLOW_ADDRESSES, OnlyFiles, Place, Source, require_query_is_used, source_of

AXES = ("splits", "select", "validation")
SubjectName = Literal["gibbs", "full", "vote", "member", "single"]
SchemeName = Literal["random", "kfold", "bootstrap", "all-subsets", "forward"]
RouteName = Literal[
    "direct",
    "local",
    "all-subsets",
    "series",
    "unlabeled",
    "transductive",
    "first-order",
    "tandem",
    "next-period",
]
NEXT_PERIOD = "next-period"


STRATIFIED = (
    "Stratified splits would make the certificate false: they choose validation rows by their "
    "labels, so a member's error count is no longer binomial. Use --scheme kfold or random; "
    "every certificate also bounds each class's error."
)


class DataSettings(Reading, frozen=True):
    """Which rows are used, and which of them count as one case."""

    allow_repeats: bool = False
    group_repeats: bool = False
    period: Span = None
    """The length of the next period, which is certified, and of the past ones."""
    window: Span = None
    gap: Span = None
    until: Span = None
    block: Span = None
    predictions: Names = ()
    """Names or globs of the columns that hold models' answers. Nothing is then trained."""
    score: Annotated[str, Field(min_length=1)] | None = None
    """The column that holds one model's scores for the positive class."""
    map: Annotated[dict[str, str] | None, BeforeValidator(spellings_from)] = None
    """For each answer that a model spells otherwise than the labels do, its class."""

    @property
    def is_of_predictions(self) -> bool:
        """Whether the table holds the models' answers or scores, so that we have no model."""
        return bool(self.predictions) or self.score is not None

    @property
    def column_learners(self) -> tuple[str, ...]:
        """What stands for each column of `predictions` in the list of learners."""
        return tuple(f"{GIVEN}{name}" for name in self.predictions or (self.score,))

    @property
    def grouped(self) -> bool:
        """Whether groups of rows are split and counted, in place of single rows."""
        return self.group is not None or self.group_repeats or self.block is not None

    @model_validator(mode="after")
    def _in_time_order_or_not(self) -> Self:
        spans = [key for key in SPAN_KEYS if getattr(self, key)]
        if self.time is None and spans:
            raise InputError(f"--{spans[0]} needs a column of times. Name it with --time.")
        return self


class Grid(Record, frozen=True):
    """The axes of a sweep. An empty axis leaves that setting to the plan."""

    splits: tuple[SplitCount, ...] = ()
    select: tuple[Selection, ...] = ()
    validation: tuple[Share, ...] = ()
    each_learner: bool = False
    """Try each learner alone, where otherwise they compete in every run."""
    ship: Annotated[int, Field(ge=1)] | None = None
    """The number of the point to certify. With None, it is the one with the least bound."""

    @field_validator("splits", "select", "validation")
    @classmethod
    def _without_repeats(cls, axis: tuple[Any, ...]) -> tuple[Any, ...]:
        return tuple(dict.fromkeys(axis))


class ModelSettings(Record, frozen=True):
    """How the model is made. A setting that is None is chosen from the table's size."""

    learner: tuple[str, ...] = Field((AUTO,), min_length=1)
    scheme: SchemeName | None = None
    splits: SplitCount | None = None
    validation: Share | None = None
    reserved: Annotated[int, Field(ge=0, le=MAX_ROWS)] | None = None
    select: Selection = "best-learner"
    subject: SubjectName | None = None
    expected_error: Share = 0.05
    seed: Annotated[int, Field(ge=0)] | None = None
    positive: Annotated[
        str | None, BeforeValidator(lambda name: name if name is None else str(name))
    ] = None
    threshold: Cutoff = None
    threshold_by: Annotated[str, Field(min_length=1)] | None = None
    """The column in each of whose slices a threshold is searched for."""
    abstain: Cutoff = None
    sweep: Grid | None = None

    @property
    def searched(self) -> str | None:
        """The setting that is `auto` and so is found by testing: "threshold", "abstain" or None."""
        return next((key for key in ("threshold", "abstain") if getattr(self, key) == "auto"), None)

    def tried(self, axis: str) -> tuple[Any, ...]:
        """Return the values of one of the `AXES`: the sweep's, or the plan's own, or none yet."""
        if self.sweep and (swept := getattr(self.sweep, axis)):
            return swept
        value = getattr(self, axis)
        return () if value is None else (value,)

    @field_validator("learner", mode="before")
    @classmethod
    def _spelt_one_way(cls, learners: Any) -> tuple[str, ...]:
        names = tuple(name for written in as_tuple(learners) for name in cls._named_by(written))
        if twice := [name for name, count in Counter(names).items() if count > 1]:
            raise InputError(f"The learner {twice[0]!r} is listed twice. List it once.")
        return names

    @classmethod
    def _named_by(cls, learner: Any) -> list[str]:
        return candidates(learner)

    @field_validator("scheme", mode="before")
    @classmethod
    def _not_stratified(cls, scheme: Any) -> Any:
        if "stratif" in str(scheme).lower():
            raise InputError(STRATIFIED)
        return scheme


class ClaimSettings(Record, frozen=True):
    """What is claimed, how it is proved, and what the run must meet to pass."""

    confidence: Confidence = 0.95
    attempts: Attempts = 1
    route: RouteName | None = None
    method: str = "auto"
    tau: ShareUpToAll = 1.0
    disagreement_share: Share = 0.3
    max_error: Share | None = None
    max_class_error: Share | None = None
    require: tuple[str, ...] = ()
    by: Names = ()
    cost: Annotated[dict[str, float | dict[str, float]] | None, BeforeValidator(costs_of)] = None
    prevalence: Annotated[dict[str, float] | None, BeforeValidator(shares_of)] = None
    """The classes' real shares, if the table was sampled on the label."""
    fail_on: Names = ()
    accept: Names = ()

    @property
    def risk(self) -> float:
        """The chance that a claim of this run is false."""
        return risk_of(self.confidence, self.attempts)

    @property
    def is_of_next_period(self) -> bool:
        """Whether the run walks forward in time, and its claims are about the next period."""
        return self.route == NEXT_PERIOD

    @property
    def requirements(self) -> list[Requirement]:
        """The entries of `require`, parsed."""
        return list(map(Requirement.parse, self.require))

    @field_validator("require", mode="before")
    @classmethod
    def _readable(cls, written: Any) -> tuple[str, ...]:
        return tuple(dict.fromkeys(str(Requirement.parse(text)) for text in as_tuple(written)))

    @field_validator("fail_on", "accept")
    @classmethod
    def _one_name_each(cls, lists: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(sorted({name for items in lists for name in items.replace(",", " ").split()}))

    @field_validator("method")
    @classmethod
    def _known_method(cls, method: str) -> str:
        if method not in METHODS:
            raise unknown("method", method, METHODS)
        return method


class JobSettings(Record, frozen=True, hide_input_in_errors=True):
    """What every job has: where its rows are, and settings that change no claim."""

    data: Place | None = None
    query: str | None = None
    experiment: str = Field("gibbscert", min_length=1)
    workers: Annotated[int, Field(ge=1, le=MAX_WORKERS)] | None = None
    allow_pickle: bool = False
    untracked: bool = False
    notify: Destinations = ()

    @property
    def model_name(self) -> str | None:
        """The model that the job is about, as the plan names it, if it is about one."""
        return None

    @property
    def source(self) -> Source:
        """Where the rows are. Raises InputError if the plan names none."""
        if self.data is None:
            raise InputError(
                "The plan names no table. Add `data: FILE` to it, or pass --data FILE."
            )
        return source_of(self.data, self.query)

    @model_validator(mode="after")
    def _query_is_used(self) -> Self:
        require_query_is_used(self.query, self.data, getattr(self, "fresh", None))
        return self


class RunSettings(JobSettings, frozen=True):
    """The other files that a certification reads, and what it does with its result."""

    unlabeled: Annotated[Path | None, OnlyFiles] = None
    transductive: Annotated[Path | None, OnlyFiles] = None
    model: str | None = None
    """A model that already exists, in a file or in MLflow. `data` is then its holdout."""
    trained_on: Annotated[str | None, OnlyFiles] = None
    out: Path | None = None
    dask: str | None = None
    sign: Path | None = None
    register_as: Alias = None
    promote: Alias = None
    """An alias that moves only if the model beats the one that has it, or is within `margin`."""
    margin: Margin = 0.0

    @property
    def model_name(self) -> str | None:
        """The alias that a pass may move."""
        return self.promote or self.register_as

    @property
    def model_is_in_mlflow(self) -> bool:
        """Whether `model` is an MLflow address, and not a path."""
        return str(self.model).startswith(MLFLOW_ADDRESSES)
