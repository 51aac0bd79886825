"""k-NN's held-out predictions, which are read off a neighbour graph with no fitting."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from ...configs.measures import Outcomes, Topic
from ...configs.plan import ResolvedPlan
from ..data.features import Rows, take
from ..data.table import Table, Unlabeled
from ..models.scoring import Answers
from ..predictions.counts import Counts
from ..predictions.held_out import HeldOut, Member
from ..splits.schemes import SCHEMES
from ..splits.splits import RowSplits, Splits, per_row
from ..workspace import Progress
from .all_subsets import error_probabilities, walk_depth
from .corrected_losses import drawn_losses, series_depth
from .distance import Distance
from .graph import Graph, depth_for
from .members import NeighbourMembers, StoredRows
from .options import ORDER, k_of, neighbour_options
from .search import Search


class Neighbours:
    """The plan's k-NN learners on one table. One graph serves every k with the same distance."""

    def __init__(
        self, plan: ResolvedPlan, table: Table, extra_rows: Unlabeled | None, progress: Progress
    ) -> None:
        self._table = table
        self._extra_rows = extra_rows
        self._scored = plan.needs_scores
        self._progress = progress
        is_reserved = per_row(np.arange(table.units) < plan.reserved, table.groups)
        reserved = take(table.features, np.flatnonzero(is_reserved))
        self._distances = {
            learner: Distance.fit(options, reserved)
            for learner in plan.candidates
            if (options := neighbour_options(learner))
        }
        self.members = cache(self._members)
        self.graph = cache(self._graph)
        self._graph_of_depth = cache(self._find_graph)
        self._search = cache(self._start_search)

    def __contains__(self, learner: str) -> bool:
        return learner in self._distances

    def on_withheld(self, splits: RowSplits, member: Member) -> Answers:
        """Return the member's answers on the rows that its split withholds."""
        graph = self.graph(member.learner, splits.of_units)
        return self._vote(graph, splits.withheld(member.split), splits, member)

    def on_extra_rows(self, splits: RowSplits, member: Member) -> Answers:
        """Return the member's answers on the rows without labels."""
        assert self._extra_rows is not None
        graph = self.graph(member.learner, splits.of_units, of_extra_rows=True)
        return self._vote(graph, np.arange(self._extra_rows.rows), splits, member)

    def _vote(self, graph: Graph, rows: Rows, splits: RowSplits, member: Member) -> Answers:
        members = self.members(member.learner, splits.of_units)
        return members.vote(graph, rows, splits.copies(member.split), scored=self._scored)

    def _members(self, learner: str, splits: Splits) -> NeighbourMembers:
        table, classes = self._table, len(self._table.schema.classes)
        rows = StoredRows(table.features, table.labels, table.groups, splits, classes)
        return NeighbourMembers(rows, self._distances[learner], k_of(learner))

    def _graph(self, learner: str, splits: Splits, *, of_extra_rows: bool = False) -> Graph:
        distance, rows = self._distances[learner], self._table.rows
        k = max(k_of(name) for name, own in self._distances.items() if own == distance)
        if SCHEMES[splits.scheme].is_exhaustive:
            depth = max(walk_depth(k, splits), series_depth(k + ORDER, splits))
        else:
            depth = depth_for(k, splits.validation * splits.pool / splits.units, 0.05 / rows, rows)
        return self._graph_of_depth(distance, depth, of_extra_rows)

    def _find_graph(self, distance: Distance, depth: int, of_extra_rows: bool) -> Graph:
        queries = self._extra_rows.features if self._extra_rows and of_extra_rows else None
        return Graph(self._search(distance), self._table.labels, depth, queries)

    def _start_search(self, distance: Distance) -> Search:
        self._progress("Find neighbours")
        return Search(distance, self._table.features)


class HeldOutOfAllSubsets(HeldOut):
    """A member stands for all of a learner's subsets, and its counts are their exact means.

    Its `answers` and `errors_of` are those of one subset, drawn at random.
    """

    def __init__(self, of_one_subset: HeldOut, neighbours: Neighbours) -> None:
        drawn = of_one_subset.splits
        assert drawn is not None
        rule = of_one_subset.choice.rule
        super().__init__(of_one_subset.truth, of_one_subset.own_answers, rule, drawn)
        self._neighbours = neighbours
        self._subsets = drawn.of_units
        self._chances_of_error = cache(self._walk)

    def errors(self, members: Sequence[Member]) -> Counts:
        return self._means(members, slice(None))

    def count(self, topics: Sequence[Topic], members: Sequence[Member]) -> list[Counts]:
        truth = self.truth
        rows = np.arange(self._subsets.reserved, len(truth.labels))
        right = Outcomes(truth.labels[rows], truth.labels[rows])
        return [
            self._means(members, topic.kind.base(right, topic.label) & truth.in_slice(topic, rows))
            for topic in topics
        ]

    def corrected_losses(self, learner: str, draws: int) -> NDArray:
        """Return, for each unreserved row, the losses of so many members that withhold it."""
        graph = self._neighbours.graph(learner, self._subsets)
        return drawn_losses(graph, self.truth.labels, self._subsets, k_of(learner), ORDER, draws)

    def _means(self, members: Sequence[Member], base: NDArray | slice) -> Counts:
        pool, size = self._subsets.pool, self._subsets.withheld
        means = [self._chances_of_error(learner)[base].sum() / pool for learner, _ in members]
        return Counts(errors=tuple(mean * size for mean in means), sizes=(size,) * len(means))

    def _walk(self, learner: str) -> NDArray:
        graph = self._neighbours.graph(learner, self._subsets)
        return error_probabilities(graph, self.truth.labels, self._subsets, k_of(learner))
