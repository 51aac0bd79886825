"""A model must find 75% of a class. How often does it, after `train_test_split` and after us?

    python benchmarks/plain_split.py TABLE --positive CLASS [--trials 200] [--rows 4000]

Each trial gives both the same few rows of a large table, and takes all the others for the truth.
The labels are in the column `label`.
"""

import argparse
import warnings

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from measuring import print_table
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import precision_score, recall_score
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from tuned_holdout import scaled_columns

from gibbscert.estimator import CertifiedClassifier

RECALL = 0.75


def trial(features: pd.DataFrame, labels: pd.Series, rows: int, seed: int) -> list[list[float]]:
    """The recall and the precision of each way's model, on the other rows."""
    known, later, y, truth = train_test_split(features, labels, train_size=rows, random_state=seed)
    train, test, y_train, y_test = train_test_split(known, y, random_state=seed)
    model = make_pipeline(scaled_columns(), LogisticRegression(max_iter=500)).fit(train, y_train)
    scores = np.sort(model.predict_proba(test[y_test])[:, 1])
    highest_that_passes = scores[int((1 - RECALL) * len(scores))]
    plain = model.predict_proba(later)[:, 1] >= highest_that_passes

    ours = CertifiedClassifier("logistic", require=f"recall(True)>={RECALL}", threshold="auto")
    with warnings.catch_warnings(action="ignore"):
        flagged = ours.fit(known, y).predict(later)
    assert ours.certificate_.meets_limit
    return [[recall_score(truth, one), precision_score(truth, one)] for one in (plain, flagged)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table")
    parser.add_argument("--positive", required=True)
    parser.add_argument("--trials", type=int, default=200)
    parser.add_argument("--rows", type=int, default=4_000)
    options = parser.parse_args()
    features = pd.read_csv(options.table)
    labels = features.pop("label").astype(str) == options.positive
    trials = (delayed(trial)(features, labels, options.rows, n) for n in range(options.trials))
    recalls, precisions = np.array(Parallel(-1)(trials)).T
    print_table(
        ["threshold", "misses the limit", "mean recall", "mean precision"],
        (
            [name, *(f"{one.mean():.1%}" for one in (recall < RECALL, recall, precision))]
            for name, recall, precision in zip(
                ("the highest that passes on a test split", "ours"),
                recalls,
                precisions,
                strict=True,
            )
        ),
    )


if __name__ == "__main__":
    main()
