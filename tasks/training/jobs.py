"""A worker's job: fit some members, ask them about their withheld rows, and pack them."""

import time
from dataclasses import dataclass
from functools import partial

import numpy as np

from ...configs.errors import GibbscertError, InputError, listed
from ..data.features import take
from ..data.table import Table, Unlabeled
from ..models.packing import Packed, pack, pickled
from ..models.scoring import FEW_ROWS, MANY_ROWS, Answers, answers_of, require_row_by_row
from ..splits.splits import FULL, Peeks, Splits, per_row
from .estimators import member_seed, repeatable
from .fit_member import fit_member
from .learners import Learner, is_built_in


@dataclass(frozen=True)
class Workload:
    """All that a worker needs. It is sent once, and holds no paths."""

    table: Table
    unlabeled: Unlabeled | None
    learners: dict[str, Learner]
    keep_members: bool
    allow_pickle: bool
    in_memory: bool
    """The members stay in this Python process, so they are checked only if they are saved."""
    scored: bool = False
    one_seed: int | None = None
    """For all members alike, since those of a walk are one fixed procedure on ever more rows."""

    def is_in_a_blend(self, name: str) -> bool:
        """Return whether the learner is a part of another, which then needs its scores."""
        return any(part.name == name for own in self.learners.values() for part in own.parts)


@dataclass(frozen=True)
class Job:
    """Some members for one worker to fit, each a learner and a split."""

    splits: Splits
    members: tuple[tuple[str, int], ...]


@dataclass(frozen=True)
class TrainedMember:
    """A member's answers, and the member itself if the model may need it."""

    on_withheld: Answers
    on_unlabeled: Answers
    packed: Packed | None
    fit_seconds: float


def run_job(workload: Workload, job: Job) -> list[TrainedMember]:
    """Fit and ask the job's members. The results are the same in any process and any order."""
    return [_outcome(workload, job.splits, *member) for member in job.members]


def _outcome(workload: Workload, splits: Splits, name: str, split: int) -> TrainedMember:
    table, learner = workload.table, workload.learners[name]
    is_peek = isinstance(splits, Peeks)
    unlabeled = take(table.features, np.arange(0))
    if workload.unlabeled and not is_peek:
        unlabeled = workload.unlabeled.features
    of_units = splits.copies(split)
    copies, withholds = (
        per_row(own, table.groups) for own in (of_units, splits.withholds(split, of_units))
    )
    seed = member_seed(table.seed, name, split)
    if workload.one_seed is not None:
        seed = member_seed(workload.one_seed, name, 0)
    withheld = take(table.features, np.flatnonzero(withholds))
    scored = workload.scored or (is_peek and workload.is_in_a_blend(name))
    with repeatable(seed):
        try:
            started = time.perf_counter()
            fitted = fit_member(learner, table, np.repeat(np.arange(table.rows), copies), seed)
            seconds = time.perf_counter() - started
            ask = partial(answers_of, fitted, schema=table.schema, scored=scored)
            on_withheld, on_unlabeled = ask(withheld), ask(unlabeled)
        except Exception as error:
            raise _failure(learner, split, error, table.schema.free_text) from None
        if not is_built_in(name) and not is_peek:
            rows, answers = (unlabeled, on_unlabeled) if split == FULL else (withheld, on_withheld)
            require_row_by_row(
                f"the learner {name}",
                answers,
                lambda row: ask(take(rows, np.array([row]))),
                MANY_ROWS if split in (0, FULL) else FEW_ROWS,
            )
    if is_peek or (not workload.keep_members and split != FULL):
        return TrainedMember(on_withheld, on_unlabeled, None, seconds)
    if workload.in_memory:
        return TrainedMember(on_withheld, on_unlabeled, pickled(fitted.stored), seconds)
    try:
        packed = pack(
            fitted.stored,
            allow_pickle=workload.allow_pickle,
            known_safe=is_built_in(name),
            # Every member of a built-in learner holds the same types, so the first stands for all.
            known_to_load=is_built_in(name) and split > 0,
        )
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    return TrainedMember(on_withheld, on_unlabeled, packed, seconds)


def _failure(
    learner: Learner, split: int, error: Exception, free_text: list[str]
) -> GibbscertError:
    """Return the error that tells the user of a learner that raised."""
    where = "all rows" if split == FULL else f"split {split + 1}"
    message = f"The learner {learner.name} failed on {where}: {type(error).__name__}: {error}"
    if learner.prepare == "none" and free_text:
        message += (
            f"\nIt is given the free text in {listed(free_text)} as it is. Leave out any that it "
            "should not read with --drop."
        )
    elif learner.prepare == "none" and isinstance(error, ValueError):
        message += "\nIf it cannot take text or missing cells, give it the option prepare=one-hot."
    return (InputError if isinstance(error, ValueError | OverflowError) else GibbscertError)(
        message
    )
