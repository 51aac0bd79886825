"""A certificate for one model that is already fitted, which can be saved as a bundle."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import joblib
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import _safe_indexing, check_consistent_length, indexable

from ..configs.errors import InputError, counted
from ..tasks.checks.check import Objection
from ..tasks.data.cells import Cells, cells_from_frame, match_names
from ..tasks.data.convert import features_of
from ..tasks.data.frames import as_pandas, collected, in_container
from ..tasks.data.schema import Schema
from ..tasks.models.feeding import Fed
from ..tasks.models.packing import pickled
from ..tasks.models.scoring import MANY_ROWS, Answers, answers_to, require_row_by_row
from ..tasks.pipeline.prepare import prepare_rows
from ..tasks.pipeline.run import certify_in_memory
from ..tasks.pipeline.steps import Certified
from ..tasks.producers.answered_rows import AnsweredRows
from ..tasks.producers.existing_model import ExistingModel
from ..tasks.producers.model_file import FittedModel
from ..tasks.producers.regressors import require_no_regressor
from ..tasks.training.learners import current_configuration
from .in_memory import plan_in_memory, warn_of
from .inputs import as_given, as_table, extras_of, frame_of
from .savable import HoldoutCertificate

_SINGLE_PRECISION = 1e-4  # of a score
_WIDEST_SPARSE_TABLE = 1_000
_WITHOUT_A_TABLE = {"confidence", "max_error", "accept", "allow_repeats", "group_repeats"}


def certify_holdout(
    model: Any,
    X: Any,
    y: Any,
    *,
    confidence: float = 0.95,
    max_error: float | None = None,
    trained_on: Any = None,
    options: dict[str, Any] | None = None,
) -> HoldoutCertificate:
    """Certify one fitted model on rows that played no part in making or choosing it.

    `options` has other keys of a plan, such as {"require": "recall(Yes)>=0.75"}. Rows that are
    also in `trained_on` are refused. That, `save`, and options that need columns or scores need X
    to be a table. Raises InputError if a check objects.
    """
    require_no_regressor(model)
    X = collected(X)
    settings = {"confidence": confidence, "max_error": max_error} | (options or {})
    in_a_bundle = partial(_as_table, model, X, y, trained_on, settings)
    if trained_on is not None or not settings.keys() <= _WITHOUT_A_TABLE:
        certified = in_a_bundle()
    else:
        certified = _as_table_if_it_is_one(in_a_bundle, model, X)
    source = in_a_bundle if certified is None else partial(replace, certified)
    certificate = (certified or _from_answers(model, X, y, settings)).certificate
    warn_of(certificate)
    return HoldoutCertificate.of(certificate, source)


def _as_table_if_it_is_one(
    certify: Callable[[], Certified], model: Any, X: Any
) -> Certified | None:
    """Return None if no bundle could hold this model, or feed it these rows as the caller does."""
    if sparse.issparse(X) and X.shape[1] > _WIDEST_SPARSE_TABLE:
        return None
    try:
        pickled(model)
    except Exception:  # such as a client of some service, which holds a connection
        return None
    if isinstance(X, pd.DataFrame | pd.Series) and not _ignores_the_index(model, X):
        return None
    try:
        return certify()
    except Objection:
        raise
    except InputError:
        return None


def _ignores_the_index(model: Any, X: pd.DataFrame | pd.Series) -> bool:
    """Return whether the model answers alike without X's index.

    A bundle keeps no index, and a model may look its rows up by theirs.
    """
    if X.index.equals(pd.RangeIndex(len(X))):
        return True
    answers = []
    for rows in (X, X.reset_index(drop=True)):
        try:
            answers.append(np.ravel(model.predict(rows)).tolist())
        except (LookupError, ValueError):  # for both, if X has more columns than the model takes
            answers.append(None)
    return answers[0] == answers[1]


def _from_answers(model: Any, X: Any, y: Any, settings: dict[str, Any]) -> Certified:
    """Certify the model's own answers to any rows. The checks see a summary of each row."""
    answers = np.ravel(model.predict(X))
    check_consistent_length(X, answers)
    _check_row_by_row(model, X, answers)
    labels = extras_of(X, y, None, any_labels=True)
    plan = plan_in_memory(settings, str(labels.columns[0]))
    fitted = FittedModel(model, _fingerprint_of(model), current_configuration())
    producer = AnsweredRows.of(as_pandas(X), labels, answers, plan, fitted)
    return certify_in_memory(prepare_rows(plan, producer))


def _as_table(model: Any, X: Any, y: Any, trained_on: Any, settings: dict[str, Any]) -> Certified:
    frame = _frame_of(X)
    labels = extras_of(frame, y, None, any_labels=True)
    cells = cells_from_frame(pd.concat([frame, labels], axis=1))
    plan = plan_in_memory(settings, str(labels.columns[0]))
    with_types = partial(as_given, frame=frame, given=X, plan=plan, exact=True)
    fitted = FittedModel.of(model, _fingerprint_of(model))
    producer = ExistingModel.on(cells, "X", plan, fitted, with_types)
    if trained_on is not None:
        producer = replace(producer, training_cells=cells_from_frame(_frame_of(trained_on)))
    certified = certify_in_memory(prepare_rows(plan, producer))
    _require_same_answers(model, cells, certified.model.schema)
    return certified


def _fingerprint_of(model: Any) -> str:
    try:
        return str(joblib.hash(model))
    except Exception:  # it only tells attempts apart, and not every object can be hashed
        return "unknown"


def _frame_of(rows: Any) -> pd.DataFrame:
    table = as_table(rows)
    table = table if hasattr(table, "shape") else np.asarray(table, dtype=object)
    if len(table.shape) != 2:
        raise InputError("This needs X to be a table, or one column of text.")
    return frame_of(table).infer_objects() if isinstance(rows, list | tuple) else frame_of(table)


def _require_same_answers(model: Any, cells: Cells, schema: Schema) -> None:
    """Raise InputError unless the model scores the rows alike in both of their forms.

    The claims are about the model as a bundle feeds it, and the caller will feed it X.
    """
    found = match_names(schema.features, cells.frame.columns)
    member = Fed(model, "given")
    fed = member.as_given(features_of(cells, schema), schema)
    given = cells.frame.loc[:, [found[name] for name in schema.features]].set_axis(
        fed.columns, axis=1
    )
    own, ours = (
        answers_to(member, in_container(rows, schema.container), schema, scored=True).scores
        for rows in (given, fed)
    )
    scores_differ = np.abs(np.asarray(own) - np.asarray(ours)).max(axis=1) > _SINGLE_PRECISION
    if scores_differ.any():
        raise InputError(
            f"The model answers {counted(int(scores_differ.sum()), 'row')} otherwise from X as a "
            "bundle keeps it, with no infinite value and one type in each column. Fit it on such "
            "columns, or leave out `options` and `trained_on`, and do not save the certificate."
        )


def _check_row_by_row(model: Any, X: Any, answers: np.ndarray) -> None:
    def predict_one(row: int) -> Answers:
        alone = np.ravel(model.predict(_safe_indexing(indexable(X)[0], [row])))
        if len(alone) != 1:
            warnings.warn(
                "The model gives several answers for one row, so it is taken on trust that they "
                "do not depend on the batch.",
                stacklevel=2,
            )
        return Answers(alone if len(alone) == 1 else answers[[row]], None)

    require_row_by_row("the model", Answers(answers, None), predict_one, MANY_ROWS)
