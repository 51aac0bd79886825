"""k-NN's members in a served model. They are never fitted, and share one copy of the rows."""

import io
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from ..data.features import Features, Labels, Rows, numbers_of
from ..data.fingerprint import row_digests
from ..data.schema import Schema
from ..models.scoring import Answers
from ..models.served import Answer
from ..splits.splits import Copies, Splits, per_row
from .distance import Distance
from .graph import Graph, depth_for
from .search import Search


@dataclass(frozen=True)
class StoredRows:
    """The table, once, and the rule that says which of its rows each member keeps."""

    features: Features
    labels: Labels
    groups: Rows | None
    splits: Splits
    classes: int

    def save(self, path: Path | io.BytesIO) -> None:
        """Write the rows as a Parquet file."""
        frame = self.features
        if not isinstance(frame, pd.DataFrame):
            frame = pd.DataFrame(numbers_of(frame))
        # By position, so that no feature's name can clash with the two columns that follow.
        frame = frame.set_axis([str(place) for place in range(frame.shape[1])], axis="columns")
        extras = {"label": self.labels} | ({} if self.groups is None else {"group": self.groups})
        whole = pd.concat([frame, pd.DataFrame(extras)], axis="columns")
        whole.to_parquet(path, compression="zstd")

    def saved_bytes(self) -> int:
        """Return the size of the file that `save` would write."""
        self.save(file := io.BytesIO())
        return file.getbuffer().nbytes

    @classmethod
    def load(cls, path: Path, schema: Schema, splits: Splits) -> "StoredRows":
        """Return the rows that `save` wrote."""
        frame = pd.read_parquet(path)
        labels = frame.pop("label").to_numpy(np.int16)
        groups = frame.pop("group").to_numpy(np.intp) if "group" in frame else None
        features = frame.set_axis(schema.features, axis="columns")
        texts = dict.fromkeys(schema.named("categorical"), "category")
        return cls(features.astype(texts), labels, groups, splits, len(schema.classes))


@dataclass(frozen=True)
class NeighbourMembers:
    """All the members of one k-NN learner."""

    rows: StoredRows
    distance: Distance
    k: int

    @cached_property
    def search(self) -> Search:
        """The search among the stored rows, built when it is first needed."""
        return Search(self.distance, self.rows.features)

    def answer(self, features: Features, *, scored: bool = False) -> Answer:
        """Find these rows' neighbours once, and return the function that answers for any split."""
        depth = depth_for(self.k, self.rows.splits.validation, 1e-4, len(self.rows.labels))
        graph = Graph(self.search, self.rows.labels, depth, features)

        def predict(split: int, rows: Rows) -> Answers:
            copies = per_row(self.rows.splits.copies(split), self.rows.groups)
            return self.vote(graph, rows, copies, scored=scored)

        return predict

    def vote(self, graph: Graph, rows: Rows, copies: Copies, *, scored: bool) -> Answers:
        """Return the answers of the member that keeps `copies` of each stored row.

        A class's score is its share of the k votes.
        """
        if not scored:
            return Answers(graph.vote(rows, copies, self.k), None)
        votes = np.zeros((len(rows), self.rows.classes))
        labels = graph.vote(rows, copies, self.k, votes)
        return Answers(labels, votes / np.maximum(votes.sum(axis=1, keepdims=True), 1))

    def is_same_as(self, other: object) -> bool:
        """Return whether the other has the same rows and, up to rounding, the same distance."""
        if not isinstance(other, NeighbourMembers):
            return False
        ours, theirs = self.rows, other.rows
        return (
            self.distance.is_close_to(other.distance)
            and np.array_equal(row_digests(ours.features), row_digests(theirs.features))
            and np.array_equal(ours.labels, theirs.labels)
            and np.array_equal(np.asarray(ours.groups), np.asarray(theirs.groups))
        )
