"""Each measure's estimate and bound, worked out again from the answers with outside tools."""

from math import comb

import numpy as np
import pandas as pd
import pytest
from scipy.stats import beta
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from support import claims_of, noise_table, read_json, saved, signal_table

from gibbscert.bounds import gaffke_bound, gibbs_bound, kl_bound, pooled_from_mean, pooled_gaffke
from gibbscert.bounds.chosen_base import pooled_on_chosen_base
from gibbscert.configs.measures import MEASURES, Measure
from gibbscert.estimator import certify_holdout

EVERYTHING = ["f1(1)>=0", "auc>=0", "balanced-error<=1"]


def upper(errors, size, delta=0.05):
    return beta.isf(delta, errors + 1, size - errors)


@pytest.fixture(scope="module")
def holdout():
    """A model whose scores have ties, and rows that it has not seen."""
    rows = noise_table(1_200, 3)
    X = rows[["x0", "x1"]].round().assign(side=np.where(rows["x2"] > 1, "left", "right"))
    y = (rows["x0"] + rows["x1"] + 2 * rows["x2"] > 1).astype(int).to_numpy()
    model = LogisticRegression().fit(X[:400].drop(columns="side"), y[:400])
    return model, X[400:], y[400:]


def certified(holdout, **options):
    return claims_of(certify_holdout(*holdout, options={"allow_repeats": True} | options))


def test_one_model(holdout):
    model, X, y = holdout
    scores = model.predict_proba(X[["x0", "x1"]])[:, 1]
    flagged = (scores >= 0.3).astype(int)
    (_, false_alarms), (missed, found) = metrics.confusion_matrix(y, flagged)
    wrong, positives, negatives = false_alarms + missed, y.sum(), len(y) - y.sum()
    auc, jaccard = metrics.roc_auc_score(y, scores), upper(wrong, wrong + found)
    costs = np.where(flagged == y, 0, np.where(y, 5, 2))
    expected = {
        "error": (wrong / len(y), upper(wrong, len(y))),
        "recall 1": (metrics.recall_score(y, flagged), 1 - upper(missed, positives)),
        "precision 1": (
            metrics.precision_score(y, flagged),
            1 - upper(false_alarms, flagged.sum()),
        ),
        "f1 1": (metrics.f1_score(y, flagged), 2 * (1 - jaccard) / (2 - jaccard)),
        "auc 1": (auc, 1 - pooled_from_mean(positives * (1 - auc), positives)),
        "balanced-error": (
            1 - metrics.balanced_accuracy_score(y, flagged),
            gibbs_bound([false_alarms, missed], [negatives, positives]).bound,
        ),
        "cost": (costs.mean(), gaffke_bound(costs, top=5)),
    }
    claims = certified(holdout, threshold=0.3, cost={1: 5, 0: 2}, require=EVERYTHING)
    for name, pair in expected.items():
        assert (claims[name].estimate, claims[name].bound) == pytest.approx(pair), name


def test_slices_and_abstention(holdout):
    model, X, y = holdout
    scores = model.predict_proba(X[["x0", "x1"]])
    left, answered = (X["side"] == "left").to_numpy(), scores.max(axis=1) >= 0.7
    right = answered & (scores.argmax(axis=1) == y)
    claims = certified(holdout, abstain=0.7, by="side")
    for name, base, good in (
        ("error left", left & answered, right),
        ("answered left", left, answered),
        ("recall 1 left", left & (y == 1), right),
    ):
        loss = upper((base & ~good).sum(), base.sum())
        assert claims[name].bound == pytest.approx(loss if "error" in name else 1 - loss)


def test_a_group_counts_once_at_its_own_rate(holdout):
    model, X, y = holdout
    farm = np.sort(np.random.default_rng(0).integers(200, size=len(y)))
    wrong = pd.Series(model.predict(X[["x0", "x1"]]) != y)
    claims = certified((model, X.assign(farm=farm), y), group="farm")
    rates = wrong.groupby(farm).mean()
    assert gaffke_bound(rates) <= claims["error"].bound < gaffke_bound(rates) + 1e-4
    assert claims["error"].bound < kl_bound(rates.mean(), len(rates)) - 0.03
    of_class = wrong[y == 1].groupby(farm[y == 1]).mean()
    assert claims["recall 1"].bound == pytest.approx(1 - gaffke_bound(of_class), abs=1e-4)


def test_with_groups_f1_is_the_mean_of_the_groups_own(holdout):
    model, X, y = holdout
    farm = np.sort(np.random.default_rng(0).integers(200, size=len(y)))
    rows = pd.DataFrame({"y": y, "answer": model.predict(X[["x0", "x1"]])})
    own = rows.groupby(farm).apply(
        lambda one: metrics.f1_score(*one.T.values, zero_division=np.nan)
    )
    claim = certified((model, X.assign(farm=farm), y), group="farm", require="f1(1)>=0")["f1 1"]
    assert claim.estimate == pytest.approx(own.mean(), abs=1e-4)
    assert claim.bound == pytest.approx(1 - gaffke_bound(1 - own.dropna()), abs=1e-4)


@pytest.fixture
def run(certify, table):
    def run(flags):
        claims = claims_of(certify(table, *flags.split(), "--out", "b", "--json").json)
        evidence = read_json("b/evidence.json")
        return (
            claims,
            evidence,
            {one["topic"]["measure"]: one["counts"] for one in evidence["others"]},
        )

    return run


