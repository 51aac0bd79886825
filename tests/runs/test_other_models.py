"""Wrapped models, the boosters' own files and other versions get the errors that are their own."""

from pathlib import Path

import joblib
import lightgbm
import numpy as np
import pandas as pd
import pytest
import sklearn
import skops.io
import xgboost
from catboost import CatBoostClassifier, CatBoostRegressor
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import VotingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    TunedThresholdClassifierCV,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from support import answers_from, predictions, read_json, saved

from gibbscert.configs import InputError
from gibbscert.estimator import certify_holdout, load

STORES, GRADES = [7, 12, 300, 41], np.array(["low", "mid", "high"])


def rows_with(values=STORES, dtype="category", classes=2, seed=0):
    """The label counts from 0, and depends on which of the `values` a row has."""
    random = np.random.default_rng(seed)
    place, age = random.integers(len(values), size=400), random.normal(size=400).round(3)
    amount = age + np.where(place % 2, 1, -1) + random.normal(size=400)
    store = pd.Series([values[one] for one in place], dtype=dtype)
    X = pd.DataFrame({"age in years": age, "store": store})
    return X, np.digitize(amount, [0] if classes == 2 else [-1, 1])


def holdout(labels=None, gap="", **options):
    """Write t.csv with its columns in another order than the model's, and return its features."""
    X, y = rows_with(seed=1, **options)
    table = X.assign(label=y if labels is None else np.array(labels)[y])
    table.iloc[:, ::-1].to_csv("t.csv", index=False, na_rep=gap)
    return X


def light(**options):
    return lightgbm.LGBMClassifier(n_estimators=8, verbose=-1, n_jobs=1, **options)


def extreme(**options):
    return xgboost.XGBClassifier(n_estimators=8, enable_categorical=True, n_jobs=1, **options)


def cat(kind=CatBoostClassifier, **options):
    options = {"cat_features": ("store",)} | options
    return kind(iterations=8, verbose=0, thread_count=1, allow_writing_files=False, **options)


def encoded():
    encoder = OneHotEncoder(handle_unknown="ignore")
    columns = make_column_transformer((encoder, ["store"]), remainder="passthrough")
    return make_pipeline(columns, LogisticRegression())


WRAPPERS = {
    "calibrated": lambda inner, _: CalibratedClassifierCV(inner, cv=2),
    "searched": lambda inner, _: GridSearchCV(inner, {}, cv=2, scoring="roc_auc"),
    "tuned": lambda inner, _: TunedThresholdClassifierCV(inner, cv=2, thresholds=9),
    "frozen": lambda inner, rows: FixedThresholdClassifier(
        CalibratedClassifierCV(FrozenEstimator(inner.fit(*rows)), cv=2), threshold=0.4
    ),
    "voting": lambda inner, _: VotingClassifier([("one", inner)], voting="soft"),
}
INNER = {
    "lightgbm": (light, STORES, "category"),
    "xgboost": (extreme, STORES, "category"),
    "catboost": (cat, STORES, int),
    "encoder": (encoded, ["01", "02", "None", "NA"], object),
}


@pytest.mark.parametrize("inner", INNER)
@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_a_wrapped_model_is_fed_as_it_was_trained_and_needs_no_pickle(here, wrapper, inner):
    make, values, dtype = INNER[inner]
    rows = rows_with(values, dtype)
    skops.io.dump(model := WRAPPERS[wrapper](make(), rows).fit(*rows), "m.skops")
    X = holdout(values=values, dtype=dtype)
    labels, scores = answers_from("m.skops")
    assert (labels.astype(int) == model.predict(X)).all()
    assert scores == pytest.approx(model.predict_proba(X))


FILES = {
    "m.txt": (light, lambda model: model.booster_.save_model("m.txt")),
    "m.json": (extreme, lambda model: model.save_model("m.json")),
    "m.ubj": (lambda: extreme(booster="dart"), lambda model: model.save_model("m.ubj")),
    "m.cbm": (cat, lambda model: model.save_model("m.cbm")),
}


def in_its_file(name, **options):
    make, save = FILES[name]
    save(model := make().fit(*rows_with(**options)))
    return model


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("name", FILES)
def test_a_boosters_own_file_answers_as_the_booster_does(here, name, classes):
    model = in_its_file(name, classes=classes)
    X = holdout(classes=classes)
    labels, scores = answers_from(name)
    assert (labels.astype(int) == model.predict(X).ravel()).all()
    assert scores == pytest.approx(model.predict_proba(X), abs=1e-6)


