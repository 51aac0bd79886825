"""Rows that are no table, such as images or records, as a table that the checks can read."""

from typing import Any

import joblib
import numpy as np
import pandas as pd
from scipy import sparse

from ..configs.errors import InputError
from ..configs.phrases import counted

_SUMMARY_COLUMNS = 32
_NO_ANSWER = "no answer"
_GAP = -np.pi  # stands for a missing number, and is no number that rows usually have


class RecordedAnswers:
    """A stand-in for a model. Given rows of `summaries`, it repeats what the model answered.

    Equal rows have equal summaries, and rows of numbers that are near have near ones.
    """

    def __init__(self, rows: Any, answers: np.ndarray) -> None:
        numbers = _summaries(rows)
        self.summaries = pd.DataFrame(numbers).add_prefix("summary ")
        # An answer that is no row's label becomes a class of its own, and so a mistake.
        answers = np.where(pd.isna(answers), _NO_ANSWER, answers.astype(object))
        self.classes_ = pd.unique(answers)
        self._answer_to = dict(zip(map(np.ndarray.tobytes, numbers), answers, strict=True))
        # One answer is kept for each summary, so these rows' errors would be miscounted.
        if differing := int((self.predict(self.summaries) != answers).sum()):
            raise InputError(
                f"The model answers {counted(differing, 'row')} otherwise than another row that "
                "has the same values. If it goes by the index, or by whole numbers above 2**53, "
                "put those into a column of X, as text."
            )

    def predict(self, summaries: pd.DataFrame) -> np.ndarray:
        """Return the model's answers to the rows that have these summaries."""
        rows = np.asarray(summaries, np.float64)
        return np.array([self._answer_to[row.tobytes()] for row in rows], object)


def _summaries(rows: Any) -> np.ndarray:
    random = np.random.default_rng(0)
    if sparse.issparse(rows):
        return rows @ random.normal(size=(rows.shape[1], _SUMMARY_COLUMNS)) + 0.0
    if hasattr(rows, "shape") and (array := np.asarray(rows)).dtype.kind in "biuf":
        flat = np.nan_to_num(array.reshape(len(array), -1), nan=_GAP, posinf=-_GAP, neginf=2 * _GAP)
        if flat.shape[1] <= _SUMMARY_COLUMNS:
            return flat.astype(np.float64) + 0.0
        directions = random.normal(size=(flat.shape[1], _SUMMARY_COLUMNS))
        return np.array([row @ directions for row in flat]) + 0.0  # alike in any batch
    each = rows.itertuples(index=False, name=None) if isinstance(rows, pd.DataFrame) else rows
    digests = b"".join(bytes.fromhex(str(joblib.hash(row))) for row in each)
    return np.frombuffer(digests, "<u4").reshape(-1, 4).astype(np.float64)
