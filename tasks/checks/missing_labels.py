"""The check `missing-labels`: rows that are left out of the count, and are unlike the rest.

If those have no label, the claims are about the kind of row that gets one, and the model will meet
all kinds. In a table of predictions, a blank must mean that the member trained on that row. If it
means that the member gave up on a hard row, its errors are counted on the easy ones only.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..data.cells import Cells
from ..data.convert import clock_of, features_of, groups_of, labels_of
from ..data.features import Rows
from ..data.fingerprint import row_digests
from ..data.table import Table
from ..predictions.held_out import HeldOut, Member
from .check import BeforeTraining, Result, objection, passed, warning
from .likeness import likeness
from .probe import as_matrix, forest, held_out_chances, linear, probe_size

_MANY, _FEWEST_ROWS = 0.05, 15
_LEAST_AUC = 0.6
_USUAL_TRAINING_SHARE = 0.5
_STANDARD_ERRORS = 4
_LEAST_TRAINING_SHARE = 0.25
_FALSE_ALARM = 1e-3


def missing_labels_check(run: BeforeTraining) -> Result:
    """Try to tell the rows with no label from those with one, by their features."""
    table, cells = run.table, run.cells
    if run.held_out and run.has_external_splits:
        return blanks_check(run.held_out, table.schema.features)
    labelled, unlabelled = _rows_at_issue(table, cells)
    share = len(unlabelled) / (len(labelled) + len(unlabelled))
    if share < _MANY or len(unlabelled) < _FEWEST_ROWS or table.schema.container == "sparse":
        return passed("Few rows lack a label." if share else "Every row has a label.")

    features = features_of(cells, table.schema)
    half = probe_size(table) // 2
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

    lacks, matrix = labels < 0, as_matrix(features.take(rows), table.schema)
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
    period = table.timeline.period
    times = clock_of(cells, table.schema).times
    in_window = (period.window_from <= times) & (times <= period.window_until)
    return np.flatnonzero(table.timeline.in_window), np.flatnonzero(lacks & in_window)


def _auc(scores: NDArray, is_positive: NDArray[np.bool_]) -> float:
    """Return the chance that a positive row scores higher than another, with ties as halves."""
    from sklearn.metrics import roc_auc_score

    if not is_positive.any():
        return 0.5
    return float(roc_auc_score(is_positive, scores))


def blanks_check(held_out: HeldOut, columns: Sequence[str]) -> Result:
    """Test whether each member's blanks are independent of the labels and of the others' errors."""
    labels = held_out.truth.labels
    blank = np.ones((len(labels), len(columns)), bool)
    wrong = np.zeros_like(blank)
    for place, name in enumerate(columns):
        member = Member(name, place)
        rows = held_out.answers(member).rows
        blank[rows, place] = False
        wrong[rows, place] = held_out.mistakes(member)
    level = _FALSE_ALARM / (2 * blank.shape[1])
    for member, name in enumerate(columns):
        if blank[:, member].any() and not blank[:, member].all():
            for reason in _doubts(labels, blank, wrong, member, level):
                return objection(
                    f"Column {name!r} is empty in {blank[:, member].mean():.1%} of the rows, and "
                    f"{reason}. If it gave no answer on those rows, they are uncounted mistakes.",
                    "Leave a cell empty only where a random split made the row one of the member's "
                    "training rows. Where it gave no answer, write a wrong class.",
                )
    if blank.any() and blank.shape[1] == 1:
        found = (
            f"The one column is empty in {blank.mean():.0%} of the rows, and nothing can show that "
            "it was trained on those."
        )
        cure = "If it gave no answer there, pass options={}, which counts those rows as wrong."
        is_like_a_holdout = blank.mean() >= _USUAL_TRAINING_SHARE
        return warning(f"{found} {cure}") if is_like_a_holdout else objection(found, cure)
    return passed("The empty cells look like those of random splits.")


def _doubts(
    labels: NDArray, blank: NDArray, wrong: NDArray, member: int, level: float
) -> Iterator[str]:
    from scipy.stats import chi2_contingency

    own = blank[:, member]
    if own.mean() < _LEAST_TRAINING_SHARE:
        yield "those are too few to have been its training rows"
    if len(np.unique(labels)) > 1:
        counts = pd.crosstab(labels, own).to_numpy()
        if chi2_contingency(counts)[1] < level:  # pyright: ignore[reportOperatorIssue]
            yield "those rows have another mix of classes than the rest"
    # How hard each row is, by the other members that answered it.
    judges = (~blank).sum(axis=1) - ~own
    judged = judges > 0
    if len(np.unique(own[judged])) == 2 and judged.sum() > 2:
        hardness = (wrong.sum(axis=1) - wrong[:, member])[judged] / judges[judged]
        is_harder = hardness[own[judged]].mean() > hardness[~own[judged]].mean()
        if is_harder and likeness(own[judged], hardness[:, None]).chance[0] < level:
            yield "the other members err more often on those rows"
