import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import SelectKBest
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import get_tags
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import noise_table, read_json, saved, signal_table, timed_table

from gibbscert.bounds import clopper_pearson, gibbs_bound
from gibbscert.configs import InputError
from gibbscert.estimator import CertifiedClassifier, certify_holdout, certify_predictions

pytestmark = pytest.mark.filterwarnings("ignore:(beats-guessing|label-leak|order-drift)")

NOT_FOR_A_RANDOM_PREDICTOR = {
    "check_classifier_data_not_an_array": "compares the predictions of two fits",
    "check_estimators_pickle": "compares predictions before and after pickling",
    "check_fit_idempotent": "compares the predictions of two fits",
    "check_supervised_y_2d": "compares the predictions of two fits",
    "check_pipeline_consistency": "compares the scores of two fits",
}


def split(table):
    return table.drop(columns="label"), table["label"]


@parametrize_with_checks(
    [CertifiedClassifier("knn"), CertifiedClassifier(LogisticRegression(), splits=2)],
    expected_failed_checks=lambda own: {} if own.learner == "knn" else NOT_FOR_A_RANDOM_PREDICTOR,
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_gives_the_bundle_that_the_command_line_gives(certify, cli, table):
    certify(table, "--learner", "tree", "--splits", 4, "--out", "command")
    fitted = CertifiedClassifier("tree", splits=4).fit(*split(signal_table()))
    fitted.save("python")
    assert read_json("python/evidence.json") == read_json("command/evidence.json")
    assert (
        cli("audit", "python", "--data", table, "--replay", "--untracked", "--workers", 1).status
        == 0
    )
    assert str(fitted.certificate_) in fitted.certificate_._repr_html_()


def test_a_printed_certificate_has_its_verdict():
    model = CertifiedClassifier(LogisticRegression(), splits=2, max_error=0.01)
    rows = signal_table().dropna()
    model.fit(rows[["size", "weight"]], rows["label"])
    claim, verdict = str(model.certificate_).splitlines()
    assert "of 2 LogisticRegression members" in claim
    assert verdict.startswith("Does not pass.")


@pytest.mark.parametrize("splits", [1, 2])
def test_only_several_members_are_said_to_be_drawn(certify, cli, table, here, splits):
    said = certify(table, "--learner", "tree", "--splits", splits, "--out", "b").out
    assert ("--subject single" in said) == (splits > 1)
    for text in (
        (here / "b" / "report.html").read_text(),
        cli("export", "b", "--format", "markdown").out,
    ):
        assert ("one member, drawn at random" in text) == (splits > 1)


def test_a_learner_given_as_an_object_can_be_replayed(cli, here):
    rows = noise_table()
    CertifiedClassifier(make_pipeline(SelectKBest(k=2), LogisticRegression()), splits=2).fit(
        *split(rows)
    ).save("b")
    audit = (
        "audit",
        "b",
        "--data",
        saved(rows, here / "t.csv"),
        "--replay",
        "--untracked",
        "--workers",
        1,
    )
    assert cli(*audit).status == 0


@pytest.mark.slow
def test_features_chosen_inside_the_pipeline_cannot_flatter_noise():
    pipeline = make_pipeline(SelectKBest(k=20), LogisticRegression())
    X, y = split(noise_table(200, 5_000))
    assert CertifiedClassifier(pipeline, splits=6).fit(X.to_numpy(), y).certificate_.bound > 0.5


def test_no_member_sees_its_validation_rows():
    seen = []

    class Spy(DummyClassifier):
        def fit(self, X, y):
            self.rows_ = set(X["x0"])
            assert X["word"].dtype == "str"  # a category dtype would list every row's word
            return super().fit(X, y)

        def predict(self, X):
            if self.rows_ & set(X["x0"]):
                raise RuntimeError("validated on a training row")
            return super().predict(X)

    X, y = split(noise_table())
    for scheme in ("random", "kfold", "bootstrap"):
        spied = CertifiedClassifier(make_pipeline(Spy()), scheme=scheme, splits=4)
        seen.append(
            spied.fit(X.assign(word=X["x1"].round().astype(str) + "w"), y).certificate_.selected
        )
    assert seen == [4, 4, 4]


def test_sparse_rows_stay_sparse_and_get_the_dense_rows_seed():
    def require_sparse(X):
        assert sparse.issparse(X)
        return X

    X, y = split(noise_table())
    X = X.clip(lower=0).to_numpy()
    pipeline = make_pipeline(FunctionTransformer(require_sparse), LogisticRegression())
    fitted = CertifiedClassifier(pipeline, splits=2).fit(sparse.csr_matrix(X), y)
    assert fitted.predict(X).shape == (200,)
    assert fitted.certificate_.seed == CertifiedClassifier("knn").fit(X, y).certificate_.seed


def test_a_pipeline_gets_free_text_and_its_own_labels():
    y = np.arange(120) % 2 * 10 + 2
    X = pd.DataFrame(
        {"note": [f"case {n} is {'good' if c == 2 else 'bad'}" for n, c in enumerate(y)]}
    )
    words = make_column_transformer((TfidfVectorizer(), "note"))
    pipeline = make_pipeline(words, LogisticRegression(class_weight={2: 1, 12: 1.1}))
    fitted = pickle.loads(pickle.dumps(CertifiedClassifier(pipeline, splits=2).fit(X, y)))
    assert (fitted.predict(X) == y).all()


def test_groups_and_unlabeled_rows():
    (X, y), (fresh, _) = split(signal_table()), split(signal_table(seed=1))
    groups = np.arange(300) // 3
    fitted = CertifiedClassifier("logistic", splits=2)
    certificate = fitted.fit(
        X, y, groups, unlabeled=fresh, unlabeled_groups=groups + 100
    ).certificate_
    assert (certificate.subject, certificate.data.units) == ("full", 100)
    with pytest.raises(InputError, match="trained on"):
        fitted.fit(X, y, groups, unlabeled=fresh, unlabeled_groups=groups.astype(float))


def test_a_frozen_part_is_refused_however_deep_it_is():
    X, y = split(noise_table())
    frozen = FrozenEstimator(DecisionTreeClassifier().fit(X, y))
    search = GridSearchCV(Pipeline([("model", DummyClassifier())]), {"model": [frozen]})
    with pytest.raises(InputError, match="frozen"):
        CertifiedClassifier(search).fit(X, y)


def test_members_trained_elsewhere(here):
    y = np.arange(400) % 2
    table = pd.DataFrame({"truth": y})
    for member, wrong in enumerate([30, 5, 9, 60]):
        predicted = np.where(np.arange(400) % 100 < wrong, 1 - y, y)
        table[f"m{member}"] = np.where(np.arange(400) // 100 == member, predicted, np.nan)
    for source in (table, saved(table, here / "p.csv")):
        certificate, members = certify_predictions(source, "truth", select=0.5)
        assert (certificate.bound, members) == (gibbs_bound([5, 9], 100, 4).bound, ["m1", "m2"])
    with pytest.raises(InputError, match="leave the cells empty"):
        certify_predictions(table.astype(object).fillna("?"), "truth")


def test_a_holdout_counts_no_answer_as_an_error():
    class Shy:
        def predict(self, X):
            return np.where(X < 40, "?", y)

    y = np.array(["a", "b"] * 50)
    assert certify_holdout(Shy(), np.arange(100), y).bound == clopper_pearson(40, 100)


def test_only_a_model_that_draws_its_members_is_tagged_as_random():
    timed = CertifiedClassifier("logistic", options={"time": "day", "window": 0.3})
    models = [
        CertifiedClassifier("tree"),
        CertifiedClassifier("tree", subject="single"),
        CertifiedClassifier("knn:k=3"),
        timed.fit(*split(timed_table())),
    ]
    assert [get_tags(model).non_deterministic for model in models] == [True, False, False, False]
