"""How fast, and how much memory? Each figure is a ratio of two measurements from this run.

    python benchmarks/speed.py FOLDER [--only PART]

FOLDER has letter.csv.gz, adult.csv.gz and electricity.csv.gz, with their labels in `label`.
"""

import os
import timeit
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd
from measuring import ROOT, Row, gibbscert, made_up, print_ratios, python, released, seconds
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_validate
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from gibbscert.bounds import gibbs_bound, optimal_schedule, pooled_limit
from gibbscert.configs import load_plan
from gibbscert.estimator import load
from gibbscert.tasks.data.features import for_learner
from gibbscert.tasks.pipeline.prepare import Prepared, prepare
from gibbscert.tasks.pipeline.steps import certify_once
from gibbscert.tasks.producers.producer import Workplace
from gibbscert.tasks.splits.splits import Splits
from gibbscert.tasks.training.fit_member import untrained_member
from gibbscert.tasks.training.learners import build_learner

KNN = ("--learner", "knn:scale=none", "--scheme", "random", "--validation", 0.2)


def cross_validation_seconds(
    estimator: Any, features: Any, prepared: Prepared, numbers: range
) -> float:
    table, plan = prepared.labelled.table, prepared.points[0]
    splits = Splits.of(plan, table.units, table.seed)
    same = [(np.flatnonzero(own), np.flatnonzero(own == 0)) for own in map(splits.copies, numbers)]
    return seconds(lambda: cross_validate(estimator, features, table.labels, cv=same, n_jobs=-1))


def in_process(prepared: Prepared, folder: Path) -> None:
    certify_once(prepared, Workplace(folder))


