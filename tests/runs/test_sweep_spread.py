"""What a sweep says that more splits buy."""

import numpy as np
import pytest
from support import signal_table

from gibbscert.bounds import gibbs_bound
from gibbscert.estimator import CertifiedClassifier

KNN = ("--learner", "knn:scale=none", "--subject", "gibbs", "--validation", 0.2, "--untracked")


@pytest.mark.parametrize(("scheme", "counts"), [("random", "1,10,400"), ("kfold", "5,10,400")])
def test_the_spread_is_that_of_other_seeds(cli, table, scheme, counts):
    runs = cli("sweep", table, *KNN, "--scheme", scheme, "--splits", counts, "--json").json["runs"]
    widths, rows = [run["spread"][1] - run["spread"][0] for run in runs], signal_table()
    assert widths == sorted(widths, reverse=True)
    plan = {"subject": "gibbs", "scheme": scheme, "splits": 10, "validation": 0.2}
    others = [
        CertifiedClassifier("knn:scale=none", options={"seed": seed}, **plan)
        .fit(rows.drop(columns="label"), rows["label"])
        .certificate_.bound
        for seed in range(40)
    ]
    assert widths[1] == pytest.approx(np.ptp(np.quantile(others, [0.05, 0.95])), rel=0.4)
    assert runs[1]["spread"][0] < np.median(others) < runs[1]["spread"][1]


@pytest.mark.parametrize(
    ("counts", "said"), [("1,10,400", "400 splits are enough"), ("1,6", "splits would be enough")]
)
def test_a_sentence_says_how_many_splits_are_enough(cli, table, here, counts, said):
    assert said in cli("sweep", table, *KNN, "--splits", counts, "--out", "b").out
    assert said in (here / "b" / "report.html").read_text()


def test_too_few_splits_give_no_spread(cli, table):
    ended = cli("sweep", table, *KNN, "--splits", "1,4", "--json")
    assert [run["spread"] for run in ended.json["runs"]] == [None, None]


def test_each_point_has_the_papers_bounds(cli, table):
    for run in cli("sweep", table, *KNN, "--splits", "1,10", "--json").json["runs"]:
        papers, errors = run["papers_bounds"], run["validation_error"]
        assert papers["uniform"] == pytest.approx(
            errors + (np.log(run["splits"] / 0.05) / 120) ** 0.5
        )
        for method in ("nearly-uniform", "closed-form", "telescoping"):
            margin = gibbs_bound([0] * run["splits"], 60, method=method).bound
            assert papers[method] == pytest.approx(errors + margin)


def test_a_sweep_races_once_for_all_its_split_counts(cli, audit, table):
    flags = ("--learner", "tree:max_depth=1|4", "--splits", "1,4,20", "--workers", 1, "--untracked")
    ended = cli("sweep", table, *flags, "--out", "b", "--json")
    assert [run["hypotheses"] for run in ended.json["runs"]] == [2, 8, 40]
    assert "Race, round 1 (16)" in ended.err and "Train members (12)" in ended.err
    assert audit("b", "--data", table, "--replay").status == 0


@pytest.mark.parametrize(("scheme", "is_given"), [("kfold", True), ("random", False)])
def test_the_full_classifier_has_a_spread_only_where_its_price_has_no_luck(
    cli, table, scheme, is_given
):
    flags = ("--subject", "full", "--scheme", scheme, "--splits", "5,50", "--json")
    runs = cli("sweep", table, *KNN, *flags).json["runs"]
    assert [run["spread"] is not None for run in runs] == [is_given] * 2
