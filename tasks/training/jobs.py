"""A worker's job: fit some members, ask them about their withheld rows, and pack them."""

import warnings
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
from threadpoolctl import ThreadpoolController

from ...configs.errors import GibbscertError, InputError
from ...configs.record import digest
from ..data.features import take
from ..data.table import Table, Unlabeled
from ..models.packing import Packed, pack, pickled
from ..models.row_by_row import FEW_ROWS, MANY_ROWS, require_row_by_row
from ..models.scoring import Answers, answers_of
from ..splits.splits import FULL, Peeks, Splits, per_row
from ..splits.streams import Stream, below
from .estimators import seeded_globals
from .fit_member import fit_member
from .learners import Learner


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


@dataclass(frozen=True)
class Job:
    splits: Splits
    members: tuple[tuple[str, int], ...]


@dataclass(frozen=True)
class Outcome:
    on_withheld: Answers
    on_unlabeled: Answers
    packed: Packed | None


def run_job(workload: Workload, job: Job) -> list[Outcome]:
    """The same outcomes in any process, and in any order of jobs."""
    # One thread for each fit: workers fill the cores, and sums come out alike on any machine.
    with _thread_pools().limit(limits=1), warnings.catch_warnings(action="ignore"):
        return [_outcome(workload, job.splits, *member) for member in job.members]


@cache
def _thread_pools() -> ThreadpoolController:
    """Found once, after the learners' libraries are loaded, because finding them is slow."""
    return ThreadpoolController()


def _outcome(workload: Workload, splits: Splits, name: str, split: int) -> Outcome:
    table, learner = workload.table, workload.learners[name]
    is_peek, unlabeled = isinstance(splits, Peeks), take(table.features, np.arange(0))
    if workload.unlabeled and not is_peek:
        unlabeled = workload.unlabeled.features
    of_units = splits.copies(split)
    copies, withholds = (
        per_row(own, table.groups) for own in (of_units, splits.withholds(split, of_units))
    )
    seed = below(2**31, table.seed, Stream.LEARNERS, int(digest(name)[:8], 16), split + 1)
    withheld = take(table.features, np.flatnonzero(withholds))
    with seeded_globals(seed):
        try:
            fitted = fit_member(learner, table, np.repeat(np.arange(table.rows), copies), seed)
            ask = partial(answers_of, fitted, schema=table.schema, scored=workload.scored)
            on_withheld, on_unlabeled = ask(withheld), ask(unlabeled)
        except Exception as error:
            raise failure(learner, split, error) from None
        if not learner.built_in and not is_peek:
            rows, answers = (unlabeled, on_unlabeled) if split == FULL else (withheld, on_withheld)
            require_row_by_row(
                f"the learner {name}",
                answers,
                lambda row: ask(take(rows, np.array([row]))),
                MANY_ROWS if split in (0, FULL) else FEW_ROWS,
            )
    if is_peek or (not workload.keep_members and split != FULL):
        return Outcome(on_withheld, on_unlabeled, None)
    if workload.in_memory:
        return Outcome(on_withheld, on_unlabeled, pickled(fitted.stored))
    try:
        packed = pack(
            fitted.stored, allow_pickle=workload.allow_pickle, known_safe=learner.built_in
        )
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    return Outcome(on_withheld, on_unlabeled, packed)


def failure(learner: Learner, split: int, error: Exception) -> GibbscertError:
    """What to tell the user of a learner that raised."""
    where = "all rows" if split == FULL else f"split {split + 1}"
    message = f"The learner {learner.name} failed on {where}: {type(error).__name__}: {error}"
    if learner.fingerprint is not None:
        return InputError(
            f"The model failed on these rows: {type(error).__name__}: {error}. "
            "Give it the columns and the labels that it was trained with."
        )
    if learner.prepare == "none" and isinstance(error, ValueError):
        message += "\nIf it cannot take text or missing cells, give it the option prepare=one-hot."
    return (InputError if isinstance(error, ValueError | OverflowError) else GibbscertError)(
        message
    )
