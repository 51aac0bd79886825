"""A model that was trained elsewhere gets an ordinary bundle."""

import hashlib
import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
import skops.io
from scipy.stats import beta
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from support import (
    claims_of,
    editing,
    noise_table,
    predictions,
    read_json,
    redo_hashes,
    saved,
    signal_table,
)

from gibbscert.configs import InputError
from gibbscert.estimator import certify_holdout, load

FEATURES = ["weight", "colour", "size"]
ROWS = signal_table(1_600).dropna().rename_axis("id").reset_index()
TRAINING, HOLDOUT = ROWS[:700], ROWS[700:]


@pytest.fixture(scope="module")
def model():
    columns = make_column_transformer((OneHotEncoder(), ["colour"]), remainder="passthrough")
    forest = RandomForestClassifier(30, random_state=0)
    return make_pipeline(columns, forest).fit(TRAINING[FEATURES], TRAINING["label"])


@pytest.fixture
def files(model, here):
    skops.io.dump(model, "m.skops")
    joblib.dump(model, "m.joblib")
    for name, rows in {"training": TRAINING, "holdout": HOLDOUT, "all": ROWS}.items():
        saved(rows, here / f"{name}.csv")


def outcome(certificate):
    return next(one["outcome"] for one in certificate["checks"] if one["name"] == "training-rows")


def test_it_is_certified_audited_and_replayed(certify, cli, audit, model, files):
    run = certify(
        "holdout.csv", "--model", "m.skops", "--trained-on", "training.csv", "--out", "b", "--json"
    ).json
    answers = model.predict(HOLDOUT[FEATURES])
    errors = (answers != HOLDOUT["label"]).sum()
    assert run["bound"] == pytest.approx(beta.isf(0.05, errors + 1, len(HOLDOUT) - errors))
    assert (run["subject"], outcome(run)) == ("single", "passed")
    assert "model-made-without-these-rows" in run["assumptions"]
    assert (predictions(cli("predict", "b", "holdout.csv")) == answers).all()
    assert audit("b", "--data", "holdout.csv", "--replay").status == 0


def test_its_report_says_which_model_it_is(certify, cli, files, here):
    assert "Train" not in certify("holdout.csv", "--model", "m.skops", "--out", "b").err
    sha256 = hashlib.sha256((here / "m.skops").read_bytes()).hexdigest()
    first_screen = (here / "b" / "report.html").read_text().partition("<h2>")[0]
    assert "sklearn.pipeline.Pipeline" in first_screen and sha256 in first_screen
    ended = cli("compare", "b", "m.skops", "--data", "holdout.csv", "--untracked")
    assert (ended.status, "certify --model" in ended.err) == (2, True)


def test_a_pickle_needs_consent_and_is_not_saved_as_one(certify, files, here):
    assert "--allow-pickle" in certify("holdout.csv", "--model", "m.joblib").err
    assert certify("holdout.csv", "--model", "m.joblib", "--allow-pickle", "--out", "b").status == 0
    assert not list(here.glob("b/**/*.pickle"))


def test_even_one_training_row_is_refused(certify, files, here):
    ended = certify(
        saved(ROWS[699:], here / "t.csv"), "--model", "m.skops", "--trained-on", "training.csv"
    )
    assert (ended.status, "trained on 1 row of" in ended.err) == (2, True)


def test_rows_that_repeat_by_chance_are_told_apart_by_their_identifiers(certify, files, here):
    coarse = ROWS.round()
    flags = ("--model", "m.skops", "--trained-on", saved(coarse[:700], here / "known.csv"))
    assert certify(saved(coarse[700:], here / "t.csv"), *flags).status == 0
    assert "trained on 5 rows" in certify(saved(coarse[695:], here / "t.csv"), *flags).err


def test_scores_like_those_on_training_rows_stop_the_run(certify, files):
    assert outcome(certify("holdout.csv", "--model", "m.skops", "--json").json) == "passed"
    stopped = certify("training.csv", "--model", "m.skops")
    assert (stopped.status, "training-rows objects" in stopped.err) == (2, True)


def test_a_threshold_is_listed_on_rows_that_do_not_validate_it(certify, audit, files):
    flags = ("--model", "m.skops", "--threshold", "auto", "--require", "recall(sweet)>=0.9")
    run = certify("holdout.csv", *flags, "--out", "b", "--json").json
    assert claims_of(run)["recall sweet"].meets_limit
    assert read_json("b/evidence.json")["members"]["sizes"] == [round(0.8 * len(HOLDOUT))]
    assert audit("b", "--data", "holdout.csv", "--replay").status == 0


@pytest.mark.parametrize(
    ("rows", "flags", "cure"),
    [
        (HOLDOUT.drop(columns="size"), (), "needs the columns 'size'"),
        (HOLDOUT.assign(label=lambda rows: rows["id"] % 2), (), "Spell the labels as the model"),
        (HOLDOUT.assign(colour="mauve"), (), "The model failed on these rows"),
        (HOLDOUT, ("--splits", 3), "Leave out --splits"),
        (HOLDOUT, ("--subject", "vote"), "one model"),
        (HOLDOUT, ("--model", "absent.skops"), "is no file"),
    ],
)
def test_what_does_not_fit_is_explained(certify, files, here, rows, flags, cure):
    ended = certify(saved(rows, here / "t.csv"), "--model", "m.skops", *flags)
    assert (ended.status, cure in ended.err) == (2, True), ended.err


