"""A LightGBM or XGBoost model in its library's own format, which is asked as a classifier."""

import sys
from contextlib import redirect_stdout
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax


@dataclass(frozen=True)
class BoosterModel:
    """Trees that give chances, and know their classes only as 0, 1, 2 and so on."""

    library: Literal["lightgbm", "xgboost"]
    content: bytes
    """The model's file, which later versions of the library can read too."""
    class_count: int = 2
    rounds: int = 0
    """How many of XGBoost's rounds are used. With 0, all are."""
    from_margins: bool = False
    """XGBoost's `multi:softmax` gives no chances, so they are made from its margins."""

    @cached_property
    def loaded(self) -> Any:
        """The library's own `Booster`."""
        if self.library == "xgboost":
            import xgboost

            return xgboost.Booster(model_file=bytearray(self.content))
        import lightgbm

        with redirect_stdout(sys.stderr):  # it prints warnings, and standard output is for results
            return lightgbm.Booster(model_str=self.content.decode())

    @property
    def classes_(self) -> NDArray[np.int64]:
        """The numbers of the classes."""
        return np.arange(self.class_count)

    def predict(self, rows: Any) -> NDArray[np.intp]:
        """Return the number of each row's likeliest class."""
        return self.predict_proba(rows).argmax(axis=1)

    def predict_proba(self, rows: Any) -> NDArray[np.float64]:
        """Return each row's chance of each class."""
        if self.library == "xgboost":
            import xgboost

            given = self.loaded.predict(
                xgboost.DMatrix(rows, enable_categorical=True),
                output_margin=self.from_margins,
                iteration_range=(0, self.rounds),
            )
        else:
            given = self.loaded.predict(rows)
        chances = np.asarray(given, np.float64).reshape(len(rows), -1)
        if self.from_margins:
            return softmax(chances, axis=1)
        return np.hstack([1 - chances, chances]) if chances.shape[1] == 1 else chances
