"""A member is what its rows, its plan and its seed make it, and answers row by row."""

import random
import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectKBest, mutual_info_classif
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold, RepeatedKFold, ShuffleSplit
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeClassifier
from support import noise_table, read_json, saved

from gibbscert.cli.output import Stopped
from gibbscert.configs import InputError
from gibbscert.estimator import CertifiedClassifier, certify_holdout, load
from gibbscert.tasks.training.fitter import Checkpoints

pytestmark = pytest.mark.filterwarnings("ignore:(beats-guessing|label-leak)")
TREES = ("--learner", "tree", "--splits", 4, "--target", 3, "--json")


def first_column_decides():
    rows = noise_table(200, 2)
    return rows.assign(label=(rows["x0"] > 0).astype(int))


def split(table):
    return table.drop(columns="label"), table["label"]


@pytest.fixture
def interrupted(certify, here, monkeypatch):
    """The checkpoints of a run on t.csv, which has no header, stopped after three members."""
    save = Checkpoints.save

    def save_three(self, splits, learner, split, outcome):
        if split == 3:
            raise Stopped
        save(self, splits, learner, split, outcome)

    first_column_decides().to_csv("t.csv", index=False, header=False)
    with monkeypatch.context() as patch:
        patch.setattr(Checkpoints, "save", save_three)
        assert certify("t.csv", *TREES).status == 1
    (folder,) = here.glob("home/work/*")
    return folder


def test_swapped_columns_get_no_old_member(certify, interrupted):
    swapped = first_column_decides()[["x1", "x0", "label"]]
    swapped.to_csv("t.csv", index=False, header=False)
    ended = certify("t.csv", *TREES, "--out", "b")
    answers = load("b").predict(swapped.drop(columns="label").to_numpy())
    assert "Train members (4)" in ended.err
    assert (answers != swapped["label"].astype(str)).mean() < ended.json["bound"] < 0.1


def test_the_audit_notices_swapped_columns(certify, audit, interrupted):
    certify("t.csv", *TREES, "--out", "b")
    first_column_decides()[["x1", "x0", "label"]].to_csv("t.csv", index=False, header=False)
    assert "changed places" in audit("b", "--data", "t.csv").out


def flip_a_bit(path, place):
    content = bytearray(path.read_bytes())
    content[place] ^= 1
    path.write_bytes(content)


DAMAGE = {
    "a flipped prediction": lambda own, _: flip_a_bit(own["npy"], 140),
    "empty predictions": lambda own, _: own["npy"].write_bytes(b""),
    "a model cut short": lambda own, _: own["skops"].write_bytes(own["skops"].read_bytes()[:99]),
    "no model": lambda own, _: own["skops"].unlink(),
    "another's model": lambda own, other: shutil.copy(other["skops"], own["skops"]),
    "another member": lambda own, other: [shutil.copy(other[kind], own[kind]) for kind in own],
}


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_a_damaged_checkpoint_is_trained_again(certify, audit, interrupted, damage):
    damage(*({one.suffix[1:]: one for one in interrupted.glob(f"*-{n}.*")} for n in (1, 2)))
    assert "Train members (2)" in certify("t.csv", *TREES, "--out", "b").err
    assert audit("b", "--data", "t.csv", "--replay").status == 0


def test_so_is_one_that_is_damaged_during_the_run(certify, audit, here, monkeypatch):
    save = Checkpoints.save

    def save_and_damage(self, splits, learner, split, outcome):
        save(self, splits, learner, split, outcome)
        if split == 3:
            flip_a_bit(next(self.folder.glob("*-0.skops")), 300)

    monkeypatch.setattr(Checkpoints, "save", save_and_damage)
    certify(saved(first_column_decides(), here / "t.csv"), *TREES, "--out", "b")
    monkeypatch.setattr(Checkpoints, "save", save)
    assert audit("b", "--data", "t.csv", "--replay").status == 0


