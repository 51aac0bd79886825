"""Gaps and ratios, slices of any shape, a threshold for each, and what a miss would need."""

import re
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from scipy.stats import beta
from support import answers_table, claims_of, editing, predictions, redo_hashes, saved, signal_table

from gibbscert.bounds import gap_bound, gibbs_bound, ratio_bound
from gibbscert.estimator import load
from gibbscert.tasks.bundle.folder import Bundle

JUDGE = ("--target", "label", "--predictions", "judge_b")
BY_COLOUR = ("--learner", "logistic", "--threshold", "auto", "--threshold-by", "colour")


@pytest.fixture
def judged(here):
    return saved(answers_table(), here / "judged.csv")


def found_by_region(rows):
    found = rows[rows["label"] == "Yes"].assign(hit=lambda own: own["judge_b"] == "Yes")
    return found.groupby("region")["hit"].agg(["sum", "size"]).to_numpy().T


def test_a_gap_and_a_ratio_follow_from_the_slices_counts(certify, audit, judged, here):
    gap, ratio = "gap(recall(Yes)) by region<=0.2", "ratio(recall(Yes)) by region>=0.99"
    ended = certify(judged, *JUDGE, "--require", gap, "--require", ratio, "--out", "b", "--json")
    claims, (hits, sizes) = claims_of(ended.json), found_by_region(answers_table())
    gap, ratio = claims["gap(recall) Yes"], claims["ratio(recall) Yes"]
    assert (gap.slice, gap.meets_limit, ratio.meets_limit) == ({"region": None}, True, False)
    assert gap.estimate == pytest.approx(np.ptp(hits / sizes))
    assert gap.bound == pytest.approx(gap_bound(hits, sizes))
    assert ratio.bound == pytest.approx(ratio_bound(hits, sizes))
    assert (ended.status, audit("b", "--data", judged).status) == (3, 0)

    with editing(here / "b" / "certificate.json") as certificate:
        next(own for own in certificate["claims"] if own["measure"] == "gap(recall)")["bound"] /= 2
    redo_hashes(here / "b")
    assert audit("b").status == 4


def test_copies_in_a_group_earn_a_gap_nothing(certify, here):
    rows = answers_table()
    copies = saved(rows.loc[rows.index.repeat(5)], here / "copies.csv")
    required = ("--require", "gap(recall(Yes)) by region<=1")
    claims = claims_of(certify(copies, *JUDGE, "--group", "id", *required, "--json").json)
    hits, sizes = found_by_region(rows)
    highs, lows = beta.isf(0.025, hits + 1, sizes - hits), beta.ppf(0.025, hits, sizes - hits + 1)
    assert claims["gap(recall) Yes"].bound == pytest.approx(max(highs - lows[::-1]), abs=1e-3)


def test_an_ensembles_gap_covers_both_sides_of_every_slice(certify, audit, table):
    flags = ("--learner", "logistic", "--splits", 2, "--subject", "gibbs", "--by", "colour")
    run = certify(table, *flags, "--require", "gap(error) by colour<=1", "--out", "b", "--json")
    claims = claims_of(run.json)
    slices = [claims[f"error {colour}"] for colour in ("red", "green", "blue")]
    least = min(own.estimate for own in slices)
    assert claims["gap(error)"].bound > max(own.bound for own in slices) - least
    assert audit("b", "--data", table, "--replay").status == 0


def test_an_ensembles_gap_divides_its_risk_among_all_those_sides(certify, table):
    flags = ("--learner", "logistic", "--splits", 2, "--subject", "gibbs", "--out", "b", "--json")
    claims = claims_of(certify(table, *flags, "--require", "gap(error) by colour<=1").json)
    slices = [own.counts for own in Bundle.open("b").evidence.tallies() if own.topic.slice]

    def bound(counts, side):
        delta = 0.05 / (2 * len(slices))
        return gibbs_bound(counts.errors, counts.sizes, delta=delta, side=side).bound

    pairs = permutations(slices, 2)
    widest = max(bound(high, "upper") - bound(low, "lower") for high, low in pairs)
    assert len(slices) > 2 and claims["gap(error)"].bound == pytest.approx(widest)


def test_a_drawn_members_gap_pays_for_the_choice_of_its_learner(certify, table):
    flags = ("--learner", "logistic", "--learner", "tree", "--splits", 2, "--subject", "member")
    flags += ("--by", "colour", "--require", "gap(error) by colour<=1", "--json")
    run = certify(table, *flags).json
    slices = [own for own in run["claims"] if own["measure"] == "error" and own["slice"]]
    mistakes, rows = ([own[key] for own in slices] for key in ("mistakes", "rows"))
    assert (run["selected"], run["hypotheses"]) == (2, 4)
    paid = gap_bound(mistakes, rows, delta=0.05 * 2 / 4)
    assert claims_of(run)["gap(error)"].bound == pytest.approx(paid)


def test_a_slice_with_none_of_the_class_may_have_any_recall(certify, here):
    rows = answers_table()
    rows.loc[rows.index[rows["label"] == "No"][:30], "region"] = "east"
    required = ("--require", "ratio(recall(Yes)) by region>=0.01")
    ended = certify(saved(rows, here / "t.csv"), *JUDGE, *required, "--json")
    assert (ended.status, claims_of(ended.json)["ratio(recall) Yes"].bound) == (3, 0)


