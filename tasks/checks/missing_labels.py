"""The check `missing-labels`: rows that were left out for having no label, and are unlike the rest.

The claims would then be about the kind of row that gets a label, and the model will meet all kinds.
"""

import numpy as np
from numpy.typing import NDArray

from ..data.cells import Cells
from ..data.convert import clock_of, features_of, groups_of, labels_of
from ..data.features import Rows
from ..data.fingerprint import row_digests
from ..data.table import Table
from .blanks import blanks_check
from .check import BeforeTraining, Result, objection, passed
from .probe import as_numbers, forest, held_out_chances, linear, probe_size

_MANY, _FEWEST_ROWS = 0.05, 15
_LEAST_AUC = 0.6
_STANDARD_ERRORS = 4


def missing_labels_check(run: BeforeTraining) -> Result:
    """Try to tell the rows with no label from those with one, by their features."""
    table, cells = run.table, run.cells
    if run.held_out and not run.has_features:
        return blanks_check(run.held_out, table.schema.features)
    labelled, unlabelled = _rows_at_issue(table, cells)
    share = len(unlabelled) / (len(labelled) + len(unlabelled))
    if share < _MANY or len(unlabelled) < _FEWEST_ROWS or table.schema.container == "sparse":
        return passed("Few rows lack a label." if share else "Every row has a label.")

    features, half = features_of(cells, table.schema), probe_size(table) // 2
    # In an order that the file has no say in, and without the blank lines of a spreadsheet.
    unlabelled = unlabelled[features.take(unlabelled).notna().any(axis="columns").to_numpy()]
    unlabelled = unlabelled[np.argsort(row_digests(features.take(unlabelled)), kind="stable")]
    unlabelled = np.random.default_rng(0).permutation(unlabelled)  # or copies would be side by side
    rows = np.concatenate([table.file_rows[labelled[:half]], unlabelled[:half]])
    labels = np.concatenate([table.labels[labelled[:half]], np.full(len(unlabelled[:half]), -1)])
    units = np.arange(len(rows))
    if table.schema.group is not None:
        groups = groups_of(cells, table.schema).cat.codes.to_numpy()[rows]
        units = np.where(groups < 0, -1 - units, groups)

    lacks, matrix = labels < 0, as_numbers(features.take(rows))
    scores = (
        held_out_chances(forest, matrix, lacks.astype(int), units)[:, -1],
        # The cases that people leave undecided are often those that a model is unsure of.
        held_out_chances(linear, matrix, labels, units).max(axis=1),
    )
    fewest = min(len(np.unique(units[lacks])), len(np.unique(units[~lacks])))
    auc = max(_auc(scores[0], lacks), 0.5 + abs(_auc(scores[1], lacks) - 0.5))
    luck = _STANDARD_ERRORS * np.sqrt(1 / (6 * max(fewest, 1)))
    found = f"{share:.0%} of the {'window' if table.timeline else 'table'}'s rows have no label"
    if auc < max(_LEAST_AUC, 0.5 + luck):
        return passed(f"{found}, and they look like the others.")
    return objection(
        f"{found}, and they are unlike the others: a quick model tells them apart with an AUC of "
        f"{auc:.2f}. No bound would cover such rows, so the error on all rows could be up to "
        f"{100 * share:.0f} points higher.",
        "Label a random sample of all the rows, and certify on that. If the model will never "
        "meet such rows, take them out of the table.",
    )


def _rows_at_issue(table: Table, cells: Cells) -> tuple[Rows, Rows]:
    """Return the labelled rows by their places in the table, and the others in the file."""
    lacks = labels_of(cells, table.schema).isna().to_numpy()
    if table.timeline is None:
        return np.arange(table.rows), np.flatnonzero(lacks)
    period, times = table.timeline.period, clock_of(cells, table.schema).times
    in_window = (period.window_from <= times) & (times <= period.window_until)
    return np.flatnonzero(table.timeline.in_window), np.flatnonzero(lacks & in_window)


def _auc(scores: NDArray, is_positive: NDArray[np.bool_]) -> float:
    """Return the chance that a positive row scores higher than another, with ties as halves."""
    from sklearn.metrics import roc_auc_score

    if not is_positive.any():
        return 0.5
    return float(roc_auc_score(is_positive, scores))
