"""What a check is given, what it gives back, and how a certificate records that.

A check is a function from `BeforeTraining` or `AfterTraining` to a `Result`, or to None if it does
not apply to the run. It gets its name, and is run, by its entry in `check_table.py`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from ...configs.errors import InputError
from ...configs.plan import Recipe, ResolvedPlan
from ...configs.record import Record
from ..claims.claim import Conclusions
from ..claims.evidence import Evidence
from ..predictions.held_out import HeldOut
from ..splits.schemes import External

if TYPE_CHECKING:  # so that an audit can read a certificate without loading pandas
    from ..data.cells import Cells
    from ..data.table import Table
    from ..producers.producer import Producer

Found = TypeVar("Found")
Outcome = Literal["passed", "notice", "warning", "allowed", "stop"]


class Check(Record, frozen=True):
    """What one check found.

    The outcome "stop" is an objection: the rows contradict an assumption of the certificate. It
    becomes "allowed" if the plan accepts that check.
    """

    name: str
    outcome: Outcome
    message: str
    """The cause, and how much it matters."""
    cure: str | None = Field(default=None, exclude_if=lambda cure: cure is None)
    """What to do about an objection."""
    flags: tuple[str, ...] = Field(default=(), exclude_if=lambda flags: not flags)
    """The arguments to add to the command, if the cure is as simple as that."""

    @property
    def warns(self) -> bool:
        """Whether it must be shown with the verdict."""
        return self.outcome in ("warning", "allowed", "stop")

    @property
    def advice(self) -> str:
        """The message and, for an objection, its cure and how to overrule it."""
        if self.outcome != "stop" or self.cure is None:
            return self.message
        return (
            f"{self.message} {self.cure} If you know that all is well, pass --accept {self.name}."
        )


class Objection(InputError):
    """Checks found evidence that the certificate would be false."""

    def __init__(self, checks: Sequence[Check]) -> None:
        super().__init__(checks)
        self.checks = checks

    def __str__(self) -> str:
        return "\n\n".join(
            f"The check {check.name} objects. {check.advice}" for check in self.checks
        )


class Result(NamedTuple):
    """What a check returns. Make one with `passed`, `notice`, `warning` or `objection`."""

    outcome: Outcome
    message: str
    cure: str | None = None
    flags: tuple[str, ...] = ()

    @property
    def objects(self) -> bool:
        """Whether it would stop a run whose plan does not accept it."""
        return self.outcome == "stop"

    def named(self, name: str) -> Check:
        """Return it as a certificate records it."""
        return Check(name=name, **self._asdict())


def passed(message: str) -> Result:
    """Return the result of a check that found nothing."""
    return Result("passed", message)


def notice(message: str) -> Result:
    """Return a finding that is worth knowing, and casts no doubt on the certificate."""
    return Result("notice", message)


def warning(message: str) -> Result:
    """Return a doubt that the rows cannot settle. It stands beside the verdict."""
    return Result("warning", message)


def objection(message: str, cure: str, *flags: str) -> Result:
    """Return evidence against an assumption. No certificate is issued unless it is accepted.

    `flags` are the arguments to add to the command, if the cure is as simple as that.
    """
    return Result("stop", message, cure, flags)


@dataclass(frozen=True)
class BeforeTraining:
    """What a check of the table is given. An objection here stops the run."""

    plan: Recipe
    table: "Table"
    """The labelled rows, shuffled, so that its first rows are a random sample.

    Its features are a frame or a sparse matrix. `data/features.py` has functions that take both.
    """
    cells: "Cells"
    """All that was read, with the rows and columns that the table leaves out."""
    held_out: HeldOut | None = None
    """Predictions on the table's first rows, if they can be had with no training."""
    producer: "Producer | None" = None
    """None where the table is only inspected or audited."""
    earlier_checks: list[Check] = field(default_factory=list)
    _found: dict[Callable[..., Any], Any] = field(default_factory=dict)

    @property
    def has_features(self) -> bool:
        """False for a table of predictions, whose columns are answers."""
        return self.table.schema.container != "answers" and not self.has_external_splits

    @property
    def has_external_splits(self) -> bool:
        """Whether an empty answer says that the member was trained on that row."""
        return self.producer is not None and self.producer.scheme == External.name

    @property
    def mistakes(self) -> NDArray[np.bool_] | None:
        """Which of the table's first rows an existing model gets wrong. None if we train."""
        return self.held_out and self.held_out.mistakes()

    def once(self, find: Callable[["BeforeTraining"], Found]) -> Found:
        """Return `find(self)`, which is worked out only once however many checks ask for it."""
        if find not in self._found:
            self._found[find] = find(self)
        return self._found[find]


@dataclass(frozen=True)
class AfterTraining:
    """What a check of the result is given. An objection here withholds the certificate."""

    plan: ResolvedPlan
    table: "Table"
    held_out: HeldOut
    evidence: Evidence
    conclusions: Conclusions


def as_accepted_by(recipe: Recipe, checks: Sequence[Check]) -> tuple[Check, ...]:
    """Return the checks, with each objection allowed just if the plan accepts it."""
    return tuple(
        check.model_copy(update={"outcome": "allowed" if check.name in recipe.accepted else "stop"})
        if check.outcome in ("stop", "allowed")
        else check
        for check in checks
    )


def objections_among(checks: Sequence[Check]) -> list[Check]:
    """Return the checks that object, and were not accepted."""
    return [check for check in checks if check.outcome == "stop"]


def require_no_objection(checks: Sequence[Check]) -> None:
    """Raise Objection if any of these checks objects."""
    if objections := objections_among(checks):
        raise Objection(objections)
