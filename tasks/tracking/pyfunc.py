"""What MLflow calls to load a certified model. It ships with the model.

Models of release 0.1 name this very module, so it stays here for when they meet an installed one.
"""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..model.served import Model
from ..model.storage import load_model


@dataclass(frozen=True)
class _Predictor:
    model: Model

    def predict(self, model_input: pd.DataFrame, params: Any = None) -> np.ndarray:
        return self.model.predict(model_input).astype(object)


def _load_pyfunc(data_path: str) -> _Predictor:
    allowed = os.environ.get("GIBBSCERT_ALLOW_PICKLE", "").lower() in ("true", "1")
    return _Predictor(load_model(Path(data_path), allow_pickle=allowed))
