"""Every way in gets the same checks and the same verdict."""

import re
import threading

import flawed_tables as made
import numpy as np
import pandas as pd
import pytest
import skops.io
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold
from support import saved, timed_table

from gibbscert.bounds import clopper_pearson
from gibbscert.configs import InputError
from gibbscert.estimator import CertifiedClassifier, certify_holdout, certify_predictions
from gibbscert.tasks.checks.check_table import CHECKS

TRAINING, NEW = (made.cases(600, np.random.default_rng(seed)) for seed in (0, 1))
MODEL = LogisticRegression().fit(TRAINING[made.MEASURES], TRAINING["label"])
TABLES = {
    "sound": (NEW, set()),
    "copies": (pd.concat([NEW[:60]] * 20), {"repeated-rows"}),
    "clumps": (made.clumps(np.random.default_rng(0), 4, 0.15)[0], {"repeated-rows"}),
    "leak": (NEW.assign(e=NEW["label"].eq("yes") * 5.0), {"label-leak"}),
}


def objections_in(text):
    return set(re.findall(r"The check (\S+) objects", text))


def objections_of(call):
    try:
        assert call().verdict == "passed"
    except InputError as error:
        return objections_in(str(error))
    return set()


@pytest.mark.parametrize(("rows", "expected"), TABLES.values(), ids=TABLES)
def test_all_entry_points_agree(certify, here, rows, expected):
    X, y, file = rows[made.MEASURES], rows["label"], saved(rows, here / "t.csv")
    skops.io.dump(MODEL, "m.skops")
    found = [
        objections_in(certify(file, "--learner", "logistic", "--splits", 2).err),
        objections_in(certify(file, "--model", "m.skops").err),
        objections_of(lambda: CertifiedClassifier("logistic", splits=2).fit(X, y).certificate_),
        objections_of(lambda: certify_holdout(MODEL, X, y)),
        objections_of(lambda: certify_holdout(MODEL, X, y, options={"require": "error<=0.9"})),
    ]
    assert found == [expected] * 5

    accept = ("--accept", ",".join(CHECKS), "--json")
    printed = certify(file, "--model", "m.skops", *accept).json
    returned = certify_holdout(MODEL, X, y, options={"accept": CHECKS})
    assert (printed["bound"], printed["verdict"]) == (returned.bound, returned.verdict)


def test_python_raises_where_a_certificate_is_withheld():
    rows = timed_table(3_000, flipped=(np.random.default_rng(0).random(300).repeat(10) < 0.2) + 0.0)
    with pytest.raises(InputError, match="error-runs objects"):
        CertifiedClassifier("logistic", options={"time": "day", "window": 0.2}).fit(
            rows.drop(columns="label"), rows["label"]
        )


class Service:
    """A model that takes any rows, and cannot be saved."""

    def __init__(self, numbers_of):
        self.numbers_of, self.connection = numbers_of, threading.Lock()

    def predict(self, rows):
        return MODEL.predict(pd.DataFrame(self.numbers_of(rows), columns=made.MEASURES))


SHAPES = {
    "images": (lambda X: X.to_numpy()[:, :, None], lambda images: images[:, :, 0]),
    "records": (lambda X: X.to_dict("records"), list),
    "a table": (lambda X: X, lambda X: X),
}


@pytest.mark.parametrize(("shaped", "numbers_of"), SHAPES.values(), ids=SHAPES)
def test_any_rows_get_the_exact_bound_and_their_copies_are_found(shaped, numbers_of):
    errors = (MODEL.predict(NEW[made.MEASURES]) != NEW["label"]).sum()
    model, copies = Service(numbers_of), TABLES["copies"][0]
    found = certify_holdout(model, shaped(NEW[made.MEASURES]), NEW["label"])
    assert found.bound == pytest.approx(clopper_pearson(errors, len(NEW)))
    with pytest.raises(InputError, match="repeated-rows objects"):
        certify_holdout(model, shaped(copies[made.MEASURES]), copies["label"])


@pytest.mark.parametrize("key", ["sign", "out", "register_as", "unlabeled", "data"])
def test_an_option_that_would_be_ignored_is_refused(key):
    X, y = NEW[made.MEASURES], NEW["label"]
    with pytest.raises(InputError, match=f"'{key}' has no effect"):
        CertifiedClassifier("logistic", options={key: "x"}).fit(X, y)
    with pytest.raises(InputError, match=f"'{key}' has no effect"):
        certify_holdout(MODEL, X, y, options={key: "x"})


def by_folds(rows):
    table = rows[["label"]].reset_index(drop=True)
    answers = pd.Series(MODEL.predict(rows[made.MEASURES]))
    for fold, (_, test) in enumerate(KFold(5, shuffle=True, random_state=0).split(table)):
        table[f"fold {fold}"] = answers[test]
    return table


def test_predictions_of_repeated_rows_are_refused():
    assert certify_predictions(by_folds(NEW), "label")[0].verdict == "passed"
    with pytest.raises(InputError, match="multiple of 20 times"):
        certify_predictions(pd.concat([by_folds(NEW[:60])] * 20), "label")


def test_blanks_that_no_random_split_explains_are_refused():
    answers, truth = pd.Series(MODEL.predict(NEW[made.MEASURES])), NEW["label"]
    chance, is_wrong = np.random.default_rng(0).random(len(NEW)), answers != truth
    for reason, blank in {
        "too few": is_wrong & (chance < 0.5),
        "another mix of classes": (truth == "yes") & (chance < 0.8),
        "the other members err more": is_wrong | (chance < 0.2),
    }.items():
        table = pd.DataFrame({"label": truth, "shy": answers.mask(blank), "bold": answers})
        with pytest.raises(InputError, match=f"missing-labels objects.*{reason}"):
            certify_predictions(table, "label")
    assert certify_predictions(table, "label", accept="missing-labels")[0].verdict == "passed"
    at_random = table.assign(shy=answers.mask(chance < 0.5))
    assert certify_predictions(at_random, "label")[0].verdict == "passed"


def test_predictions_of_many_numbered_classes_are_no_measurement():
    random = np.random.default_rng(0)
    truth, guess = random.integers(100, size=(2, 3_000))
    table = pd.DataFrame({"label": truth, "model": np.where(guess < 80, truth, guess)})
    with pytest.warns(UserWarning, match="continuous-target"):
        assert certify_predictions(table, "label")[0].verdict == "passed"


def test_a_model_may_look_its_rows_up_by_their_index():
    class ByIndex:
        def predict(self, X):
            return answers[X.index].to_numpy()

    rows = NEW.sample(frac=1, random_state=0)
    answers = pd.Series(MODEL.predict(NEW[made.MEASURES]))
    found = certify_holdout(ByIndex(), rows[made.MEASURES], rows["label"])
    assert found.validation_error == pytest.approx((answers != NEW["label"]).mean())


def test_rows_with_equal_values_never_share_one_answer():
    class ByIndex:
        def predict(self, X):
            return np.where(X.index % 2, "yes", "no")

    X = pd.DataFrame({"size": 1.0}, index=np.arange(1, 101))
    options = {"accept": CHECKS}
    certificate = certify_holdout(ByIndex(), X, ["no"] * 100, options=options)
    assert certificate.validation_error == 0.5
    assert certificate.learners["given model"].kind.endswith("ByIndex")
