"""Commands that share one workspace, whose servers `gibbscert ui` keeps up."""

import json
import os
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
    run,
    saved,
    signal_table,
    start,
)

pytestmark = pytest.mark.slow
KNN = ("certify", "table.csv", "--learner", "knn", "--json")


@pytest.fixture(scope="module", autouse=True)
def pages(shared_home):
    with start(shared_home.path, "ui", "--no-browser") as ui:
        try:
            lines = "".join(ui.stdout.readline() for _ in range(3))
            yield re.findall(r"http://\S+", lines)
        finally:
            ui.terminate()
    eventually(lambda: not processes_of(shared_home.path), 30)


@pytest.fixture
def command(shared_home, request):
    """In an experiment of this test's own."""
    experiment = ("--experiment", request.node.name)
    return lambda *flags, **options: run(shared_home.path, *flags, *experiment, **options)[0]


def test_both_servers_are_on_loopback_and_prefect_wants_its_secret(shared_home, pages):
    mlflow, prefect = pages
    assert answers(mlflow)
    listening = [
        one
        for own in processes_of(shared_home.path)
        for one in own.net_connections()
        if one.status == "LISTEN"
    ]
    assert {one.laddr.ip for one in listening} == {"127.0.0.1"}
    secret = shared_home.path / "prefect" / "secret"
    assert secret.stat().st_mode & 0o077 == 0
    statuses = [
        httpx.post(f"{prefect}/api/flows/filter", auth=auth, trust_env=False).status_code
        for auth in (None, tuple(secret.read_text().split(":")))
    ]
    assert statuses == [401, 200]


def test_attempts_are_counted_and_runs_compared(shared_home, command):
    plans = [(), ("--max-error", 0.9), ("--drop", "colour"), ("--seed", 1, "--attempts", 5)]
    moved = signal_table()[["weight", "colour", "size", "label"]]
    plans.append(("--data", saved(moved, shared_home.path.parent / "moved.csv")))
    attempts = [json.loads(command(*KNN, *flags))["attempts"] for flags in plans]
    assert [(one["count"], one["joint_confidence"]) for one in attempts] == [
        (1, 0.95),
        (1, 0.95),
        (2, 0.9),
        (3, 0.89),
        (4, 0.84),
    ]
    first, *_, last, _ = (
        one["run_id"][:8] for one in json.loads(command("runs", "--json"))["runs"]
    )
    assert "each certificate's own" in command("runs")
    assert re.search(r"seed source +data +user", command("runs", first, last))


def test_the_gate_moves_the_alias_only_on_a_pass(shared_home, command):
    folder, client = shared_home.path.parent, shared_home.mlflow
    passed = json.loads(
        command(*KNN, "--max-error", 0.5, "--register", "fruit@live", "--out", "passed")
    )
    command(*KNN, "--max-error", 0.01, "--register", "fruit@live", "--out", "missed", status=3)
    version = client.get_model_version_by_alias("fruit", "live")
    assert (int(version.version), float(version.tags["bound"])) == (1, passed["bound"])
    assert (folder / "missed" / "certificate.json").exists()
    state, message = shared_home.prefect(
        "SELECT type, message FROM flow_run_state ORDER BY timestamp"
    )[-1]
    assert (state, "above the limit of 1%" in message) == ("FAILED", True)
    command("audit", "fruit@live", "--data", "table.csv", "--replay")


def test_a_warning_follows_the_run_and_can_stop_its_registration(shared_home, command):
    rows = signal_table().assign(size=lambda rows: rows["size"] + rows.index / 100)
    flags = ("--data", saved(rows, shared_home.path.parent / "drift.csv"), "--register", "drifty")
    command(*KNN, *flags, "--max-error", 0.9)
    command(*KNN, *flags, "--fail-on", "order-drift", status=3)
    (version,) = shared_home.mlflow.search_model_versions("name = 'drifty'")
    note = shared_home.mlflow.get_run(version.run_id).data.tags["mlflow.note.content"]
    for text in (version.description, note):
        assert "Passes, with a warning" in text and "Early and late rows" in text
    assert command("runs").count("order-drift") == 2


def test_a_model_in_the_registry_is_certified_and_each_claim_is_a_metric(shared_home, command):
    folder, client = shared_home.path.parent, shared_home.mlflow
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
    claims = json.loads(command("certify", data, *flags, "--register", "vetted"))["claims"]

    logged = client.get_run(client.get_model_version_by_alias("vetted", "certified").run_id)
    bounds = {
        key: value for key, value in logged.data.metrics.items() if key.startswith("bound_of/")
    }
    assert sorted(bounds.values()) == sorted(one["bound"] for one in claims)
    assert {"bound_of/recall/True", "bound_of/error/by zone/a b"} < bounds.keys()
    (dataset,) = (one.dataset for one in logged.inputs.dataset_inputs)
    assert (dataset.name, json.loads(dataset.source)["uri"]) == ("holdout.csv", str(data))
    assert logged.data.tags["mlflow.source.name"] == "gibbscert certify"
    command("audit", "vetted@certified", "--data", data, "--replay")
    assert (
        "no model"
        in run(shared_home.path, "certify", data, "--model", "models:/nobody/1", status=2)[1]
    )


