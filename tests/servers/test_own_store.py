"""The workspace's MLflow store opens through MLflow's public names, and migrates only if old."""

import ast
import shutil
import sys

from support import ROOT

from gibbscert.tasks.tracking.store import Store
from gibbscert.tasks.workspace import Workspace


def names_imported_from_mlflow():
    for file in (ROOT / "tasks").rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                module = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                names = (module + alias.name for alias in node.names)
                yield from (name for name in names if name.startswith("mlflow."))


def test_nothing_private_is_imported_from_mlflow():
    names = set(names_imported_from_mlflow())
    assert "mlflow.MlflowClient" in names
    internal = ("mlflow.store.", "mlflow.utils.")
    assert not {name for name in names if "._" in name or name.startswith(internal)}


def test_a_new_or_current_store_opens_without_the_migration_command(here, monkeypatch):
    monkeypatch.setitem(sys.modules, "mlflow.db", None)  # importing it now fails
    workspace = Workspace(here / "home")
    experiment = Store.open(workspace).experiment_id("fruit")
    store = Store.open(workspace)
    assert store.experiment_id("fruit") == experiment
    default = store.client.get_experiment("0")
    assert default.artifact_location == (here / "home/mlflow/artifacts/0").as_uri()
    assert not (here / "mlruns").exists()


def test_a_current_store_with_no_mark_is_kept_as_it_is(here):
    first, second = Workspace(here / "first"), Workspace(here / "second")
    experiment = Store.open(first).experiment_id("fruit")
    database = second.folder("mlflow") / "mlflow.db"
    shutil.copy(first.home / "mlflow/mlflow.db", database)
    inode = database.stat().st_ino
    assert Store.open(second).experiment_id("fruit") == experiment
    assert database.stat().st_ino == inode  # other commands may have it open
    assert list(database.parent.glob("*.db")) == [database]


def test_a_series_longer_than_one_request_is_logged_whole_and_only_once(here):
    store = Store.open(Workspace(here / "home"))
    run_id = store.client.create_run(store.experiment_id("fruit")).info.run_id
    params = {f"param {number}": "value" for number in range(150)}
    steps = [(step, step / 4) for step in range(2_500)]
    for _ in range(2):
        store.log_values(run_id, params, {}, series={"error": steps})
    history = store.client.get_metric_history(run_id, "error")
    assert sorted((metric.step, metric.value) for metric in history) == steps
    assert store.client.get_run(run_id).data.params == params
