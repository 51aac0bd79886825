"""Tell a regressor from a classifier, and say what its owner can do."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...configs.errors import InputError
from ..data.schema import Schema
from ..models.scoring import class_indices
from ..training.estimators import library_of

_MOST_ABSENT_CLASSES = 20


class IsRegressor(InputError):
    """The model predicts an amount, and not a class."""

    @classmethod
    def shown_by(cls, sign: str, also: str = "") -> "IsRegressor":
        """Return the error, with the sign that gave the model away and any further advice."""
        message = (
            f"The model is a regressor: {sign}. gibbscert certifies classifiers only. To certify "
            "a decision that you make from its output, such as whether that is above a limit, put "
            f"the decisions and the true classes in a table, and pass --predictions COL. {also}"
        )
        return cls(message.rstrip())


def require_no_regressor(model: Any) -> None:
    """Raise IsRegressor if the model declares itself one."""
    from sklearn.base import is_regressor

    try:
        declared = is_regressor(model)
    except AttributeError:  # it has no tags, as a model need not
        declared = getattr(model, "_estimator_type", None) == "regressor"
    name = type(model).__name__
    if declared or (name.endswith("Ranker") and library_of(model) != "sklearn"):
        last = type(model.steps[-1][1]).__name__ if hasattr(model, "steps") else name
        raise IsRegressor.shown_by(f"its {last} predicts amounts")


def require_no_measurements(answers: NDArray, schema: Schema, also: str = "") -> None:
    """Raise IsRegressor if the answers that are no labels are fractions, or many numbers."""
    distinct = pd.unique(answers)
    strays = pd.Series(distinct[class_indices(distinct, schema) < 0]).dropna().infer_objects()
    if strays.dtype.kind not in "iuf":
        return
    fractions = strays[strays != np.floor(strays)]
    if len(fractions) or len(strays) > max(_MOST_ABSENT_CLASSES, len(schema.classes)):
        example = next(iter(fractions), strays.iloc[0])
        raise IsRegressor.shown_by(f"it answers with measurements, such as {example:g}", also)
