"""Does the next period's certificate hold where the data drift, and how wide is it?

    python benchmarks/next_period.py [--streams 200] [--real FOLDER]

FOLDER has electricity.csv.gz and occupancy.csv.gz, with their labels in the column `label`.
"""

import argparse
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from measuring import print_table
from scipy import special
from scipy.stats import binom
from worlds import no_checks

from gibbscert.configs import Plan
from gibbscert.tasks.claims.claim import Claim
from gibbscert.tasks.data.cells import cells_from_frame
from gibbscert.tasks.data.convert import features_of
from gibbscert.tasks.pipeline.prepare import prepare_rows
from gibbscert.tasks.pipeline.steps import Certified, certify_once
from gibbscert.tasks.producers.labelled import read_labelled
from gibbscert.tasks.producers.producer import Workplace
from gibbscert.tasks.producers.training import Training, build_learners

DELTA, PERIODS, ROWS, MANY_ROWS = 0.05, 36, 300, 20_000
LEARNER = "logistic:prepare=none"

Course = Callable[[np.ndarray, np.random.Generator], np.ndarray]
"""A value for each period, from its place in time: 0 for the first, and 1 for the certified one."""


def level(value: float) -> Course:
    return lambda time, random: np.full(len(time), value)


def wandering(time: np.ndarray, random: np.random.Generator) -> np.ndarray:
    return random.normal(0, 0.08, len(time)).cumsum()


def steady(time: np.ndarray, random: np.random.Generator) -> np.ndarray:
    return 1.5 * time


@dataclass(frozen=True)
class Stream:
    angle: Course = field(default_factory=lambda: level(0))
    """Of the true boundary."""
    noise: Course = field(default_factory=lambda: level(0))
    """The share of labels that are flipped."""
    rows: Course = field(default_factory=lambda: level(ROWS))
    lag: int = 1
    plan: dict[str, Any] = field(default_factory=dict)


BOTH_RECALLS = {"require": "recall>=0.68"}
STREAMS = {
    "no drift": Stream(),
    "steady drift": Stream(steady),
    "a random walk": Stream(wandering),
    "seasons": Stream(lambda time, random: 0.6 * np.sin(17 * time + random.uniform(0, 7))),
    "shocks": Stream(
        noise=lambda time, random: 0.3 * random.random(len(time)) * (random.random(len(time)) < 0.1)
    ),
    "drift that speeds up": Stream(lambda time, random: 1.8 * time**3),
    "a faint drift that speeds up": Stream(noise=lambda time, random: 0.12 * time**3),
    "late labels, on a drifting walk": Stream(
        lambda time, random: wandering(time, random) / 2 + steady(time, random), lag=2
    ),
    "periods that shrink steadily": Stream(rows=lambda time, random: ROWS * (1.6 - 1.4 * time)),
    "periods that shrank at once": Stream(
        rows=lambda time, random: np.where(time > 0.93, ROWS / 4, ROWS)
    ),
    "two requirements, steady drift": Stream(lambda time, random: time, plan=BOTH_RECALLS),
    "a searched threshold, a random walk": Stream(
        wandering, plan={"require": "recall(1)>=0.8", "threshold": "auto"}
    ),
}


class Trial(NamedTuple):
    is_issued: bool
    is_false: bool
    """Whether or not it was issued."""
    bound: float
    error: float


def certified(rows: pd.DataFrame, scratch: Path, **settings: Any) -> Certified:
    """With the checks that follow training, and none of those before it."""
    plan = Plan.checked({"target": "label", "learner": LEARNER} | settings)
    labelled = read_labelled(cells_from_frame(rows), plan, "rows")
    prepared = prepare_rows(plan, Training(labelled, build_learners(plan.learner)), no_checks)
    return certify_once(prepared, Workplace(scratch, workers=1, in_memory=True))


def answers_to(rows: pd.DataFrame, run: Certified) -> np.ndarray:
    model = run.model
    return model.classes_[model.answer(features_of(cells_from_frame(rows), model.schema)).labels]


def misses(claim: Claim, rows: pd.DataFrame, answers: np.ndarray) -> tuple[int, int, float]:
    """The mistakes that count for an error or a recall, their rows, and the share allowed."""
    truth = rows["label"].astype(str).to_numpy()
    wrong = (answers != truth)[truth == claim.label if claim.label else slice(None)]
    return wrong.sum(), len(wrong), 1 - claim.bound if claim.label else claim.bound


def of_next_period(run: Certified, rows: pd.DataFrame) -> Trial:
    """It is false if its error, or with requirements any of those, is beyond its bound."""
    certificate, answers = run.certificate, answers_to(rows, run)
    assert certificate.next_period is not None
    found = (
        misses(claim, rows, answers) for claim in certificate.required or certificate.claims[:1]
    )
    is_false = any(wrong > allowed * size + 1e-9 for wrong, size, allowed in found)
    wrong, size, _ = misses(certificate.claims[0], rows, answers)
    return Trial(certificate.verdict == "passed", is_false, certificate.bound, wrong / size)


