"""The window's certificate, promotion and monitoring, where the truth is known.

    python benchmarks/production.py [--trials 200] [--timed TABLE] [--only-gates]

TABLE is a CSV file in time order, with the columns `date` and `label`.
"""

import argparse
import math
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from measuring import print_table
from scipy import special
from scipy.stats import binom

from gibbscert.bounds.betting import bet_above
from gibbscert.configs import ComparePlan
from gibbscert.configs.measures import OVERALL, recalls
from gibbscert.estimator import CertifiedClassifier
from gibbscert.tasks.checks.check_table import CHECKS
from gibbscert.tasks.data.domain import Slicing
from gibbscert.tasks.predictions.counting import Truth
from gibbscert.tasks.production.compare_terms import Segments, Yardstick
from gibbscert.tasks.production.differences import Answers, contest_of, paired_bound

DELTA, BOUND, WEEKLY, YEAR = 0.05, 0.15, 150, 52
ROWS, LATER_ROWS = 3_000, 40_000

Turn = Callable[[np.ndarray], np.ndarray]
DRIFTS: dict[str, Turn] = {
    "none": lambda time: 0 * time,
    "one change, before the window": lambda time: 0.9 * (time > 0.7),
    "steady": lambda time: 1.5 * time,
}
"""The angle of the true boundary. The table's times run from 0 to 1."""


def first_alarm(errors: list[float], level: float, seed: int, bound: float = BOUND) -> int | None:
    """The week, from 1, where the model has these true errors week by week."""
    random, held = np.random.default_rng(seed), None
    for week, error in enumerate(errors):
        losses = (random.random(WEEKLY) < error).astype(float)
        fortunes, held = bet_above(bound, losses, week * WEEKLY, held)
        if fortunes.max() > -math.log(level):
            return week + 1
    return None


def ordinary_test_rejects(level: float, seed: int) -> bool:
    """At any week of a year, on all the rows so far."""
    errors = np.random.default_rng(seed).binomial(WEEKLY, BOUND, YEAR).cumsum()
    return bool((binom.sf(errors - 1, WEEKLY * np.arange(1, YEAR + 1), BOUND) < level).any())


def promotes(
    rows: int, differ: float, looks: int, seed: int, *, growing: bool, delta: float = DELTA
) -> bool:
    """Two equally good models, of which just one errs on a share `differ` of the rows."""
    chances = [differ / 2, 1 - differ, differ / 2]
    differences = np.random.default_rng(seed).choice([-1.0, 0.0, 1.0], rows * looks, p=chances)
    sizes = range(rows, rows * looks + 1, rows)
    return any(paired_bound(differences[:size], delta, growing=growing) < 0 for size in sizes)


def passes_gate(rows: int, by_recall: bool, worse: float | None, seed: int) -> bool:
    """Whether the challenger passes, where it is 10 points ahead on all rows but some.

    In one of four slices it is `worse` by so much, and the margin is 2 points. With None there are
    no slices, and the recalls are equal. Three rows in ten are of the recall's class.
    """
    random = np.random.default_rng(seed)
    labels, codes = (random.random(rows) < 0.3).astype(int), random.integers(4, size=rows)
    is_weak = (labels == 1) | (not by_recall)
    if worse is not None:
        is_weak &= codes == 0
    ours, theirs = np.where(is_weak, 0.05 + (worse or 0), 0.02), np.where(is_weak, 0.05, 0.12)
    luck = random.random(rows)
    answers = Answers(
        Truth(labels, np.ones(2)), labels ^ (luck < ours), labels ^ (luck > 1 - theirs)
    )
    plan, segments = ComparePlan.checked({"challenger": "new", "champion": "old"}), Segments()
    if worse is not None:
        plan = plan.model_copy(update={"by": ("zone",), "margin": 0.02})
        each = [(("zone", value), {"zone": value}) for value in "abcd"]
        segments = Segments({"zone": Slicing(codes, tuple("abcd"))}, each)
    yardstick = Yardstick(recalls(2)[1] if by_recall else OVERALL, "", "")
    return contest_of(answers, yardstick, segments, plan, DELTA).better


def drawn(turn: Turn, times: np.ndarray, random: np.random.Generator, run: int = 1) -> pd.DataFrame:
    """So many rows in a `run` are one case, measured again."""
    cases = np.arange(len(times)) // run
    a, b, luck = np.vstack([random.normal(size=(2, len(times))), random.random(len(times))])[
        :, cases
    ]
    angle, noise = turn(times), random.normal(0, 0.01 * (run > 1), (2, len(times)))
    label = luck < special.expit(4 * (a * np.cos(angle) + b * np.sin(angle)))
    return pd.DataFrame({"a": a + noise[0], "b": b + noise[1], "t": times * ROWS, "label": label})


def outcome(
    rows: pd.DataFrame, later: pd.DataFrame, learner: str, **options: Any
) -> tuple[float, float, set[str]]:
    """The bound, the error on the later rows, and the checks that would have stopped the run."""
    classifier = CertifiedClassifier(learner, options={"accept": CHECKS, **options})
    with warnings.catch_warnings(action="ignore"):
        classifier.fit(rows.drop(columns="label"), rows["label"])
        error = (classifier.predict(later.drop(columns="label")) != later["label"]).mean()
    certificate = classifier.certificate_
    objecting = {one.name for one in certificate.checks if one.outcome == "allowed"}
    return certificate.bound, error, objecting


