"""A model that MLflow saved is asked as MLflow asks it, and only with consent if it has code."""

import json
import shutil
import sys
from importlib import import_module
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest
from mlflow.models import ModelSignature, infer_signature
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from support import answers_from, predictions, run, saved, signal_table
from xgboost import XGBClassifier

from gibbscert.configs import InputError
from gibbscert.estimator import load

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:mlflow")

ROWS = signal_table(400).dropna().assign(visits=lambda rows: np.arange(len(rows)) % 3)
X = ROWS[["colour", "visits", "size", "weight"]]
AMOUNT = X["size"] + X["weight"] + (X["colour"] == "red") + 0.1 * (X["visits"] == 1)
ANSWERS, CHANCES = np.where(AMOUNT > 0.3, "sweet", "sour"), 1 / (1 + np.exp(0.3 - AMOUNT))
SIGNATURE = infer_signature(X)

PROGRAM = """
import pathlib
import mlflow, numpy as np, pandas as pd
pathlib.Path({trace!r}).touch()

class Taster(mlflow.pyfunc.PythonModel):
    def predict(self, context, model_input, params=None):
        import house_rules
        rows = model_input
        amount = rows["size"] + rows["weight"] + (rows["colour"] == "red")
        amount += 0.1 * (rows["visits"].astype(str) == "1")
        amount -= float(pathlib.Path(context.artifacts["limit"]).read_text())
        labels = np.where(amount > 0, *house_rules.WORDS)
        chances = 1 / (1 + np.exp(-amount))
        return {output}

mlflow.models.set_model(Taster())
"""


def taster(output="labels", folder="m", words=("sweet", "sour"), signature=SIGNATURE):
    """Save a model that has code, a module and a file of its own, and then remove their sources."""
    (source := Path("source")).mkdir()
    (source / "taster.py").write_text(PROGRAM.format(output=output, trace=str(Path.cwd() / "ran")))
    (source / "house_rules.py").write_text(f"WORDS = {words}")
    (source / "limit.txt").write_text("0.3")
    mlflow.pyfunc.save_model(
        folder,
        python_model="source/taster.py",
        code_paths=["source/house_rules.py"],
        artifacts={"limit": "source/limit.txt"},
        signature=signature or False,
        pip_requirements=["numpy==1.0.0"],
    )
    shutil.rmtree(source)
    Path("ran").unlink()
    saved(ROWS, "t.csv")


def test_its_code_waits_for_consent_and_its_bundle_outlives_it(certify, cli, audit, here):
    taster()
    ended = certify("t.csv", "--model", "m")
    assert (ended.status, "--allow-pickle" in ended.err, Path("ran").exists()) == (2, True, False)
    found = certify("t.csv", "--model", "m", "--allow-pickle", "--out", "b", "--json").json
    assert found["validation_error"] == pytest.approx((ROWS["label"] != ANSWERS).mean())
    assert "mlflow" in found["versions"] and "numpy 1.0.0" in " ".join(found["data"]["notices"])
    shutil.rmtree("m")
    Path("ran").unlink()
    replay = ("b", "--data", "t.csv", "--replay")
    assert (cli("predict", "b", "t.csv").status, audit(*replay).status) == (2, 2)
    assert not Path("ran").exists()
    assert (predictions(cli("predict", "b", "t.csv", "--allow-pickle")) == ANSWERS).all()
    assert audit(*replay, "--allow-pickle").status == 0

    model = load("b", allow_pickle=True)
    assert (model.predict(X) == ANSWERS).all()
    taster(folder="contrary", words=("sour", "sweet"))  # its module has the same name
    assert (answers_from("contrary", allow_pickle=True)[0] != ANSWERS).all()
    assert (model.predict(X) == ANSWERS).all()


BY_NUMBER = {"1": "sweet", "0": "sour"}
OUTPUTS = {
    "labels.tolist()": (None, False),
    "pd.DataFrame({'why': amount, 'prediction': labels})": (None, False),
    "{'label': labels, 'amount': amount}": (None, False),
    "(amount > 0).astype(int)": (BY_NUMBER, False),
    "pd.DataFrame({'sweet': chances, 'sour': 1 - chances})": (None, True),
    "np.c_[1 - chances, chances]": (BY_NUMBER, True),
    "chances": (BY_NUMBER, True),
}


@pytest.mark.parametrize("output", OUTPUTS)
def test_it_may_answer_with_labels_or_chances(here, output):
    pairs, has_chances = OUTPUTS[output]
    taster(output)
    labels, scores = answers_from("m", allow_pickle=True, map=pairs)
    assert (labels == ANSWERS).all()
    assert scores[:, 1] == pytest.approx(np.array(CHANCES if has_chances else AMOUNT > 0.3, float))


