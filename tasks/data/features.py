"""Work with features, whichever of their two forms they have.

Features are either a frame of float64 and category columns, or a sparse matrix of numbers. Free
text is held as categories too, and only the schema tells it from them.
"""

from typing import Any, cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from .schema import Container

Features = pd.DataFrame | sparse.csr_array
Rows = NDArray[np.intp]
Labels = NDArray[np.int16]
"""Indices into a schema's classes."""


def shape_of(features: Features) -> tuple[int, int]:
    """Return the numbers of rows and of columns."""
    return cast(tuple[int, int], features.shape)


def row_count(features: Features) -> int:
    """Return the number of rows. A sparse matrix has no `len`."""
    return shape_of(features)[0]


def take(features: Features, rows: Rows) -> Features:
    """Return these rows, numbered from 0 again."""
    if isinstance(features, pd.DataFrame):
        return features.take(rows).reset_index(drop=True)
    return features[rows]


def numbers_of(features: Features) -> NDArray[np.float64]:
    """Return the numeric columns as a dense matrix."""
    if isinstance(features, pd.DataFrame):
        return features.select_dtypes("number").to_numpy(np.float64)
    return features.toarray()


def texts_of(features: Features) -> list[pd.Series]:
    """Return the columns of categories and of free text. A sparse matrix has none."""
    if isinstance(features, pd.DataFrame):
        return [column for _, column in features.select_dtypes("category").items()]
    return []


def for_learner(features: Features, container: Container) -> Any:
    """Return the features in the container that a learner takes.

    Text goes as plain objects, because a category dtype would carry the vocabulary of the
    validation rows into training.
    """
    if not isinstance(features, pd.DataFrame):
        return features
    if container == "sparse":
        return sparse.csr_array(numbers_of(features))
    texts = {column.name: object for column in texts_of(features)}
    frame = features.astype(texts) if texts else features.copy(deep=False)
    return frame.to_numpy() if container == "array" else frame
