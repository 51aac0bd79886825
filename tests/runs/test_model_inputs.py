"""A model that was trained elsewhere is fed the values that it was trained on."""

import joblib
import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler, TargetEncoder
from support import predictions, saved
from xgboost import XGBClassifier

from gibbscert.configs import Plan
from gibbscert.estimator import load
from gibbscert.tasks.data.readers.files import read_cells
from gibbscert.tasks.pipeline.prepare import prepare
from gibbscert.tasks.pipeline.run import certify_in_memory

FLAGS = ("t.csv", "--model", "m.joblib", "--allow-pickle")


def rows_with(plans, dtype, seed=0):
    """The label depends on which of the `plans` a row has."""
    random = np.random.default_rng(seed)
    place, age = random.integers(len(plans), size=600), random.normal(size=600).round(3)
    label = age + np.where(place % 2, 1, -1) + random.normal(size=600) > 0
    plan = pd.Series([plans[one] for one in place], dtype=dtype)
    town = pd.Categorical(random.choice(["Ayr", "Ely"], 600))
    return pd.DataFrame({"age": age, "plan": plan, "town": town, "label": label.astype(int)})


def encoded(*steps, columns=("plan",)):
    steps = steps or (OneHotEncoder(handle_unknown="ignore"),)
    selection = columns if callable(columns) else list(columns)
    branches = (make_pipeline(*steps), selection), (StandardScaler(), ["age"])
    return make_pipeline(make_column_transformer(*branches), LogisticRegression())


def imputed(**options):
    imputer = SimpleImputer(strategy="constant", fill_value="gap", **options)
    return encoded(imputer, OneHotEncoder(handle_unknown="ignore"))


def lightgbm():
    return LGBMClassifier(n_estimators=10, verbose=-1, n_jobs=1)


def xgboost():
    return XGBClassifier(n_estimators=5, enable_categorical=True, n_jobs=1)


def write(model, plans, dtype, gap=""):
    """Save the fitted model, and a holdout with `gap` in its gaps. Return the model's answers."""
    training, holdout = rows_with(plans, dtype), rows_with(plans, dtype, seed=1)
    joblib.dump(model.fit(training.drop(columns="label"), training["label"]), "m.joblib")
    holdout.to_csv("t.csv", index=False, na_rep=gap)
    return model.predict(holdout.drop(columns="label")), holdout["label"]


STORES, WITH_GAPS = [7, 12, 300, -4], ["Gold", np.nan, "Free"]
CASES = {
    "lightgbm, whole numbers": (lightgbm, STORES, "category", ""),
    "lightgbm, whole numbers and gaps": (lightgbm, [*STORES[:3], np.nan], "category", "NA"),
    "lightgbm, fractions": (lightgbm, [0.5, 1.0, 2.5], "category", ""),
    "lightgbm, digits as text": (lightgbm, ["07", "7", "12"], "category", ""),
    "lightgbm, truths": (lightgbm, [False, True], "category", ""),
    "lightgbm, long numbers": (lightgbm, [2**60 + 1, 2**60 + 2], "category", ""),
    "lightgbm, the empty text": (lightgbm, ["a", ""], "category", ""),
    "xgboost, whole numbers": (xgboost, STORES, "category", ""),
    "xgboost, None": (xgboost, WITH_GAPS, "category", "None"),
    "xgboost, NA as a word": (xgboost, ["EU", "NA", np.nan], "category", ""),
    "boosting, digits as text": (HistGradientBoostingClassifier, ["1", "2"], "category", ""),
    "encoder, None as a gap": (encoded, WITH_GAPS, object, "None"),
    "encoder, None as a word": (encoded, ["Gold", "None", np.nan], object, ""),
    "encoder, NA as a word": (encoded, ["EU", "NA", np.nan], object, ""),
    "encoder, gaps as Python's None": (encoded, ["Gold", None, "Free"], object, ""),
    "encoder, gaps as the empty text": (encoded, ["Gold", "", "Free"], object, ""),
    "encoder, digits as text": (encoded, ["01", "02", "10"], object, ""),
    "encoder, prices as text": (encoded, ["$5", "$10", "(3)"], object, ""),
    "encoder, truths as text": (encoded, ["false", "true"], object, ""),
    "encoder, truths and gaps": (encoded, [False, True, np.nan], object, ""),
    "encoder, whole numbers": (encoded, STORES, int, ""),
    "target encoder": (lambda: encoded(TargetEncoder()), WITH_GAPS, object, "None"),
    "selector": (lambda: encoded(columns=make_column_selector("^[pt]")), WITH_GAPS, object, "None"),
    "imputer": (imputed, WITH_GAPS, object, "None"),
    "imputer of a word": (lambda: imputed(missing_values="NA"), ["a", "NA", "b"], object, ""),
}


