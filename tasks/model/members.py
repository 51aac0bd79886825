"""The members of one learner: fitted estimators, or k-NN members that share their rows."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...configs.errors import GibbscertError
from ..sampling.splits import Splits, per_row
from ..table.features import Features, Labels, Rows, for_learner, row_count, take
from ..table.schema import Schema
from .distance import Distance
from .graph import Graph, depth_for
from .packing import Packed
from .search import Search

Answer = Callable[[int, Rows], Labels]
"""The predictions of a split's member for some rows of the features that it was made for."""


@dataclass
class FittedMembers:
    schema: Schema
    packed: dict[int, Packed]
    """By split."""
    _loaded: dict[int, Any] = field(default_factory=dict, repr=False)

    def answer(self, features: Features) -> Answer:
        def predict(split: int, rows: Rows) -> Labels:
            if split not in self._loaded:
                self._loaded[split] = self.packed[split].load()
            return predict_labels(self._loaded[split], take(features, rows), self.schema)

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


@dataclass(frozen=True)
class NeighbourMembers:
    rows: StoredRows
    distance: Distance
    k: int

    @cached_property
    def search(self) -> Search:
        return Search(self.distance, self.rows.features)

    def answer(self, features: Features) -> Answer:
        depth = depth_for(self.k, self.rows.splits.validation, 1e-4, len(self.rows.labels))
        return self.answer_from(Graph(self.search, self.rows.labels, depth, features))

    def answer_from(self, graph: Graph) -> Answer:
        def predict(split: int, rows: Rows) -> Labels:
            copies = per_row(self.rows.splits.copies(split), self.rows.groups)
            return graph.vote(rows, copies, self.k)

        return predict


Members = FittedMembers | NeighbourMembers


def class_values(schema: Schema) -> NDArray:
    """The classes as a learner sees them, so that an option like class_weight={1: 5} works."""
    if set(schema.classes) <= {"False", "True"}:
        return np.array([name == "True" for name in schema.classes])
    try:
        numbers = np.array([int(name) for name in schema.classes], np.int64)
    except (ValueError, OverflowError):
        return np.array(schema.classes)
    return numbers if tuple(map(str, numbers)) == schema.classes else np.array(schema.classes)


def predict_labels(estimator: Any, features: Features, schema: Schema) -> Labels:
    """As indices of classes. Raises GibbscertError for an answer that is no class."""
    if not row_count(features):
        return np.empty(0, np.int16)
    predicted = np.ravel(estimator.predict(for_learner(features, schema.container)))
    labels = pd.Index(class_values(schema)).get_indexer(pd.Index(predicted))
    if (labels < 0).any():
        raise GibbscertError(f"it predicted {predicted[labels.argmin()]!r}, which is not a class")
    return labels.astype(np.int16)
