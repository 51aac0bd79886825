"""One model with scores: its race, its rule, and what it predicts."""

import io

import numpy as np
import pandas as pd
import pytest
from scipy.stats import beta, binom
from sklearn.dummy import DummyClassifier
from sklearn.pipeline import make_pipeline
from support import claims_of, noise_table, read_json, saved, signal_table

from gibbscert.estimator import CertifiedClassifier, load
from gibbscert.tasks.pipeline import tuning

pytestmark = pytest.mark.filterwarnings("ignore:beats-guessing", "ignore:label-leak")
SEARCH = ("--learner", "logistic", "--threshold", "auto", "--require", "recall(sweet)>=0.9")


@pytest.fixture
def large(here):
    return saved(signal_table(2_000), here / "large.csv")


def frame(ended):
    return pd.read_csv(io.StringIO(ended.out), keep_default_na=False, skip_blank_lines=False)


@pytest.mark.parametrize(
    ("flags", "subject"),
    [
        ("--learner tree --splits 2 --require precision>=0.1 --by colour --cost sour=2", "gibbs"),
        ("--learner tree --splits 2 --threshold 0.3 --positive sweet --abstain 0.6", "gibbs"),
        ("--learner knn --cost sour=2", "full"),
        ("--learner knn --require precision>=0.1", "single"),
        ("--learner tree --require auc>=0.1", "single"),
        ("--learner tree --threshold auto --positive sweet", "single"),
    ],
)
def test_it_is_the_default_only_when_it_is_needed(certify, audit, table, flags, subject):
    assert certify(table, *flags.split(), "--out", "b", "--json").json["subject"] == subject
    assert audit("b", "--data", table, "--replay", "--sample", 1).status == 0


def test_learners_race_at_no_price(certify, audit, table):
    learners = (
        "--learner",
        "sklearn.dummy.DummyClassifier",
        "--learner",
        "logistic",
        "--learner",
        "knn",
    )
    run = certify(table, "--subject", "single", *learners, "--out", "b", "--json").json
    (errors,), (size,) = read_json("b/evidence.json")["members"].values()
    assert (run["leading_learner"], run["hypotheses"]) == ("logistic", 1)
    assert run["bound"] == pytest.approx(beta.isf(0.05, errors + 1, size - errors))
    assert audit("b", "--data", table, "--replay").status == 0


def test_no_validation_row_shapes_the_learner_or_the_list(monkeypatch):
    trained, listed = [], []

    class Spy(DummyClassifier):
        def fit(self, X, y):
            trained.append(set(X["x0"]))
            return super().fit(X, y)

    def list_rules(plan, fixed, limits, truth, rehearsal, rows, real=tuning.list_rules):
        listed.append(rehearsal.rows)
        return real(plan, fixed, limits, truth, rehearsal, rows)

    def passes_in_a_row(plan, limits, rules, truth, validation):
        assert len(listed[0]) == len(validation.rows) == 100
        assert not np.isin(listed[0], validation.rows).any()
        return 1

    monkeypatch.setattr(tuning, "list_rules", list_rules)
    monkeypatch.setattr(tuning, "passes_in_a_row", passes_in_a_row)
    rows, learners = noise_table(), [make_pipeline(Spy()), make_pipeline(Spy())]
    CertifiedClassifier(learners, threshold="auto", require="recall>=0.5").fit(
        rows.drop(columns="label"), rows["label"]
    )
    assert (len(trained), len(listed)) == (7, 1)
    assert set().union(*trained) == trained[-1] and len(trained[-1]) == 100


def test_the_search_stops_at_the_last_rule_that_passes_and_claims_just_the_limit(certify, large):
    run = certify(large, *SEARCH, "--out", "b", "--json").json
    evidence, claims = read_json("b/evidence.json"), claims_of(run)
    rules, ((missed,), (size,)) = evidence["choice"]["rules"], evidence["by_class"][1].values()
    assert 1 < evidence["choice"]["passed"] < len(rules)
    assert binom.cdf(missed, size, 0.1) <= 0.05 < binom.cdf(missed + 8, size, 0.1)
    assert run["rule"] == rules[evidence["choice"]["passed"] - 1]
    assert (claims["recall sweet"].bound, claims["recall sweet"].meets_limit) == (0.9, True)
    (errors,), (size,) = evidence["members"].values()
    assert run["bound"] == pytest.approx(beta.isf(0.05 / len(rules), errors + 1, size - errors))


