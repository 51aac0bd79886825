"""A comparison by any measure and by slices, against pandas, SciPy and known truths."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import beta
from support import answers_table, predictions, saved, signal_table

from gibbscert.configs import ComparePlan, InputError
from gibbscert.configs.measures import recalls
from gibbscert.tasks.data.domain import Slicing
from gibbscert.tasks.predictions.counting import Truth
from gibbscert.tasks.production import differences
from gibbscert.tasks.production.compare_terms import Segments, Yardstick

TREE = ("--subject", "single", "--learner", "tree:max_depth=3")


@pytest.fixture
def columns(cli, here):
    def compare(rows, *flags):
        data = ("--data", saved(rows, here / "t.csv"), "--target", "label")
        return cli("compare", "judge_a", "judge_c", *data, *flags, "--untracked", "--json")

    return compare


def sampled_bound(losses):
    """Gaffke's bound, straight from its definition."""
    values, counts = np.unique([*losses, 1.0], return_counts=True)
    return np.quantile(np.random.default_rng(0).dirichlet(counts, 200_000) @ values, 0.95)


@pytest.mark.parametrize(
    ("measure", "base", "counts", "sign"),
    [
        ("accuracy", "id >= 0", "{} == label", -1),
        ("recall(yes)", "label == 'Yes'", "{} == 'Yes'", -1),
        ("specificity", "label == 'No'", "{} == 'No'", -1),
        ("false-alarms", "label == 'No'", "{} == 'Yes'", 1),
        ("flagged(No)", "id >= 0", "{} == 'No'", 1),
    ],
)
def test_each_measure_in_each_slice(columns, measure, base, counts, sign):
    rows = answers_table().assign(query=lambda rows: rows["id"] // 3)
    found = columns(rows, "--measure", measure, "--by", "region", "--group", "query").json
    assert (found["measure"], len(found["slices"])) == (measure, 2)
    assert found["bound"] == found["overall"]["bound"]
    for line in (found["overall"], *found["slices"]):
        own = rows.query(base)
        own = own[own["region"] == line["slice"]["region"]] if line["slice"] else own
        ours, theirs = (
            own.eval(counts.format(name)).groupby(own["query"]).mean()
            for name in ("judge_a", "judge_c")
        )
        assert (line["rows"], line["units"]) == (len(own), len(ours))
        assert line["challenger_estimate"] == pytest.approx(ours.mean())
        assert line["difference"] == pytest.approx((ours - theirs).mean())
        oracle = sign * sampled_bound(sign * (ours - theirs))
        assert line["bound"] == pytest.approx(oracle, abs=1e-3)


def test_a_slice_that_is_worse_fails_the_gate_and_is_named_safely(columns):
    rows = answers_table(1_000)
    is_bad = rows["id"] < 100
    rows["region"] = rows["region"].mask(is_bad, "<script>$x$")
    rows["judge_c"] = rows["judge_c"].mask(is_bad, rows["label"])
    assert columns(rows).status == 0
    failed = columns(rows, "--by", "region", "--margin", 0.02, "--out", "page.html")
    worst, wrong = failed.json["slices"][0], (rows["judge_a"] != rows["label"])[is_bad].sum()
    assert (failed.status, failed.json["better"], worst["outcome"]) == (3, False, "looks-worse")
    assert worst["bound"] == pytest.approx(beta.ppf(0.95, wrong + 1, 100 - wrong))
    page = Path(failed.json["report"]).read_text()
    assert failed.json["report"].endswith("page.html")
    assert "<script" not in page and "&lt;script&gt;" in page and "looks worse there" in page
    assert columns(rows, "--by", "region", "--margin", 0.3).status == 0


def test_with_slices_the_margin_is_not_for_the_whole(columns):
    rows = answers_table().assign(judge_c=lambda rows: rows["judge_a"])
    assert columns(rows, "--margin", 0.1).status == 0
    ended = columns(rows, "--margin", 0.1, "--by", "region")
    assert (ended.status, {own["outcome"] for own in ended.json["slices"]}) == (3, {"met"})


def test_slices_that_cannot_be_shown_fail_the_gate(columns):
    rows = answers_table()
    rows.loc[rows.index[rows["label"] == "No"][:9], "region"] = "none of the class"
    rows.loc[rows.query("label == judge_a == 'Yes'").index[:2], "region"] = "tiny"
    rows.loc[599, ["region", "label"]] = "unlabelled", None
    ended = columns(rows, "--measure", "sensitivity", "--by", "region", "--by", "score:2")
    failed = {
        next(iter(own["slice"].values())): own["outcome"]
        for own in ended.json["slices"]
        if own["outcome"] != "met"
    }
    empty = dict.fromkeys(("none of the class", "unlabelled", "2 or more"), "no-rows")
    assert (ended.status, failed) == (3, empty | {"tiny": "too-few-rows"})


def test_attempts_and_growing_widen_every_slice(columns):
    def bounds(*flags):
        found = columns(answers_table(), "--measure", "recall(Yes)", "--by", "region", *flags).json
        return pd.Series({own["slice"]["region"]: own["bound"] for own in found["slices"]})

    plain = bounds()
    assert (plain - bounds("--attempts", 5) > 0).all() and (plain - bounds("--growing") > 0).all()


def test_by_cures_the_check_that_advises_it(columns):
    rows = answers_table(1_000).assign(site=lambda rows: "s" + (rows["id"] % 20).astype(str))
    other = rows["label"].map({"Yes": "No", "No": "Yes"})
    for name in ("judge_a", "judge_c"):
        rows[name] = rows[name].mask(rows["id"] % 20 < 5, other)
    assert "--by site" in columns(rows).err
    assert len(columns(rows, "--by", "site").json["slices"]) == 20


def test_rows_far_from_the_prevalence_compare_only_recalls(cli, certify, table, here):
    certify(table, *TREE, "--prevalence", "sweet=0.02", "--out", "b")
    flags = ("b", "b", "--data", saved(signal_table(seed=1), here / "new.csv"), "--untracked")
    refused = cli("compare", *flags)
    assert refused.status == 2 and "2% of the rows are 'sweet'" in refused.err
    assert cli("compare", *flags, "--measure", "recall(sweet)").status == 3


def test_bundles_with_other_classes_a_matrix_of_costs_and_a_column_that_neither_knows(
    cli, certify, here
):
    def with_bitter(rows):
        return rows.assign(label=rows["label"].mask(rows["size"] < -1, "bitter"))

    costs = ("--cost", "sweet->sour=4,sour->sweet=2,sour->sour=0.5", "--prevalence", "sweet=0.4")
    certify(saved(signal_table(), here / "a.csv"), *TREE, *costs, "--out", "two")
    certify(saved(with_bitter(signal_table(seed=2)), here / "b.csv"), *TREE, "--out", "three")
    rows = with_bitter(signal_table(400, seed=1))
    ours, theirs = (
        predictions(cli("predict", name, saved(rows, here / "new.csv")))
        for name in ("two", "three")
    )
    saved(rows.assign(age=np.arange(400) % 80, shop=["NA", "EU"] * 200), here / "new.csv")

    def compare(*flags):
        return cli("compare", "two", "three", "--data", "new.csv", *flags, "--untracked", "--json")

    def cost(answers):
        wrong = rows["label"].map({"sweet": 4, "sour": 2, "bitter": 2})
        return wrong.where(answers != rows["label"], 0.5 * (answers == "sour")).mean()

    found = compare("--by", "shop*age:30").json
    assert found["difference"] == pytest.approx(cost(ours) - cost(theirs))
    assert {"shop": "NA", "age": "under 30"} in [own["slice"] for own in found["slices"]]
    assert "own mix of classes" in str(found["notices"])
    for label in ("sweet", "bitter"):
        found, base = compare("--measure", f"recall({label})").json, rows["label"] == label
        assert found["challenger_estimate"] == pytest.approx((ours[base] == label).mean())
        assert found["champion_estimate"] == pytest.approx((theirs[base] == label).mean())
        assert "own mix of classes" not in str(found["notices"])


@pytest.mark.parametrize(
    "measure",
    ["precision(Yes)", "ppv", "npv", "f1", "auc", "balanced-error", "gap(error)", "ratio"],
)
def test_a_measure_with_no_proved_difference_is_refused(measure):
    with pytest.raises(InputError, match=r"is proved, since .* Compare "):
        ComparePlan.checked({"challenger": "a", "champion": "b", "measure": measure})


@pytest.mark.parametrize(
    ("flags", "cure"),
    [
        (("--measure", "recall"), "Which class"),
        (("--measure", "recall(Yes)>=0.5"), "--margin"),
        (("--measure", "cost"), "--cost"),
        (("--by", "region", "--margin", 2), "0.02"),
        (("--by", "score"), "bands that you name"),
        (("--out", "t.csv"), "is no page"),
        (("--out", "absent/page.html"), "Cannot write"),
    ],
)
def test_refusals(columns, flags, cure):
    ended = columns(answers_table(100), *flags)
    assert (ended.status, cure in ended.err) == (2, True), ended.err


def false_promotions(trials=150, rows=800):
    """The share of passes, where one slice's recall is worse by just over the margin."""
    plan = ComparePlan(challenger="a", champion="b", by=("zone",), margin=0.05)
    each, passes = [(("zone", value), {"zone": value}) for value in "ab"], 0
    for random in map(np.random.default_rng, range(trials)):
        labels, codes = random.integers(2, size=(2, rows))
        ours = labels ^ (random.random(rows) < np.where(codes, 0.151, 0.02))
        theirs = labels ^ (random.random(rows) < np.where(codes, 0.1, 0.4))
        answers = differences.Answers(Truth(labels, np.ones(2)), ours, theirs)
        segments = Segments({"zone": Slicing(codes, ("a", "b"))}, each)
        yardstick = Yardstick(recalls(2)[1], "", "")
        passes += differences.contest_of(answers, yardstick, segments, plan, 0.05).better
    return passes / trials


def test_false_promotions_are_rare_and_a_bound_that_is_too_small_would_show(monkeypatch):
    most = 0.05 + 2 * (0.05 * 0.95 / 150) ** 0.5
    assert false_promotions() <= most
    honest = differences.paired_bound

    def halved(losses, delta, *, growing):
        return (honest(losses, delta, growing=growing) + losses.mean()) / 2

    monkeypatch.setattr(differences, "paired_bound", halved)
    assert false_promotions() > most
