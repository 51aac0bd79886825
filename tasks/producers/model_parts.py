"""Look into a fitted model: the models that it wraps, and the columns that it takes."""

import re
from typing import Any, NamedTuple

import numpy as np

from ..models.adapters import unadapted
from ..models.pyfunc_model import PyfuncModel
from ..training.estimators import library_of


class Inputs(NamedTuple):
    """The columns that a model takes."""

    names: list[str]
    """In order. It is empty if the model goes by position, or does not say."""
    width: int | None


def wrapped_by(model: Any) -> list[Any]:
    """Return the fitted models to which a scikit-learn wrapper hands its rows unchanged."""
    from sklearn import calibration, ensemble, model_selection, multiclass, semi_supervised
    from sklearn.frozen import FrozenEstimator

    if isinstance(model, FrozenEstimator):  # first, since it has every attribute of its model
        return [model.estimator]
    if isinstance(model, calibration.CalibratedClassifierCV):
        return [fold.estimator for fold in getattr(model, "calibrated_classifiers_", ())]
    if hasattr(model, "best_estimator_") and hasattr(model, "cv_results_"):
        return [model.best_estimator_]
    if isinstance(
        model,
        model_selection.TunedThresholdClassifierCV
        | model_selection.FixedThresholdClassifier
        | semi_supervised.SelfTrainingClassifier,
    ):
        return [getattr(model, "estimator_", model.estimator)]
    if isinstance(
        model,
        ensemble.VotingClassifier | ensemble.StackingClassifier | multiclass.OneVsRestClassifier,
    ):
        return list(getattr(model, "estimators_", ()))
    return []


def inputs_of(model: Any) -> Inputs:
    """Return the columns that the model was fitted on, as far as it records them."""
    from sklearn.pipeline import Pipeline

    if isinstance(model, PyfuncModel):
        return _signed(model.inputs)
    own, width = unadapted(model), getattr(model, "n_features_in_", None)
    if library_of(own) == "catboost":
        names = own.feature_names_ or []
        width = len(names) or None
    elif own is model:
        names = getattr(model, "feature_names_in_", None)
    elif library_of(own) == "lightgbm":
        names, width = own.feature_name(), own.num_feature()
    else:
        names, width = own.feature_names, own.num_features()
    inner = [model.steps[0][1]] if isinstance(model, Pipeline) else wrapped_by(model)
    if names is None and inner and (found := inputs_of(inner[0])).width:
        return found
    names = [] if names is None else list(map(str, names))
    # The boosters make these names up for the columns of an array.
    is_made_up = all(re.fullmatch(f"(Column_)?{place}", name) for place, name in enumerate(names))
    return Inputs([] if is_made_up else names, width)


def _signed(inputs: list[Any]) -> Inputs:
    if len(inputs) == 1 and hasattr(inputs[0], "shape"):
        width = int(np.prod(inputs[0].shape[1:]))
        return Inputs([], width if width > 0 else None)
    # MLflow numbers the columns that have no names.
    return Inputs([one.name for one in inputs if isinstance(one.name, str)], len(inputs) or None)