def test_no_listed_threshold_lies_on_a_tied_score(certify, large):
    certify(large, "--learner", "knn:k=15", *SEARCH[2:], "--out", "b")
    listed = [one["threshold"] for one in read_json("b/evidence.json")["choice"]["rules"]]
    votes = 15 * np.array([one for one in listed if one])
    assert len(votes) > 2 and np.abs(votes - votes.round()).min() >= 0.25
    assert all(one == round(one, 5) for one in listed)


def test_a_search_for_precision_goes_the_other_way(certify, large):
    flags = ("--learner", "logistic", "--threshold", "auto", "--require", "precision(sweet)>=0.7")
    claims = claims_of(certify(large, *flags, "--json").json)
    assert (claims["precision sweet"].estimate < 0.75, claims["recall sweet"].estimate > 0.97) == (
        True,
        True,
    )


def test_if_the_first_rule_fails_nothing_is_certified(certify, audit, large):
    ended = certify(large, *SEARCH, "--require", "precision(sweet)>=0.99", "--out", "b")
    assert (ended.status, "No value of --threshold" in ended.out) == (3, True)
    required = [one for one in read_json("b/certificate.json")["claims"] if one["limit"]]
    assert not all(one["meets_limit"] for one in required)
    assert audit("b", "--data", large, "--replay").status == 0


def test_costs_alone_choose_a_threshold_on_training_rows(certify, large):
    run = certify(
        large, "--learner", "logistic", "--threshold", "auto", "--cost", "sweet=9", "--json"
    ).json
    assert run["rule"]["threshold"] == pytest.approx(0.1, abs=0.1)
    assert run["delta"] == 0.05
    assert "cost of always" in run["checks"][-1]["message"]


def test_predictions_follow_the_scores_and_the_rule(certify, cli, large, table):
    rule = certify(large, *SEARCH, "--out", "b", "--json").json["rule"]
    ended = cli("predict", "b", table, "--scores")
    rows = frame(ended)
    assert list(rows) == ["prediction", "score_sour", "score_sweet"]
    assert ((rows["score_sweet"] >= rule["threshold"]) == (rows["prediction"] == "sweet")).all()
    assert "not certified" in ended.err
    assert load("b").predict_proba(signal_table()) == pytest.approx(rows.iloc[:, 1:].to_numpy())


def test_an_abstention_is_an_empty_prediction(certify, cli, audit, large, table):
    flags = ("--learner", "logistic", "--abstain", "auto", "--max-error", 0.04, "--out", "b")
    ended = certify(large, *flags)
    assert "at most 4.00% of new rows, among those that it answers" in ended.out
    answers = frame(cli("predict", "b", table))["prediction"]
    assert len(answers) == 300 and 0.05 < (answers == "").mean() < 0.5
    assert audit("b", "--data", large, "--replay", "--fresh", table).status == 0


@pytest.mark.parametrize("learner", ["svm", "knn:k=5", "sklearn.linear_model.RidgeClassifier"])
@pytest.mark.parametrize("subject", ["single", "vote"])
def test_the_estimators_scores_are_in_the_order_of_its_classes(learner, subject):
    rows = noise_table(300, 2)
    X, y = rows[["x0", "x1"]], np.array([10, 2, 33])[np.digitize(rows["x0"], [-0.5, 0.5])]
    fitted = CertifiedClassifier(
        learner,
        options={"accept": "label-leak"},
        subject=subject,
        splits=1 if subject == "single" else 3,
    ).fit(X, y)
    scores = fitted.predict_proba(X)
    assert scores.sum(axis=1) == pytest.approx(1)
    assert (fitted.classes_[scores.argmax(axis=1)] == fitted.predict(X)).mean() > 0.97


def test_the_estimator_abstains_with_none():
    rows = signal_table()
    fitted = CertifiedClassifier("logistic", subject="single", abstain=0.9).fit(
        rows.drop(columns="label"), rows["label"]
    )
    assert set(fitted.predict(rows.drop(columns="label"))) == {"sweet", "sour", None}


