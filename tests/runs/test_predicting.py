"""Every row gets one prediction, from its cells as they were meant, or a warning."""

import numpy as np
import pandas as pd
import pytest
from support import noise_table, predictions, saved, signal_table

from gibbscert.configs import InputError
from gibbscert.estimator import CertifiedClassifier, load

pytestmark = pytest.mark.filterwarnings(
    "error:.*unlike", r"ignore:(label-leak|beats-guessing|repeated-identifier)"
)

NOISE = noise_table(300, 2)
ON = NOISE["label"].to_numpy(bool)
X = NOISE[["x0", "x1"]]


def fitted(frame, **extra):
    return CertifiedClassifier("logistic", splits=2, options={"accept": "label-leak"}).fit(
        frame, ON, **extra
    )


@pytest.mark.parametrize("words", [2, 60])
def test_the_estimator_warns_of_respelt_categories(words):
    state = pd.Series(np.arange(300) % words).astype(str).radd("state ")
    with pytest.warns(UserWarning, match="100% of 'state' is unlike"):
        fitted(X.assign(state=state)).predict(X.assign(state=state.str.upper()))


@pytest.mark.parametrize("later", [ON.astype(int), ON.astype(float), np.where(ON, "1", "0")])
def test_booleans_may_come_as_one_and_zero(here, later):
    classifier = fitted(X.assign(on=ON))
    assert (classifier.predict(X.assign(on=later)) == ON).all()
    assert (load(classifier.save("b")).predict(X.assign(on=later)) == ON.astype(str)).all()


@pytest.mark.parametrize("first", [ON.astype(int), pd.Categorical(ON.astype(int))])
def test_one_and_zero_may_come_as_booleans(first):
    assert (fitted(X.assign(on=first)).predict(X.assign(on=ON)) == ON).all()


def test_unlabeled_rows_are_read_the_same_way_and_checked():
    new = noise_table(300, 2, seed=1)
    new, training = new[["x0", "x1"]].assign(on=new["label"] == 1), X.assign(on=ON)
    as_truths, as_numbers = (
        fitted(training, unlabeled=rows).certificate_ for rows in (new, new.astype({"on": int}))
    )
    assert as_truths == as_numbers
    with pytest.warns(UserWarning, match="unlike-rows: .* 'on' is unlike"):
        fitted(training, unlabeled=new.assign(on="maybe"))


@pytest.mark.parametrize("names", [[10, 20], [0, 1], [1, 0], [0.5, 1.5]])
def test_columns_with_numbers_for_names_are_matched_by_name(here, names):
    frame = X.assign(x0=ON + X["x0"] / 20).set_axis(names, axis="columns")
    classifier, moved = fitted(frame), frame[names[::-1]]
    assert (classifier.predict(moved) == ON).all()
    assert (classifier.predict(frame.to_numpy()) == ON).all()
    model = load(classifier.save("b"))
    for rows in (moved, frame.to_numpy()):
        assert (model.predict(rows) == ON.astype(str)).all()


def test_other_numbers_for_names_are_refused():
    with pytest.raises(InputError, match="'10', '30', but was fitted with '10', '20'"):
        fitted(X.set_axis([10, 20], axis=1)).predict(X.set_axis([10, 30], axis=1))


def test_a_headerless_file_that_pandas_read_is_not_shifted(certify, here):
    NOISE.assign(label=(NOISE["x0"] > 0) * 1).to_csv("t.csv", index=False, header=False)
    certify("t.csv", "--target", 3, "--learner", "tree", "--splits", 2, "--out", "b")
    rows = pd.read_csv("t.csv", header=None)
    assert (load("b").predict(rows) == rows[2].astype(str)).mean() > 0.95


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("colour,size,weight\nred,1,2\ngreen,0,1\naverage,0.3,1\n", 3),
        ("id,colour,size,weight\nA,red,1,2\nTotal,,1,2\n", 2),
        ("size,weight,colour\n-,-,red\n1,2,blue\n3,4,green\n", 3),
        ("size,weight,colour\ncm,kg,\n1,2,blue\n3,4,green\n0,0,red\nTotal,6,\n", 3),
    ],
)
def test_only_what_cannot_be_a_row_is_skipped(certify, cli, table, here, text, rows):
    certify(table, "--learner", "tree", "--splits", 2, "--out", "b")
    (here / "new.csv").write_text(text)
    assert len(predictions(cli("predict", "b", "new.csv"))) == rows


def test_labels_come_back_as_written_and_never_as_formulas(certify, cli, here):
    plain = ["None", "NA", "+1", "01", "1", "-", "-2.5e3"]
    formulas = ["=SUM(A1)", "+A1", "-B2", "@name", "-1+2", "+ve"]
    labels = np.repeat(plain + formulas, 20)
    rows = pd.DataFrame({"x": np.arange(len(labels)) * 1.01, "label": labels})
    certify(saved(rows, here / "t.csv"), "--learner", "knn", "--out", "b")
    assert predictions(cli("predict", "b", "t.csv")).tolist() == [
        f"'{label}" if label in formulas else label for label in labels
    ]


def test_rows_unlike_the_training_rows_get_a_notice(certify, cli, table, here):
    certify(table, "--learner", "tree", "--splits", 4, "--out", "b")
    rows = signal_table(seed=1)
    assert cli("predict", "b", saved(rows, here / "new.csv")).err == ""
    odd = rows.assign(colour=rows["colour"].str.upper(), size=np.nan, weight=rows["weight"] * 1_000)
    notice = cli("predict", "b", saved(odd, here / "new.csv")).err
    assert all(
        part in notice for part in ("'colour' is unlike", "'weight' is unlike", "'size' is missing")
    )
    assert len(load("b").predict(rows.drop(columns="label").to_numpy())) == 300
