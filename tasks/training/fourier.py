"""The learner `fourier`, which draws the smooth boundaries of an SVM and stores no rows.

An SVM compares each new row with training rows, so it has to keep them. Random Fourier features
approximate the same kernel with waves that are drawn from the seed, so a ridge regression on them
keeps only its weights. Extra trees then supply the detail that a few thousand waves miss.
"""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.kernel_approximation import RBFSampler
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import LabelEncoder
from sklearn.utils import check_array, check_random_state

from .soft_vote import soft_vote

# A replay fits the model again, so these two numbers are part of the bundle's format.
_MOST_RIDGE_ROWS = 25_000  # More would take much memory, and hardly move so few weights.
_SHARPNESS = 3.0  # It turns margins near ±1 into scores that are about as sure as the trees'.


class FourierClassifier(ClassifierMixin, BaseEstimator):
    """The mean of two scores: of a ridge regression on random Fourier features, and of extra trees.

    `n_components` is the number of features. The ridge's penalty is `alpha` divided by the number
    of rows, since few rows need more smoothing. The kernel is exp(−gamma × d² / v), where d is the
    distance between two rows and v the sum of the columns' variances. `n_estimators` and
    `max_leaf_nodes` are the trees', and there may be no trees.
    """

    def __init__(
        self,
        n_components: int = 1_000,
        gamma: float = 1.5,
        alpha: float = 100.0,
        n_estimators: int = 30,
        max_leaf_nodes: int | None = None,
        random_state: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.gamma = gamma
        self.alpha = alpha
        self.n_estimators = n_estimators
        self.max_leaf_nodes = max_leaf_nodes
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Set `model_`, which has only scikit-learn's classes, and so loads without gibbscert."""
        rows = np.asarray(check_array(X), np.float64)
        classes = LabelEncoder().fit(y)
        labels = np.asarray(classes.transform(y))
        parts: list[Any] = [self._fit_waves(rows, labels)]
        if self.n_estimators:
            trees = ExtraTreesClassifier(
                self.n_estimators,
                max_leaf_nodes=self.max_leaf_nodes,
                random_state=self.random_state,
            )
            parts.append(trees.fit(rows, labels))
        self.model_, self.classes_ = soft_vote(parts, classes), classes.classes_
        return self

    def predict(self, X: Any) -> NDArray:
        return self.model_.predict(X)

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        return self.model_.predict_proba(X)

    def _fit_waves(self, rows: NDArray[np.float64], labels: NDArray) -> Pipeline:
        waves = RBFSampler(
            gamma=self.gamma / (float(rows.var(axis=0).sum()) or 1.0),
            n_components=self.n_components,
            random_state=self.random_state,
        ).fit(rows)
        waves.random_weights_ = waves.random_weights_.astype(np.float32)  # to halve the file
        sample = self._sample(labels)
        ridge = RidgeClassifier(self.alpha / len(sample), copy_X=False)
        return make_pipeline(
            waves, _with_scores(ridge.fit(waves.transform(rows[sample]), labels[sample]))
        )

    def _sample(self, labels: NDArray) -> NDArray[np.intp]:
        """Return all the rows of a small table, or a random sample that has every class."""
        drawn = check_random_state(self.random_state).permutation(len(labels))[:_MOST_RIDGE_ROWS]
        return np.union1d(drawn, np.unique(labels, return_index=True)[1])


def without_our_classes(fitted: Any) -> Any:
    """Return a fitted estimator or pipeline, with any FourierClassifier's `model_` for it."""
    if isinstance(fitted, Pipeline):
        name, last = fitted.steps[-1]
        fitted.steps[-1] = (name, without_our_classes(last))
    return fitted.model_ if isinstance(fitted, FourierClassifier) else fitted


def _with_scores(ridge: RidgeClassifier) -> LogisticRegression:
    """Return a model that answers as the ridge does, and scores by the softmax of its margins."""
    # With two classes there is one margin, which stands for itself and for its negative.
    scale = _SHARPNESS * (2 if len(ridge.classes_) == 2 else 1)
    scorer = LogisticRegression()
    scorer.classes_ = ridge.classes_
    scorer.coef_ = scale * np.atleast_2d(ridge.coef_)
    scorer.intercept_ = scale * ridge.intercept_
    return scorer
