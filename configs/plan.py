"""The plan: every setting of a run, fixed before it starts."""

import math
from collections import Counter
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    field_validator,
    model_validator,
)

from ..bounds import METHODS
from .errors import InputError, unknown
from .learner import AUTO, LearnerSpec, candidates, families_of, neighbour_options
from .limits import LEAST_SHARE, MAX_ROWS, MAX_WORKERS
from .plan_values import (
    Alias,
    Attempts,
    Confidence,
    Cutoff,
    Margin,
    Selection,
    Share,
    ShareUpToAll,
    SplitCount,
)
from .reading import FileOptions, Names, Reading
from .record import Record, as_tuple
from .requirement import Requirement, costs_of
from .source import (
    MLFLOW_ADDRESSES,
    OnlyFiles,
    Place,
    Source,
    path_or_address,
    require_query_is_used,
    source_of,
)
from .spans import Span

AXES = ("splits", "select", "validation")
CHECKS = (
    "repeated-rows",
    "repeated-identifier",
    "label-leak",
    "order-drift",
    "missing-labels",
    "continuous-target",
    "class-mix",
    "rare-classes",
    "unlike-rows",
    "training-rows",
    "beats-guessing",
    "even-k",
    "error-runs",
    "backtest",
)

Subject = Literal["gibbs", "full", "vote", "member", "single"]
Scheme = Literal["random", "kfold", "bootstrap", "all-subsets", "forward"]
Route = Literal[
    "direct", "local", "all-subsets", "series", "unlabeled", "transductive", "first-order", "tandem"
]


class Grid(Record, frozen=True):
    """The axes of a sweep. An empty axis leaves that setting to the plan."""

    splits: tuple[SplitCount, ...] = ()
    select: tuple[Selection, ...] = ()
    validation: tuple[Share, ...] = ()
    each_learner: bool = False
    """Try each learner alone, where otherwise they compete in every run."""

    @field_validator("splits", "select", "validation")
    @classmethod
    def _without_repeats(cls, axis: tuple[Any, ...]) -> tuple[Any, ...]:
        return tuple(dict.fromkeys(axis))


class Recipe(Reading, frozen=True):
    """The settings that decide what is claimed. None means: choose from the table's size."""

    learner: tuple[str, ...] = Field((AUTO,), min_length=1)
    scheme: Scheme | None = None
    splits: SplitCount | None = None
    validation: Share | None = None
    reserved: Annotated[int, Field(ge=0, le=MAX_ROWS)] | None = None
    select: Selection = "best-learner"
    method: str = "auto"
    confidence: Confidence = 0.95
    attempts: Attempts = 1
    subject: Subject | None = None
    route: Route | None = None
    tau: ShareUpToAll = 1.0
    disagreement_share: Share = 0.3
    expected_error: Share = 0.05
    seed: Annotated[int, Field(ge=0)] | None = None
    allow_repeats: bool = False
    group_repeats: bool = False
    max_error: Share | None = None
    max_class_error: Share | None = None
    require: tuple[str, ...] = ()
    by: Names = ()
    cost: Annotated[dict[str, float] | None, BeforeValidator(costs_of)] = None
    positive: Annotated[
        str | None, BeforeValidator(lambda name: name if name is None else str(name))
    ] = None
    threshold: Cutoff = None
    abstain: Cutoff = None
    fail_on: Names = ()
    accept: Names = ()
    sweep: Grid | None = None
    window: Span = None
    gap: Span = None
    until: Span = None
    block: Span = None

    @property
    def grouped(self) -> bool:
        return self.group is not None or self.group_repeats or self.block is not None

    @property
    def accepted(self) -> set[str]:
        """The checks that may object without stopping the run."""
        return {*self.accept, *(["repeated-rows"] if self.allow_repeats else [])}

    @property
    def only_neighbours(self) -> bool:
        """Whether every learner is k-NN."""
        return all(map(neighbour_options, self.learner))

    @property
    def requirements(self) -> list[Requirement]:
        """Those of `require`."""
        return list(map(Requirement.parse, self.require))

    @property
    def searched(self) -> str | None:
        """The setting that is to be found by testing, if there is one."""
        return next((key for key in ("threshold", "abstain") if getattr(self, key) == "auto"), None)

    @property
    def needs_scores(self) -> bool:
        """Whether some claim depends on the members' scores, and not just on their own answers."""
        ranks = any(one.measure == "auc" for one in self.requirements)
        return ranks or self.threshold is not None or self.abstain is not None

    def tried(self, axis: str) -> tuple[Any, ...]:
        """The values of one of the `AXES`: the sweep's, or the plan's own, or none yet."""
        own = getattr(self, axis)
        return (self.sweep and getattr(self.sweep, axis)) or (() if own is None else (own,))

    @field_validator("learner", mode="before")
    @classmethod
    def _spelt_one_way(cls, learners: Any) -> tuple[str, ...]:
        names = tuple(name for one in as_tuple(learners) for name in cls._named_by(one))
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

    @field_validator("require", mode="before")
    @classmethod
    def _readable(cls, written: Any) -> tuple[str, ...]:
        return tuple(dict.fromkeys(str(Requirement.parse(one)) for one in as_tuple(written)))

    @field_validator("fail_on", "accept")
    @classmethod
    def _known_checks(cls, lists: tuple[str, ...]) -> tuple[str, ...]:
        names = [name for items in lists for name in items.replace(",", " ").split()]
        if wrong := [name for name in names if name not in CHECKS]:
            raise unknown("check", wrong[0], CHECKS)
        return tuple(sorted(set(names)))

    @model_validator(mode="after")
    def _in_time_order_or_not(self) -> Self:
        spans = [key for key in ("window", "gap", "until", "block") if getattr(self, key)]
        if self.time is None and spans:
            raise InputError(f"--{spans[0]} needs a column of times. Name it with --time.")
        if self.time is not None and (self.group is not None or self.group_repeats):
            raise InputError(
                "No bound is proved here for groups that last through time. With --time, count "
                "stretches of time with --block 1d, or keep one row of each group."
            )
        return self

    @field_validator("method")
    @classmethod
    def _known_method(cls, method: str) -> str:
        if method not in METHODS:
            raise unknown("method", method, METHODS)
        return method


