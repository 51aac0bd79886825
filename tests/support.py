"""Tables, commands and forgeries that several test files use."""

import io
import json
import os
import re
import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
import numpy as np
import pandas as pd
import psutil

from gibbscert.tasks.bundle.folder import hash_files
from gibbscert.tasks.claims.claim import Claim
from gibbscert.tasks.workspace import sqlite_address

ROOT = Path(__file__).parents[1]
RELEASE = ROOT / "tests" / "frozen" / "release-0.1"
PASSWORD = "not-for-any-log"
GIBBSCERT = [sys.executable, "-P", "-m", "gibbscert.cli"]


def signal_table(rows=300, seed=0):
    """Numbers, text and missing cells, with about a tenth of the labels beyond prediction."""
    random = np.random.default_rng(seed)
    size, weight = random.normal(size=(2, rows)).round(5)
    colour = random.choice(["red", "green", "blue"], rows)
    sweet = size + weight + (colour == "red") + random.normal(0, 0.4, rows) > 0.3
    table = pd.DataFrame({"size": size, "weight": weight, "colour": colour})
    return table.mask(random.random(table.shape) < 0.02).assign(
        label=np.where(sweet, "sweet", "sour")
    )


def noise_table(rows=200, columns=8, seed=0):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(rows, columns))).add_prefix("x")
    return table.assign(label=random.integers(2, size=rows))


def timed_table(rows=1_000, seed=0, start="2025-01-01", flipped=0.0):
    """Ten rows a day. A share of the labels is `flipped`, which may be one for each row."""
    table, random = signal_table(rows, seed), np.random.default_rng([seed, 1])
    other = table["label"].map({"sweet": "sour", "sour": "sweet"})
    days = pd.Timestamp(start) + pd.to_timedelta(np.arange(rows) // 10, "D")
    label = table["label"].where(random.random(rows) >= flipped, other)
    return table.assign(label=label, day=days.strftime("%Y-%m-%d"))


def weekly_table(weeks=30, rows=70, seed=0, flipped=0.0):
    """So many rows in each week from Monday 6 January 2025. Either may be given week by week."""
    week = np.repeat(np.arange(weeks), rows)
    table = timed_table(len(week), seed, flipped=np.broadcast_to(flipped, weeks)[week])
    weekday = (
        pd.Series(week).groupby(week).transform(lambda own: np.arange(len(own)) * 7 // len(own))
    )
    days = pd.Timestamp("2025-01-06") + pd.to_timedelta(7 * week + weekday, "D")
    return table.assign(day=days.dt.strftime("%Y-%m-%d")).fillna({"size": 0, "weight": 0})


def answers_table(rows=600, seed=0):
    """Labels, three judges that err on 10%, 12% and 30%, and the first one's scores."""
    random = np.random.default_rng(seed)
    is_yes = random.random(rows) < 0.4
    score = 1 / (1 + np.exp(-2 * (np.where(is_yes, 1.28, -1.28) + random.normal(size=rows))))
    says_yes = {
        "label": is_yes,
        "judge_a": score >= 0.5,
        "judge_b": is_yes ^ (random.random(rows) < 0.12),
        "judge_c": is_yes ^ (random.random(rows) < 0.3),
    }
    table = pd.DataFrame({name: np.where(own, "Yes", "No") for name, own in says_yes.items()})
    region = random.choice(["north", "south"], rows)
    return table.assign(id=np.arange(rows), region=region, score=score.round(4))


def later(rows, seed, flipped=0.0):
    """Rows from after those of `timed_table`."""
    return timed_table(rows, seed, "2026-01-01", flipped)


def saved(table, path):
    table.to_csv(path, index=False)
    return path


def predictions(ended):
    return pd.read_csv(io.StringIO(ended.out), dtype=str, keep_default_na=False)["prediction"]


def answers_from(model, **settings):
    """The labels and scores that an existing model gives for t.csv, in the file's order."""
    from gibbscert.configs import Plan
    from gibbscert.tasks.tracking.entry import read_with_any_model

    producer = read_with_any_model(Plan.checked({"data": "t.csv", "model": model} | settings))
    table = producer.labelled.table
    labels, scores = producer.ask(np.argsort(table.file_rows), scored=True)
    return np.array(table.schema.classes)[labels], scores


def claims_of(certificate):
    """By measure, class and slice, as in "recall sweet red". It takes a record or its JSON."""
    claims = certificate["claims"] if isinstance(certificate, dict) else certificate.claims
    return {
        " ".join(filter(None, (one.measure, one.label, *(one.slice or {}).values()))): one
        for one in map(Claim.model_validate, claims)
    }


def read_json(path):
    return json.loads(Path(path).read_text())


@contextmanager
def editing(path):
    content = read_json(path)
    yield content
    path.write_text(json.dumps(content))


def redo_hashes(bundle):
    with editing(bundle / "manifest.json") as manifest:
        manifest["files"] = hash_files(bundle)


def start(home, *arguments, env=None, **options):
    """A command in a process of its own, with its workspace in `home`. None in `env` unsets."""
    env = os.environ | {"GIBBSCERT_HOME": str(home), "PYTHONUNBUFFERED": "1"} | (env or {})
    return subprocess.Popen(
        [*GIBBSCERT, *map(str, arguments)],
        env={name: value for name, value in env.items() if value is not None},
        cwd=home.parent,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        **options,
    )


def finish(process, status=0):
    try:
        out, err = process.communicate(timeout=400)
    finally:
        process.kill()
    assert process.returncode == status, out + err
    assert "Traceback" not in err, err
    return out, err


def run(home, *arguments, status=0, env=None):
    return finish(start(home, *arguments, env=env), status)


def eventually(condition, seconds=240):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {condition}"
        time.sleep(0.2)
    return result


def processes_of(home):
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.environ().get("GIBBSCERT_HOME") == str(home):
                found.append(process)
    return found


def answers(url):
    with suppress(httpx.HTTPError):
        return httpx.get(url, trust_env=False).is_success


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def background(command, log, **options):
    """A server that is ended, with its children, when the block is left."""
    with Path(log).open("wb") as output:
        process = psutil.Popen(list(map(str, command)), stdout=output, stderr=output, **options)
    try:
        yield process
    finally:
        end(process)


def end(process):
    with suppress(psutil.NoSuchProcess):
        family = [process, *process.children(recursive=True)]
        for member in family:
            with suppress(psutil.NoSuchProcess):
                member.kill()
        process.wait(30)


@dataclass
class Home:
    """A workspace, read straight from its stores so that no server has to be up."""

    path: Path

    @property
    def table(self):
        return self.path.parent / "table.csv"

    @property
    def mlflow(self):
        from mlflow import MlflowClient

        address = sqlite_address(self.path / "mlflow" / "mlflow.db")
        return MlflowClient(address, address)

    def runs(self, where=""):
        client = self.mlflow
        experiments = [one.experiment_id for one in client.search_experiments()]
        return client.search_runs(experiments, where, order_by=["start_time"])

    def prefect(self, query):
        with closing(sqlite3.connect(self.path / "prefect" / "prefect.db", timeout=60)) as database:
            return database.execute(query).fetchall()


def holders_of_password(home, prefect_server):
    """The files that hold it. Other tests share the server, so none may store it there itself."""
    files = [*home.path.rglob("*"), *prefect_server.path.glob("prefect/prefect.db*")]
    return [file for file in files if file.is_file() and PASSWORD.encode() in file.read_bytes()]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)
