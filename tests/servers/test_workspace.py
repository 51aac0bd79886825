"""Tracked commands in one workspace, and what they leave in MLflow and Prefect."""

import json
import re
import shutil
import subprocess
import sys

import httpx
import mlflow.sklearn
import pytest
from sklearn.linear_model import LogisticRegression
from support import (
    ROOT,
    answers,
    eventually,
    noise_table,
    processes_of,
    saved,
    signal_table,
    start,
)

pytestmark = pytest.mark.slow
KNN = ("certify", "table.csv", "--learner", "knn", "--json")


@pytest.fixture
def say(command):
    return lambda *flags, **options: command(*flags, **options)[0]


def test_attempts_are_counted_and_runs_compared(home, say):
    plans = [(), ("--max-error", 0.9), ("--drop", "colour"), ("--seed", 1, "--attempts", 5)]
    moved = signal_table()[["weight", "colour", "size", "label"]]
    plans.append(("--data", saved(moved, home.path.parent / "moved.csv")))
    attempts = [json.loads(say(*KNN, *flags))["attempts"] for flags in plans]
    assert [(one["count"], one["joint_confidence"]) for one in attempts] == [
        (1, 0.95),
        (1, 0.95),
        (2, 0.9),
        (3, 0.89),
        (4, 0.84),
    ]
    first, *_, last, _ = (one["run_id"][:8] for one in json.loads(say("runs", "--json"))["runs"])
    assert "each certificate's own" in say("runs")
    assert re.search(r"seed source +data +user", say("runs", first, last))


def test_the_gate_moves_the_alias_only_on_a_pass(home, say, prefect_server):
    folder, client = home.path.parent, home.mlflow
    passed = json.loads(
        say(*KNN, "--max-error", 0.5, "--register", "fruit@live", "--out", "passed")
    )
    say(*KNN, "--max-error", 0.01, "--register", "fruit@live", "--out", "missed", status=3)
    version = client.get_model_version_by_alias("fruit", "live")
    assert (int(version.version), float(version.tags["bound"])) == (1, passed["bound"])
    assert (folder / "missed" / "certificate.json").exists()
    missed = home.runs()[-1].data.tags["prefect.flow_run_id"]
    states = f"SELECT type, message FROM flow_run_state WHERE flow_run_id = '{missed}'"
    state, message = prefect_server.prefect(f"{states} ORDER BY timestamp")[-1]
    assert (state, "above the limit of 1%" in message) == ("FAILED", True)
    say("audit", "fruit@live", "--data", "table.csv", "--replay")


def test_a_warning_follows_the_run_and_can_stop_its_registration(home, say):
    rows = signal_table().assign(size=lambda rows: rows["size"] + rows.index / 100)
    flags = ("--data", saved(rows, home.path.parent / "drift.csv"), "--register", "drifty")
    say(*KNN, *flags, "--max-error", 0.9)
    say(*KNN, *flags, "--fail-on", "order-drift", status=3)
    (version,) = home.mlflow.search_model_versions("name = 'drifty'")
    note = home.mlflow.get_run(version.run_id).data.tags["mlflow.note.content"]
    for text in (version.description, note):
        assert "Passes, with a warning" in text and "Early and late rows" in text
    assert len(re.findall(r"order-drift\n", say("runs"))) == 2


def test_a_model_in_the_registry_is_certified_and_each_claim_is_a_metric(home, say, command):
    folder, client = home.path.parent, home.mlflow
    training, holdout = (
        noise_table(900, 2, seed).assign(label=lambda own: own["x0"] > 0) for seed in (0, 1)
    )
    model = LogisticRegression().fit(training[["x0", "x1"]], training["label"])
    mlflow.sklearn.save_model(model, folder / "theirs", pip_requirements=[])
    client.create_registered_model("theirs")
    client.create_model_version("theirs", (folder / "theirs").as_uri())
    data = saved(holdout.assign(zone=["a/b", "a b", "(c)"] * 300), folder / "holdout.csv")
    flags = ("--model", "models:/theirs/1", "--by", "zone", "--require", "auc>=0.9", "--json")
    flags += ("--accept", "label-leak")
    claims = json.loads(say("certify", data, *flags, "--register", "vetted"))["claims"]

    logged = client.get_run(client.get_model_version_by_alias("vetted", "certified").run_id)
    bounds = {
        key: value for key, value in logged.data.metrics.items() if key.startswith("bound_of/")
    }
    assert sorted(bounds.values()) == sorted(one["bound"] for one in claims)
    assert {"bound_of/recall/True", "bound_of/error/by zone/a b"} < bounds.keys()
    (dataset,) = (one.dataset for one in logged.inputs.dataset_inputs)
    assert (dataset.name, json.loads(dataset.source)["uri"]) == ("holdout.csv", str(data))
    assert logged.data.tags["mlflow.source.name"] == "gibbscert certify"
    say("audit", "vetted@certified", "--data", data, "--replay")
    assert "no model" in command("certify", data, "--model", "models:/nobody/1", status=2)[1]