def of_window(run: Certified, rows: pd.DataFrame) -> Trial:
    """Its claim is about a true error, so it is false only if these rows refute that at 1%."""
    wrong, size, allowed = misses(run.certificate.claims[0], rows, answers_to(rows, run))
    return Trial(True, binom.sf(wrong - 1, size, allowed) < 0.01, allowed, wrong / size)


def trial(name: str, seed: int, **settings: Any) -> tuple[Trial, Trial]:
    """The next period's certificate and the window's, on one made-up stream."""
    stream, random = STREAMS[name], np.random.default_rng(seed)
    time = np.linspace(0, 1, stream.lag * (PERIODS + 1))
    angles, noises, sizes = (own(time, random) for own in (stream.angle, stream.noise, stream.rows))

    def drawn(period: int, rows: int) -> pd.DataFrame:
        a, b = random.normal(size=(2, rows))
        chance = special.expit(4 * (a * np.cos(angles[period]) + b * np.sin(angles[period])))
        label = (random.random(rows) < chance) ^ (random.random(rows) < noises[period])
        return pd.DataFrame({"a": a, "b": b, "t": period, "label": label.astype(int)})

    *past, coming = (drawn(period, round(size)) for period, size in enumerate(sizes))
    rows = pd.concat(past[: len(time) - stream.lag], ignore_index=True)
    gap = {"gap": stream.lag - 1} if stream.lag > 1 else {}
    with tempfile.TemporaryDirectory() as walk, tempfile.TemporaryDirectory() as window:
        ours = certified(rows, Path(walk), time="t", period=1, **gap, **stream.plan, **settings)
        theirs = certified(rows, Path(window), time="t", window=0.2, **gap)
        return of_next_period(ours, coming), of_window(theirs, drawn(-1, MANY_ROWS))


def through(table: Path, time: str, period: str, learner: str) -> Iterator[tuple[Trial, Trial]]:
    """Both certificates at the start of each period of a real table, from its 25th on."""
    rows = pd.read_csv(table, parse_dates=[time])
    starts = pd.date_range(
        end=rows[time].max().floor("h"), periods=1_000, freq=pd.Timedelta(period)
    )
    starts = starts[starts > rows[time].min() + 24 * pd.Timedelta(period)]
    with tempfile.TemporaryDirectory() as walk:  # each walk finds the last one's fits there
        for start, end in pairwise(starts):
            past, coming = rows[rows[time] < start], rows[rows[time].between(start, end, "left")]
            if len(coming) and past[time].max() >= start - pd.Timedelta(period):
                shared = {"time": time, "learner": learner}
                ours = certified(past, Path(walk), period=period.lower(), **shared)
                with tempfile.TemporaryDirectory() as window:
                    theirs = certified(past, Path(window), window=0.2, **shared)
                    yield of_next_period(ours, coming), of_window(theirs, coming)


HEADER = [
    *("stream", "runs", "issued", "issued and false", "false among issued", "false if unchecked"),
    *("bound", "error", "window: false", "window: bound"),
]


def summary(name: str, trials: list[tuple[Trial, Trial]]) -> list[object]:
    """Bounds and errors are medians. Those of the next period are of the issued runs."""
    ours, window = (pd.DataFrame(side) for side in zip(*trials, strict=True))
    issued = ours[ours["is_issued"]]
    shares = [len(issued) / len(ours), issued["is_false"].sum() / len(ours)]
    shares += [issued["is_false"].mean(), ours["is_false"].mean()]
    figures = [
        *(f"{share:.1%}" for share in shares),
        *(f"{issued[key].median():.3f}" for key in ("bound", "error")),
        f"{window['is_false'].mean():.1%}",
        f"{window['bound'].median():.3f}",
    ]
    return [name, len(ours), *("–" if "nan" in figure else figure for figure in figures)]


def report(streams: int, parallel: Parallel) -> list[str]:
    """Print the table of made-up streams, and return those with too many false certificates."""
    broken = []

    def line(name: str) -> list[object]:
        trials = list(parallel(delayed(trial)(name, seed) for seed in range(streams)))
        false = sum(ours.is_issued and ours.is_false for ours, _ in trials)
        broken.extend([name] * bool(false > binom.ppf(0.999, streams, DELTA)))
        return summary(name, trials)

    print_table(HEADER, map(line, STREAMS))
    return broken


def real_tables(folder: Path) -> None:
    plans = [
        ("electricity", "time", "1W", "logistic"),
        ("electricity", "time", "1W", "gradient-boosting"),
        ("occupancy", "date", "1h", "logistic"),
    ]
    lines = (
        summary(
            f"{name}, {learner}", list(through(folder / f"{name}.csv.gz", time, period, learner))
        )
        for name, time, period, learner in plans
    )
    print_table(HEADER, lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--streams", type=int, default=200, help="of each made-up kind")
    parser.add_argument("--real", type=Path, metavar="FOLDER")
    options = parser.parse_args()
    if options.real:
        real_tables(options.real)
    if options.streams and (broken := report(options.streams, Parallel(-1))):
        raise SystemExit(f"Too many false certificates: {', '.join(broken)}")


if __name__ == "__main__":
    main()
