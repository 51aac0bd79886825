"""A workspace that the released program made keeps opening, and its runs still count."""

import json
import os
import re
import subprocess
import sys
import zipfile

import pytest
from support import RELEASE, run, saved, signal_table

pytestmark = pytest.mark.slow
PLAN = ("certify", "table.csv", "--learner", "tree", "--splits", 4, "--max-error", 0.5)
SWEEP = ("sweep", "table.csv", "--learner", "knn", "--splits", "10,20")


@pytest.fixture(scope="module")
def released_home(tmp_path_factory, prefect_server):
    folder = tmp_path_factory.mktemp("old")
    zipfile.ZipFile(*RELEASE.glob("*.whl")).extractall(folder / "release")
    saved(signal_table(), folder / "table.csv")
    home, released = folder / "home", {"PYTHONPATH": str(folder / "release")} | prefect_server.env
    run(home, *PLAN, "--max-class-error", 0.6, "--register", "fruit@live", env=released)
    run(home, *SWEEP, env=released)
    run(home, "audit", "fruit@live", env=released)
    made = [json.loads(file.read_text()) for file in home.glob("bundles/*/certificate.json")]
    assert [one["versions"]["gibbscert"] for one in made] == ["0.1.0"] * 2
    return home


@pytest.fixture
def home(released_home, command, monkeypatch):
    monkeypatch.chdir(released_home.parent)
    monkeypatch.setenv("GIBBSCERT_HOME", str(released_home))
    return released_home


def test_its_runs_are_listed_and_pass_the_audit(home, command):
    listed = json.loads(command("runs", "--json")[0])["runs"]
    assert [one["params"]["subject"] for one in listed] == ["gibbs", "full"]
    assert "bound" in command("runs", *(one["run_id"] for one in listed))[0]
    assert "2 of 2 runs passed" in command("audit", "--all", "--data", "table.csv", "--replay")[0]


def test_its_registered_model_is_audited_and_loads_beside_this_version(home, command):
    assert "The audit passed" in command("audit", "fruit@live", "--untracked")[0]
    script = """
import gibbscert.estimator, mlflow, pandas
rows = pandas.read_csv("table.csv")
assert (mlflow.pyfunc.load_model("models:/fruit@live").predict(rows) != rows["label"]).mean() < 0.3
"""
    env = os.environ | {"MLFLOW_TRACKING_URI": f"sqlite:///{home}/mlflow/mlflow.db"}
    subprocess.run([sys.executable, "-c", script], cwd=home.parent, env=env, check=True)


def test_its_bundles_are_not_logged_twice_and_its_attempts_count(home, command):
    known = {one["run_id"] for one in json.loads(command("runs", "--json")[0])["runs"]}
    logged = (command("log", bundle)[0] for bundle in home.glob("bundles/*"))
    assert {re.search("[0-9a-f]{32}", said)[0] for said in logged} == known
    again = json.loads(command(*PLAN, "--register", "fruit@live", "--json")[0])
    assert again["attempts"] == {"counted": True, "count": 2, "joint_confidence": 0.9}
    assert "The audit passed" in command("audit", "fruit/1", "--untracked")[0]
