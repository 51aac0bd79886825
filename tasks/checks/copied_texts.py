"""Whether the copies of a table's free texts would flatter validation.

A few people do write the same sentence, and new rows will have such repeats too. So copies count
only if they are a large part of the table or of a class, or are shown to lower a model's error.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..data.features import Labels, Rows
from ..data.table import Table
from ..knn.text_copies import text_copies
from .probe import as_matrix, forest, held_out_mistakes, is_clearly_worse, linear, probe_size

_FEWEST_SETS, _FEWEST_SETS_OF_A_CLASS = 15, 8
_MOST_OF_THE_TABLE, _MOST_OF_A_CLASS = 0.25, 0.45
_LEAST_FLATTERY, _STANDARD_ERRORS = 0.01, 3


class CopiedTexts(NamedTuple):
    """How much a table's texts repeat each other, and whether that would flatter validation."""

    share: float
    """Of rows that repeat an earlier row's text."""
    suspicious: bool


def copied_texts(table: Table) -> CopiedTexts:
    """Measure the copies among a table's free texts. Those within one group do no harm."""
    copies = text_copies(table)
    rows = np.arange(table.rows)
    if table.groups is not None:
        rows = np.sort(np.unique(table.groups, return_index=True)[1])
    sets = pd.factorize(copies.shared[rows])[0]
    share = float(1 - (sets.max() + 1) / len(rows))
    written = rows[copies.has_own_text[rows]]
    if _are_mostly_copies(copies.whole[written], table.labels[written]):
        return CopiedTexts(share, True)
    may_matter = share >= _LEAST_FLATTERY / 2 and (np.bincount(sets) > 1).sum() >= _FEWEST_SETS
    return CopiedTexts(share, bool(may_matter and _flatter(table, rows, sets)))


def _are_mostly_copies(sets: Rows, labels: Labels) -> bool:
    """Return whether so many rows are copies that even a perfect model's bound is too tight."""

    def exceeds(own: Rows, share: float, fewest: int) -> bool:
        sizes = np.unique(own, return_counts=True)[1]
        return bool((sizes > 1).sum() >= fewest and len(sizes) < (1 - share) * len(own))

    return exceeds(sets, _MOST_OF_THE_TABLE, _FEWEST_SETS) or any(
        exceeds(sets[labels == label], _MOST_OF_A_CLASS, _FEWEST_SETS_OF_A_CLASS)
        for label in np.unique(labels)
    )


def _flatter(table: Table, rows: Rows, sets: Rows) -> bool:
    """Return whether a quick model errs clearly less where it can use a copy of the row."""
    assert isinstance(table.features, pd.DataFrame)
    # Whole sets, each as likely as any other, since a plain sample would part the copies.
    order = np.random.default_rng(0).permutation(sets.max() + 1)[sets]
    chosen = np.sort(np.argsort(order, kind="stable")[: probe_size(table)])
    rows, sets = rows[chosen], sets[chosen]
    matrix, labels = as_matrix(table.features.take(rows), table.schema), table.labels[rows]

    def is_flattered(apart: NDArray, together: NDArray) -> bool:
        is_large = apart.mean() - together.mean() >= _LEAST_FLATTERY
        return bool(is_large and is_clearly_worse(apart, together, sets, _STANDARD_ERRORS))

    unseen = held_out_mistakes(linear, matrix, labels, sets)
    of_a_copy = pd.Series(labels).groupby(sets).transform(lambda own: np.roll(own, 1)).to_numpy()
    if is_flattered(unseen, np.where(np.bincount(sets)[sets] > 1, of_a_copy != labels, unseen)):
        return True
    # Rows that share only a text can differ in their labels, and still give each other away.
    return len(table.schema.features) > 1 and is_flattered(
        held_out_mistakes(forest, matrix, labels, sets),
        held_out_mistakes(forest, matrix, labels, rows),
    )
