"""Where LightGBM, XGBoost and CatBoost depart from scikit-learn's rules."""

import inspect
import re
from typing import Any

import pandas as pd

from .parts import library_of, parts_of

LIBRARIES = ("lightgbm", "xgboost", "catboost")
_TOUCHES_FILES = re.compile(r"file|_dir$|put_borders|snapshot")


def counts_classes_from_zero(estimator: Any) -> bool:
    """XGBoost takes no other labels, and none may be absent."""
    return any(library_of(part) == "xgboost" for part in parts_of(estimator))


def options_of(estimator: Any) -> set[str]:
    """CatBoost tells only those that were set. A replay must not write where a bundle says."""
    if library_of(estimator) != "catboost":
        return set(estimator.get_params())
    named = inspect.signature(type(estimator)).parameters
    return {name for name in named if not _TOUCHES_FILES.search(name)}


def fresh_copy(estimator: Any) -> Any:
    """Unfitted. `clone` refuses a CatBoost whose options hold a list."""
    from sklearn.base import clone

    if library_of(estimator) == "catboost":
        return type(estimator)(**estimator.get_params())
    return clone(estimator)


def name_categories(estimator: Any, rows: Any) -> None:
    """CatBoost does not go by the columns' types."""
    if library_of(estimator) == "catboost" and isinstance(rows, pd.DataFrame):
        estimator.set_params(cat_features=list(rows.select_dtypes("category").columns))


def tame(part: Any, seed: int) -> None:
    """Each takes every core unless it is told otherwise, and CatBoost leaves a folder behind."""
    if library_of(part) == "catboost":
        part.set_params(thread_count=1, allow_writing_files=False)
        if not part.get_params().keys() & {"random_state", "random_seed"}:
            part.set_params(random_seed=seed)
    elif library_of(part) in LIBRARIES:
        part.set_params(n_jobs=1)