def test_edits_in_mlflow_fail_the_audit_whose_verdict_is_logged(shared_home, command, request):
    for k in (1, 3):
        command("certify", "table.csv", "--learner", f"knn:k={k}")
    edited, _ = (one["run_id"] for one in json.loads(command("runs", "--json"))["runs"])
    command("audit", edited)
    shared_home.mlflow.log_metric(edited, "bound", 0.001)
    model = shared_home.mlflow.get_run(edited).data.tags["gibbscert.model"]
    next(shared_home.path.glob(f"mlflow/**/{model}/**/rows.parquet")).write_text("swapped")
    found = command("audit", edited, status=4)
    assert "MLflow's metric bound is 0.001" in found
    assert "The model that MLflow serves is not" in found
    assert "1 of 2 runs passed" in command("audit", ROOT / "configs" / "audit.yaml", status=4)
    verdicts = shared_home.runs(f"tags.`gibbscert.audited` = '{edited}'")
    assert [one.data.tags["gibbscert.verdict"] for one in verdicts] == [
        "passed",
        "failed",
        "failed",
    ]


def test_a_sweep_of_ten_thousand_splits_is_a_few_tasks_and_a_run_for_each_point(
    shared_home, command
):
    flags = ("--learner", "knn", "--splits", "1,100,10000", "--json")
    points = json.loads(command("sweep", "table.csv", *flags))["runs"]
    (parent,) = shared_home.runs("tags.`gibbscert.kind` = 'sweep'")
    children = shared_home.runs(f"tags.`mlflow.parentRunId` = '{parent.info.run_id}'")
    curve = shared_home.mlflow.get_metric_history(parent.info.run_id, "bound_by_splits")
    expected = [(point["splits"], point["bound"]) for point in points]
    assert [(one.data.metrics["splits"], one.data.metrics["bound"]) for one in children] == expected
    assert sorted((one.step, one.value) for one in curve) == expected
    logged = [one.data.metrics["papers_bound/telescoping"] for one in children]
    assert logged == [point["papers_bounds"]["telescoping"] for point in points]
    flow_run = parent.data.tags["prefect.flow_run_id"]
    assert (
        0
        < len(
            eventually(
                lambda: shared_home.prefect(
                    f"SELECT id FROM task_run WHERE flow_run_id = '{flow_run}'"
                )
            )
        )
        < 20
    )
    command("audit", parent.info.run_id, "--untracked")


def test_an_untracked_bundle_is_logged_once_and_survives_a_move(shared_home, command, tmp_path):
    command(*KNN, "--untracked", "--out", "later")
    logged = command("log", "later")
    assert command("log", "later") == logged
    moved = tmp_path / "a new place"
    shutil.copytree(
        shared_home.path,
        tmp_path / "copy",
        ignore=shutil.ignore_patterns("ui", "prefect.db*", "created"),
    )
    run_id = re.search("[0-9a-f]{32}", logged)[0]
    run(tmp_path / "copy", "audit", run_id, "--untracked")
    (tmp_path / "copy").rename(moved)
    shutil.rmtree(next(shared_home.path.glob(f"mlflow/artifacts/{run_id}")))
    assert "The audit passed" in run(moved, "audit", run_id, "--untracked")[0]
    assert not (tmp_path / "copy").exists()


def test_the_flows_run_inside_a_flow_of_ones_own(shared_home, pages):
    script = """
from gibbscert.configs import Plan
from gibbscert.flows import audit, certify
from prefect import flow

@flow
def nightly():
    bundle = certify(Plan(data="table.csv", learner="knn", experiment="own"))
    return bundle.certificate.subject, audit(str(bundle.path))[0].verdict

assert nightly() == ("full", "passed")
"""
    env = os.environ | {
        "GIBBSCERT_HOME": str(shared_home.path),
        "PREFECT_HOME": str(shared_home.path / "prefect"),
        "PREFECT_API_URL": f"{pages[1]}/api",
        "PREFECT_API_AUTH_STRING": (shared_home.path / "prefect" / "secret").read_text(),
    }
    done = subprocess.run(
        [sys.executable, "-c", script],
        cwd=shared_home.path.parent,
        env=env,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert (
        len(shared_home.prefect("SELECT id FROM flow_run WHERE parent_task_run_id IS NOT NULL"))
        == 2
    )