class Operation(Record, frozen=True, hide_input_in_errors=True):
    """What every job has: where its rows are, and settings that change no claim."""

    data: Place | None = None
    query: str | None = None
    experiment: str = Field("gibbscert", min_length=1)
    workers: Annotated[int, Field(ge=1, le=MAX_WORKERS)] | None = None
    allow_pickle: bool = False
    untracked: bool = False

    @property
    def source(self) -> Source:
        """Of the rows. Raises InputError if the plan names none."""
        if self.data is None:
            raise InputError(
                "The plan names no table. Add `data: FILE` to it, or pass --data FILE."
            )
        return source_of(self.data, self.query)

    @model_validator(mode="after")
    def _query_is_used(self) -> Self:
        require_query_is_used(self.query, self.data, getattr(self, "fresh", None))
        return self


class Plan(Recipe, Operation, frozen=True):
    """A recipe, the files that it applies to, and what to do with the result."""

    unlabeled: Annotated[Path | None, OnlyFiles] = None
    transductive: Annotated[Path | None, OnlyFiles] = None
    out: Path | None = None
    dask: str | None = None
    sign: Path | None = None
    register_as: Alias = None
    promote: Alias = None
    """An alias that moves only if the model beats the one that has it, or is within `margin`."""
    margin: Margin = 0.0
    model: str | None = None
    """A model that already exists, in a file or in MLflow. `data` is then its holdout."""
    trained_on: Annotated[str | None, OnlyFiles] = None

    @property
    def model_is_in_mlflow(self) -> bool:
        """Whether `model` is an address, and no path."""
        return str(self.model).startswith(MLFLOW_ADDRESSES)


class SettledPlan(Recipe, frozen=True):
    """A recipe with no choice left open. The certificate records this one.

    An older certificate lacks newer keys, so a default here must mean what those runs did.
    """

    learner: tuple[str, ...] = Field(("gradient-boosting", "extra-trees", "logistic"), min_length=1)
    scheme: Scheme | Literal["external", "holdout"] = "random"  # pyright: ignore[reportIncompatibleVariableOverride]
    splits: SplitCount = 1
    validation: Annotated[float, Field(ge=LEAST_SHARE, le=1)] = 0.2
    reserved: Annotated[int, Field(ge=0)] = 0
    subject: Subject = "gibbs"
    route: Route = "direct"
    swept_learners: tuple[str, ...] = ()
    """All the learners of a sweep that tried each alone."""
    raced_learners: tuple[str, ...] = ()
    """Those that competed within a single model's training rows. `learner` is then the winner."""
    repeats_of_any_size: bool = False
    """With `group_repeats`. Formats 1 and 2 did not find sets of over 40 near copies."""

    @classmethod
    def _named_by(cls, learner: Any) -> list[str]:
        # Format 1 has no grids, and may have a bar in a value.
        return [learner] if isinstance(learner, str) else candidates(learner)

    @property
    def candidates(self) -> tuple[str, ...]:
        """Every learner that the run tried."""
        return self.swept_learners or self.raced_learners or self.learner

    def odds(self, learner: str) -> int:
        """One over its fixed weight. Families weigh the same, and so do the learners of one."""
        families = families_of(self.learner)
        return len(families) * families[LearnerSpec.parse(learner).name]

    @property
    def selected_count(self) -> int:
        """Rounded before it is rounded up, so that 1/11 of 11 members is one member."""
        fraction = 1 / len(self.learner) if self.select == "best-learner" else self.select
        return max(1, math.ceil(round(fraction * self.splits * len(self.learner), 9)))


class AuditPlan(Operation, FileOptions, frozen=True):
    """What to audit, and how deeply. The options for reading a file apply to `data`."""

    audit: str | None = None
    """A bundle's folder, an MLflow run id or a registry name."""
    all: bool = False
    key: Path | None = None
    unlabeled: Annotated[Path | None, OnlyFiles] = None
    replay: bool = False
    sample: Annotated[int, Field(ge=1)] | None = None
    allow_import: bool = False
    fresh: Annotated[Path | str | None, BeforeValidator(path_or_address)] = None


STRATIFIED = (
    "Stratified splits would make the certificate false: they choose validation rows by their "
    "labels, so a member's error count is no longer binomial. Use --scheme kfold or random; "
    "every certificate also bounds each class's error."
)
