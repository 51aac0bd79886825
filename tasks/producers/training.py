"""The producer that trains a member on each split, and asks it about the rows that it withheld."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, Self

import numpy as np

from ...configs.errors import InputError
from ...configs.learner import AUTO, GIVEN, NEIGHBOURS, blended, is_blend, with_parts
from ...configs.plan import Plan, ResolvedPlan
from ...configs.source import source_name
from ..data.readers.files import read_cells, read_later_file
from ..data.table import Unlabeled
from ..knn.options import neighbour_options
from ..knn.predictions import HeldOutOfAllSubsets, Neighbours
from ..models.rule import Rule
from ..models.scoring import Answers
from ..models.served import FittedMembers, Members
from ..predictions.counting import Predictions, Truth
from ..predictions.held_out import ExtraRows, HeldOut, Member
from ..routes.selection import subject_of
from ..splits.schemes import SCHEMES
from ..splits.splits import Peeks, RowSplits, Splits
from ..training.default_learners import with_candidates
from ..training.describing import kind_of, settings_of
from ..training.fitter import Checkpoints, Fitter, by_rows
from ..training.jobs import Workload
from ..training.learners import Learner, build_learner
from ..training.workers import dask_pool, local_pool, starting_workers
from .labelled import read_labelled
from .producer import Choices, Effort, Producer, Workplace, Workshop
from .records import LearnerRecord


@dataclass(frozen=True)
class Training(Producer):
    """A table, and the learners to train on it."""

    learners: dict[str, Learner]
    """Those that are fitted. k-NN needs no fitting."""

    def with_learners(self, plan: Plan) -> tuple[Plan, Self]:
        if plan.map:
            raise InputError("--map is for the answers of a --model or of --predictions.")
        table = self.labelled.table
        chosen, notices = with_candidates(plan, table.schema, table.rows)
        added = build_learners([name for name in chosen.learner if name not in plan.learner])
        labelled = self.labelled.with_notices(notices)
        return chosen, replace(self, labelled=labelled, learners=self.learners | added)

    def starting_workers(self, plan: Plan, splits: int) -> AbstractContextManager[None]:
        if plan.dask is not None or not self.learners:
            return nullcontext()
        return starting_workers(plan.workers, splits * len(self.learners))

    @contextmanager
    def at_work(self, plan: ResolvedPlan, workplace: Workplace) -> Iterator[Workshop]:
        table, progress = self.labelled.table, workplace.progress
        workload = Workload(
            table,
            self.extra_rows,
            self.learners,
            keep_members=not subject_of(plan).is_retrained,
            allow_pickle=workplace.allow_pickle,
            in_memory=workplace.in_memory,
            scored=plan.needs_scores,
            one_seed=(plan.seed or 0) if plan.is_of_next_period else None,
        )
        checkpoints = Checkpoints(workplace.scratch)
        if plan.is_of_next_period:
            records = self.records(list(self.learners)).items()
            naming = by_rows(table, {name: record.model_dump() for name, record in records})
            checkpoints = Checkpoints(workplace.scratch, naming)
        workers = nullcontext(local_pool(workload, workplace.workers))
        if workplace.dask is not None and self.learners:
            progress("Connect to Dask")
            workers = dask_pool(workload, workplace.dask, workplace.workers)
        with workers as pool:
            fitter = Fitter(pool, checkpoints, progress)
            neighbours = Neighbours(plan, table, self.extra_rows, progress)
            trainer = _Trainer(plan, workload, fitter, neighbours)
            yield Workshop(trainer.held_out, trainer.served, trainer.make, cache(trainer.effort))

    def records(self, learners: Sequence[str]) -> dict[str, LearnerRecord]:
        records = {}
        for name in with_parts(learners):
            if options := neighbour_options(name):
                settings = {key: repr(value) for key, value in options}
                records[name] = LearnerRecord(kind=NEIGHBOURS, prepare="none", settings=settings)
            elif learner := self.learners.get(name):
                records[name] = LearnerRecord(
                    kind=kind_of(learner.estimator),
                    prepare=learner.prepare,
                    settings=settings_of(learner.estimator),
                    configuration=learner.configuration,
                    hides_rare_values=learner.hides_rare_values,
                )
        return records

    def estimators(self) -> dict[str, Any]:
        return {name: learner.estimator for name, learner in self.learners.items()}

    def kept_for_replay(self) -> dict[str, Any]:
        return {name: own for name, own in self.estimators().items() if name.startswith(GIVEN)}


def read_for_training(plan: Plan) -> Training:
    """Read the plan's table, and any rows without labels."""
    if plan.trained_on:
        raise InputError("--trained-on is about a model that already exists. Name it with --model.")
    # Before the table, so that a misspelt learner is reported at once.
    learners = build_learners(plan.learner)
    labelled = read_labelled(read_cells(plan.source, plan), plan, source_name(str(plan.data)))
    if (file := plan.unlabeled or plan.transductive) is None:
        return Training(labelled, learners)
    rows = Unlabeled.from_cells(read_later_file(file, labelled.table.schema, plan), labelled.table)
    key = "unlabeled" if plan.unlabeled else "transductive"
    return Training(labelled, learners, extra_rows=rows, extra_key=key)


