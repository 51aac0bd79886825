"""Does a choice among columns of predictions keep the promise, and how fast is it?

python benchmarks/leaderboard.py [--tables N] [--speed] [--judges FILE]

Every model's true error is known. "Unpaid" is the chosen model's bound had it been the only one,
or with groups had rows been counted. FILE is a table with a `query`, a `label` and `judge_*`.
"""

import argparse
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from measuring import gibbscert, print_table, scratch, seconds
from scipy.stats import beta
from validity import most_failures

from gibbscert.estimator import certify_predictions
from gibbscert.tasks.checks.check_table import CHECKS


@dataclass(frozen=True)
class Case:
    errors: np.ndarray
    """Each model's true error. The first is a best one."""
    units: int
    rows_each: int = 1
    """A model is wrong on all of a group's rows or on none."""
    options: dict[str, Any] = field(default_factory=dict)


NEARLY_EQUAL = np.linspace(0.2, 0.205, 100)
CASES = {
    "the best of 100 nearly equal models": Case(NEARLY_EQUAL, 400),
    "the same, by cost": Case(NEARLY_EQUAL, 400, options={"cost": {"a": 3}}),
    "the ensemble of the best 10 of them": Case(NEARLY_EQUAL, 400, options={"select": 0.1}),
    "20 equal models, in 40 groups of 10 rows": Case(np.full(20, 0.2), 40, 10, {"group": "query"}),
    "20 models from 10% to 40%": Case(np.linspace(0.1, 0.4, 20), 400),
}


class Trial(NamedTuple):
    is_false: bool
    any_is_false: bool
    best_is_dropped: bool
    unpaid_is_false: bool
    left: int


def trial(case: Case, seed: int) -> Trial:
    random = np.random.default_rng(seed)
    is_wrong = random.random((case.units, len(case.errors))) < case.errors
    is_wrong = is_wrong.repeat(case.rows_each, axis=0)
    is_a = random.random(len(is_wrong)) < 0.5
    table = pd.DataFrame(np.where(is_a[:, None] ^ is_wrong, "a", "b")).add_prefix("m")
    table = table.assign(
        label=np.where(is_a, "a", "b"), query=np.arange(len(table)) // case.rows_each
    )
    # The checks only withhold, so the bounds must hold without them.
    options = {"predictions": "m*", "accept": CHECKS} | case.options
    with warnings.catch_warnings(action="ignore"):
        certificate, chosen = certify_predictions(table, "label", options=options)

    error_of = dict(zip(table.columns, case.errors, strict=False))
    true_error = np.mean([error_of[name] for name in chosen])
    mean_cost = (case.options["cost"]["a"] + 1) / 2 if "cost" in case.options else 1
    standings = {model.name: model for model in certificate.leaderboard}
    mistakes = round(certificate.validation_error * len(table))
    return Trial(
        is_false=certificate.deciding_bound < true_error * mean_cost,
        any_is_false=any(
            model.bound < error_of[name] * mean_cost for name, model in standings.items()
        ),
        best_is_dropped=not standings["m0"].may_be_best,
        unpaid_is_false=holdout_bound(mistakes, len(table)) < true_error,
        left=sum(model.may_be_best for model in standings.values()),
    )


def holdout_bound(mistakes: int, rows: int, delta: float = 0.05) -> float:
    return float(beta.ppf(1 - delta, mistakes + 1, rows - mistakes))


def validity(tables: int, failed: list[str]) -> Iterator[list[str]]:
    for name, case in CASES.items():
        *false, unpaid, left = np.array([trial(case, seed) for seed in range(tables)]).mean(axis=0)
        if max(false) * tables > most_failures(tables):
            failed.append(name)
        yield [name, *(f"{share:.1%}" for share in (*false, unpaid)), f"{left:.1f}"]


def judges(file: Path, tables: int) -> Iterator[list[str]]:
    """Take the file's queries for the population, and certify new draws of as many."""
    whole = pd.read_csv(file)
    queries = [rows for _, rows in whole.groupby("query")]
    wrong = whole.filter(like="judge_").ne(whole["label"], axis=0)
    ways = {
        "counting rows": ({"accept": CHECKS}, wrong.mean()),
        "counting queries": ({"group": "query"}, wrong.groupby(whole["query"]).mean().mean()),
    }
    for name, (options, truth) in ways.items():
        random, false, bounds = np.random.default_rng(0), 0, []
        for _ in range(tables):
            drawn = random.integers(len(queries), size=len(queries))
            table = pd.concat(queries[at].assign(query=place) for place, at in enumerate(drawn))
            with warnings.catch_warnings(action="ignore"):
                certificate, (best,) = certify_predictions(
                    table, "label", options={"predictions": "judge_*", "accept": CHECKS} | options
                )
            false += certificate.bound < truth[best]
            bounds.append(certificate.bound)
        yield [name, f"{np.mean(bounds):.1%}", f"{false / tables:.1%}"]


def speed() -> Iterator[list[str]]:
    """A million rows of 20 models. Start-up is the same command on the first 1,000 rows."""
    random, rows = np.random.default_rng(0), 1_000_000
    is_yes, hardness = random.random(rows) < 0.3, random.random(rows)
    columns = {
        f"m{at}": is_yes ^ (random.random(rows) < hardness * (0.2 + at / 200)) for at in range(20)
    }
    table = pd.DataFrame(
        {name: np.where(own, "Yes", "No") for name, own in (columns | {"label": is_yes}).items()}
    )
    with scratch() as folder:
        table.to_csv(folder / "all.csv", index=False)
        table.head(1_000).to_csv(folder / "few.csv", index=False)
        whole, start_up = (
            min(
                gibbscert("certify", folder / file, "--predictions", "m*", "--untracked").seconds
                for _ in range(3)
            )
            for file in ("all.csv", "few.csv")
        )
        theirs = seconds(lambda: pd.read_csv(folder / "all.csv"), 3)
    yield [f"{whole - start_up:.1f} s", f"{theirs:.1f} s", f"{(whole - start_up) / theirs:.1f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=200)
    parser.add_argument("--speed", action="store_true")
    parser.add_argument("--judges", type=Path)
    given = parser.parse_args()
    if given.speed:
        print_table(["ours, less start-up", "pandas.read_csv", "ratio"], speed())
    elif given.judges:
        print_table(["way", "mean bound", "false"], judges(given.judges, given.tables))
    else:
        failed: list[str] = []
        header = [
            "case",
            "false",
            "any bound false",
            "the best dropped",
            "unpaid false",
            "models left",
        ]
        print_table(header, validity(given.tables, failed))
        if failed:
            raise SystemExit(f"Too many false claims in: {'; '.join(failed)}.")


if __name__ == "__main__":
    main()
