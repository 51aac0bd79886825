"""The check `missing-labels` for a table of predictions: blanks that no random split explains.

A blank must mean that the member trained on that row. If it means that the member gave up on a
hard row, its errors are counted on the easy ones only.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..predictions.held_out import HeldOut, Member
from .check import Result, objection, passed, warning
from .likeness import likeness

_LEAST_TRAINING_SHARE = 0.25
_FALSE_ALARM = 1e-3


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
        return warning(
            f"The one column is empty in {blank.mean():.0%} of the rows, and nothing can show that "
            "it was trained on those. If it gave no answer there, write a wrong class.",
        )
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
