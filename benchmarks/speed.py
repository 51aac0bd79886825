"""How fast, and how much memory? Each figure is a ratio of two measurements from this run.

    python benchmarks/speed.py FOLDER [--only PART]

FOLDER has letter.csv.gz, adult.csv.gz and skin.csv.gz, with their labels in the column `label`.
"""

import argparse
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from measuring import gibbscert, print_table, scratch
from sklearn.model_selection import cross_validate
from sklearn.neighbors import KNeighborsClassifier

from gibbscert.bounds import gibbs_bound, optimal_schedule, pooled_limit
from gibbscert.configs import load_plan
from gibbscert.tasks.sampling.splits import Splits
from gibbscert.tasks.steps.certifying import certify_prepared, open_workshop
from gibbscert.tasks.steps.preparing import Prepared, prepare
from gibbscert.tasks.table.features import for_learner
from gibbscert.tasks.training.one_member import untrained_member

Row = tuple[str, float, float, str]
"""What is compared, its two measurements, and their unit."""

KNN = ("--learner", "knn:scale=none", "--scheme", "random", "--validation", 0.2)


def seconds(work: Callable[[], Any], repeats: int = 1) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def cross_validation_seconds(
    estimator: Any, features: Any, prepared: Prepared, numbers: range
) -> float:
    table, plan = prepared.labelled.table, prepared.points[0]
    splits = Splits.of(plan, table.units, table.seed)
    same = [(np.flatnonzero(own), np.flatnonzero(own == 0)) for own in map(splits.copies, numbers)]
    return seconds(lambda: cross_validate(estimator, features, table.labels, cv=same, n_jobs=-1))


def in_process(prepared: Prepared, folder: Path) -> None:
    with open_workshop(prepared, folder) as workshop:
        certify_prepared(prepared, workshop)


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
        estimator = untrained_member(prepared.learners[name], table.schema, seed=0)
        features = for_learner(table.features, "frame")
        theirs = cross_validation_seconds(estimator, features, prepared, range(splits))
        yield (
            f"{splits} fits of {name} on {source}: our command / cross_validate",
            ours.seconds,
            theirs,
            "s",
        )


def growth(data: Path, folder: Path) -> Iterator[Row]:
    skin, tenth, letter = data / "skin.csv.gz", folder / "tenth.csv", data / "letter.csv.gz"
    pd.read_csv(skin).sample(frac=0.1, random_state=0).to_csv(tenth, index=False)
    flags = ("--learner", "knn:scale=none", "--allow-repeats", "--untracked")
    idle, small, large = (
        gibbscert("certify", table, *flags) for table in ("sklearn:iris", tenth, skin)
    )
    yield "1-NN on skin / on a tenth of it", large.seconds, small.seconds, "s"
    yield "the same, peak memory", large.megabytes, small.megabytes, "MB"
    yield (
        "the same, above a run on iris",
        large.megabytes - idle.megabytes,
        small.megabytes - idle.megabytes,
        "MB",
    )
    for flags, count in ((KNN, 1_000), (("--learner", "tree", "--select", 0.1), 20)):
        few, many = (
            gibbscert("certify", letter, *flags, "--splits", n, "--untracked")
            for n in (count, 10 * count)
        )
        yield (
            f"{flags[1]} on letter, {10 * count:,} / {count:,} splits",
            many.seconds,
            few.seconds,
            "s",
        )
        yield "the same, peak memory", many.megabytes, few.megabytes, "MB"


def commands(data: Path, folder: Path) -> Iterator[Row]:
    flags = (data / "letter.csv.gz", *KNN, "--subject", "gibbs", "--untracked")
    sweep = seconds(lambda: gibbscert("sweep", *flags, "--splits", "1,10,100,1000"), 3)
    largest = seconds(lambda: gibbscert("certify", *flags, "--splits", 1_000), 3)
    yield "sweep over 1, 10, 100 and 1,000 splits / its largest run", sweep, largest, "s"
    gibbscert("certify", *flags, "--out", folder / "audited")
    audit = seconds(lambda: gibbscert("audit", folder / "audited", "--untracked"), 5)
    bound = seconds(lambda: gibbscert("bound", "--errors", "3,9", "--size", 500), 5)
    yield "audit of a bundle alone / gibbscert bound", audit, bound, "s"


def tracking(data: Path, folder: Path) -> Iterator[Row]:
    demo = ("certify", Path(__file__).parents[1] / "configs" / "demo.yaml")
    plain = seconds(lambda: gibbscert(*demo, "--untracked"), 3)
    yield "demo, in a new workspace / untracked", gibbscert(*demo).seconds, plain, "s"
    yield "demo, in a used workspace / untracked", gibbscert(*demo).seconds, plain, "s"
    pages = [sys.executable, "-u", "-m", "gibbscert.cli", "ui", "--no-browser"]
    with subprocess.Popen(pages, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as servers:
        next(line for line in servers.stdout or () if line.startswith(b"Ctrl-C"))
        try:
            yield "demo, with the servers up / untracked", gibbscert(*demo).seconds, plain, "s"
        finally:
            servers.terminate()


PARTS = {part.__name__: part for part in (bounds, neighbours, fits, growth, commands, tracking)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", choices=PARTS, action="append")
    options = parser.parse_args()
    with scratch() as folder:
        rows = (
            (name, f"{first:.4g} {unit}", f"{second:.4g} {unit}", f"{first / second:.3g}")
            for part in options.only or PARTS
            for name, first, second, unit in PARTS[part](options.folder, folder)
        )
        print_table(["first / second", "first", "second", "ratio"], rows)


if __name__ == "__main__":
    main()
