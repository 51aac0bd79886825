"""A registered model, in a clean environment that is built from its own requirements."""

import io
import json
import os
import subprocess
import sys
from pathlib import Path

import httpx
import mlflow
import pandas as pd
import pytest
from made_up_text import SINGLE, tickets
from support import ROOT, answers, background, eventually, free_port, run, saved, signal_table

pytestmark = pytest.mark.slow
UV = Path(sys.executable).with_name("uv")
TEAM = """
from lightgbm import LGBMClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

def with_sum(rows):
    return rows[["size", "weight"]].assign(both=rows["size"] + rows["weight"])

def make():
    return make_pipeline(FunctionTransformer(with_sum), LGBMClassifier(n_estimators=20, verbose=-1))
"""


def customers(rows, seed):
    """With codes that a careless reader would turn into numbers."""
    names = {"sweet": "Yes", "sour": "No", "red": "01", "green": "1", "blue": "B"}
    return signal_table(rows, seed).replace(names)


def register(home, name, *flags):
    """Returns the model's folder, as MLflow gives it."""
    folder = home.path.parent
    table = saved(customers(600, 0), folder / "customers.csv")
    flags = (*flags, "--subject", "single", "--register", f"{name}@live", "--out", name)
    run(home.path, "certify", table, *flags, "--experiment", name)
    source = home.mlflow.get_model_version_by_alias(name, "live").source
    return Path(mlflow.artifacts.download_artifacts(source, dst_path=str(folder / f"{name}-model")))


def predicted(home, name, *flags):
    new = saved(customers(80, 1).drop(columns="label"), home.path.parent / "new.csv")
    return pd.read_csv(io.StringIO(run(home.path, "predict", name, new, *flags)[0]))


@pytest.fixture(scope="module")
def model(shared_home):
    return register(shared_home, "churn", "--learner", "lightgbm:n_estimators=30")


@pytest.fixture(scope="module")
def clean(model, tmp_path_factory):
    """The folder of its programs."""
    programs = tmp_path_factory.mktemp("clean") / "bin"
    subprocess.check_call([UV, "venv", "-q", "--python", sys.executable, programs.parent])
    wanted = ["-r", model / "requirements.txt", "-c", ROOT / "constraints.txt"]
    subprocess.check_call([UV, "pip", "install", "-q", "--python", programs / "python", *wanted])
    assert subprocess.call([programs / "python", "-c", "import gibbscert"], cwd=programs)
    return programs


def test_lightgbm_is_served_from_json_and_csv_with_scores_on_request(shared_home, model, clean):
    expected, port = predicted(shared_home, "churn", "--scores"), free_port()
    written = (shared_home.path.parent / "new.csv").read_text()
    rows = pd.read_csv(io.StringIO(written), dtype={"colour": str})
    as_json = {"dataframe_split": json.loads(rows.to_json(orient="split", index=False))}
    serve = ["mlflow", "models", "serve", "-m", "models:/churn@live", "--env-manager", "local"]
    env = os.environ | {
        "MLFLOW_TRACKING_URI": shared_home.mlflow.tracking_uri,
        "PATH": f"{clean}{os.pathsep}{os.defpath}",
    }

    def ask(**request):
        url = f"http://127.0.0.1:{port}/invocations"
        return httpx.post(url, **request, timeout=120, trust_env=False).json()["predictions"]

    with background([*serve, "-h", "127.0.0.1", "-p", port], clean / "log", env=env, cwd=clean):
        eventually(lambda: answers(f"http://127.0.0.1:{port}/ping"))
        assert ask(json=as_json) == list(expected["prediction"])
        as_csv = ask(content=written, headers={"Content-Type": "text/csv"})
        assert as_csv == list(expected["prediction"])
        scored = pd.DataFrame(ask(json=as_json | {"params": {"scores": True}}))
    pd.testing.assert_frame_equal(scored, expected)


def test_mlflow_evaluates_it_with_its_scores(shared_home, model, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", shared_home.mlflow.tracking_uri)
    monkeypatch.chdir(model.parent)
    rows = customers(300, 2)
    found = mlflow.models.evaluate(
        str(model),
        rows,
        targets="label",
        model_type="classifier",
        evaluator_config={"pos_label": "Yes", "log_model_explainability": False},
    )
    assert found.metrics["roc_auc"] > 0.9 and found.metrics["accuracy_score"] > 0.8


def test_a_teams_own_pipeline_is_replayed_and_then_loaded_without_its_module(
    shared_home, model, clean
):
    (module := shared_home.path.parent / "team.py").write_text(TEAM)
    own = register(shared_home, "own", "--learner", "team:make", "--allow-pickle")
    replay = ("--data", "customers.csv", "--replay", "--allow-pickle", "--allow-import")
    run(shared_home.path, "audit", "own", *replay, "--untracked")
    module.unlink()
    assert (own / "requirements.txt").read_text().count("lightgbm==") == 1
    expected = predicted(shared_home, "own", "--allow-pickle")["prediction"]
    script = (
        "import mlflow, pandas, sys\n"
        "print(*mlflow.pyfunc.load_model(sys.argv[1]).predict(pandas.read_csv(sys.argv[2])))"
    )
    command = [clean / "python", "-c", script, own, module.with_name("new.csv")]
    env = os.environ | {"GIBBSCERT_ALLOW_PICKLE": "true"}
    assert subprocess.check_output(command, cwd=clean, env=env, text=True).split() == list(expected)


def test_a_logged_model_reads_free_text(shared_home):
    folder = shared_home.path.parent
    table = saved(tickets(), folder / "tickets.csv")
    run(
        shared_home.path,
        "certify",
        table,
        *SINGLE,
        "--register",
        "intents@live",
        "--out",
        "intents",
    )
    source = shared_home.mlflow.get_model_version_by_alias("intents", "live").source
    new = tickets(80, seed=1).assign(number=range(80))
    new.loc[3, "ticket"] = None
    printed = run(shared_home.path, "predict", "intents", saved(new, folder / "new-tickets.csv"))[0]
    expected = pd.read_csv(io.StringIO(printed))["prediction"].tolist()
    served = mlflow.pyfunc.load_model(source).predict(new[["ticket"]])
    assert pd.DataFrame(served).iloc[:, 0].tolist() == expected and len(set(expected)) == 4
