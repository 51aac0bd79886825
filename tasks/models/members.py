"""The members of one learner: fitted estimators, or k-NN members that share their rows."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ..data.features import Features, Labels, Rows, take
from ..data.schema import Schema
from ..knn.distance import Distance
from ..knn.graph import Graph, depth_for
from ..knn.search import Search
from ..splits.splits import Copies, Splits, per_row
from .feeding import Fed
from .packing import Packed
from .scoring import Answers, answers_of

Answer = Callable[[int, Rows], Answers]
"""The predictions of a split's member for some rows of the features that it was made for."""


@dataclass
class FittedMembers:
    schema: Schema
    packed: dict[int, Packed]
    """By split."""
    _loaded: dict[int, Fed] = field(default_factory=dict, repr=False)

    def answer(self, features: Features, *, scored: bool = False) -> Answer:
        """A member is loaded when it is first asked."""

        def predict(split: int, rows: Rows) -> Answers:
            if split not in self._loaded:
                self._loaded[split] = Fed.of(self.packed[split].load())
            return answers_of(self._loaded[split], take(features, rows), self.schema, scored=scored)

        return predict

    def __getstate__(self) -> dict[str, Any]:
        return {"schema": self.schema, "packed": self.packed, "_loaded": {}}


@dataclass(frozen=True)
class StoredRows:
    """The table, once, and the rule that says which of its rows each member keeps."""

    features: Features
    labels: Labels
    groups: Rows | None
    splits: Splits
    classes: int


@dataclass(frozen=True)
class NeighbourMembers:
    rows: StoredRows
    distance: Distance
    k: int

    @cached_property
    def search(self) -> Search:
        return Search(self.distance, self.rows.features)

    def answer(self, features: Features, *, scored: bool = False) -> Answer:
        """The neighbours are found once, for all the splits."""
        depth = depth_for(self.k, self.rows.splits.validation, 1e-4, len(self.rows.labels))
        graph = Graph(self.search, self.rows.labels, depth, features)

        def predict(split: int, rows: Rows) -> Answers:
            copies = per_row(self.rows.splits.copies(split), self.rows.groups)
            return self.vote(graph, rows, copies, scored=scored)

        return predict

    def vote(self, graph: Graph, rows: Rows, copies: Copies, *, scored: bool) -> Answers:
        """A class's score is its share of the k votes."""
        if not scored:
            return Answers(graph.vote(rows, copies, self.k), None)
        votes = np.zeros((len(rows), self.rows.classes))
        labels = graph.vote(rows, copies, self.k, votes)
        return Answers(labels, votes / np.maximum(votes.sum(axis=1, keepdims=True), 1))


Members = FittedMembers | NeighbourMembers
