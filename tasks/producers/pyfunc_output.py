"""Work out what an MLflow pyfunc model answers with, since nothing in it says so."""

from typing import Any

import numpy as np
import pandas as pd

from ...configs.errors import InputError, listed
from ..data.cells import folded
from ..data.schema import Schema
from ..models.pyfunc_model import PyfuncModel, labels_in
from .regressors import require_no_measurements

_LABEL_NAMES = ("prediction", "predictions", "label", "predictedlabel", "class", "predictedclass")
_ROUNDING = 1e-3  # of a sum of chances
_IF_CHANCES = "If that is the chance of a class, name it as 1 and the other as 0: --map 1=Yes,0=No."


def as_it_answers(model: PyfuncModel, rows: Any, schema: Schema) -> tuple[PyfuncModel, list[str]]:
    """Return the model with the reading that fits its output for these rows, and notices of it.

    Raises InputError if that output is neither labels nor chances.
    """
    output = model.output(rows).infer_objects()
    notices = []
    if not model.inputs:
        notices.append(
            f"The model has no signature, so it is given {listed(schema.features)} in that order. "
            "Leave out with --drop any that it was not trained on."
        )
    wanted = {*_LABEL_NAMES, folded(schema.target)}
    named = [name for name in output.columns if isinstance(name, str) and folded(name) in wanted]
    if output.shape[1] > 1 and len(named) != 1:
        return model.read_as("chances", _classes_of_chances(output)), notices
    column = named[0] if output.shape[1] > 1 else None
    answers = output.iloc[:, 0] if column is None else pd.Series(output[column])
    may_be_chances = column is None and _are_chances(answers.to_frame())
    has_fractions = may_be_chances and not answers.isin([0, 1]).all()
    if has_fractions and schema.answer_map.keys() == {"0", "1"}:
        notices.append(
            f"The model's output is read as the chance of {schema.answer_map['1']!r}, which is its "
            "answer above 0.5 unless --threshold says otherwise."
        )
        return model.read_as("chances", (0, 1)), notices
    require_no_measurements(answers.to_numpy(), schema, _IF_CHANCES if has_fractions else "")
    return model.read_as("labels", tuple(pd.unique(labels_in(answers))), column), notices


def _are_chances(output: pd.DataFrame) -> bool:
    is_numbers = all(dtype.kind == "f" for dtype in output.dtypes)
    return is_numbers and bool(((output >= 0) & (output <= 1)).to_numpy().all())


def _classes_of_chances(output: pd.DataFrame) -> tuple[Any, ...]:
    """Return the classes that the columns stand for: their names, or else their numbers."""
    is_numbers = all(dtype.kind in "biuf" for dtype in output.dtypes)
    are_chances = is_numbers and _are_chances(output.astype(float)) and output.columns.is_unique
    if are_chances and np.allclose(output.sum(axis=1), 1, atol=_ROUNDING):
        return tuple(output.columns.tolist())
    raise InputError(
        f"The model gives the columns {listed(map(str, output.columns))}, which are no chances "
        "that add up to 1. If they are measurements, it is a regressor, and gibbscert certifies "
        "classifiers only. Otherwise log it so that it gives its class in a column 'prediction', "
        "or put its answers in the table and pass --predictions COL."
    )
