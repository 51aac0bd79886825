"""One tracked run in a new workspace, with nothing started by hand."""

import json
import os
import subprocess
import sys
from itertools import pairwise

import pytest
from support import processes_of, run, signal_table

FLAGS = ("--learner", "knn", "--learner", "tree", "--splits", 4, "--select", 0.75, "--json")


@pytest.fixture(scope="module")
def certificate(shared_home):
    return json.loads(run(shared_home.path, "certify", "table.csv", *FLAGS, "--out", "b")[0])


def test_no_process_is_left_and_each_step_is_a_task(shared_home, certificate):
    assert not processes_of(shared_home.path)
    assert shared_home.prefect("SELECT name, state_type FROM flow_run") == [
        ("certify table.csv", "COMPLETED")
    ]
    tasks = shared_home.prefect("SELECT id, name, state_type, task_inputs FROM task_run")
    names = {task: name for task, name, *_ in tasks}
    assert {state for _, _, state, _ in tasks} == {"COMPLETED"}
    edges = {
        (names[source["id"]], name)
        for _, name, _, inputs in tasks
        for sources in json.loads(inputs).values()
        for source in sources
    }
    line = ["Read and check the table", "Split", "Train and validate", "Select members", "Bound"]
    assert set(pairwise([*line, "Write the bundle", "Log to MLflow"])) < edges


def test_untracked_gives_the_same_claims(shared_home, certificate):
    untracked = json.loads(run(shared_home.path, "certify", "table.csv", *FLAGS, "--untracked")[0])
    differing = {"attempts": None, "bundle": None}
    assert untracked | differing == certificate | differing


def test_mlflow_has_the_plan_the_claims_the_members_and_the_bundle(shared_home, certificate):
    (logged,), client = shared_home.runs(), shared_home.mlflow
    assert logged.data.params["data_sha256"] == certificate["data"]["sha256"]
    assert logged.data.params["learner"] == "knn; tree"
    assert logged.data.metrics["bound"] == certificate["bound"]
    assert certificate["terms"].items() <= logged.data.metrics.items()
    assert len(client.get_metric_history(logged.info.run_id, "member_error/2 tree")) == 4
    assert {"bundle", "report.html"} <= {
        one.path for one in client.list_artifacts(logged.info.run_id)
    }


def test_the_model_loads_elsewhere_with_only_the_code_that_it_ships(
    shared_home, certificate, tmp_path
):
    signal_table(seed=1).assign(
        size=lambda rows: rows["size"].fillna(0).round().astype(int)
    ).to_csv(tmp_path / "new.csv")
    script = f"""
import sys
sys.meta_path[:] = [finder for finder in sys.meta_path if "gibbscert" not in repr(finder)]
sys.path[:] = [entry for entry in sys.path if "gibbscert" not in entry or "site-packages" in entry]
import mlflow, pandas
model = mlflow.pyfunc.load_model("runs:/{shared_home.runs()[0].info.run_id}/model")
rows = pandas.read_csv("new.csv")
assert model.metadata.signature.inputs.input_names() == ["size", "weight", "colour"]
shipped = [name for name in sys.modules if name.startswith("gibbscert")]
assert all(name.startswith("gibbscert_model_") for name in shipped)
assert not [name for name in shipped if "audit" in name or "bounds" in name or "sources" in name]
assert (model.predict(rows) != rows["label"]).mean() < 0.35
"""
    store = {"MLFLOW_TRACKING_URI": shared_home.mlflow.tracking_uri}
    done = subprocess.run(
        [sys.executable, "-c", script],
        cwd=tmp_path,
        env=os.environ | store,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