@pytest.mark.parametrize("name", ["m.txt", "m.ubj", "m.cbm"])
def test_a_map_serves_the_certificate_predictions_and_a_replay(certify, cli, audit, here, name):
    model, labels = in_its_file(name, classes=3), np.array(["b", "a", "b"])
    X = holdout(labels, classes=3)
    flags = ("--model", name, "--map", "0=b,1=a,2=b", "--require", "auc>=0.5", "--out", "b")
    run = certify("t.csv", *flags, "--json").json
    answers = labels[model.predict(X).ravel()]
    wrong = answers != pd.read_csv("t.csv")["label"]
    assert run["validation_error"] == pytest.approx(wrong.mean())
    Path(name).unlink()
    assert not list(here.glob("b/**/*.pickle"))
    assert (predictions(cli("predict", "b", "t.csv")) == answers).all()
    middle = model.predict_proba(X)[:, 1]
    assert load("b").predict_proba(X) == pytest.approx(np.c_[middle, 1 - middle], abs=1e-6)
    assert audit("b", "--data", "t.csv", "--replay").status == 0
    assert any(own.startswith(("lightgbm", "xgboost", "catboost")) for own in run["versions"])


@pytest.mark.parametrize(
    ("labels", "pairs"),
    [(GRADES, None), ([1, 2, 3], None), ([1, 2, 3], {"0": "1"}), (GRADES, {"0": "low"})],
)
def test_the_map_is_never_guessed(here, labels, pairs):
    in_its_file("m.txt", classes=3)
    holdout(labels, classes=3)
    with pytest.raises(InputError, match=r"answers '0', '1', '2'.*--map"):
        answers_from("m.txt", map=pairs)


def test_a_map_may_shift_the_numbers_or_give_an_answer_no_class(here):
    model = in_its_file("m.txt", classes=3)
    own = model.predict(holdout([1, 2, 3], classes=3))
    labels, _ = answers_from("m.txt", map={"0": "1", "1": "2", "2": ""})
    assert (labels == np.array(["1", "2", "(no class)"])[own]).all()


@pytest.mark.parametrize("name", FILES)
def test_a_booster_that_was_fitted_on_an_array_goes_by_position(here, name):
    make, save = FILES[name]
    X, y = rows_with(dtype=float)
    model = cat(cat_features=None) if make is cat else make()
    save(model.fit(X.to_numpy(), y))
    saved(X.assign(label=y), here / "t.csv")
    assert answers_from(name)[1] == pytest.approx(model.predict_proba(X.to_numpy()), abs=1e-6)


def test_xgboost_is_asked_as_by_the_class_that_saved_it(here):
    options = {"early_stopping_rounds": 3, "objective": "multi:softmax", "learning_rate": 1}
    watched = [rows_with(classes=3, seed=2)]
    model = extreme(**options).fit(*rows_with(classes=3), eval_set=watched, verbose=False)
    X = holdout(classes=3)
    model.save_model("best.json")
    joblib.dump(model.get_booster(), "last.joblib")
    last = model.get_booster().predict(xgboost.DMatrix(X, enable_categorical=True))
    assert (last != model.predict(X)).any()
    assert (answers_from("best.json")[0].astype(int) == model.predict(X)).all()
    assert (answers_from("last.joblib", allow_pickle=True)[0].astype(int) == last).all()


@pytest.mark.parametrize(
    ("trained", "written", "cause"),
    [
        (["01", "02", "03"], [1, 2, 3], "has '1' where the model knows '01'"),
        ([1, 2, 3], ["1.0", "2.0", "3.0"], "has '1.0' where the model knows '1'"),
        (["a", "missing", "c"], ["a", None, "c"], "has empty cells. CatBoost takes no gaps"),
        (["a", "NA", "c"], ["a", "NA", "c"], "holds 'NA'.*--categorical store"),
    ],
)
def test_catboost_is_not_given_values_that_it_may_not_know(here, trained, written, cause):
    in_its_file("m.cbm", values=trained, dtype=object)
    holdout(values=written, dtype=object)
    with pytest.raises(InputError, match=cause):
        answers_from("m.cbm")


