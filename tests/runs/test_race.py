"""Grids, the race among learners, and the learners of a plan that names none."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.pipeline import make_pipeline
from support import editing, noise_table, read_json, redo_hashes, saved, signal_table

from gibbscert.bounds import METHODS, gibbs_bound
from gibbscert.configs import InputError, Plan, load_plan
from gibbscert.configs.learner import blend_of
from gibbscert.estimator import CertifiedClassifier
from gibbscert.tasks.data.schema import Column, Schema
from gibbscert.tasks.training.default_learners import with_candidates

GRID = ("--learner", "tree:max_depth=1|2|3", "--learner", "naive-bayes", "--splits", 12)


def fitted(rows, *learner, **plan):
    return CertifiedClassifier(*learner, **plan).fit(rows.drop(columns="label"), rows["label"])


@pytest.mark.parametrize(
    ("written", "names"),
    [
        (
            "svm:kernel=rbf|poly,C=1 | 10",
            [f"svm:C={c},kernel={k}" for k in ("rbf", "poly") for c in (1, 10)],
        ),
        ({"name": "tree", "max_depth": "2|none"}, ["tree:max_depth=2", "tree:max_depth=none"]),
        ("a.B:sizes=(4,4)|(8,)", ["a.B:sizes=(4, 4)", "a.B:sizes=(8,)"]),
        ("a.B:pattern='x|y'|z", ["a.B:pattern='x|y'", "a.B:pattern=z"]),
    ],
)
def test_a_grid_is_every_combination(written, names):
    assert list(Plan(learner=written).learner) == names == list(Plan(learner=names).learner)


@pytest.mark.parametrize(
    ("written", "said"),
    [
        ("svm:C=1||10", "empty value"),
        ("svm:C=1|1", "listed twice"),
        ("svm:class_weight={'a':1|5}", "inside brackets"),
        ("tree|svm", "list each learner"),
        ("auto:C=1|2", "takes no options"),
        ("a.B:" + ",".join(f"p{place}=1|2" for place in range(40)), "the limit is 10,000"),
    ],
)
def test_a_bad_grid_is_refused(written, said):
    with pytest.raises(InputError, match=said):
        Plan.checked({"learner": written})


def test_a_grid_is_the_same_in_a_plan_on_the_command_line_and_in_python(certify, table, here):
    (here / "plan.yaml").write_text("data: table.csv\nlearner: tree:max_depth=1|3\n")
    assert load_plan("plan.yaml").learner == ("tree:max_depth=1", "tree:max_depth=3")
    by_flag = certify(table, "--learner", "tree:max_depth=1|3", "--json").json["bound"]
    assert by_flag == certify("plan.yaml", "--json").json["bound"]
    assert by_flag == fitted(signal_table(), "tree:max_depth=1|3").certificate_.bound


@pytest.mark.parametrize(
    ("flags", "winner", "odds"),
    [
        (("--learner", "tree:max_depth=1|2|3", "--learner", "logistic"), "logistic", 2),
        (
            ("--learner", "tree:max_depth=1|2|5", "--learner", "sklearn.dummy.DummyClassifier"),
            "tree:max_depth=5",
            6,
        ),
    ],
)
@pytest.mark.parametrize("more", ["", "--subject member", "--subject vote", "--method telescoping"])
def test_the_winner_is_certified_as_it_would_be_alone_at_its_weight(
    certify, table, flags, winner, odds, more
):
    common = (table, "--splits", 12, "--require", "recall>=0.01", *more.split(), "--json")
    raced = certify(*common, *flags, "--out", "b").json
    alone = certify(*common, "--learner", winner, "--attempts", odds).json
    assert (raced["leading_learner"], raced["hypotheses"], raced["selected"]) == (winner, 48, 12)
    bounds, expected = ([one["bound"] for one in run["claims"]] for run in (raced, alone))
    assert bounds == pytest.approx(expected)
    assert read_json("b/evidence.json")["race"]["winner"] == winner


@pytest.mark.parametrize("method", sorted(set(METHODS) - {"clopper-pearson"}))
def test_more_members_tried_cost_at_least_that_share_of_delta(method):
    errors = np.random.default_rng(0).binomial(500, 0.1, 24)
    for odds in (2, 12, 1_000):
        paid = gibbs_bound(errors, 500, 24 * odds, method=method).bound
        assert paid >= gibbs_bound(errors, 500, 24, delta=0.05 / odds, method=method).bound - 1e-12


@pytest.fixture
def spies():
    class Spy(DummyClassifier):
        def fit(self, X, y):
            fits.append((self.constant, frozenset(X["x0"])))
            return super().fit(X, y)

    fits = []
    return [make_pipeline(Spy(constant=place)) for place in range(8)], fits


def test_only_the_winner_trains_all_its_splits_and_a_large_table_is_sampled_first(spies):
    learners, fits = spies
    fitted(noise_table(12_000, 2), learners)
    whole = Counter(place for place, rows in fits if len(rows) == 8_000)
    assert Counter(len(rows) for _, rows in fits) == {2_000: 16, 8_000: 28}
    assert sorted(whole.values()) == [1, 1, 2, 24]


def test_a_selected_fraction_trains_every_member(spies):
    learners, fits = spies
    fitted(noise_table(300, 2), learners, select=0.125)
    assert len(fits) == 8 * 24


@pytest.mark.parametrize("grouped", [False, True])
def test_a_single_models_race_sees_no_validation_row(spies, monkeypatch, grouped):
    (learners, fits), asked, rows = spies, [], noise_table(15_000, 2)
    spy = type(learners[0][0])
    monkeypatch.setattr(
        spy,
        "predict",
        lambda _, X: asked.append((len(fits), set(X["x0"]))) or np.zeros(len(X), int),
    )
    groups = np.arange(15_000) // 1.05 if grouped else None
    CertifiedClassifier(learners, subject="single").fit(
        rows.drop(columns="label"), rows["label"], groups
    )
    training = fits[-1][1]
    assert min(len(own) for _, own in fits) < len(training) / 4
    assert all(own <= training for _, own in fits)
    assert all(own <= training for made, own in asked if made < len(fits))


@pytest.mark.parametrize(
    "flags",
    [
        "",
        "--cost sour=3",
        "--group shop",
        "--subject vote --scheme bootstrap",
        "--unlabeled new.csv",
    ],
)
def test_a_raced_bundle_replays_and_its_report_shows_the_race(certify, audit, here, flags):
    table = saved(signal_table().assign(shop=np.arange(300) // 2 * 1.5), here / "t.csv")
    saved(signal_table(seed=1).assign(shop=0.25), here / "new.csv")
    certify(table, *GRID, "--learner", "knn", *flags.split(), "--out", "b")
    report = (here / "b" / "report.html").read_text()
    assert "won a race of 5 learners" in report and "tree:max_depth=1</td>" in report
    for sample in ((), ("--sample", 2)):
        assert (
            audit("b", "--data", table, "--unlabeled", "new.csv", "--replay", *sample).status == 0
        )


@pytest.mark.parametrize(
    ("file", "forge", "found"),
    [
        ("evidence", lambda own: own["race"].update(winner="tree:max_depth=1"), "does not allow"),
        (
            "evidence",
            lambda own: own["race"]["rounds"][0]["losses"].update(svm=0.5),
            "does not allow",
        ),
        ("certificate", lambda own: own["plan"].update(raced_learners=["svm"]), "for nothing"),
        ("evidence", lambda own: own["race"].update(winner="svm"), "does not allow"),
        ("evidence", lambda own: own.update(race=None), "validation sizes"),
        ("certificate", lambda own: own["plan"].update(select=0.25), "does not allow"),
        ("certificate", lambda own: own["plan"]["learner"].pop(0), "The plan has 36 members"),
    ],
)
def test_a_forged_race_fails_the_audit(certify, audit, table, here, file, forge, found):
    certify(table, *GRID, "--out", "b")
    with editing(here / "b" / f"{file}.json") as content:
        forge(content)
    redo_hashes(here / "b")
    ended = audit("b")
    assert (ended.status, found in ended.out) == (4, True), ended.out


@pytest.mark.parametrize(
    ("rows", "columns", "classes", "expected"),
    [
        (500, 20, 2, "gradient-boosting logistic* fourier*"),
        (3_000, 20, 2, "gradient-boosting* extra-trees logistic fourier*"),
        (40_000, 20, 2, "gradient-boosting* extra-trees:max_leaf_nodes=8192* logistic"),
        (8_000, 2_000, 2, "gradient-boosting* extra-trees* logistic"),
        (4_000, 20, 200, "logistic fourier:n_estimators=0"),
        (20_000, 20, 200, "logistic fourier:n_components=3000,n_estimators=0"),
        (500_000, 20, 200, "logistic"),
    ],
)
def test_the_default_learners_suit_the_tables_size(rows, columns, classes, expected):
    """A star marks each part of the blend."""
    schema = Schema(
        target="label",
        classes=tuple(map(str, range(classes))),
        columns=tuple(Column(name=f"x{place}", kind="numeric") for place in range(columns)),
    )
    plan, notices = with_candidates(Plan(), schema, rows)
    parts = [name.removesuffix("*") for name in expected.split() if name.endswith("*")]
    learners = expected.replace("*", "").split() + ([blend_of(parts)] if parts else [])
    assert (list(plan.learner), bool(notices)) == (learners, rows > 3_000)


def test_the_default_learners_take_company_and_give_scores_where_they_are_needed():
    run = fitted(signal_table(), ["auto", "tree", "logistic"], splits=2, abstain=0.6).certificate_
    assert run.plan.learner == ("gradient-boosting", "extra-trees", "logistic", "tree")


def test_two_hundred_classes_get_a_small_model(certify, cli, here):
    random = np.random.default_rng(0)
    labels = random.integers(200, size=2_000)
    rows = random.normal(size=(200, 8))[labels] + random.normal(0, 0.1, (2_000, 8))
    table = saved(
        pd.DataFrame(rows).add_prefix("x").assign(label=[f"c{one}" for one in labels]),
        here / "t.csv",
    )
    run = certify(table, "--splits", 2, "--out", "b", "--json").json
    assert run["bound"] < 0.2 and "gradient-boosting, extra-trees" in run["data"]["notices"][-1]
    assert sum(file.stat().st_size for file in (here / "b").rglob("*")) < 20e6