@dataclass(frozen=True)
class _Trainer:
    """k-NN's members are read off a neighbour graph. All others are fitted, and wait on disk.

    A peek at a blend needs no fit of its own, since it follows from the peeks at its parts.
    """

    plan: ResolvedPlan
    workload: Workload
    fitter: Fitter
    neighbours: Neighbours

    def make(self, splits: Splits, members: Sequence[Member], stage: str) -> None:
        fitted = [member for member in members if member.learner not in self.neighbours]
        if isinstance(splits, Peeks):
            fitted = list(dict.fromkeys(part for member in fitted for part in _parts_of(member)))
        self.fitter.fit(splits, fitted, stage)

    def held_out(self, splits: Splits) -> HeldOut:
        table, unlabeled = self.workload.table, self.workload.unlabeled
        drawn = RowSplits(splits, table.groups)
        held_out = HeldOut(
            Truth.of(table, self.plan.cost),
            partial(self._on_withheld, drawn),
            Rule.of(self.plan, table.schema.classes),
            drawn,
            unlabeled
            and ExtraRows(unlabeled.sha256, unlabeled.groups, partial(self._on_extra_rows, drawn)),
        )
        if SCHEMES[splits.scheme].is_exhaustive:
            return HeldOutOfAllSubsets(held_out, self.neighbours)
        return held_out

    def served(self, splits: Splits, choices: Choices) -> dict[str, Members]:
        return {
            learner: self.neighbours.members(learner, splits)
            if learner in self.neighbours
            else self._fitted(splits, learner, choices)
            for learner in dict(choices)
        }

    def effort(self, splits: Splits, member: Member) -> Effort:
        if member.learner in self.neighbours:
            return Effort()
        trained = self.fitter.member(splits, *member)
        return Effort(trained.fit_seconds, len(trained.packed.read()) if trained.packed else 0)

    def _on_withheld(self, drawn: RowSplits, member: Member) -> Predictions:
        if member.learner in self.neighbours:
            answers = self.neighbours.on_withheld(drawn, member)
        elif isinstance(drawn.of_units, Peeks) and is_blend(member.learner):
            parts = (self.fitter.member(drawn.of_units, *part) for part in _parts_of(member))
            scores = np.mean([np.asarray(part.on_withheld.scores) for part in parts], axis=0)
            answers = Answers(scores.argmax(axis=1).astype(np.int16), scores)
        else:
            answers = self.fitter.member(drawn.of_units, *member).on_withheld
        return Predictions(drawn.withheld(member.split), *answers)

    def _on_extra_rows(self, drawn: RowSplits, member: Member) -> Predictions:
        if member.learner in self.neighbours:
            answers = self.neighbours.on_extra_rows(drawn, member)
        else:
            answers = self.fitter.member(drawn.of_units, *member).on_unlabeled
        return Predictions(np.arange(len(answers.labels)), *answers)

    def _fitted(self, splits: Splits, learner: str, choices: Choices) -> FittedMembers:
        by_split = {}
        for split in (split for name, split in choices if name == learner and split is not None):
            if packed := self.fitter.member(splits, learner, split).packed:
                by_split[split] = packed
        return FittedMembers(self.workload.table.schema, by_split)


def _parts_of(member: Member) -> list[Member]:
    return [Member(part, member.split) for part in blended(member.learner)]


def build_learners(names: Sequence[str], given: dict[str, Any] | None = None) -> dict[str, Learner]:
    """Return the learners that are fitted, and the parts of any blends, by name.

    `given` has those that came as objects.
    """
    built = {
        name: build_learner(name, (given or {}).get(name))
        for name in names
        if name != AUTO and neighbour_options(name) is None
    }
    return built | {part.name: part for learner in built.values() for part in learner.parts}
