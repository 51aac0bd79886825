"""What the benchmarks share: an 80/20 cut, a measured command, and a Markdown table."""

import json
import os
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import psutil

from gibbscert.estimator import load


@dataclass(frozen=True)
class Measured:
    output: Any
    seconds: float
    megabytes: float
    """The peak of the resident memory of the command and its workers together."""


@contextmanager
def scratch() -> Iterator[Path]:
    """A temporary folder, which is also the workspace of the commands."""
    with tempfile.TemporaryDirectory(prefix="gibbscert-benchmark-") as folder:
        os.environ["GIBBSCERT_HOME"] = f"{folder}/workspace"
        yield Path(folder)


def gibbscert(*arguments: object, source: Path | None = None) -> Measured:
    """`source` is a folder with another version of the package."""
    env = os.environ | ({"PYTHONPATH": str(source)} if source else {})
    command = [sys.executable, "-m", "gibbscert.cli", *map(str, arguments), "--json"]
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        start, peak = time.perf_counter(), 0
        child = psutil.Popen(command, stdout=output, stderr=errors, env=env)
        while child.poll() is None:
            with suppress(psutil.Error):
                family = [child, *child.children(recursive=True)]
                peak = max(peak, sum(one.memory_info().rss for one in family))
                child.wait(0.1)
        seconds = time.perf_counter() - start
        for stream in (output, errors):
            stream.seek(0)
        if child.returncode:
            raise SystemExit(errors.read().decode())
        return Measured(json.load(output), seconds, peak / 1e6)


def cut(table: Path, folder: Path) -> tuple[Path, pd.DataFrame]:
    """A file of a random 80% of the rows, and the other 20%."""
    rows = pd.read_csv(table).sample(frac=1, random_state=0)
    training, size = folder / f"{name_of(table)}.parquet", round(0.8 * len(rows))
    rows[:size].to_parquet(training, index=False)
    return training, rows[size:]


def error_on(bundle: Path, rows: pd.DataFrame) -> float:
    return float((load(bundle).predict(rows) != rows["label"].astype(str)).mean())


def name_of(table: Path) -> str:
    return table.name.split(".")[0]


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Row by row, as they are measured."""
    print(f"\n| {' | '.join(header)} |\n|{' --- |' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
