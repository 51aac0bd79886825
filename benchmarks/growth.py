"""Do time and memory grow faster than the job? Each pair of runs differs tenfold in one thing.

    python benchmarks/growth.py FOLDER [--only PART]

FOLDER has letter.csv.gz and skin.csv.gz, with their labels in the column `label`.
"""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from measuring import Measured, Row, gibbscert, made_up, print_ratios

USUAL = {"rows": 20_000, "columns": 20, "classes": 20, "slices": 20}


def compared(name: str, large: Measured, small: Measured) -> Iterator[Row]:
    yield name, large.seconds, small.seconds, "s"
    yield "the same, peak memory", large.megabytes, small.megabytes, "MB"


def shapes(data: Path, folder: Path) -> Iterator[Row]:
    """With a learner that fits at once, so that the rest shows."""

    def run(**shape: int) -> Measured:
        table = made_up(folder / "shape.csv", **USUAL | shape)
        flags = ("--learner", "naive-bayes", "--by", "site", "--drop", "site", "--untracked")
        return gibbscert("certify", table, *flags)

    usual = run()
    for name, count in USUAL.items():
        yield from compared(f"{10 * count:,} / {count:,} {name}", run(**{name: 10 * count}), usual)


def neighbours(data: Path, folder: Path) -> Iterator[Row]:
    skin, tenth = data / "skin.csv.gz", folder / "tenth.csv"
    pd.read_csv(skin).sample(frac=0.1, random_state=0).to_csv(tenth, index=False)
    flags = ("--learner", "knn:scale=none", "--allow-repeats", "--untracked")
    runs = (gibbscert("certify", table, *flags) for table in (skin, tenth))
    yield from compared("1-NN on skin / on a tenth of it", *runs)


def splits(data: Path, folder: Path) -> Iterator[Row]:
    plans = {
        1_000: ("knn:scale=none", "--scheme", "random", "--validation", 0.2),
        20: ("tree", "--select", 0.1),
    }
    for count, plan in plans.items():
        flags = (data / "letter.csv.gz", "--learner", *plan, "--untracked")
        runs = (gibbscert("certify", *flags, "--splits", n) for n in (10 * count, count))
        yield from compared(f"{plan[0]} on letter, {10 * count:,} / {count:,} splits", *runs)


if __name__ == "__main__":
    print_ratios(__doc__, shapes, neighbours, splits)
