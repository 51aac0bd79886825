"""How often the checks stop flawed and honest tables, and what they add to a run.

    python benchmarks/checks.py [--trials 12] [--time TABLE ...]

A TABLE has the class in `label`. `validity.py` runs the trials too.
"""

import argparse
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import flawed_tables as made
import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from measuring import gibbscert, name_of, print_table, scratch, seconds
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression

from gibbscert.configs import Plan
from gibbscert.estimator import Certificate, certify_holdout
from gibbscert.tasks.checks.check import BeforeTraining
from gibbscert.tasks.checks.check_table import CHECKS, check_before_training
from gibbscert.tasks.data.cells import cells_from_frame
from gibbscert.tasks.data.readers.files import read_cells
from gibbscert.tasks.models.served import Model
from gibbscert.tasks.pipeline.prepare import prepare
from gibbscert.tasks.pipeline.steps import certify_once
from gibbscert.tasks.producers.labelled import read_labelled
from gibbscert.tasks.producers.producer import Workplace

Trial = Callable[[np.random.Generator], tuple[bool, bool]]
"""Returns whether a check objects, and whether the claim would be false if it were overruled."""

MOST_FALSE_STOPS = 0.01
SIZES = (150, 600, 2_500)


def objects(certificate: Certificate) -> bool:
    return any(check.outcome == "allowed" for check in certificate.checks)


def is_false(certificate: Certificate, model: Model | Any, future: pd.DataFrame) -> bool:
    """Of the requirement on precision if there is one, and otherwise of the error."""
    answers = np.asarray(model.predict(future.drop(columns="label")))
    if certificate.required:
        return (future["label"][answers == "yes"] == "yes").mean() < certificate.required[0].bound
    return (answers != future["label"]).mean() > certificate.bound


def trained(tables: Callable[..., made.Tables], *strength: float, **settings: Any) -> Trial:
    def trial(random: np.random.Generator) -> tuple[bool, bool]:
        rows, future = tables(random, *strength)
        with scratch() as folder:
            rows.to_csv(file := folder / "rows.csv", index=False)
            quick = {"learner": "extra-trees", "splits": 2, "workers": 1, "accept": CHECKS}
            prepared = prepare(Plan.checked({"data": str(file), **quick, **settings}))
            run = certify_once(prepared, Workplace(folder, workers=1))
            return objects(run.certificate), is_false(run.certificate, run.model, future)

    return trial


def model_of_seen_rows(share: float) -> Trial:
    """A forest, of whose holdout this share were training rows."""

    def trial(random: np.random.Generator) -> tuple[bool, bool]:
        training, new, future = (made.cases(count, random) for count in (1_000, 1_000, 5_000))
        model = RandomForestClassifier(30, random_state=0)
        model.fit(training[made.MEASURES], training["label"])
        seen = round(1_000 * share)
        rows = pd.concat([training[:seen], new[seen:]])
        found = certify_holdout(
            model, rows[made.MEASURES], rows["label"], options={"accept": CHECKS}
        )
        return objects(found), is_false(found, model, future)

    return trial


def model_on_sources(count: int) -> Trial:
    """A sound model, whose holdout measures this many cases again and again."""

    def trial(random: np.random.Generator) -> tuple[bool, bool]:
        training, (rows, future) = made.cases(1_000, random), made.sources(random, count, 0.8)
        model = LogisticRegression().fit(training[made.MEASURES], training["label"])
        X, options = rows.drop(columns="label"), {"accept": CHECKS}
        found = certify_holdout(model, X, rows["label"], options=options)
        return objects(found), is_false(found, model, future.drop(columns="tag"))

    return trial


