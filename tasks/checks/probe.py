"""Quick models with which a check measures how much its finding matters.

They see a sample of the rows, have fixed seeds, and have no say in any claim.
"""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..data.features import Rows
from ..data.schema import Schema
from ..data.table import Table
from ..models.feeding import documents_of
from ..training.text_features import hashed_words

Mistakes = NDArray[np.bool_]
"""For each row, whether a model got it wrong."""

FOLDS = 3
MOST_COLUMNS = 500

_MOST_ROWS = 3_000
_MOST_ROWS_TIMES_CLASSES = 300_000  # every node of a tree has a count for each class
_LARGEST = 1e30  # trees work in single precision
_FEWEST_TOPICS, _MOST_TOPICS = 50, 150
_BUCKETS, _MOST_CHARACTERS = 2**14, 2_000


def probe_size(table: Table) -> int:
    """Return how many rows a probe uses. The table is shuffled, so its first rows are a sample."""
    return min(table.rows, _MOST_ROWS, _MOST_ROWS_TIMES_CLASSES // len(table.schema.classes))


def as_numbers(features: pd.DataFrame) -> NDArray[np.float32]:
    """Return the features as a matrix, with a code for each category and NaN for a gap."""
    columns = [own.cat.codes if own.dtype == "category" else own for _, own in features.items()]
    return np.column_stack(columns).clip(-_LARGEST, _LARGEST).astype(np.float32)


def as_matrix(features: pd.DataFrame, schema: Schema) -> NDArray[np.float32]:
    """Return the features as `as_numbers` does, but with free text as its topics, which go last."""
    if not schema.free_text:
        return as_numbers(features)
    others = features.drop(columns=schema.free_text)
    count = min(max(_FEWEST_TOPICS, 2 * len(schema.classes)), _MOST_TOPICS)
    topics = [topics_of(features, name, count) for name in schema.free_text]
    return np.hstack([as_numbers(others), *topics] if others.shape[1] else topics)


def topics_of(features: pd.DataFrame, name: str, count: int) -> NDArray[np.float32]:
    """Return up to `count` numbers for each text: the main directions of its words' TF-IDF.

    The codes of a column of free text would tell a model only the texts' alphabetical order.
    """
    from sklearn.feature_extraction.text import TfidfTransformer
    from sklearn.utils.extmath import randomized_svd

    texts = documents_of(features, name).str[:_MOST_CHARACTERS]
    counts = hashed_words(_BUCKETS).transform(texts)
    counts = counts[:, np.bincount(counts.indices, minlength=_BUCKETS) > 1]
    if not counts.shape[1]:
        return np.zeros((len(texts), 1), np.float32)
    weights: Any = TfidfTransformer(sublinear_tf=True).fit_transform(counts.astype(np.float32))
    directions = randomized_svd(weights, min(count, *weights.shape), n_iter=2, random_state=0)[2]  # pyright: ignore[reportArgumentType]
    return (weights @ directions.T).astype(np.float32)


def forest(columns: int) -> Any:
    """Return a small forest. Like the default learners, it profits from rows that look alike."""
    from sklearn.ensemble import ExtraTreesClassifier

    tried = max(round(columns**0.5), min(columns // 2, 16), 1)
    return ExtraTreesClassifier(30, max_features=tried, random_state=0)  # pyright: ignore[reportArgumentType]


def linear(_columns: int) -> Any:
    """Return a linear model, which sees slanted boundaries that a small forest blurs."""
    from sklearn.impute import SimpleImputer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    filled = SimpleImputer(keep_empty_features=True)
    return make_pipeline(filled, StandardScaler(), LogisticRegression(max_iter=50))


def chances_from(
    model: Callable[[int], Any], matrix: NDArray, labels: NDArray, train: Rows, test: Rows
) -> NDArray[np.float64]:
    """Fit a model on the rows `train`, and return each class's chance for the rows `test`."""
    chances = np.zeros((len(test), int(labels.max()) + 1))
    if len(classes := np.unique(labels[train])) < 2 or not len(test):
        chances[:, classes] = 1
        return chances
    with warnings.catch_warnings(action="ignore"):  # a rough fit will do
        fitted = model(matrix.shape[1]).fit(matrix[train], labels[train])
        chances[:, classes] = fitted.predict_proba(matrix[test])
    return chances


def held_out_chances(
    model: Callable[[int], Any], matrix: NDArray, labels: NDArray, units: Rows
) -> NDArray[np.float64]:
    """Return each class's chance for each row, from a model that saw no row of its unit.

    Rows with a negative label are predicted, and never trained on.
    """
    folds = pd.factorize(units)[0] % FOLDS
    chances = np.zeros((len(labels), int(labels.max()) + 1))
    for fold in range(FOLDS):
        train = np.flatnonzero((folds != fold) & (labels >= 0))
        test = np.flatnonzero(folds == fold)
        chances[test] = chances_from(model, matrix, labels, train, test)
    return chances


def held_out_mistakes(
    model: Callable[[int], Any], matrix: NDArray, labels: NDArray, units: Rows
) -> Mistakes:
    """Return which rows are got wrong by a model that saw no row of their unit."""
    return held_out_chances(model, matrix, labels, units).argmax(axis=1) != labels


def units_of(table: Table, rows: Rows) -> Rows:
    """Return what the plan keeps together for these rows: their groups, or else themselves."""
    return rows if table.groups is None else table.groups[rows]


def standard_error(values: NDArray, units: Rows) -> float:
    """Return the standard error of a mean, where the values of one unit may be dependent."""
    sums = np.bincount(pd.factorize(units)[0], values - values.mean())
    return float(np.sqrt((sums**2).sum() * len(sums) / max(len(sums) - 1, 1)) / len(values))


def is_clearly_worse(
    worse: Mistakes, better: Mistakes, units: Rows, standard_errors: float
) -> bool:
    """Return whether, on the same rows, one model errs more often than luck explains."""
    excess = worse.astype(float) - better
    return bool(excess.mean() > standard_errors * standard_error(excess, units))