def bounds(data: Path, folder: Path) -> Iterator[Row]:
    counts = np.random.default_rng(0).binomial(1_000, 0.1, 1_000)
    yield (
        "pooled bound of 1,000 members / 50 ms",
        1e3 * seconds(lambda: gibbs_bound(counts, 1_000), 5),
        50,
        "ms",
    )
    yield (
        "dynamic program at s = 10⁶ / 2 s",
        1e3 * seconds(lambda: optimal_schedule(10**8, 10**6, 10_000), 5),
        2_000,
        "ms",
    )
    widths = [
        (
            gibbs_bound([k] * s, n, 1_000).bound - k / n,
            pooled_limit(k, n, fraction=s / 1_000) - k / n,
        )
        for n in (1_000, 10_000)
        for k in (10, 30, 150, n // 2)
        for s in (1_000, 100, 10)
    ]
    width, limit = max(widths, key=lambda pair: pair[0] / pair[1])
    yield (
        "pooled width / the limit, worst of 24 from 10 errors up",
        100 * width,
        100 * limit,
        "points",
    )


def neighbours(data: Path, folder: Path) -> Iterator[Row]:
    letter = data / "letter.csv.gz"
    plan = load_plan(
        letter, learner="knn:scale=none", scheme="random", splits=1_000, validation=0.2
    )
    prepared = prepare(plan)
    features, turns = np.asarray(prepared.labelled.table.features), []
    for first in range(0, 1_000, 100):  # in turns, so that a busy spell slows both sides
        tenth = range(first, first + 100)
        turns.append(
            (
                10 * cross_validation_seconds(KNeighborsClassifier(1), features, prepared, tenth),
                seconds(lambda: in_process(prepared, folder)),
                gibbscert("certify", letter, *KNN, "--splits", 1_000, "--untracked").seconds,
            )
        )
    theirs, ours, whole = np.mean(turns, axis=0)
    yield "1,000 splits of 1-NN on letter: cross_validate / ours in process", theirs, ours, "s"
    yield "the same: cross_validate / our whole command", theirs, whole, "s"


def fits(data: Path, folder: Path) -> Iterator[Row]:
    """Enough fits to take scikit-learn a minute on two cores."""
    for name, source, splits in (
        ("svm", "letter", 48),
        ("gradient-boosting", "adult", 150),
        ("random-forest", "adult", 72),
    ):
        file = data / f"{source}.csv.gz"
        prepared = prepare(load_plan(file, learner=name, splits=splits))
        table = prepared.labelled.table
        ours = gibbscert("certify", file, "--learner", name, "--splits", splits, "--untracked")
        estimator = untrained_member(build_learner(name), table.schema, seed=0)
        features = for_learner(table.features, "frame")
        theirs = cross_validation_seconds(estimator, features, prepared, range(splits))
        yield (
            f"{splits} fits of {name} on {source}: our command / cross_validate",
            ours.seconds,
            theirs,
            "s",
        )


def commands(data: Path, folder: Path) -> Iterator[Row]:
    flags = (data / "letter.csv.gz", *KNN, "--subject", "gibbs", "--untracked")
    sweep = seconds(lambda: gibbscert("sweep", *flags, "--splits", "1,10,100,1000"), 3)
    largest = seconds(lambda: gibbscert("certify", *flags, "--splits", 1_000), 3)
    yield "sweep over 1, 10, 100 and 1,000 splits / its largest run", sweep, largest, "s"
    gibbscert("certify", *flags, "--out", folder / "audited")
    audit = seconds(lambda: gibbscert("audit", folder / "audited", "--untracked"), 5)
    bound = seconds(lambda: gibbscert("bound", "--errors", "3,9", "--size", 500), 5)
    yield "audit of a bundle alone / gibbscert bound", audit, bound, "s"


def million(data: Path, folder: Path) -> Iterator[Row]:
    """A million rows of 20 columns, against `plain.py`."""
    table, plain = made_up(folder / "million.csv", 1_000_000, 20), ROOT / "benchmarks/plain.py"
    flags = ("--learner", "logistic", "--splits", 2, "--untracked")
    for workers in (1, 2):
        bundle = folder / f"million-{workers}"
        theirs = python(plain, "validate", table, workers)
        ours = gibbscert("certify", table, *flags, "--workers", workers, "--out", bundle)
        name = f"a million rows, {workers} at a time: ours / pandas and cross_validate"
        yield name, ours.seconds, theirs.seconds, "s"
        yield "the same, peak memory", ours.megabytes, theirs.megabytes, "MB"
    rows = pd.read_csv(table, nrows=10_000)
    pipeline = make_pipeline(StandardScaler(), LogisticRegression())
    joblib.dump(pipeline.fit(rows.drop(columns="label"), rows["label"]), folder / "pipeline")
    theirs = python(plain, "predict", table, folder / "pipeline")
    ours = python("-m", "gibbscert.cli", "predict", folder / "million-1", table)
    yield "predicting them: ours / pandas and a pipeline", ours.seconds, theirs.seconds, "s"
    yield "the same, peak memory", ours.megabytes, theirs.megabytes, "MB"


def one_row(data: Path, folder: Path) -> Iterator[Row]:
    """The bare pipeline is a member's: it fills gaps, scales, encodes and predicts."""
    for name in ("letter", "adult"):
        file, bundle = data / f"{name}.csv.gz", folder / name
        gibbscert("certify", file, "--learner", "logistic", "--untracked", "--out", bundle)
        model, row = load(bundle), pd.read_csv(file, nrows=1).drop(columns="label")
        pipeline = next(iter(model.members["logistic"].packed.values())).load()
        calls = [partial(one.predict, row) for one in (model, pipeline)]
        turns = [[timeit.timeit(call, number=50) for call in calls] for _ in range(21)]
        ours, theirs = 1e3 * np.median(turns, axis=0) / 50
        yield f"one row of {name}: a loaded bundle / its bare pipeline", ours, theirs, "ms"


def walk(data: Path, folder: Path) -> Iterator[Row]:
    """Both are whole commands, which read the file. Each of ours has a workspace with no fits."""
    table = data / "electricity.csv.gz"
    for learner in ("logistic", "gradient-boosting", "random-forest"):
        os.environ["GIBBSCERT_HOME"] = str(folder / learner)
        plan = ("--time", "time", "--learner", learner, "--accept", "rising-surprises")
        ours = gibbscert("certify", table, *plan, "--untracked")
        fits = len(ours.output["next_period"]["rates"]) + 1
        theirs = python(ROOT / "benchmarks" / "plain_walk.py", table, learner, fits)
        yield f"{fits} fits of {learner}: ours / TimeSeriesSplit", ours.seconds, theirs.seconds, "s"


def tracking(data: Path, folder: Path) -> Iterator[Row]:
    """Both versions take turns at a run of about a minute."""
    plan = ("certify", data / "adult.csv.gz", "--learner", "gradient-boosting", "--splits", 100)

    def added(source: Path | None, home: Path) -> list[float]:
        os.environ["GIBBSCERT_HOME"] = str(home)
        new = gibbscert(*plan, source=source).seconds
        untracked = gibbscert(*plan, "--untracked", source=source).seconds
        return [new - untracked, gibbscert(*plan, source=source).seconds - untracked]

    sources = {"ours": None, "released": released("0.2", folder)}
    turns = [
        [added(source, folder / f"{name}-{turn}") for name, source in sources.items()]
        for turn in range(3)
    ]
    for state, (ours, old) in zip(("new", "used"), np.median(turns, axis=0).T, strict=True):
        yield f"what tracking adds, in a {state} workspace: ours / version 0.2", ours, old, "s"


if __name__ == "__main__":
    print_ratios(__doc__, bounds, neighbours, fits, million, one_row, commands, walk, tracking)