FLAWS: dict[str, dict[str, Trial]] = {
    "sources, named by a column": {
        f"{count} of them, noise {noise}": trained(made.sources, count, noise)
        for count, noise in ((10, 0.4), (50, 0.4), (50, 1.5), (500, 0.8))
    },
    "the same for a `--model`": {
        f"{count} of them": model_on_sources(count) for count in (25, 400)
    },
    "near copies and clumps": {
        f"{times} of each, noise {noise}": trained(made.clumps, times, noise)
        for times, noise in ((80, 0.02), (4, 0.02), (4, 0.2), (4, 0.3), (4, 0.5))
    },
    "doubtful rows unlabelled": {
        f"{share:.0%} of them": trained(made.doubtful_rows_unlabelled, share)
        for share in (0.9, 0.5, 0.2)
    },
    "a column filled in afterwards": {
        f"for {share:.0%} of the positives": trained(made.leak, share)
        for share in (1, 0.85, 0.7, 0.3)
    },
    "drift along a date": {
        f"a turn of {turn} radians": trained(made.dated_drift, turn) for turn in (2.5, 1.5, 0.7)
    },
    "a `--model` that saw the rows": {
        f"{share:.0%} of them": model_of_seen_rows(share) for share in (1, 0.8, 0.4)
    },
    "undersampling, with precision required": {
        f"to {ratio}:1": trained(made.undersampled, ratio, require="precision(yes)>=0.3")
        for ratio in (1, 2)
    },
}


def run_trial(trial: Trial, seed: int) -> tuple[bool, bool]:
    with warnings.catch_warnings(action="ignore"):
        return trial(np.random.default_rng(seed))


def objections_to(rows: pd.DataFrame) -> set[str]:
    plan, cells = Plan(target="label"), cells_from_frame(rows)
    checks = check_before_training(
        BeforeTraining(plan, read_labelled(cells, plan, "rows").table, cells)
    )
    return {check.name for check in checks if check.outcome == "stop"}


def honest_trial(kind: str, seed: int) -> set[str]:
    return objections_to(made.HONEST[kind](np.random.default_rng(seed), SIZES[seed % len(SIZES)]))


def flawed(trials: int, parallel: Parallel) -> None:
    def rows() -> Iterator[list[str]]:
        for flaw, strengths in FLAWS.items():
            for place, (strength, trial) in enumerate(strengths.items()):
                found = parallel(delayed(run_trial)(trial, seed) for seed in range(trials))
                stopped, false = np.transpose(found)
                shares = (f"{one.mean():.0%}" for one in (false, stopped, false & ~stopped))
                yield ["" if place else flaw, strength, *shares]

    print_table(["flaw", "strength", "false if unchecked", "stopped", "passes, and false"], rows())


def honest(trials: int, parallel: Parallel) -> float:
    """Return the share of all the honest tables that are stopped."""
    found = {
        kind: parallel(delayed(honest_trial)(kind, seed) for seed in range(trials))
        for kind in made.HONEST
    }
    print_table(
        ["honest tables", f"stopped, of {trials}", "by"],
        (
            [kind, sum(map(bool, own)), ", ".join(sorted(set().union(*own)))]
            for kind, own in found.items()
        ),
    )
    return float(np.mean([bool(one) for own in found.values() for one in own]))


def time_taken(files: list[Path]) -> None:
    def row(file: Path, folder: Path) -> list[str]:
        plan = Plan(data=str(file), target="label", accept=CHECKS)
        cells = read_cells(plan.source, plan)
        table = read_labelled(cells, plan, file.name).table
        checking = seconds(lambda: check_before_training(BeforeTraining(plan, table, cells)), 3)
        flags = ("--target", "label", "--accept", ",".join(CHECKS), "--untracked")
        whole = gibbscert("certify", file, *flags, "--out", folder / name_of(file)).seconds
        return [
            name_of(file),
            f"{checking:.2f} s",
            f"{whole:.1f} s",
            f"{checking / (whole - checking):.0%}",
        ]

    with scratch() as folder:
        header = ["table", "all the checks", "an untracked default run", "added"]
        print_table(header, (row(file, folder) for file in files))


def report(trials: int, parallel: Parallel) -> bool:
    """Print both tables, and return whether few enough honest tables were stopped."""
    flawed(trials, parallel)
    return honest(5 * trials, parallel) <= MOST_FALSE_STOPS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=12, help="five times as many honest tables")
    parser.add_argument(
        "--time", type=Path, nargs="+", metavar="TABLE", help="only time the checks"
    )
    options = parser.parse_args()
    if options.time:
        time_taken(options.time)
    elif not report(options.trials, Parallel(-1)):
        raise SystemExit("Too many honest tables were stopped.")


if __name__ == "__main__":
    main()