def test_a_key_makes_the_draw_repeatable_and_leaves_it_fair(certify, cli, here):
    certify(saved(noise_table(), here / "t.csv"), "--learner", "tree", "--splits", 6, "--out", "b")
    rows = pd.concat([noise_table(5, seed=1)] * 2_000).assign(id=np.arange(10_000))
    first = frame(cli("predict", "b", saved(rows, here / "new.csv"), "--key", "id"))["prediction"]
    backwards = load("b").predict(rows[::-1].astype({"id": float}), key="id").astype(int)
    assert (first == backwards[::-1]).all()
    keyed, drawn = (
        np.reshape(own, (-1, 5)).mean(axis=0)
        for own in (first, load("b").predict(rows).astype(int))
    )
    assert keyed == pytest.approx(drawn, abs=0.08) and keyed.std() > 0
    for column in ("x0", "label"):
        assert "Give identifiers" in cli("predict", "b", "new.csv", "--key", column).err
    with pytest.warns(UserWarning, match="The key has only 2 values"):
        load("b").predict(rows.assign(id=rows["id"] % 2), key="id")


def test_a_slice_need_not_be_a_feature_and_gives_no_new_seed(certify, audit, here):
    rows = signal_table().assign(shop=np.arange(300) % 3)
    flags = (
        saved(rows, here / "t.csv"),
        "--learner",
        "tree",
        "--splits",
        2,
        "--drop",
        "shop",
        "--json",
    )
    plain, sliced = certify(*flags).json, certify(*flags, "--by", "shop", "--out", "b").json
    assert (plain["bound"], sliced["data"]["slices"]) == (
        sliced["bound"],
        {"shop": dict.fromkeys("012", 100)},
    )
    assert audit("b", "--data", saved(rows[::-1], here / "t.csv"), "--replay").status == 0
    moved = saved(rows.assign(shop=np.roll(rows["shop"], 1)), here / "t.csv")
    assert "another slice" in audit("b", "--data", moved).out


def test_fresh_rows_can_refute_any_claim(certify, audit, large, here):
    asked = ("--require", "auc>=0", "--require", "balanced-error<=1", "--require", "f1(sweet)>=0")
    certify(large, "--learner", "logistic", *asked, "--cost", "sweet=3", "--out", "b")
    fresh = signal_table(2_000, seed=1)
    assert audit("b", "--fresh", saved(fresh, here / "new.csv")).status == 0
    found = audit("b", "--fresh", saved(fresh.assign(size=fresh["size"] / 9), here / "new.csv")).out
    assert all(
        f"the {name} " in found for name in ("AUC", "balanced error", "F1", "cost", "precision")
    )


@pytest.mark.parametrize("gate", ["--require recall(sweet)>=0.85", "--max-class-error 0.15"])
def test_a_sweep_prefers_a_point_that_meets_the_requirements(cli, audit, here, gate):
    rows = signal_table(6_000).dropna()
    data = saved(rows[(rows["label"] == "sour") | (rows.index % 6 == 0)], here / "t.csv")
    axes = "--learner logistic --learner logistic:class_weight={'sweet':6} --each-learner"
    flags = f"{axes} --subject single --untracked --workers 1 --json".split()
    plain = cli("sweep", data, *flags).json["certificate"]
    gated = cli("sweep", data, *flags, *gate.split(), "--out", "b").json["certificate"]
    assert plain["leading_learner"] == "logistic" != gated["leading_learner"]
    assert gated["meets_limit"] and audit("b", "--data", data, "--replay").status == 0


def test_yaml_may_read_a_class_as_a_boolean(certify, here):
    saved(signal_table().replace({"label": {"sweet": "Yes", "sour": "No"}}), here / "t.csv")
    (here / "p.yaml").write_text(
        "data: t.csv\nlearner: logistic\nsubject: single\ncost: {Yes: 5, No: 1}\npositive: Yes\n"
        "threshold: 0.2\nrequire:\n  - recall >= 60%\n  - cost <= 2\n"
    )
    ended = certify("p.yaml", "--json")
    assert (ended.status, ended.json["plan"]["cost"]) == (0, {"No": 1, "Yes": 5})
    assert claims_of(ended.json)["recall Yes"].limit == 0.6
