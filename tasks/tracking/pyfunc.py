"""What MLflow calls to load a certified model. It ships with the model.

Models of release 0.1 name this very module, so it stays here for when they meet an installed one.
"""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from mlflow.types.schema import AnyType, Schema

from ..bundle.model_files import load_model
from ..models.scoring import class_values
from ..models.served import Model

DATA = "data"
"""The folder of the shipped package that has the model's own folder in it."""


@dataclass
class Predictor:
    """MLflow serves what calling it gives, and evaluates it as a scikit-learn classifier."""

    model: Model

    def __call__(self, data: Any, params: dict[str, Any] | None = None) -> Any:
        """Return the labels as text, or with the parameter `scores` a table with the scores too."""
        scored = bool((params or {}).get("scores"))
        answers = self.model.read_and_answer(data, None, scored=scored)
        labels = np.append(self.model.classes_, "")[answers.labels].astype(object)
        if not scored:
            return labels
        scores = pd.DataFrame(answers.scores, columns=self.model.classes_).add_prefix("score_")
        return pd.concat([pd.Series(labels, name="prediction"), scores], axis="columns")

    @property
    def classes_(self) -> np.ndarray:
        """Return the sorted classes, as numbers or booleans if all of them are such."""
        return np.sort(class_values(self.model.schema))

    def predict(self, data: Any) -> np.ndarray:
        """Return one of `classes_` for each row, or text if the model may abstain."""
        if self.model.rule.abstain is not None:
            return self(data)
        return class_values(self.model.schema)[self.model.read_and_answer(data, None).labels]

    def predict_proba(self, data: Any) -> np.ndarray:
        """Return each row's scores, in the order of `classes_`. Scores are not certified."""
        return self.model.predict_proba(data)[:, np.argsort(class_values(self.model.schema))]

    def __setstate__(self, state: dict[str, str]) -> None:
        self.model = _load(Path(__file__).parents[2] / DATA / state["folder"])
        Schema.pandas_types = _pandas_types


@dataclass(frozen=True)
class _FirstPredictor:
    """The model that MLflow gets from `_load_pyfunc`, which models of release 0.1 name."""

    model: Model

    def predict(self, model_input: pd.DataFrame, params: Any = None) -> np.ndarray:
        """Return the labels as text."""
        return Predictor(self.model)(model_input)


def _load_pyfunc(data_path: str) -> _FirstPredictor:
    return _FirstPredictor(_load(Path(data_path)))


def _load(folder: Path) -> Model:
    allowed = os.environ.get("GIBBSCERT_ALLOW_PICKLE", "").lower() in ("true", "1")
    return load_model(folder, allow_pickle=allowed)


def _pandas_types(self: Schema, mlflows_own: Any = Schema.pandas_types) -> list[Any]:
    """MLflow's scoring server asks for these to read a CSV, and has no answer for any type.

    As text, each cell reaches the model as it was written: the code 01 does not become 1.
    """
    if all(isinstance(kind, AnyType) for kind in self.input_types()):
        return [np.dtype(object)] * len(self.inputs)
    return mlflows_own(self)
