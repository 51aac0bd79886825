"""Which candidates, validation share and split count should a plan get when it names none?

    python benchmarks/defaults.py FOLDER [--only learners|splits]

It takes 80% of each table in the folder, and scikit-learn's four. Each figure is an ensemble's
bound for one learner alone, so no choice among them has been paid for.
"""

import argparse
import time
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import cut, name_of, print_table, scratch
from sklearn import datasets

from gibbscert.bounds import pooled_from_mean
from gibbscert.estimator import CertifiedClassifier

CANDIDATES = (
    "gradient-boosting",
    "extra-trees",
    "random-forest",
    "logistic",
    "fourier",
    "knn:k=5",
    "svm:C=1,gamma={1}",
    "svm:C=10,gamma={1}",
    "svm:C=10,gamma={2}",
    "svm:C=10,gamma={4}",
)
"""In braces is the multiple of 1 / columns."""
FOLDS, SPLITS = (2, 3, 4, 5, 7), (1, 4, 12, 24, 48)
SMALL, MOST_FOR_SVM = 3_000, 20_000


def bound_of(table: pd.DataFrame, learner: str, folds: int) -> tuple[float, float]:
    """From whole partitions, with the margin of many splits. Also the seconds for each member."""
    splits = folds * (round(20 / folds) if len(table) < SMALL else 1)
    start = time.perf_counter()
    run = fitted(table, learner, scheme="kfold", validation=1 / folds, splits=splits).certificate_
    size, seconds = (len(table) - run.plan.reserved) // folds, time.perf_counter() - start
    return pooled_from_mean(run.validation_error * size, size), seconds / splits


def fitted(table: pd.DataFrame, learner: str, seed: int = 0, **plan: object) -> CertifiedClassifier:
    columns, options = table.shape[1] - 1, {"allow_repeats": True, "seed": seed}
    named = learner.format(*(f"{multiple / columns:.2g}" for multiple in range(5)))
    classifier = CertifiedClassifier(named, subject="gibbs", options=options, n_jobs=-1, **plan)
    with warnings.catch_warnings(action="ignore"):
        return classifier.fit(table.drop(columns="label"), table["label"])


def candidates(tables: dict[str, pd.DataFrame], best: dict[str, str]) -> Iterator[list[str]]:
    for name, table in tables.items():
        tried = [one for one in CANDIDATES if len(table) <= MOST_FOR_SVM or "svm" not in one]
        found = {one: bound_of(table, one, 3) for one in tried}
        best[name] = min(found, key=found.__getitem__)
        shown = {one: f"{bound:.4f} ({seconds:.1f} s)" for one, (bound, seconds) in found.items()}
        yield [name, *(shown.get(one, "–") for one in CANDIDATES)]


def shares(tables: dict[str, pd.DataFrame], best: dict[str, str]) -> Iterator[list[object]]:
    for name, table in tables.items():
        bounds = (f"{bound_of(table, best[name], folds)[0]:.4f}" for folds in FOLDS)
        yield [name, len(table), table["label"].nunique(), best[name], *bounds]


def splits(tables: dict[str, pd.DataFrame], seeds: int = 8) -> Iterator[list[str]]:
    for name, table in tables.items():
        if len(table) <= MOST_FOR_SVM:
            bounds = [
                [
                    fitted(table, "tree", seed, splits=count).certificate_.bound
                    for seed in range(seeds)
                ]
                for count in SPLITS
            ]
            yield [name, *(f"{np.mean(own):.4f} ± {np.std(own, ddof=1):.4f}" for own in bounds)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", choices=["learners", "splits"])
    given, tables, best = parser.parse_args(), {}, {}
    for name in ("iris", "wine", "breast_cancer", "digits"):
        rows = getattr(datasets, f"load_{name}")(as_frame=True).frame
        tables[name] = rows.rename(columns={"target": "label"})
    with scratch() as folder:
        for path in sorted(given.folder.glob("*.csv*")):
            tables[name_of(path)] = pd.read_parquet(cut(path, folder)[0])
    if given.only != "splits":
        print_table(["table", *CANDIDATES], candidates(tables, best))
        header = ["table", "rows", "classes", "learner", *(f"1/{folds}" for folds in FOLDS)]
        print_table(header, shares(tables, best))
    if given.only != "learners":
        print_table(["trees, over 8 seeds", *map(str, SPLITS)], splits(tables))


if __name__ == "__main__":
    main()