def histograms(counts):
    table = pd.DataFrame(map(dict, counts["losses"])).fillna(0)
    return table.columns, table.to_numpy()


def test_an_ensemble_pays_for_selection_in_every_measure(run):
    flags = "--learner tree --splits 8 --select 0.5 --cost sweet=4 --require balanced-error<=1"
    claims, evidence, counts = run(flags)
    flagged, sizes = (
        counts["precision"],
        np.take(evidence["members"]["sizes"], evidence["selected"]),
    )
    chosen = pooled_on_chosen_base(*map(np.array, flagged.values()), sizes, 8, 0.05)
    assert claims["precision sweet"].bound == pytest.approx(1 - chosen)
    assert claims["cost"].bound == pytest.approx(4 * pooled_gaffke(*histograms(counts["cost"]), 8))
    assert claims["balanced-error"].bound == pytest.approx(
        gibbs_bound(**counts["balanced-error"], hypotheses=16).bound
    )
    costs = np.divide(*list(evidence["member_costs"].values())[:2])
    assert evidence["selected"] == sorted(np.argsort(costs, kind="stable")[:4])


def test_every_class_and_slice_of_an_ensembles_gate_takes_a_share(certify, table):
    rules = ("--require", "recall by colour>=0.1", "--require", "recall(sweet) by Colour>=0.2")
    claims = certify(table, "--learner", "tree", "--splits", 2, *rules, "--json").json["claims"]
    required = [one for one in claims if one["limit"]]
    assert len(required) == 8  # two classes, and three colours or none
    assert {(one["delta"], one["together"]) for one in required} == {(0.05 / 8, True)}
    assert {(one["label"], one["limit"]) for one in required} == {("sour", 0.1), ("sweet", 0.2)}
    assert {one["delta"] for one in claims if not one["limit"]} == {0.05}


@pytest.mark.parametrize(("rule", "kept"), [("", 0.8), ("--threshold 0.3 --positive sweet", 0.7)])
def test_a_bare_majority_of_neighbours_covers_only_plain_errors(run, rule, kept):
    claims, evidence, counts = run(
        f"--learner knn:k=3 --scheme kfold --splits 10 --cost sweet=4 {rule}"
    )
    assert claims["error"].bound == pytest.approx(gibbs_bound(**evidence["members"]).bound / kept)
    assert claims["cost"].bound == pytest.approx(
        4 * pooled_gaffke(*histograms(counts["cost"])) / 0.7
    )


def test_a_slice_under_all_subsets_is_divided_by_its_share(run):
    claims, evidence, _ = run("--learner knn:scale=none --validation 0.1 --by colour")
    red = next(one for one in evidence["others"] if one["topic"]["slice"] == ["colour", "red"])
    assert red["units"] == (signal_table()["colour"] == "red").sum()
    joint = pooled_from_mean(red["counts"]["errors"][0], 30, delta=0.04)
    share = beta.ppf(0.01, red["units"], 301 - red["units"])
    assert claims["error red"].bound == pytest.approx(joint / share * comb(300, 30) / comb(299, 30))


def test_a_sweeps_precision_allows_for_its_largest_split_count(cli, table):
    flags = ("--learner", "tree", "--scheme", "random", "--splits", "2,4,30", "--out", "b")
    claims = claims_of(
        cli("sweep", table, *flags, "--untracked", "--workers", 1, "--json").json["certificate"]
    )
    evidence = read_json("b/evidence.json")
    counts, sizes = evidence["others"][0]["counts"], np.array(evidence["members"]["sizes"])
    loss = pooled_on_chosen_base(
        *map(np.array, counts.values()), sizes, len(sizes), 0.05, fraction=1, most_hypotheses=30
    )
    assert claims["precision sour"].bound == pytest.approx(1 - loss)


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        ("--subject gibbs --require auc>=0.5", "one model's scores"),
        ("--subject gibbs --group shop --require precision>=0.5", "with groups"),
        ("--subject gibbs --threshold auto --positive sweet", "one model only"),
        ("--subject vote --cost sweet=2", "only wrong classes"),
        ("--subject vote --abstain 0.8", "among the answered"),
        ("--subject full --learner knn --require f1>=0.5", "flags other rows"),
        ("--learner knn --scheme all-subsets --cost sweet=2", "mean number of errors"),
        ("--unlabeled new.csv --require balanced-error<=0.5", "which classes"),
        ("--transductive new.csv --by colour", "only the overall error"),
        ("--subject single --group shop --require auc>=0.5", "not independent"),
    ],
)
def test_what_is_not_proved_is_refused_with_the_cure(certify, here, flags, reason):
    saved(signal_table(seed=1).assign(shop=0.5), here / "new.csv")
    ended = certify(
        saved(signal_table().assign(shop=np.arange(300) // 2 * 1.5), here / "t.csv"), *flags.split()
    )
    assert (ended.status, reason in ended.err) == (2, True), ended.err
    assert "--subject single" in ended.err or "Leave that out" in ended.err


def test_a_measure_cannot_hide_that_the_answers_decide_its_base():
    flagged = Measure("ppv", base=lambda rows, label: rows.answer == label)
    assert flagged.model_decides_base
    assert [name for name, one in MEASURES.items() if one.model_decides_base] == ["precision", "f1"]
