"""How long do runs take beside the first release's? Both certify 80% of each table, in turns.

python benchmarks/against_release.py FOLDER
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from measuring import cut, gibbscert, print_table, released, scratch

TABLES = ("pendigits", "letter", "satimage", "adult")
PLANS = {f"k = {k}": ["--learner", f"knn:k={k},scale=none"] for k in (1, 5, 15)}


def ratios(files: list[Path], release: Path) -> Iterator[list[str]]:
    for name, flags in PLANS.items():
        runs = [
            [
                gibbscert("certify", file, *flags, "--allow-repeats", "--untracked", source=source)
                for source in (None, release)
            ]
            for file in files
        ]
        seconds = np.array([[run.seconds for run in pair] for pair in runs])
        times = (
            f"{ours / old:.2f} of {old:.0f} s" for ours, old in (*seconds, seconds.sum(axis=0))
        )
        yield [f"{name}: time", *times]
        bounds = ((ours.output["bound"], old.output["bound"]) for ours, old in runs)
        yield [f"{name}: bound", *(f"{ours / old:.2f} of {old:.4f}" for ours, old in bounds), ""]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    data = parser.parse_args().folder
    with scratch() as folder:
        files = [cut(next(data.glob(f"{name}.csv*")), folder)[0] for name in TABLES]
        print_table(
            ["ours, of the release's", *TABLES, "all"], ratios(files, released("0.1", folder))
        )


if __name__ == "__main__":
    main()
