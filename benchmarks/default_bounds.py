"""How tight is a run with no flags, beside version 0.2's? Both certify each whole table, in turns.

    python benchmarks/default_bounds.py FILE[=TARGET] ...

The target is the column `label` unless it is named. Times are the processor's, with one worker.
"""

import argparse
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from measuring import gibbscert, name_of, print_table, released, scratch

FLAGS = ("--allow-repeats", "--untracked", "--workers", 1)


def certified(file: str, target: str, source: Path | None) -> tuple[Any, float]:
    """The certificate, and the processor's seconds."""
    before = os.times()
    run = gibbscert("certify", file, "--target", target, *FLAGS, source=source)
    after = os.times()
    user = after.children_user - before.children_user
    return run.output, user + after.children_system - before.children_system


def compared(tables: list[str], release: Path) -> Iterator[list[str]]:
    ratios, seconds = [], []
    for table in tables:
        file, _, target = table.partition("=")
        (ours, our_time), (old, old_time) = (
            certified(file, target or "label", source) for source in (None, release)
        )
        ratios.append(ours["bound"] / old["bound"])
        seconds.append((our_time, old_time))
        bounds = (f"{ours['bound']:.4f}", f"{old['bound']:.4f}", f"{ratios[-1]:.2f}")
        times = (f"{our_time:.0f}", f"{old_time:.0f}")
        yield [name_of(Path(file)), ours["leading_learner"], *bounds, *times]
    totals = (f"{total:.0f}" for total in np.sum(seconds, axis=0))
    yield ["geometric mean, and total", "", "", "", f"{np.exp(np.log(ratios).mean()):.3f}", *totals]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+")
    tables = parser.parse_args().tables
    header = ["table", "learner", "certificate", "0.2's", "ratio", "seconds", "0.2's"]
    with scratch() as folder:
        print_table(header, compared(tables, released("0.2", folder)))


if __name__ == "__main__":
    main()
