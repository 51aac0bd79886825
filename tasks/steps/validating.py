"""Score every member on the rows that it withheld."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..sampling.splits import split_digest
from ..table.arranged import Table, per_row
from ..table.features import Rows
from ..training.subset_walk import error_probabilities
from ..training.trainer import Trainer


@dataclass(frozen=True)
class Scores:
    """Column 0 is all validation rows, and column c + 1 is those of class c."""

    errors: dict[str, NDArray[np.float64]]
    """For each learner, a row for each split."""
    sizes: NDArray[np.int64]
    digests: list[bytes]


class Tally:
    """Sums errors so that every unit weighs one, overall and within each class."""

    def __init__(self, table: Table) -> None:
        self._labels, self._classes = table.labels, len(table.schema.classes)
        self.weights = self._class_weights = None
        if table.groups is not None:
            self.weights = _one_over_size(table.groups)
            self._class_weights = _one_over_size(table.groups * self._classes + table.labels)

    def of(self, rows: Rows) -> NDArray[np.float64]:
        if self.weights is None or self._class_weights is None:
            return np.append(len(rows), np.bincount(self._labels[rows], None, self._classes))
        by_class = np.bincount(self._labels[rows], self._class_weights[rows], self._classes)
        return np.append(self.weights[rows].sum(), by_class)

    def units(self, rows: Rows) -> NDArray[np.int64]:
        return self.of(rows).round().astype(np.int64)


def score(trainer: Trainer, learners: Sequence[str], splits: Sequence[int]) -> Scores:
    table, tally = trainer.table, Tally(trainer.table)
    shape = (len(splits), len(table.schema.classes) + 1)
    scores = Scores({learner: np.zeros(shape) for learner in learners}, np.zeros(shape, int), [])
    for place, split in enumerate(splits):
        of_units = trainer.splits.copies(split)
        copies = per_row(of_units, table.groups)
        rows = np.flatnonzero(copies == 0)
        scores.digests.append(split_digest(of_units))
        scores.sizes[place] = tally.units(rows)
        for learner in learners:
            wrong = rows[trainer.on_withheld(learner, split, copies, rows) != table.labels[rows]]
            scores.errors[learner][place] = np.minimum(tally.of(wrong), scores.sizes[place])
    return scores


def score_all_subsets(trainer: Trainer, learners: Sequence[str]) -> Scores:
    """One row of exact means. Every column is out of all n validation rows."""
    table, splits, classes = trainer.table, trainer.splits, len(trainer.table.schema.classes)
    errors = {}
    for learner in learners:
        k = trainer.neighbours[learner].k
        chances = error_probabilities(trainer.graph(learner), table.labels, splits, k)
        by_class = np.bincount(table.labels[splits.reserved :], chances, classes)
        means = np.append(chances.sum(), by_class) / splits.pool
        errors[learner] = means[None] * splits.withheld
    sizes = np.full((1, classes + 1), splits.withheld)
    return Scores(errors, sizes, [split_digest(splits.copies(0))])


def _one_over_size(keys: NDArray) -> NDArray[np.float64]:
    _, which, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    return 1 / sizes[which]