@pytest.mark.parametrize("case", CASES)
def test_it_answers_as_it_does_on_its_own(here, case):
    make, plans, dtype, gap = CASES[case]
    answers, labels = write(make(), plans, dtype, gap)
    plan = Plan.checked(
        {"data": "t.csv", "allow_pickle": True, "allow_repeats": True, "workers": 1}
    )
    certified = certify_in_memory(prepare(plan.model_copy(update={"model": "m.joblib"})))
    assert certified.certificate.validation_error == pytest.approx((answers != labels).mean())
    assert (certified.model.predict(read_cells("t.csv", plan)).astype(int) == answers).all()


@pytest.mark.parametrize("case", ["lightgbm, whole numbers", "encoder, None as a gap"])
def test_so_it_does_in_an_audit_a_monitor_and_python(certify, cli, audit, here, case):
    make, plans, dtype, gap = CASES[case]
    answers, _ = write(make(), plans, dtype, gap)
    certify(*FLAGS, "--categorical", "plan", "--out", "b")
    assert (predictions(cli("predict", "b", "t.csv")).astype(int) == answers).all()
    assert audit("b", "--data", "t.csv", "--replay").status == 0
    rows_with(plans, dtype, seed=2).to_csv("later.csv", index=False, na_rep=gap)
    assert cli("monitor", "b", "--data", "later.csv", "--untracked").status == 0
    model = load("b", allow_pickle=True)
    for frame in (pd.read_csv("t.csv"), pd.read_csv("t.csv", dtype=str, keep_default_na=False)):
        assert (model.predict(frame).astype(int) == answers).all()


def test_a_doubtful_word_stops_the_run_if_the_model_has_no_record_of_it(certify):
    model = encoded(FunctionTransformer(np.asarray), OneHotEncoder(handle_unknown="ignore"))
    answers, labels = write(model, ["Gold", "None"], object)
    ended = certify(*FLAGS)
    assert (ended.status, "Column 'plan' holds 'None'" in ended.err) == (2, True)
    run = certify(*FLAGS, "--categorical", "plan", "--json").json
    assert run["validation_error"] == pytest.approx((answers != labels).mean())


def test_but_not_in_a_column_that_the_model_drops(certify):
    write(encoded(columns=["town"]), ["Gold", "None"], object)
    assert certify(*FLAGS).status == 0


def test_lightgbm_does_not_record_which_column_was_an_ordered_category(certify):
    answers, labels = write(lightgbm(), STORES, pd.CategoricalDtype(STORES, ordered=True))
    ended = certify(*FLAGS)
    assert (ended.status, "'plan'" in ended.err, "--categorical" in ended.err) == (2, True, True)
    run = certify(*FLAGS, "--categorical", "plan", "--json").json
    assert run["validation_error"] == pytest.approx((answers != labels).mean())


def test_codes_that_lost_their_zeros_stop_the_run(certify, here):
    write(encoded(), ["01", "02", "10"], object)
    saved(pd.read_csv("t.csv"), here / "t.csv")
    ended = certify(*FLAGS)
    assert (ended.status, "'plan' has '1' where the model knows '01'" in ended.err) == (2, True)
