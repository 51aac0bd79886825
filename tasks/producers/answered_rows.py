"""The producer for a model's answers to rows that are no table, such as images or records.

Its table has a summary of each row for the checks to read. Equal rows have equal summaries, and
rows of numbers that are near have near ones.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import joblib
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from ...configs.plan import Plan, ResolvedPlan
from ..data.cells import cells_from_frame
from ..data.features import Labels, Rows
from ..data.infer_schema import infer_schema, with_natives
from ..models.rule import Rule
from ..models.scoring import Answers, class_indices
from ..predictions.counting import Predictions, Truth
from ..predictions.held_out import HeldOut
from ..splits.splits import RowSplits
from .existing_model import ExistingModel
from .labelled import labelled_by
from .model_classes import with_classes
from .model_file import FittedModel
from .plan_names import with_answer_map
from .producer import Workplace, Workshop
from .regressors import require_no_measurements

_SUMMARY_COLUMNS = 32
_NO_ANSWER = "no answer"
_GAP = -np.pi  # stands for a missing number, and is no number that rows usually have


@dataclass(frozen=True)
class AnsweredRows(ExistingModel):
    """The answers that a model has given already. It cannot be asked again, or served."""

    answers: Labels = field(kw_only=True)
    """For each row of the table."""

    @classmethod
    def of(
        cls, rows: Any, labels: pd.DataFrame, answers: NDArray, plan: Plan, model: FittedModel
    ) -> "AnsweredRows":
        """Make the table of the rows' summaries.

        `labels` has the plan's target as its one column.
        """
        summaries = pd.DataFrame(_summaries(rows)).add_prefix("summary ")
        cells = cells_from_frame(pd.concat([summaries, labels], axis="columns"))
        # An answer that is no row's label becomes a class of its own, and so a mistake.
        answers = np.where(pd.isna(answers), _NO_ANSWER, answers.astype(object))
        schema, notices = infer_schema(cells, plan, keep_all=True)
        schema = with_answer_map(schema.model_copy(update={"verbatim": True}), plan)
        require_no_measurements(answers, schema)
        schema = with_classes(schema, pd.unique(answers))
        schema = with_natives(schema, summaries, plan, exact=True)
        labelled = labelled_by(schema, cells, plan, "X", notices, trains=False)
        in_order = class_indices(answers, schema)[labelled.table.file_rows]
        return cls(labelled, model, answers=in_order)

    @contextmanager
    def at_work(self, plan: ResolvedPlan, workplace: Workplace) -> Iterator[Workshop]:
        table = self.labelled.table
        truth = Truth.of(table, plan.cost)
        predictions = Predictions(np.arange(table.rows), self.answers)
        yield Workshop(
            lambda splits: HeldOut(truth, lambda _: predictions, Rule(), RowSplits(splits, None))
        )

    def ask(self, rows: Rows, *, scored: bool = False) -> Answers:
        return Answers(self.answers[rows], None)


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