def test_with_no_signature_whole_numbers_stay_whole(here):
    taster("np.c_[1 - chances, chances]", signature=None)
    scores = answers_from("m", allow_pickle=True, map=BY_NUMBER)[1]
    assert scores[:, 1] == pytest.approx(CHANCES.to_numpy())


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        ("amount", "is a regressor"),
        ("(1000 * amount).astype(int)", "is a regressor"),
        ("chances", "If that is the chance of a class.*--map"),
        ("np.c_[1 - chances, chances]", "answers '0', '1'.*--map"),
        ("np.c_[amount, amount]", "no chances that add up to 1"),
        ("labels[:1]", "gave 1 answers for"),
    ],
)
def test_an_output_that_is_no_class_is_explained(here, output, cause):
    taster(output)
    with pytest.raises(InputError, match=cause):
        answers_from("m", allow_pickle=True)


def test_a_tensor_takes_the_columns_by_position_in_its_own_type(here):
    class Network(mlflow.pyfunc.PythonModel):
        def predict(self, context, model_input, params=None):
            return np.where(model_input @ [2, 1] > 0, "sweet", "sour")

    numbers = ROWS[["size", "weight"]].to_numpy(np.float32)
    signature = ModelSignature(infer_signature(numbers).inputs)
    mlflow.pyfunc.save_model("m", python_model=Network(), signature=signature, pip_requirements=[])
    saved(ROWS[["size", "weight", "label"]], "t.csv")
    assert (answers_from("m", allow_pickle=True)[0] == Network().predict(None, numbers)).all()


def test_a_model_of_a_list_of_texts_gets_the_one_column(here):
    class Reader(mlflow.pyfunc.PythonModel):
        def predict(self, context, model_input: list[str], params=None):
            return ["sweet" if text == "red" else "sour" for text in model_input]

    mlflow.pyfunc.save_model("m", python_model=Reader(), pip_requirements=[])
    saved(ROWS[["colour", "label"]], "t.csv")
    assert ((answers_from("m", allow_pickle=True)[0] == "sweet") == (X["colour"] == "red")).all()


def test_a_boosters_flavour_needs_no_consent_and_gives_scores(here):
    rows = X.astype({"colour": "category"})
    model = XGBClassifier(n_estimators=3, enable_categorical=True).fit(rows, AMOUNT > 0)
    mlflow.xgboost.save_model(model, "m", pip_requirements=[])
    saved(ROWS, "t.csv")
    assert answers_from("m", map=BY_NUMBER)[1] == pytest.approx(model.predict_proba(rows), abs=1e-6)


def test_a_pipeline_keeps_its_scores_and_the_code_that_was_logged_with_it(
    certify, here, monkeypatch
):
    (source := here / "source").mkdir()
    (source / "picking.py").write_text("def sizes(rows):\n    return rows[['size']]\n")
    monkeypatch.syspath_prepend(source)
    picker = FunctionTransformer(import_module("picking").sizes)
    model = make_pipeline(picker, LogisticRegression()).fit(X, ANSWERS)
    options = {"serialization_format": "cloudpickle", "pip_requirements": []}
    mlflow.sklearn.save_model(model, "m", code_paths=["source/picking.py"], **options)
    shutil.rmtree(source)
    del sys.modules["picking"]
    assert certify(saved(ROWS, "t.csv"), "--model", "m", "--allow-pickle", "--out", "b").status == 0
    shutil.rmtree("m")
    del sys.modules["picking"]
    assert load("b", allow_pickle=True).predict_proba(X) == pytest.approx(model.predict_proba(X))


@pytest.mark.slow
def test_it_is_fetched_from_a_store_that_its_bundle_does_not_need(here):
    taster()
    (store := here / "store").mkdir()
    client = mlflow.MlflowClient(address := f"sqlite:///{store}/mlflow.db")
    run_id = client.create_run(client.create_experiment("theirs", store.as_uri())).info.run_id
    client.log_artifacts(run_id, "m", "model")
    client.create_registered_model("taster")
    client.create_model_version("taster", (store / run_id / "artifacts" / "model").as_uri())
    shutil.rmtree("m")

    home, env = here / "home", {"MLFLOW_TRACKING_URI": address}
    flags = ("certify", "t.csv", "--json", "--model")
    refusal = run(home, *flags, f"runs:/{run_id}/model", "--untracked", env=env, status=2)[1]
    assert ("runs its code" in refusal, Path("ran").exists()) == (True, False)
    flags += ("models:/taster/1", "--allow-pickle", "--out", "b", "--register", "vetted")
    found = json.loads(run(home, *flags, env=env)[0])
    assert found["validation_error"] == pytest.approx((ROWS["label"] != ANSWERS).mean())

    logged = next(here.glob("**/models/m-*/artifacts"))
    with pytest.MonkeyPatch.context() as environment:
        environment.setenv("GIBBSCERT_ALLOW_PICKLE", "true")
        assert (
            mlflow.pyfunc.load_model(str(logged)).predict(pd.read_csv("t.csv")) == ANSWERS
        ).all()
    shutil.rmtree(store)
    run(home, "audit", "b", "--data", "t.csv", "--replay", "--allow-pickle", "--untracked")