def test_catboost_gets_gaps_as_written_if_told_so_and_as_gaps_behind_an_imputer(here):
    words = {"values": ["a", "NA", "c", ""], "dtype": object}
    model = in_its_file("m.cbm", **words)
    expected = model.predict_proba(holdout(**words))
    assert answers_from("m.cbm", categorical=["store"])[1] == pytest.approx(expected)

    gaps = {"values": ["a", np.nan, "c"], "dtype": object}
    filler = SimpleImputer(strategy="constant", fill_value="gap")
    columns = make_column_transformer((filler, ["store"]), remainder="passthrough")
    model = make_pipeline(columns, cat(cat_features=[0])).fit(*rows_with(**gaps))
    skops.io.dump(model, "m.skops")
    expected = model.predict_proba(holdout(gap="NA", **gaps))
    assert answers_from("m.skops")[1] == pytest.approx(expected)


def test_words_are_not_numbered_for_a_booster_that_was_trained_on_codes(here):
    in_its_file("m.txt", values=[2, 0, 1], dtype=int)
    holdout(values=["c", "a", "b"])
    with pytest.raises(InputError, match="takes 'store' as numbers"):
        answers_from("m.txt")


@pytest.mark.parametrize("name", FILES)
def test_a_file_that_is_cut_short_is_explained(here, name):
    in_its_file(name)
    content = Path(name).read_bytes()
    Path(name).write_bytes(content[: len(content) // 2])
    with pytest.raises(InputError, match=r"cut short|Cannot load the model"):
        answers_from(name)


REGRESSORS = {
    "m.skops": (lambda: make_pipeline(StandardScaler(), LinearRegression()), skops.io.dump),
    "light.skops": (lambda: lightgbm.LGBMRegressor(n_estimators=2, verbose=-1), skops.io.dump),
    "m.txt": (
        lambda: lightgbm.LGBMRegressor(n_estimators=2, verbose=-1),
        lambda model, name: model.booster_.save_model(name),
    ),
    "m.json": (lambda: xgboost.XGBRegressor(n_estimators=2), xgboost.XGBRegressor.save_model),
    "m.cbm": (lambda: cat(CatBoostRegressor), CatBoostRegressor.save_model),
}


@pytest.mark.parametrize("name", REGRESSORS)
def test_a_regressor_is_called_one(certify, here, name):
    make, save = REGRESSORS[name]
    save(model := make().fit(*(rows := rows_with(dtype=int))), name)
    holdout(dtype=int)
    ended = certify("t.csv", "--model", name)
    assert (ended.status, "is a regressor" in ended.err, "--predictions" in ended.err) == (2, 1, 1)
    with pytest.raises(InputError, match="is a regressor"):
        certify_holdout(model, *rows)


class Scaled:
    def predict(self, X):
        return X["age in years"].to_numpy() / 7


def test_so_is_one_that_does_not_say_so():
    with pytest.raises(InputError, match="is a regressor: it answers with measurements"):
        certify_holdout(Scaled(), *rows_with())


@pytest.mark.filterwarnings("error::sklearn.exceptions.InconsistentVersionWarning")
def test_the_versions_that_saved_and_asked_it_are_on_record(certify, audit, here):
    joblib.dump(encoded().fit(*rows_with(dtype=int)), "m.joblib")
    holdout(dtype=int)
    assert "saved with" not in certify("t.csv", "--model", "m.joblib", "--allow-pickle").err
    now = sklearn.__version__
    then = "0" + now[1:]
    Path("m.joblib").write_bytes(Path("m.joblib").read_bytes().replace(now.encode(), then.encode()))
    ended = certify("t.csv", "--model", "m.joblib", "--allow-pickle", "--out", "b")
    assert f"install scikit-learn=={then}" in " ".join((ended.out + ended.err).split())
    certificate = read_json("b/certificate.json")
    assert then in certificate["learners"]["given model"]["settings"]["saved_with"]
    assert certificate["versions"]["scikit-learn"] == now
    both = f"saved with scikit-learn {then}, and asked with scikit-learn {now}"
    assert both in Path("b/report.html").read_text()
    assert audit("b", "--data", "t.csv", "--replay").status == 0
