"""What works alone works wrapped."""

import datetime
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sklearn
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from support import predictions, saved, signal_table
from xgboost import XGBClassifier

from gibbscert.estimator import CertifiedClassifier, certify_holdout, load

pytestmark = pytest.mark.filterwarnings("ignore:[a-z]+-[a-z]+. ")  # the checks'
ROWS = 200
DATES_PREDICT = {"accept": "order-drift"}
random = np.random.default_rng(0)
noise, step = random.normal(size=ROWS), random.integers(4, size=ROWS)
y = pd.Series(step + noise + random.normal(size=ROWS) > 1.5).map({True: "Yes", False: "No"})
moments = pd.Timestamp("2024-03-31") + pd.Series(pd.to_timedelta(step * 5, "h"))
gaps = np.arange(ROWS) % 7 == 0


def of(*values, dtype=None):
    return pd.Series([values[at] for at in step], dtype=dtype)


COLUMNS = {
    "float32": pd.Series(noise, dtype="float32"),
    "int8": of(-1, 0, 1, 2, dtype="int8"),
    "nullable": of(1, None, 3, 4, dtype="Int64"),
    "truth": of(True, False, True, False),
    "truth with gaps": of(True, None, False, True, dtype="boolean"),
    "truth as objects": of(True, np.nan, False, True, dtype=object),
    "digits": of("01", "1", "1.0", "002"),
    "odd words": of("NA", "", " a", "TRUE").mask(gaps),
    "objects": of("a", "b", np.nan, "d", dtype=object),
    "category": of("a", "b", None, "c", dtype="category"),
    "ordered": of(3, 1, 2, 1).astype(pd.CategoricalDtype([3, 1, 2], ordered=True)),
    "ranges": pd.cut(pd.Series(step), [-np.inf, 0.5, 2, np.inf]),
    "moment": moments.mask(gaps),
    "zoned": moments.dt.tz_localize("UTC").dt.tz_convert("Europe/Oslo"),
    "date": moments.dt.date,
    "clock": of(*(datetime.time(hour, 30) for hour in range(4))),
    "month": of("2024-01", "2024-02", "2024-03", "2025-01", dtype="period[M]"),
    "wait": (moments - moments.min() + pd.Timedelta("1.5ms")).mask(gaps),
    "money": of(*map(Decimal, ("1.10", "2", "3.333", "0"))),
    "tags": of(["a"], ["a", "b"], [], ["c"]),
    "arrow": of(1, None, 3, 4, dtype="int64[pyarrow]"),
    7: pd.Series(noise),
}
SHOWN = []


class Spy(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        SHOWN.append(X)
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        SHOWN.append(X)
        return np.repeat(self.classes_[0], len(X))


def single(learner, X, labels=y, **options):
    SHOWN.clear()
    return CertifiedClassifier(learner, subject="single", **options).fit(X, labels)


def test_a_pipeline_gets_its_own_names_types_and_values():
    X = pd.DataFrame(COLUMNS | {"row": np.arange(ROWS)})
    single(make_pipeline(Spy()), X, options=DATES_PREDICT)
    for shown in SHOWN[:3]:  # training, validation, and one row alone
        pd.testing.assert_frame_equal(shown, X.iloc[shown["row"]].reset_index(drop=True))


def test_a_category_lists_only_the_values_in_the_training_rows():
    X = pd.DataFrame({"row": np.arange(ROWS), "own": pd.Categorical(np.arange(ROWS)[::-1])})
    single(make_pipeline(Spy()), X)
    training, validation = SHOWN[:2]
    assert list(training["own"].cat.categories) == sorted(training["own"])
    assert validation["own"].dtype == training["own"].dtype and validation["own"].isna().all()


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas])
def test_polars_and_arrow_tables_come_back_as_they_went(convert):
    names = ["float32", "nullable", "truth with gaps", "digits", "zoned", "date", "wait", "tags"]
    X = convert(pd.DataFrame({name: COLUMNS[name] for name in names} | {"row": np.arange(ROWS)}))
    single(make_pipeline(Spy()), X, pl.Series(y), options=DATES_PREDICT)
    shown, given = (pl.DataFrame(one) for one in (SHOWN[0], X))
    assert type(SHOWN[0]) is type(X) and shown.schema == given.schema
    assert shown.equals(given[shown["row"]])


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas])
def test_they_get_the_certificate_and_the_bundle_of_their_pandas_twin(convert, here):
    rows = signal_table().assign(id=np.arange(300))
    X, labels = rows.drop(columns="label"), rows["label"]
    ours, twin = single("logistic", convert(X), labels), single("logistic", X, labels)
    assert ours.certificate_ == twin.certificate_
    assert (load(ours.save("b")).predict(convert(X)) == twin.predict(X)).all()


