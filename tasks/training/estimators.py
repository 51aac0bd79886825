"""Handle any library's estimator alike: its parts, its options, a fresh copy, and its seeds.

LightGBM, XGBoost and CatBoost depart from scikit-learn's rules, and are allowed for here.
"""

import difflib
import inspect
import random
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import joblib
import numpy as np
import pandas as pd
from threadpoolctl import ThreadpoolController

from ...configs.record import digest
from ..splits.streams import Stream, below


def parts_of(value: Any) -> Iterator[Any]:
    """Yield a setting and all that is nested in it, down into a search's grid."""
    yield value
    if hasattr(value, "get_params") and not isinstance(value, type):
        value = value.get_params(deep=False)
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, np.ndarray) and value.dtype == object:
        value = value.tolist()
    if isinstance(value, list | tuple | set):
        for item in value:
            yield from parts_of(item)


def library_of(part: Any) -> str:
    """Return the top package of a class or function, or else of the value's class."""
    named = part if hasattr(part, "__qualname__") else type(part)
    return str(getattr(named, "__module__", "")).partition(".")[0]


LIBRARIES = ("lightgbm", "xgboost", "catboost")
_TOUCHES_FILES = re.compile(r"file|_dir$|put_borders|snapshot")


def counts_classes_from_zero(estimator: Any) -> bool:
    """Return whether it takes only the labels 0, 1, 2, … with none absent, as XGBoost does."""
    return any(library_of(part) == "xgboost" for part in parts_of(estimator))


def options_of(estimator: Any) -> set[str]:
    """Return the names of the options that a plan may set.

    CatBoost tells only those that were set. Its options for files are left out, since a replay must
    not write where a bundle says.
    """
    if library_of(estimator) != "catboost":
        return set(estimator.get_params())
    named = inspect.signature(type(estimator)).parameters
    return {name for name in named if not _TOUCHES_FILES.search(name)}


def passes_on(estimator: Any, option: str) -> bool:
    """Return whether a booster may take this option, though its class does not list it.

    It hands such options to its library, which ignores those that it does not know. So one that
    looks like a misspelling is not passed on, and nor is one that names a file.
    """
    if library_of(estimator) not in ("lightgbm", "xgboost") or _TOUCHES_FILES.search(option):
        return False
    return not difflib.get_close_matches(option, options_of(estimator), cutoff=0.88)


def fresh_copy(estimator: Any) -> Any:
    """Return an unfitted copy. `clone` refuses a CatBoost whose options hold a list."""
    from sklearn.base import clone

    if library_of(estimator) == "catboost":
        return type(estimator)(**estimator.get_params())
    return clone(estimator)


def name_categories(estimator: Any, rows: Any) -> None:
    """Tell CatBoost which columns are categories, since it does not go by their types."""
    if library_of(estimator) == "catboost" and isinstance(rows, pd.DataFrame):
        estimator.set_params(cat_features=list(rows.select_dtypes("category").columns))


def tame(part: Any, seed: int) -> None:
    """Hold a booster to one core and this seed, and keep CatBoost from leaving a folder behind."""
    if library_of(part) == "catboost":
        part.set_params(thread_count=1, allow_writing_files=False)
        if not part.get_params().keys() & {"random_state", "random_seed"}:
            part.set_params(random_seed=seed)
    elif library_of(part) in LIBRARIES:
        part.set_params(n_jobs=1)


def seeded_copy(estimator: Any, seed: int) -> Any:
    """Return an untrained copy in which every `random_state` is set and every `n_jobs` is 1.

    That goes beyond `get_params`, to a search's splitter and the estimators in its grid.
    """
    copy = fresh_copy(estimator)
    for part in parts_of(copy):
        if isinstance(part, type):
            continue
        if not hasattr(part, "get_params"):
            if getattr(part, "random_state", seed) is None:
                part.random_state = seed
            continue
        settings = part.get_params(deep=False)
        if settings.get("random_state", seed) is None:
            part.set_params(random_state=seed)
        if settings.get("n_jobs") is not None:
            part.set_params(n_jobs=1)
        tame(part, seed)
    return copy


def member_seed(run_seed: int, learner: str, split: int) -> int:
    """Return the seed of one member, which no other member of the run has a say in."""
    return below(2**31, run_seed, Stream.LEARNERS, int(digest(learner)[:8], 16), split + 1)


@contextmanager
def repeatable(seed: int) -> Iterator[None]:
    """Make an estimator do the same in this block on any machine, and keep its warnings quiet.

    The global generators are seeded for what has no seed to set, such as `mutual_info_classif`,
    and put back after. With one thread, sums come out alike, and workers still fill the cores.
    """
    numpy_state = np.random.get_state()
    python_state = random.getstate()
    np.random.seed(seed)
    random.seed(seed)
    try:
        with (
            _thread_pools().limit(limits=1),
            joblib.parallel_config("sequential"),  # another process would have another seed
            warnings.catch_warnings(action="ignore"),
        ):
            yield
    finally:
        np.random.set_state(numpy_state)
        random.setstate(python_state)


@cache
def _thread_pools() -> ThreadpoolController:
    """Find them once, after the learners' libraries are loaded, because that is slow."""
    return ThreadpoolController()