def test_no_bundle_is_sealed_if_its_last_member_cannot_be_loaded(certify, here):
    (here / "brittle.py").write_text(
        "from sklearn.dummy import DummyClassifier\n"
        "fits = []\n"
        "class Model(DummyClassifier):\n"
        "    def fit(self, X, y):\n"
        "        fits.append(1)\n"
        "        self.number_ = len(fits)\n"
        "        return super().fit(X, y)\n"
        "    def __setstate__(self, state):\n"
        "        assert state['number_'] < 4\n"
        "        super().__setstate__(state)\n"
    )
    flags = ("--learner", "brittle.Model", "--splits", 4, "--allow-pickle", "--out", "b")
    ended = certify(saved(noise_table(), here / "t.csv"), *flags)
    assert (ended.status, "cannot be loaded" in ended.err) == (2, True)
    assert not (here / "b").exists()


class FlagsTheHighest(DummyClassifier):
    def predict(self, X):
        return (X[:, 0] > np.quantile(X[:, 0], 0.99)).astype(int)


def after(step):
    return make_pipeline(FunctionTransformer(step), LogisticRegression())


BY_BATCH = {
    "centred": after(lambda rows: rows - rows.mean(axis=0)),
    "standardised": after(lambda rows: (rows - rows.mean(axis=0)) / rows.std(axis=0)),
    "ranked": after(lambda rows: pd.DataFrame(rows).rank(pct=True).to_numpy()),
    "a rare answer": FlagsTheHighest(),
}


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize("model", BY_BATCH.values(), ids=BY_BATCH)
def test_predictions_that_depend_on_the_batch_are_refused(model):
    rows = noise_table(2_000, 2)
    X, y = rows[["x0", "x1"]].to_numpy(), rows["x0"].gt(0).astype(int)
    with pytest.raises(InputError, match="depend on the batch"):
        CertifiedClassifier(model, splits=2, options={"accept": "label-leak"}).fit(X, y)
    with pytest.raises(InputError, match="depend on the batch"):
        certify_holdout(
            model.fit(X[:500], y[:500]), X[500:], y[500:], options={"accept": "label-leak"}
        )


def test_a_step_that_works_row_by_row_is_certified_with_the_assumption():
    fitted = CertifiedClassifier(after(np.tanh), splits=2).fit(*split(first_column_decides()))
    assert "row-by-row" in fitted.certificate_.assumptions


DEPTHS = {"max_depth": [1, 2, 3, 4, 5]}
UNSEEDED = {
    "a shuffling splitter": GridSearchCV(
        DecisionTreeClassifier(), DEPTHS, cv=KFold(2, shuffle=True)
    ),
    "a repeated splitter": GridSearchCV(
        DecisionTreeClassifier(), DEPTHS, cv=RepeatedKFold(n_splits=2, n_repeats=1)
    ),
    "a calibration's splitter": CalibratedClassifierCV(LogisticRegression(), cv=ShuffleSplit(1)),
    "estimators in a grid": GridSearchCV(
        Pipeline([("model", DummyClassifier())]),
        [{"model": [RandomForestClassifier(3, n_jobs=2)]}],
        cv=2,
    ),
    "None in a grid": GridSearchCV(RandomForestClassifier(3), {"random_state": [None]}, cv=2),
    "a function": make_pipeline(SelectKBest(mutual_info_classif, k=2), DecisionTreeClassifier()),
}


@pytest.mark.parametrize("learner", UNSEEDED.values(), ids=UNSEEDED)
def test_randomness_deep_in_a_learner_is_seeded(audit, here, learner):
    rows = noise_table().round()
    for name in "ab":
        np.random.seed(ord(name))
        fitted = CertifiedClassifier(learner, splits=2, options={"allow_repeats": True})
        fitted.fit(*split(rows)).save(name)
    assert read_json("a/evidence.json") == read_json("b/evidence.json")
    assert audit("a", "--data", saved(rows, here / "t.csv"), "--replay").status == 0


def test_seeding_leaves_the_callers_learner_and_generators_alone():
    search = UNSEEDED["a shuffling splitter"]
    before = np.random.get_state()[1].tolist(), random.getstate()
    CertifiedClassifier(search, splits=2).fit(*split(noise_table()))
    assert (np.random.get_state()[1].tolist(), random.getstate()) == before
    assert (search.cv.random_state, search.estimator.random_state) == (None, None)