def test_a_model_fitted_on_arrays_with_a_class_that_the_holdout_lacks(certify, audit, here):
    rows = noise_table(600, 2).assign(label=lambda own: np.digitize(own["x0"], [0, 2.5]))
    fitted = LogisticRegression().fit(np.array([[-1, 0], [1, 0], [3, 0]] * 9), [0.0, 1.0, 2.0] * 9)
    skops.io.dump(fitted, "m.skops")
    data = saved(rows[rows["label"] < 2], here / "t.csv")
    claims = claims_of(
        certify(data, "--model", "m.skops", "--accept", "label-leak", "--out", "b", "--json").json
    )
    assert (claims["error"].bound < 0.1, claims["recall 2"].bound) == (True, 0)
    assert audit("b", "--data", data, "--replay").status == 0


def test_the_result_of_certify_holdout_can_be_saved(audit, model, files):
    certificate = certify_holdout(model, HOLDOUT[FEATURES], HOLDOUT["label"], max_error=0.3)
    certificate.save("b")
    assert read_json("b/certificate.json")["bound"] == certificate.bound
    assert (load("b").predict(HOLDOUT) == model.predict(HOLDOUT[FEATURES])).all()
    assert audit("b", "--data", "holdout.csv", "--replay").status == 0
    assert pickle.loads(pickle.dumps(certificate)) == certificate


def test_from_python_too_training_rows_are_refused(model):
    with pytest.raises(InputError, match="trained on 700 rows"):
        certify_holdout(model, ROWS[FEATURES], ROWS["label"], trained_on=TRAINING[FEATURES])


def test_rows_like_training_rows_stop_the_run_if_chance_does_not_explain_them(certify, files, here):
    rows = ROWS.drop(columns="id")
    known = saved(pd.concat([rows[:700], rows[:1]]), here / "known.csv")
    flags = ("--model", "m.skops", "--trained-on", known, "--json")
    assert outcome(certify(saved(rows[698:], here / "t.csv"), *flags).json) == "notice"
    assert "training-rows objects" in certify(saved(rows[675:], here / "t.csv"), *flags).err


OF_ONE_COLUMN = {"require": "recall(sweet)>=0.9", "accept": "label-leak"}


def fitted_on(colours):
    """Its answer is whether the colour is the first. One that it does not know counts as not."""
    X = pd.DataFrame({"colour": colours * 100, "size": noise_table(100 * len(colours))["x0"]})
    encoder = OneHotEncoder(categories=[colours[:1]], handle_unknown="ignore")
    model = make_pipeline(make_column_transformer((encoder, ["colour"])), LogisticRegression())
    y = np.where(X["colour"] == colours[0], "sweet", "sour")
    return model.fit(X, y), X, y


@pytest.mark.parametrize(
    "colours", [[" red", " blue"], ["True", "False"], ["01", "1", "1.0"], ["NA", "EU"]]
)
def test_it_is_given_texts_as_they_are_written(here, colours):
    model, X, y = fitted_on(colours)
    certificate = certify_holdout(model, X, y, options=OF_ONE_COLUMN)
    certificate.save("b")
    assert (certificate.validation_error, certificate.meets_limit) == (0, True)
    assert (load("b").predict(X) == y).all()


def test_a_model_that_a_bundle_would_feed_otherwise_is_refused():
    too_long_for_a_float = [2**60 + 1, 2**60 + 2]
    with pytest.raises(InputError, match="100 rows otherwise from X as a bundle keeps it"):
        certify_holdout(*fitted_on(too_long_for_a_float), options=OF_ONE_COLUMN)


def test_the_model_is_saved_as_it_was_when_it_was_certified(here):
    model, X, y = fitted_on(["red", "blue"])
    certificate = certify_holdout(model, X, y, options={"accept": "label-leak"})
    model.fit(X, y[::-1])
    assert (load(certificate.save("b")).predict(X) == y).all()


def test_a_replay_cannot_be_sent_to_a_decoy_beside_the_served_model(certify, audit, files, here):
    certify("holdout.csv", "--model", "m.skops", "--out", "b")
    bundle, name = here / "b", "given classifier"
    useless = DummyClassifier().fit([[0]], ["sour"])
    skops.io.dump(useless, bundle / "model" / "learner-1-split-0.skops")
    with editing(bundle / "model" / "model.json") as card:
        card["learners"][name] = card["learners"]["given model"]
        card["choices"] = [[name, 0]]
    with editing(bundle / "certificate.json") as certificate:
        certificate["plan"]["learner"] = [name]
        certificate["leading_learner"] = name
    redo_hashes(bundle)
    ended = audit(bundle, "--data", "holdout.csv", "--replay")
    assert (ended.status, "trained elsewhere" in ended.out) == (4, True)
