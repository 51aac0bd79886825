"""What the benchmarks share: an 80/20 cut, a measured command, and a Markdown table."""

import argparse
import compileall
import json
import os
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import psutil

from gibbscert.estimator import load

ROOT = Path(__file__).parents[1]
Row = tuple[str, float, float, str]
"""What is compared, its two measurements, and their unit."""
Part = Callable[[Path, Path], Iterator[Row]]
"""Given the folder of tables and a scratch folder."""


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
    run = python("-P", "-m", "gibbscert.cli", *arguments, "--json", source=source)
    return replace(run, output=json.loads(run.output))


def python(*arguments: object, source: Path | None = None) -> Measured:
    """In a process of its own, whose output is kept as bytes."""
    env = os.environ | ({"PYTHONPATH": str(source)} if source else {})
    command = [sys.executable, *map(str, arguments)]
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        start, peak = time.perf_counter(), 0
        child = psutil.Popen(command, stdout=output, stderr=errors, env=env)
        while child.poll() is None:
            with suppress(psutil.Error):
                family = [child, *child.children(recursive=True)]
                peak = max(peak, sum(one.memory_info().rss for one in family))
                child.wait(0.05)
        seconds = time.perf_counter() - start
        for stream in (output, errors):
            stream.seek(0)
        if child.returncode:
            raise SystemExit(errors.read().decode())
        return Measured(output.read(), seconds, peak / 1e6)


def seconds(work: Callable[[], Any], repeats: int = 1) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def released(version: str, folder: Path) -> Path:
    """An earlier version, unpacked there as a `source`."""
    wheel = next((ROOT / f"tests/frozen/release-{version}").glob("*.whl"))
    zipfile.ZipFile(wheel).extractall(folder / "release")
    compileall.compile_dir(folder / "release", quiet=1)
    return folder / "release"


def made_up(file: Path, rows: int, columns: int, classes: int = 2, slices: int = 0) -> Path:
    """A CSV file of normal numbers with six decimals, around a centre for each class."""
    random = np.random.default_rng(0)
    labels, centres = random.integers(classes, size=rows), random.normal(size=(classes, columns))
    numbers = centres[labels] * 2 / columns**0.5 + random.normal(size=(rows, columns))
    table = pd.DataFrame(numbers.round(6)).add_prefix("x")
    others = {"label": np.char.add("class ", labels.astype(str))}
    if slices:
        others["site"] = np.char.add("site ", random.integers(slices, size=rows).astype(str))
    pd.concat([table, pd.DataFrame(others)], axis="columns").to_csv(file, index=False)
    return file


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


def print_ratios(description: str | None, *parts: Part) -> None:
    """The whole of a script whose parts each yield pairs of measurements."""
    named = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", choices=named, action="append")
    options = parser.parse_args()
    with scratch() as folder:
        rows = (
            (name, f"{first:.4g} {unit}", f"{second:.4g} {unit}", f"{first / second:.3g}")
            for part in options.only or named
            for name, first, second, unit in named[part](options.folder, folder)
        )
        print_table(["first / second", "first", "second", "ratio"], rows)