def test_two_columns_together_and_bands(certify, judged):
    run = certify(judged, *JUDGE, "--by", "region*id:100,300", "--by", "score", "--json").json
    rows = answers_table().query("region == 'north' and 100 <= id < 300")
    claim = claims_of(run)["error north 100 to under 300"]
    assert (claim.rows, claim.mistakes) == (len(rows), (rows["label"] != rows["judge_b"]).sum())
    assert sum(name.startswith("score:") for name in run["plan"]["by"]) == 1


def test_the_table_of_slices_starts_with_the_worst(certify, here):
    rows = answers_table()
    rows.loc[rows["region"] == "south", "judge_b"] = "No"
    lines = certify(saved(rows, here / "t.csv"), *JUDGE, "--by", "region").out.splitlines()
    first = lines[next(at for at, line in enumerate(lines) if "flagged as 'Yes'" in line) + 1]
    assert first.split()[:3] == ["south", str((rows["region"] == "south").sum()), "0.00%"]
    assert f"It flags about {(rows['judge_b'] == 'Yes').mean():.1%} of the rows" in "".join(lines)


def test_the_rows_that_a_miss_asks_for_would_do(certify, judged, here):
    assert "The model is too weak" in certify(judged, *JUDGE, "--require", "error<=0.05").out
    rows = answers_table()
    required = ("--require", f"error<={(rows['label'] != rows['judge_b']).mean() + 0.005}")
    advice = re.search(r"about ([\d,]+) more rows", certify(judged, *JUDGE, *required).out)
    times = 1 + int(advice[1].replace(",", "")) / len(rows)
    for share, status in ((0.7, 3), (1.2, 0)):
        more = pd.concat([rows[["label", "judge_b"]]] * round(share * times))
        flags = (*JUDGE, *required, "--accept", "repeated-rows")
        assert certify(saved(more, here / "more.csv"), *flags).status == status


def test_luck_among_small_slices_is_not_called_a_weak_model(certify, here):
    rows = answers_table(2_000).assign(site=lambda rows: rows["id"] % 10)
    flags = (*JUDGE, "--require", "gap(recall(Yes)) by site<=0.05")
    said = " ".join(certify(saved(rows, here / "t.csv"), *flags).out.split())
    assert "Too few rows to tell" in said
    assert "against a limit of 5%. The slices may well differ" in said
    rows.loc[rows["site"] == 0, "judge_b"] = "No"
    assert "treats the slices unequally" in certify(saved(rows, here / "t.csv"), *flags).out


def test_thresholds_close_a_gap(certify, here):
    data = saved(signal_table(3_000).dropna(), here / "t.csv")
    required = ("--require", "gap(flagged(sweet)) by colour<=0.15", "--json")
    assert certify(data, "--learner", "logistic", *required).status == 3
    evened = certify(data, *BY_COLOUR, *required).json
    assert evened["verdict"] == "passed" and evened["validation_error"] < 0.2


def test_a_slice_that_only_validates_is_treated_as_a_new_one(certify, here):
    rows = signal_table(1_000).dropna().reset_index(drop=True)
    rare = [f"rare{number}" for number in range(12)]
    rows.loc[: len(rare) - 1, "colour"] = rare
    flags = (*BY_COLOUR, "--drop", "colour", "--require", "recall(sweet)>=0.8", "--json")
    run = certify(saved(rows, here / "t.csv"), *flags).json
    validated = [name for name in rare if claims_of(run)[f"error {name}"].rows]
    assert {run["rule"]["thresholds"][name] for name in validated} == {run["rule"]["threshold"]}


def test_each_slice_is_served_its_own_threshold(certify, audit, cli, here):
    data = saved(signal_table(3_000).dropna(), here / "t.csv")
    flags = (*BY_COLOUR, "--drop", "colour", "--require", "recall(sweet) by colour>=0.9")
    run = certify(data, *flags, "--out", "b", "--json").json
    thresholds = run["rule"]["thresholds"]
    assert run["verdict"] == "passed" and thresholds["red"] < thresholds["blue"]
    assert audit("b", "--data", data, "--replay").status == 0

    new, model = signal_table(1_000, seed=1).dropna(), load("b")
    reached = model.predict_proba(new)[:, 1] >= new["colour"].map(thresholds)
    expected = np.where(reached, "sweet", "sour").tolist()
    assert model.predict(new).tolist() == expected
    assert predictions(cli("predict", "b", saved(new, here / "new.csv"))).tolist() == expected
    assert audit("b", "--fresh", "new.csv").status == 0
    assert cli("monitor", "b", "--data", "new.csv", "--untracked").status == 0

    with pytest.warns(UserWarning, match="no claim covers them"):
        model.predict(new.assign(colour="pink"))
    lacking = cli("predict", "b", saved(new.drop(columns="colour"), here / "new.csv"))
    assert lacking.status == 2 and "colour" in lacking.err


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--require", "gap(error)<=0.1"], "across which column"),
        (["--require", "gap(error by colour)<=0.1"], "column after them"),
        (["--require", "gap(error) by colour>=0.1"], "written with <="),
        (["--require", "gap(auc) by colour<=0.1"], "No gap of auc is proved"),
        (["--require", "gap(error) by colour<=0.1", "--subject", "vote"], "gap"),
        (["--require", "error by size<=0.3"], "bands that you name"),
        (["--by", "colour:1,2"], "more than numbers"),
        (["--by", "colour*colour"], "one column twice"),
        (["--threshold", "0.3", "--positive", "sweet", "--threshold-by", "colour"], "Leave out"),
    ],
)
def test_refusals(certify, table, flags, cause):
    ended = certify(table, "--learner", "logistic", *flags)
    assert ended.status == 2 and cause in ended.err