def hour_of(frame):
    return frame.assign(s=frame["s"].dt.hour)


def encoding(selector, encoder=None):
    columns = make_column_transformer(
        (encoder or OneHotEncoder(), selector), ("passthrough", ["x"])
    )
    return make_pipeline(columns, LogisticRegression())


def frame(column):
    return pd.DataFrame({"x": noise, "s": column})


words = of("a", "b", "c", "d")
CASES = {
    "by category": (
        encoding(make_column_selector(dtype_include="category")),
        frame(COLUMNS["category"]),
    ),
    "digit codes": (
        encoding(make_column_selector(dtype_exclude="number")),
        frame(COLUMNS["digits"]),
    ),
    "whole categories": (
        encoding(["s"], OneHotEncoder(categories=[[1, 2, 3]])),
        frame(COLUMNS["ordered"]),
    ),
    "dates": (make_pipeline(FunctionTransformer(hour_of), LogisticRegression()), frame(moments)),
    "text": (
        make_pipeline(TfidfVectorizer(), LogisticRegression()),
        words * 2 + " w" + y.index.map(str),
    ),
    "polars": (encoding(["s"]), pl.from_pandas(frame(words))),
    "lightgbm": (
        make_pipeline(LGBMClassifier(n_estimators=9, verbose=-1)),
        frame(words.astype("category")),
    ),
    "bare lightgbm": (LGBMClassifier(n_estimators=9, verbose=-1), frame(words.astype("category"))),
    "bare boosting": (HistGradientBoostingClassifier(max_iter=9), frame(words.astype("category"))),
    "bare catboost": (
        CatBoostClassifier(
            9, cat_features=("s",), verbose=False, random_seed=1, allow_writing_files=False
        ),
        frame(words),
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_a_member_predicts_as_it_would_alone_and_a_reviewer_can_replay_it(name, audit, here):
    learner, X = CASES[name]
    wrapped = single(learner, X)
    as_pandas = X.to_pandas() if name == "polars" else pd.DataFrame(X).rename(columns={0: "1"})
    single(make_pipeline(Spy()), X)
    key = (lambda rows: rows) if name == "text" else (lambda rows: rows["x"])
    rows = pd.Index(list(key(X))).get_indexer(list(key(SHOWN[0])))
    if not name.startswith("bare"):  # a bare one is kept by other rules, and so has another seed
        alone = clone(learner).fit(sklearn.utils._safe_indexing(X, rows), y[rows])
        assert wrapped.predict_proba(X) == pytest.approx(alone.predict_proba(X))
    else:
        member = next(iter(wrapped._certified.model.members.values())).packed[0].load()
        assert wrapped.predict_proba(X) == pytest.approx(member["estimator"].predict_proba(X))
    wrapped.save("b", allow_pickle=name == "dates")
    trusting = ["--allow-pickle"] * (name == "dates")
    table = saved(as_pandas.assign(label=y), here / "t.csv")
    assert audit("b", "--data", table, "--replay", *trusting).json["verdict"] == "passed"
    assert (load("b", allow_pickle=True).predict(X) == wrapped.predict(X)).all()


def test_a_bare_classifier_that_takes_no_text_or_gap_still_has_them_prepared():
    rows = signal_table()
    assert (
        single(LogisticRegression(), rows.drop(columns="label"), rows["label"]).certificate_.bound
        < 0.3
    )


def test_the_configuration_reaches_workers_later_callers_and_a_replay(audit, here):
    by_name = make_column_transformer(("passthrough", ["x"]))
    learner, X = make_pipeline(StandardScaler(), by_name, LogisticRegression()), frame(step)
    with sklearn.config_context(transform_output="pandas"):
        fitted = CertifiedClassifier(learner, splits=8, n_jobs=2).fit(X, y)
    assert len(load(fitted.save("b")).predict(X)) == ROWS
    assert audit("b", "--data", saved(X.assign(label=y), here / "t.csv"), "--replay").status == 0


@pytest.mark.parametrize("dtype", ["boolean", "Int64", "bool[pyarrow]", "category"])
def test_nullable_labels(dtype):
    X, labels = frame(step), (y == "Yes").astype(dtype)
    answers = single("logistic", X, labels).predict(X)
    assert answers.dtype.kind == ("i" if dtype == "Int64" else "b")
    model = LogisticRegression().fit(X[:100], labels[:100])
    errors = (model.predict(X[100:]) != (y == "Yes")[100:]).mean()
    for options in (None, {"subject": "single"}):
        made = certify_holdout(model, X[100:], labels[100:], options=options)
        assert made.validation_error == pytest.approx(errors)


def test_a_fitted_model_keeps_categories_that_its_holdout_lacks(here):
    X = frame(words.astype("category"))
    model = LGBMClassifier(n_estimators=9, verbose=-1).fit(X, y)
    holdout = X[words != "d"].assign(s=lambda own: own["s"].cat.remove_unused_categories())
    bundle = certify_holdout(model, holdout, y[words != "d"]).save("b")
    assert load(bundle).predict_proba(X) == pytest.approx(model.predict_proba(X))


@pytest.mark.parametrize(
    ("X", "groups", "said"),
    [
        (frame(step), random.random(ROWS), "look like weights"),
        (frame(step), np.arange(ROWS) % 5 + 1, "look like weights"),
        (frame(np.where(gaps, np.inf, noise)), None, "29 infinite values"),
        (frame(2**60 + step), None, "cannot be kept exactly"),
    ],
)
def test_what_is_not_taken_as_it_was_meant_gets_a_warning(X, groups, said):
    with pytest.warns(UserWarning, match=said):
        CertifiedClassifier(make_pipeline(Spy()), splits=2).fit(X, y, groups)


@pytest.mark.parametrize("learner", ["lightgbm", "xgboost", "catboost"])
def test_a_booster_takes_text_and_is_saved_with_no_pickle(learner, cli, certify, audit, here):
    rows = signal_table(400).rename(columns={"size": 'size [cm], "x" < 1'})
    rows.loc[0, "label"] = "rare"  # which some members never see
    flags = ("--learner", f"{learner}:n_estimators=30,learning_rate=0.2", "--splits", 4)
    made = certify(saved(rows, here / "t.csv"), *flags, "--out", "b", "--json").json
    assert made["bound"] < 0.25 and any(name.startswith(learner) for name in made["versions"])
    assert {file.suffix for file in here.glob("b/model/*")} == {".json", ".skops"}
    assert audit("b", "--data", "t.csv", "--replay").json["verdict"] == "passed"
    later = saved(
        signal_table(50, 1).set_axis(rows.columns, axis=1).assign(colour="new"), here / "n.csv"
    )
    assert set(predictions(cli("predict", "b", later, "--scores"))) == {"sour", "sweet"}
    assert sorted(entry.name for entry in here.iterdir()) == ["b", "home", "n.csv", "t.csv"]


def test_a_booster_that_is_not_installed_names_its_extra(certify, table, monkeypatch):
    monkeypatch.setitem(sys.modules, "lightgbm.sklearn", None)
    assert 'pip install ".[lightgbm]"' in certify(table, "--learner", "lightgbm").err


def test_a_fitted_booster_gets_a_files_text_as_categories(cli, certify, here):
    import skops.io

    X = frame(words.astype("category"))
    model = XGBClassifier(n_estimators=9, enable_categorical=True).fit(X, (y == "Yes") * 1)
    skops.io.dump(model, "m.skops")
    rows = saved(X.assign(label=(y == "Yes") * 1)[words != "a"], here / "t.csv")
    assert certify(rows, "--model", "m.skops", "--out", "b").status == 0
    assert load("b").predict_proba(X) == pytest.approx(model.predict_proba(X))


@pytest.mark.parametrize(
    ("learner", "option"), [("lightgbm", "scale_pos_weight=50"), ("xgboost", "eta=0.0001")]
)
def test_a_booster_gets_the_options_that_its_class_does_not_list(
    certify, audit, table, learner, option
):
    def run(options, *flags):
        return certify(
            table, "--learner", f"{learner}:n_estimators=10{options}", "--splits", 2, *flags
        )

    usual, changed = run("", "--json"), run(f",{option}", "--json", "--out", "b")
    assert changed.json["validation_error"] > usual.json["validation_error"] + 0.05
    assert audit("b", "--data", table, "--replay").json["verdict"] == "passed"
    assert "Did you mean 'max_depth'" in run(",max_dept=2").err


def test_xgboost_is_saved_in_its_lasting_format(certify, table, here):
    import skops.io
    import xgboost

    certify(table, "--learner", "xgboost:n_estimators=7", "--subject", "single", "--out", "b")
    (file,) = here.glob("b/model/*.skops")
    assert not [name for name in skops.io.get_untrusted_types(file=file) if "xgboost" in name]
    trees = skops.io.load(file, trusted=["numpy.dtype"])["estimator"]["xgboost"]["trees"]
    assert xgboost.Booster(model_file=bytearray(trees)).num_boosted_rounds() == 7
