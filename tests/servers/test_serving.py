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


@pytest.fixture
def register(command, home):
    """Returns a function that certifies a model, and returns its folder as MLflow gives it."""

    def registered(name, *flags):
        table = saved(customers(600, 0), "customers.csv")
        flags = (*flags, "--subject", "single", "--register", f"{name}@live", "--out", name)
        command("certify", table, *flags, "--workers", 1)
        source = home.mlflow.get_model_version_by_alias(name, "live").source
        return Path(mlflow.artifacts.download_artifacts(source, dst_path=f"{name}-model")).resolve()

    return registered


@pytest.fixture
def predicted(command):
    def predict(name, *flags):
        new = saved(customers(80, 1).drop(columns="label"), "new.csv")
        return pd.read_csv(io.StringIO(command("predict", name, new, *flags)[0]))

    return predict


@pytest.fixture
def model(register):
    return register("churn", "--learner", "lightgbm:n_estimators=30")


@pytest.fixture(scope="module")
def clean_programs(tmp_path_factory):
    programs = tmp_path_factory.mktemp("clean") / "bin"
    subprocess.check_call([UV, "venv", "-q", "--python", sys.executable, programs.parent])
    return programs


@pytest.fixture
def clean(model, clean_programs):
    """The folder of the programs of an environment that has only what the model requires."""
    python = clean_programs / "python"
    wanted = ["-r", model / "requirements.txt", "-c", ROOT / "constraints.txt"]
    subprocess.check_call([UV, "pip", "install", "-q", "--python", python, *wanted])
    assert subprocess.call([python, "-I", "-c", "import gibbscert"], cwd=clean_programs)
    return clean_programs


def test_lightgbm_is_served_from_json_and_csv_with_scores_on_request(home, predicted, clean):
    expected, port = predicted("churn", "--scores"), free_port()
    written = (home.path.parent / "new.csv").read_text()
    rows = pd.read_csv(io.StringIO(written), dtype={"colour": str})
    as_json = {"dataframe_split": json.loads(rows.to_json(orient="split", index=False))}
    serve = ["mlflow", "models", "serve", "-m", "models:/churn@live", "--env-manager", "local"]
    env = os.environ | {
        "MLFLOW_TRACKING_URI": home.mlflow.tracking_uri,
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


def test_mlflow_evaluates_it_with_its_scores(home, model, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", home.mlflow.tracking_uri)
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
    home, predicted, clean
):
    (module := home.path.parent / "team.py").write_text(TEAM)
    flags = ("--learner", "team:make", "--allow-pickle", "--subject", "single")
    # In processes of their own, so that this one never has the team's module.
    run(home.path, "certify", "customers.csv", *flags, "--register", "own@live", "--out", "own")
    source = home.mlflow.get_model_version_by_alias("own", "live").source
    own = Path(mlflow.artifacts.download_artifacts(source, dst_path="own-model")).resolve()
    replay = ("--data", "customers.csv", "--replay", "--allow-pickle", "--allow-import")
    run(home.path, "audit", "own", *replay, "--untracked")
    module.unlink()
    assert (own / "requirements.txt").read_text().count("lightgbm==") == 1
    expected = predicted("own", "--allow-pickle")["prediction"]
    script = (
        "import mlflow, pandas, sys\n"
        "print(*mlflow.pyfunc.load_model(sys.argv[1]).predict(pandas.read_csv(sys.argv[2])))"
    )
    command = [clean / "python", "-c", script, own, module.with_name("new.csv")]
    env = os.environ | {"GIBBSCERT_ALLOW_PICKLE": "true"}
    assert subprocess.check_output(command, cwd=clean, env=env, text=True).split() == list(expected)


def test_a_logged_model_reads_free_text(command, home):
    folder = home.path.parent
    table = saved(tickets(), folder / "tickets.csv")
    command(
        "certify",
        table,
        *SINGLE,
        "--register",
        "intents@live",
        "--out",
        "intents",
    )
    source = home.mlflow.get_model_version_by_alias("intents", "live").source
    new = tickets(80, seed=1).assign(number=range(80))
    new.loc[3, "ticket"] = None
    printed = command("predict", "intents", saved(new, folder / "new-tickets.csv"))[0]
    expected = pd.read_csv(io.StringIO(printed))["prediction"].tolist()
    served = mlflow.pyfunc.load_model(source).predict(new[["ticket"]])
    assert pd.DataFrame(served).iloc[:, 0].tolist() == expected and len(set(expected)) == 4


def test_the_default_blend_is_served(register, predicted):
    model = register("blend", "--learner", "blend(logistic + fourier)")
    expected = predicted("blend")["prediction"]
    rows = pd.read_csv("new.csv", dtype={"colour": str})
    assert list(mlflow.pyfunc.load_model(str(model)).predict(rows)) == list(expected)