def trial(drift: str, seed: int, run: int = 1, **options: Any) -> tuple[float, float, set[str]]:
    """The later rows come from the next fifth of time."""
    random, turn = np.random.default_rng(seed), DRIFTS[drift]
    rows = drawn(turn, np.arange(ROWS) / ROWS, random, run)
    later = drawn(turn, np.linspace(1, 1.2, LATER_ROWS), random)
    return outcome(
        rows, later, "logistic", **({} if "time" in options else {"drop": "t"}), **options
    )


def monitors(years: int) -> None:
    def share(events: Iterator[object]) -> str:
        return f"{sum(map(bool, events)) / years:.1%}"

    print_table(
        ["α", "our false alarms in a year", "an ordinary test each week"],
        (
            [
                f"{level:.0%}",
                share(first_alarm([BOUND] * YEAR, level, seed) for seed in range(years)),
                share(ordinary_test_rejects(level, seed) for seed in range(years)),
            ]
            for level in (0.01, 0.05)
        ),
    )

    def delay(quiet: int, error: float) -> list[object]:
        # The overall error has half of the usual α.
        weeks = [first_alarm([error] * quiet + [0.2] * YEAR, 0.005, seed) for seed in range(years)]
        delays = [(week or math.inf) - quiet for week in weeks if week is None or week > quiet]
        return [
            quiet,
            f"{error:.0%}",
            *np.quantile(delays, [0.5, 0.9], method="higher").astype(int),
        ]

    header = ["quiet weeks", "their error", "median weeks to an alarm", "nine in ten by"]
    print_table(header, (delay(*pair) for pair in ((0, BOUND), (YEAR, BOUND), (YEAR, 0.12))))


def promotions(trials: int, parallel: Parallel) -> None:
    def share(rows: int, differ: float, looks: int, growing: bool) -> str:
        found = parallel(
            delayed(promotes)(rows, differ, looks, seed, growing=growing) for seed in range(trials)
        )
        return f"{np.mean(found):.1%}"

    print_table(
        ["rows a look", "the models differ on", "one look", "20 looks", "20 looks, `--growing`"],
        (
            [
                f"{rows:,}",
                f"{differ:.0%}",
                *(share(rows, differ, *how) for how in ((1, False), (20, False), (20, True))),
            ]
            for rows, differ in ((150, 0.2), (2_000, 0.02), (2_000, 0.2))
        ),
    )


def gates(trials: int) -> None:
    def share(rows: int, by_recall: bool, worse: float | None) -> str:
        return f"{np.mean([passes_gate(rows, by_recall, worse, at) for at in range(trials)]):.1%}"

    sizes = (2_000, 10_000)
    worlds = (
        ("error, `--by`", "one slice is worse by 2.01 points", "false", False, 0.0201),
        ("recall, `--by`", "one slice is worse by 2.01 points", "false", True, 0.0201),
        ("recall", "the recalls are equal", "false", True, None),
        ("error, `--by`", "one slice is level", "right", False, 0.0),
    )
    print_table(
        ["gate", "the truth", "a promotion is", *(f"{rows:,} rows" for rows in sizes)],
        ([*world[:3], *(share(rows, *world[3:]) for rows in sizes)] for world in worlds),
    )


def orders(trials: int, parallel: Parallel) -> None:
    def row(drift: str, flags: str, run: int = 1, **options: Any) -> list[object]:
        found = parallel(delayed(trial)(drift, seed, run, **options) for seed in range(trials))
        bounds, errors, objecting = zip(*found, strict=True)
        is_false, is_stopped = np.less(bounds, errors), np.array(list(map(bool, objecting)))
        shares = (is_false, is_stopped, is_false & ~is_stopped)
        return [
            drift if run == 1 else f"none, in runs of {run}",
            flags,
            *(f"{np.mean(one):.3f}" for one in (bounds, errors)),
            *(f"{np.mean(one):.1%}" for one in shares),
        ]

    def rows() -> Iterator[list[object]]:
        window: dict[str, Any] = {"time": "t", "window": 0.2}
        for drift in DRIFTS:
            yield row(drift, "shuffled", subject="single")
            yield row(drift, "`--window 0.2`", **window)
        yield row("none", "`--window 0.2`", 10, **window)
        yield row("none", "`--block`", 10, time="t", block=10)

    header = [
        "drift",
        "plan",
        "mean bound",
        "later error",
        "false if unchecked",
        "stopped",
        "passes, and false",
    ]
    print_table(header, rows())


def real_table(path: Path) -> None:
    table = pd.read_csv(path)
    rows, later = table[: round(0.8 * len(table))], table[round(0.8 * len(table)) :]
    plans: dict[str, dict[str, Any]] = {
        "shuffled": {"subject": "single"},
        "`--window 0.2`": {"time": "date", "window": 0.2},
        "`--window 2d --block 1h`": {"time": "date", "window": "2d", "block": "1h"},
    }
    found = {name: outcome(rows, later, "auto", **options) for name, options in plans.items()}
    print_table(
        [path.name, "bound", "error on the last fifth", "stopped by"],
        (
            [name, f"{bound:.4f}", f"{error:.4f}", ", ".join(sorted(objecting))]
            for name, (bound, error, objecting) in found.items()
        ),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=200, help="tables; ten times as many years")
    parser.add_argument("--timed", type=Path)
    parser.add_argument("--only-gates", action="store_true", help="those by slice and by recall")
    options, parallel = parser.parse_args(), Parallel(-1)
    if options.only_gates:
        gates(5 * options.trials)
        return
    monitors(10 * options.trials)
    promotions(5 * options.trials, parallel)
    gates(5 * options.trials)
    orders(options.trials, parallel)
    if options.timed:
        real_table(options.timed)


if __name__ == "__main__":
    main()
