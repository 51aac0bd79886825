"""Make a fit depend on its rows and one seed alone."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import joblib
import numpy as np

from .boosters import fresh_copy, tame
from .parts import parts_of


def seeded_copy(estimator: Any, seed: int) -> Any:
    """An untrained copy in which every `random_state` is set and every `n_jobs` is 1.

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


@contextmanager
def seeded_globals(seed: int) -> Iterator[None]:
    """For what has no seed to set, such as `mutual_info_classif`. They are put back after."""
    numpy_state, python_state = np.random.get_state(), random.getstate()
    np.random.seed(seed)
    random.seed(seed)
    try:
        with joblib.parallel_config("sequential"):  # another process would have another seed
            yield
    finally:
        np.random.set_state(numpy_state)
        random.setstate(python_state)
