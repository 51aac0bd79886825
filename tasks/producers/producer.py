"""What the pipeline asks of a producer, which is one way to get held-out predictions."""

import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

from ...configs.errors import InputError
from ...configs.plan import Plan, Recipe, ResolvedPlan
from ..data.features import Features, Rows, take
from ..data.table import Unlabeled
from ..models.served import Members, Model
from ..predictions.counting import Predictions, Truth
from ..predictions.held_out import HeldOut, Member
from ..splits.splits import Splits
from ..workspace import Progress, silent
from .labelled import Labelled
from .records import LearnerRecord

Choices = Sequence[tuple[str, int | None]]
"""The learners and splits of a certified model."""


@dataclass(frozen=True)
class Workplace:
    """Where a run works. None of this changes its certificate."""

    scratch: Path
    progress: Progress = silent
    workers: int | None = None
    dask: str | None = None
    allow_pickle: bool = False
    in_memory: bool = False
    """The members stay in this Python process, so they need no safe format until they are saved."""


@contextmanager
def temporary_workplace(
    workers: int | None, progress: Progress = silent, dask: str | None = None
) -> Iterator[Workplace]:
    """Yield a workplace for a model that stays in memory. Its folder is removed afterwards."""
    with tempfile.TemporaryDirectory(prefix="gibbscert-") as scratch:
        yield Workplace(Path(scratch), progress, workers, dask, in_memory=True)


class Effort(NamedTuple):
    """What it took to fit one member, and to store it. Both are 0 for one that is never fitted."""

    seconds: float = 0.0
    stored_bytes: int = 0


@dataclass(frozen=True)
class Workshop:
    """A producer at work on one plan."""

    held_out: Callable[[Splits], HeldOut]
    """Returns the predictions of the members of these splits."""
    served: Callable[[Splits, Choices], dict[str, Members]] = lambda splits, choices: {}
    """Returns, by learner, the chosen members ready to predict, if the producer has them."""
    make: Callable[[Splits, Sequence[Member], str], None] = lambda splits, members, stage: None
    """Makes many members side by side before they are asked, if that is quicker."""
    effort: Callable[[Splits, Member], Effort] = lambda splits, member: Effort()
    """Returns what a member took."""


@dataclass(frozen=True)
class Producer:
    """A table, and the way in which its rows get predictions from models that did not see them."""

    labelled: Labelled
    _: KW_ONLY
    extra_rows: Unlabeled | None = None
    """Rows without labels, which the members answer too."""
    extra_key: str | None = None
    """The plan's key for those: "unlabeled" or "transductive"."""

    scheme: ClassVar[str | None] = None
    """The scheme of members that were made elsewhere. With None, the plan chooses one."""

    def with_learners(self, plan: Plan) -> tuple[Plan, Self]:
        """Return the plan with the learners that will run, and this producer ready for them."""
        raise NotImplementedError

    def starting_workers(self, plan: Plan, splits: int) -> AbstractContextManager[None]:
        """Return a context during which any worker processes that `at_work` needs are started."""
        return nullcontext()

    def at_work(self, plan: ResolvedPlan, workplace: Workplace) -> AbstractContextManager[Workshop]:
        """Return the context within which the plan's members can be asked and served."""
        raise NotImplementedError

    def held_out_in_advance(self, plan: Recipe) -> HeldOut | None:
        """Return predictions for the checks to look at, if they can be had with no training."""
        return None

    def records(self, learners: Sequence[str]) -> dict[str, LearnerRecord]:
        """Return what each of these names stands for, as far as the producer knows."""
        return {}

    def estimators(self) -> dict[str, Any]:
        """Return, by learner, the objects whose libraries the certificate must record."""
        return {}

    def kept_for_replay(self) -> dict[str, Any]:
        """Return the untrained learners that a replay could not rebuild from their names."""
        return {}

    def trained_on(self) -> Unlabeled | None:
        """Return any rows outside the table that the model is known to have seen."""
        return None


def held_out_of(
    model: Model,
    features: Features,
    truth: Truth,
    rows: Rows,
    keys: Iterable[str] | None = None,
    *,
    scored: bool = False,
) -> HeldOut:
    """Return a certified model's predictions on some `rows` that came after it.

    An ensemble draws its member for each of those by `keys`, or with none at random.
    """
    keys = None if keys is None else list(keys)
    if (by := model.rule.by) is not None and by not in truth.slices:
        raise InputError(
            f"The model has a threshold for each slice by {by!r}. Give that column too."
        )
    slicing = None if by is None else truth.slices[by].of(rows)
    answers = model.answer(take(features, rows), keys, slicing, scored=scored)
    return HeldOut.given(truth, [Predictions(rows, *answers)])
