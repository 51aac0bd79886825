"""A bound counts each row's error on its own, so an answer must depend on its own row alone."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from ...configs.errors import InputError
from .scoring import Answers

MANY_ROWS, FEW_ROWS = 64, 4
_ROUNDING = 1e-4  # of a score in single precision, after many steps
_CURE = (
    "The bound would not hold for rows that arrive singly, or in other batches. Make each step "
    "learn what it needs in fit, as StandardScaler does, and not from the rows being predicted."
)


class DependsOnBatch(InputError):
    """A model answered a row otherwise on its own than among others."""


def require_row_by_row(
    name: str, in_batch: Answers, predict_one: Callable[[int], Answers], most: int
) -> None:
    """Raise DependsOnBatch unless `most` of the rows get the same answers singly."""
    answers = pd.Series(pd.factorize(in_batch.labels)[0])
    # Each answer in turn, so that a rare class is tried too.
    rows = np.argsort(answers.groupby(answers).cumcount().to_numpy(), kind="stable")[:most]
    try:
        singly = [predict_one(row) for row in rows.tolist()]
    except Exception as error:
        cause = str(error).partition("\n")[0].rstrip(".") + "."
        raise DependsOnBatch(
            f"The predictions of {name} depend on the batch: on one row alone it fails with "
            f"{type(error).__name__}: {cause} {_CURE}"
        ) from None
    pairs = zip(singly, rows, strict=True)
    if differing := sum(not _alike(alone, in_batch, row) for alone, row in pairs):
        raise DependsOnBatch(
            f"The predictions of {name} depend on the batch: {differing} of {len(rows)} rows get "
            f"another answer one at a time. {_CURE}"
        )


def _alike(alone: Answers, in_batch: Answers, row: int) -> bool:
    drift = 0.0
    if alone.scores is not None and in_batch.scores is not None:
        drift = np.abs(alone.scores[0] - in_batch.scores[row]).max()
    return drift <= _ROUNDING and str(alone.labels[0]) == str(in_batch.labels[row])
