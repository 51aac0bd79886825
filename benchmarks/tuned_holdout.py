"""What a careful user of scikit-learn would do: tune on the training rows, and test once."""

from typing import Any

import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import ExtraTreesClassifier, HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

from gibbscert.bounds import clopper_pearson

_MOST_SVM_ROWS = 20_000


def scaled_columns() -> Any:
    return make_column_transformer(
        (StandardScaler(), make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )


def tuned_holdout_bound(rows: pd.DataFrame, share: float, seed: int) -> float:
    """Clopper-Pearson's, on a `share` of the rows, with nothing paid for the search."""
    training, holdout = train_test_split(rows, test_size=share, random_state=seed)
    pipeline = Pipeline([("columns", scaled_columns()), ("model", LogisticRegression())])
    search = GridSearchCV(pipeline, _grid(*rows.shape, seed), cv=3, n_jobs=-1, error_score="raise")
    search.fit(training.drop(columns="label"), training["label"])
    is_wrong = search.predict(holdout.drop(columns="label")) != holdout["label"]
    return clopper_pearson(int(is_wrong.sum()), len(holdout))


def _grid(rows: int, columns: int, seed: int) -> list[dict[str, Any]]:
    """Our default families, each with settings that include ours."""
    boosting = HistGradientBoostingClassifier(
        early_stopping=False, l2_regularization=1.0, random_state=seed
    )
    grid = [
        {"model": [LogisticRegression(max_iter=500)], "model__C": [0.1, 1, 10]},
        {
            "model": [ExtraTreesClassifier(50, random_state=seed)],
            "model__max_features": ["sqrt", 0.6],
        },
        {"model": [boosting], "model__max_leaf_nodes": [12, 31]},
    ]
    gammas = [factor / (columns - 1) for factor in (1, 2, 4)]
    svm = {"model": [SVC()], "model__C": [10, 100], "model__gamma": gammas}
    return grid + [svm] * (rows <= _MOST_SVM_ROWS)
