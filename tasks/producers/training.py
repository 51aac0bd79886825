"""Train the members of one sequence of splits, and answer for them afterwards."""

import math
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...configs.errors import GibbscertError
from ...configs.learner import neighbour_options
from ..data.features import Labels, Rows, take
from ..knn.all_subsets import walk_depth
from ..knn.corrected_losses import drawn_losses, series_depth
from ..knn.distance import Distance
from ..knn.graph import Graph, depth_for
from ..knn.search import Search
from ..knn.series_route import ORDER
from ..models.members import FittedMembers, Members, NeighbourMembers, StoredRows
from ..models.rule import Rule
from ..predictions.counting import Predictions, Truth
from ..routes.route import ExtraRows
from ..splits.splits import FULL, SCHEMES, Copies, Splits, per_row, split_digest
from ..training.checkpoints import Checkpoints
from ..training.jobs import Job, Outcome, Workload
from ..training.workers import Pool
from ..workspace import Progress

_MOST_JOBS = 400  # each costs a message to a worker
_MOST_REMEMBERED = 5_000_000  # answers; any more are worked out again when they are wanted


@dataclass(frozen=True)
class Workshop:
    """Where members are made and kept. It lasts as long as they are needed."""

    workload: Workload
    pool: Pool
    checkpoints: Checkpoints
    progress: Progress
    costs: Mapping[str, float] | None
    rule: Rule
    """As far as the plan settles it."""


