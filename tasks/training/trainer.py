"""Train the members of one sequence of splits, and answer for them afterwards."""

import math
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import partial

import numpy as np

from ...configs.errors import GibbscertError
from ...configs.learner import neighbour_options
from ..model.distance import Distance
from ..model.graph import Graph, depth_for
from ..model.members import FittedMembers, Members, NeighbourMembers, StoredRows
from ..model.search import Search
from ..running.progress import Runner
from ..sampling.splits import FULL, Copies, Splits
from ..table.arranged import per_row
from ..table.features import Labels, Rows, row_count, take
from .checkpoints import Checkpoints
from .fitting import Job, Outcome, Workload
from .pools import Pool
from .subset_walk import walk_depth

_MOST_JOBS = 400  # each costs a message to a worker
_MOST_BATCHES = 10  # each is a Prefect task
_FEWEST_JOBS_IN_BATCH = 10


class Trainer:
    """k-NN members are read off a neighbour graph. All others are fitted, and wait on disk."""

    def __init__(
        self,
        workload: Workload,
        learners: Sequence[str],
        splits: Splits,
        pool: Pool,
        checkpoints: Checkpoints,
        runner: Runner,
    ) -> None:
        self.table, self.splits = workload.table, splits
        self._unlabeled = workload.unlabeled
        self._pool, self._checkpoints, self._runner = pool, checkpoints, runner
        self.neighbours = self._neighbour_members(learners)
        self._graphs: dict[tuple[Distance, bool], Graph] = {}
        self._searches: dict[Distance, Search] = {}

    def train(self, members: Sequence[tuple[str, int]], name: str = "Train members") -> None:
        """Make ready these pairs of learner and split. Those that are whole on disk are kept."""
        fresh = [
            learner
            for learner in {learner for learner, _ in members} & self.neighbours.keys()
            if self.neighbours[learner].metric not in self._searches
        ]
        if fresh:
            self._runner.step("Find neighbours", lambda: [self.graph(one) for one in fresh])
        missing = [
            (learner, split)
            for learner, split in members
            if learner not in self.neighbours
            and self._checkpoints.load(self.splits, learner, split) is None
        ]
        jobs = [Job(self.splits, tuple(part)) for part in _parts(missing, _MOST_JOBS)]
        done = 0
        with closing(self._pool(jobs)) as outcomes:
            for batch in _parts(jobs, _MOST_BATCHES, _FEWEST_JOBS_IN_BATCH):
                last = done + sum(len(job.members) for job in batch)
                title = name if len(missing) == 1 else f"{name} {done + 1}-{last} of {len(missing)}"
                collect = partial(self._collect, batch, outcomes, name, done, len(missing))
                self._runner.call(title, collect)
                done = last

    def train_full(self, learner: str) -> None:
        self.train([(learner, FULL)], "Train on all rows")

    def on_withheld(self, learner: str, split: int, copies: Copies, rows: Rows) -> Labels:
        if learner in self.neighbours:
            return self.graph(learner).vote(rows, copies, self.neighbours[learner].k)
        return self._outcome(learner, split).on_withheld

    def on_unlabeled(self, learner: str, split: int) -> Labels:
        assert self._unlabeled is not None
        if learner in self.neighbours:
            answer = self.neighbours[learner].answer_from(self.graph(learner, unlabeled=True))
            return answer(split, np.arange(row_count(self._unlabeled)))
        return self._outcome(learner, split).on_unlabeled

    def members(self, learner: str, splits: Sequence[int]) -> Members:
        if learner in self.neighbours:
            return self.neighbours[learner]
        packed = {split: one for split in splits if (one := self._outcome(learner, split).packed)}
        return FittedMembers(self.table.schema, packed)

    def graph(self, learner: str, *, unlabeled: bool = False) -> Graph:
        """One graph serves every k with the same metric."""
        metric = self.neighbours[learner].metric
        if (metric, unlabeled) not in self._graphs:
            if metric not in self._searches:
                self._searches[metric] = Search(metric, self.table.features)
            k = max(other.k for other in self.neighbours.values() if other.metric == metric)
            depth = depth_for(k, self.splits.validation, 0.05 / self.table.rows, self.table.rows)
            if self.splits.scheme == "all-subsets":
                depth = walk_depth(k, self.splits)
            queries = self._unlabeled if unlabeled else None
            graph = Graph(self._searches[metric], self.table.labels, depth, queries)
            self._graphs[metric, unlabeled] = graph
        return self._graphs[metric, unlabeled]

    def _outcome(self, learner: str, split: int) -> Outcome:
        """Trained again if its checkpoint has been damaged since."""
        load = partial(self._checkpoints.load, self.splits, learner, split)
        if outcome := load():
            return outcome
        self.train([(learner, split)])
        if outcome := load():
            return outcome
        raise GibbscertError(
            f"What is written to {self._checkpoints.folder} does not read back. Check that disk."
        )

    def _neighbour_members(self, learners: Sequence[str]) -> dict[str, NeighbourMembers]:
        table = self.table
        rows = StoredRows(table.features, table.labels, table.groups, self.splits)
        is_reserved = per_row(np.arange(table.units) < self.splits.reserved, table.groups)
        reserved = take(table.features, np.flatnonzero(is_reserved))
        return {
            learner: NeighbourMembers(rows, Distance.fit(options, reserved), options.k)
            for learner in learners
            if (options := neighbour_options(learner))
        }

    def _collect(
        self,
        batch: Sequence[Job],
        stream: Iterator[list[Outcome]],
        name: str,
        done: int,
        total: int,
    ) -> None:
        self._runner.progress(name, done, total)
        for job in batch:
            for member, outcome in zip(job.members, next(stream), strict=True):
                self._checkpoints.save(self.splits, *member, outcome)
            done += len(job.members)
            self._runner.progress(name, done, total)


def _parts(items: Sequence, most_parts: int, least_size: int = 1) -> list[Sequence]:
    size = max(least_size, math.ceil(len(items) / most_parts))
    return [items[start : start + size] for start in range(0, len(items), size)]