def test_edits_in_mlflow_fail_the_audit_whose_verdict_is_logged(home, say):
    for k in (1, 3):
        say("certify", "table.csv", "--learner", f"knn:k={k}")
    edited, _ = (one["run_id"] for one in json.loads(say("runs", "--json"))["runs"])
    say("audit", edited)
    home.mlflow.log_metric(edited, "bound", 0.001)
    model = home.mlflow.get_run(edited).data.tags["gibbscert.model"]
    next(home.path.glob(f"mlflow/**/{model}/**/rows.parquet")).write_text("swapped")
    found = say("audit", edited, status=4)
    assert "MLflow's metric bound is 0.001" in found
    assert "The model that MLflow serves is not" in found
    assert "1 of 2 runs passed" in say("audit", ROOT / "configs" / "audit.yaml", status=4)
    verdicts = home.runs(f"tags.`gibbscert.audited` = '{edited}'")
    assert [one.data.tags["gibbscert.verdict"] for one in verdicts] == [
        "passed",
        "failed",
        "failed",
    ]


def test_a_sweep_of_ten_thousand_splits_is_a_few_tasks_and_a_run_for_each_point(
    home, say, prefect_server
):
    flags = ("--learner", "knn", "--splits", "1,100,10000", "--json")
    points = json.loads(say("sweep", "table.csv", *flags))["runs"]
    (parent,) = home.runs("tags.`gibbscert.kind` = 'sweep'")
    children = home.runs(f"tags.`mlflow.parentRunId` = '{parent.info.run_id}'")
    curve = home.mlflow.get_metric_history(parent.info.run_id, "bound_by_splits")
    expected = [(point["splits"], point["bound"]) for point in points]
    assert [(one.data.metrics["splits"], one.data.metrics["bound"]) for one in children] == expected
    assert sorted((one.step, one.value) for one in curve) == expected
    logged = [one.data.metrics["papers_bound/telescoping"] for one in children]
    assert logged == [point["papers_bounds"]["telescoping"] for point in points]
    flow_run = parent.data.tags["prefect.flow_run_id"]
    tasks = f"SELECT id FROM task_run WHERE flow_run_id = '{flow_run}'"
    assert 0 < len(eventually(lambda: prefect_server.prefect(tasks))) < 20
    say("audit", parent.info.run_id, "--untracked")


def test_an_untracked_bundle_is_logged_once_and_survives_a_move(home, say, tmp_path):
    say(*KNN, "--untracked", "--out", "later")
    logged = say("log", "later")
    assert say("log", "later") == logged
    moved = tmp_path / "a new place"
    shutil.copytree(
        home.path,
        tmp_path / "copy",
        ignore=shutil.ignore_patterns("ui", "prefect.db*", "created"),
    )
    run_id = re.search("[0-9a-f]{32}", logged)[0]
    say("audit", run_id, "--untracked", env={"GIBBSCERT_HOME": str(tmp_path / "copy")})
    (tmp_path / "copy").rename(moved)
    shutil.rmtree(next(home.path.glob(f"mlflow/artifacts/{run_id}")))
    assert "The audit passed" in say(
        "audit", run_id, "--untracked", env={"GIBBSCERT_HOME": str(moved)}
    )
    assert not (tmp_path / "copy").exists()


def test_ui_serves_both_on_loopback_and_prefect_wants_its_secret(home):
    with start(home.path, "ui", "--no-browser") as ui:
        try:
            mlflow, prefect = re.findall(
                r"http://\S+", "".join(ui.stdout.readline() for _ in range(3))
            )
            assert answers(mlflow)
            listening = [
                one
                for own in processes_of(home.path)
                for one in own.net_connections()
                if one.status == "LISTEN"
            ]
            assert {one.laddr.ip for one in listening} == {"127.0.0.1"}
            secret = home.path / "prefect" / "secret"
            assert secret.stat().st_mode & 0o077 == 0
            statuses = [
                httpx.post(f"{prefect}/api/flows/filter", auth=auth, trust_env=False).status_code
                for auth in (None, tuple(secret.read_text().split(":")))
            ]
            assert statuses == [401, 200]
        finally:
            ui.terminate()
    eventually(lambda: not processes_of(home.path), 30)


def test_the_flows_run_inside_a_flow_of_ones_own(home, tracking, prefect_server):
    script = """
from gibbscert.configs import Plan
from gibbscert.flows import audit, certify
from prefect import flow, runtime

@flow
def nightly():
    print(runtime.flow_run.id)
    bundle = certify(Plan(data="table.csv", learner="knn", experiment="own"))
    return bundle.certificate.subject, audit(str(bundle.path))[0].verdict

assert nightly() == ("full", "passed")
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    inner = """
        SELECT child.id FROM flow_run child JOIN task_run ON child.parent_task_run_id = task_run.id
        WHERE task_run.flow_run_id = '{}'
    """
    assert len(prefect_server.prefect(inner.format(done.stdout.split()[-1]))) == 2