class Trainer:
    """k-NN members are read off a neighbour graph. All others are fitted, and wait on disk."""

    def __init__(self, workshop: Workshop, learners: Sequence[str], splits: Splits) -> None:
        self.workshop, self.splits = workshop, splits
        self.table = table = workshop.workload.table
        self.truth = Truth.of(table, workshop.costs)
        self.rule = workshop.rule
        self.choice: Any = None
        self._unlabeled = unlabeled = workshop.workload.unlabeled
        self.extra_rows = unlabeled and ExtraRows(unlabeled.sha256, unlabeled.groups)
        self._scored = workshop.workload.scored
        self.neighbours = self._neighbour_members(learners)
        self.digests: dict[int, bytes] = {}
        """Of each split that has been drawn."""
        self._graphs: dict[tuple[Distance, bool], Graph] = {}
        self._searches: dict[Distance, Search] = {}
        self._remembered: dict[tuple[str, int], Predictions] = {}
        self.withheld = lru_cache(maxsize=1)(self._withheld)

    def train(self, members: Sequence[tuple[str, int]], name: str = "Train members") -> None:
        """Make ready these pairs of learner and split. Those that are whole on disk are kept."""
        shop = self.workshop
        missing = [
            member
            for member in members
            if member[0] not in self.neighbours and not shop.checkpoints.load(self.splits, *member)
        ]
        if not missing:
            return
        size = math.ceil(len(missing) / _MOST_JOBS)
        starts = range(0, len(missing), size)
        jobs = [Job(self.splits, tuple(missing[start : start + size])) for start in starts]
        if shop.workload.learners[missing[0][0]].fingerprint is not None:
            name = "Ask the model"
        shop.progress(name, 0, len(missing))
        with closing(shop.pool(jobs)) as finished:
            for start, job, outcomes in zip(starts, jobs, finished, strict=True):
                for member, outcome in zip(job.members, outcomes, strict=True):
                    shop.checkpoints.save(self.splits, *member, outcome)
                shop.progress(name, start + len(outcomes), len(missing))

    def on_withheld(self, learner: str, split: int) -> Predictions:
        """The member's answers on its validation rows, by the rule."""
        own = self.own_answers(learner, split)
        return own._replace(answers=self.rule.answers(own.answers, own.scores))

    def own_answers(self, learner: str, split: int) -> Predictions:
        """The same before any rule."""
        if found := self._remembered.get((learner, split)):
            return found
        copies, rows = self.withheld(split)
        if members := self.neighbours.get(learner):
            answers = members.vote(self.graph(learner), rows, copies, scored=self._scored)
        else:
            answers = self._outcome(learner, split).on_withheld
        found = Predictions(rows.astype(np.int32), *answers)
        size = len(rows) if answers.scores is None else answers.scores.size
        if len(self._remembered) * size < _MOST_REMEMBERED:
            self._remembered[learner, split] = found
        return found

    def on_extra_rows(self, learner: str, split: int) -> Labels:
        """The member's answers on the unlabeled or transductive rows, by the rule."""
        assert self._unlabeled is not None
        if not (members := self.neighbours.get(learner)):
            return self.rule.answers(*self._outcome(learner, split).on_unlabeled)
        graph, rows = self.graph(learner, unlabeled=True), np.arange(self._unlabeled.rows)
        return self.rule.answers(
            *members.vote(graph, rows, self.withheld(split)[0], scored=self._scored)
        )

    def corrected_losses(self, learner: str, order: int, draws: int) -> NDArray:
        """For each unreserved row, those of so many k-NN members that withhold it."""
        graph, k = self.graph(learner), self.neighbours[learner].k
        return drawn_losses(graph, self.table.labels, self.splits, k, order, draws)

    def members(self, learner: str, splits: Sequence[int]) -> Members:
        """The learner's members of these splits, ready to predict."""
        if learner in self.neighbours:
            return self.neighbours[learner]
        packed = {split: one for split in splits if (one := self._outcome(learner, split).packed)}
        return FittedMembers(self.table.schema, packed)

    def graph(self, learner: str, *, unlabeled: bool = False) -> Graph:
        """One graph serves every k with the same distance."""
        distance, rows = self.neighbours[learner].distance, self.table.rows
        if (distance, unlabeled) not in self._graphs:
            if distance not in self._searches:
                self.workshop.progress("Find neighbours")
                self._searches[distance] = Search(distance, self.table.features)
            k = max(other.k for other in self.neighbours.values() if other.distance == distance)
            withheld = self.splits.validation * self.splits.pool / self.splits.units
            depth = depth_for(k, withheld, 0.05 / rows, rows)
            if SCHEMES[self.splits.scheme].is_exhaustive:
                depth = max(walk_depth(k, self.splits), series_depth(k + ORDER, self.splits))
            queries = self._unlabeled.features if self._unlabeled and unlabeled else None
            graph = Graph(self._searches[distance], self.table.labels, depth, queries)
            self._graphs[distance, unlabeled] = graph
        return self._graphs[distance, unlabeled]

    def _withheld(self, split: int) -> tuple[Copies, Rows]:
        """How often the split trains on each row, and the rows that it leaves out."""
        of_units = self.splits.copies(split)
        self.digests[split] = split_digest(of_units)
        groups, withholds = self.table.groups, self.splits.withholds(split, of_units)
        return per_row(of_units, groups), np.flatnonzero(per_row(withholds, groups))

    def _outcome(self, learner: str, split: int) -> Outcome:
        """Trained now, if it has not been or its checkpoint has been damaged since."""
        checkpoints = self.workshop.checkpoints
        if outcome := checkpoints.load(self.splits, learner, split):
            return outcome
        self.train([(learner, split)], "Train on all rows" if split == FULL else "Train again")
        if outcome := checkpoints.load(self.splits, learner, split):
            return outcome
        raise GibbscertError(
            f"What is written to {checkpoints.folder} does not read back. Check that disk."
        )

    def _neighbour_members(self, learners: Sequence[str]) -> dict[str, NeighbourMembers]:
        table = self.table
        rows = StoredRows(
            table.features, table.labels, table.groups, self.splits, len(table.schema.classes)
        )
        is_reserved = per_row(np.arange(table.units) < self.splits.reserved, table.groups)
        reserved = take(table.features, np.flatnonzero(is_reserved))
        return {
            learner: NeighbourMembers(rows, Distance.fit(options, reserved), options.k)
            for learner in learners
            if (options := neighbour_options(learner))
        }
