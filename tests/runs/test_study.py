"""Another mix of classes, a study's names and intervals, and a cost for each kind of mistake."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from support import claims_of, saved, signal_table

from gibbscert.bounds import gaffke_bound

TEST = ("--target", "label", "--predictions", "result")


def study(missed=50, ill=500, alarms=25, well=500):
    cells = {
        ("ill", "ill"): ill - missed,
        ("ill", "well"): missed,
        ("well", "ill"): alarms,
        ("well", "well"): well - alarms,
    }
    return table_of(cells)


def table_of(cells):
    rows = [cell for cell, count in cells.items() for _ in range(count)]
    return pd.DataFrame(rows, columns=["label", "result"]).sample(frac=1, random_state=0)


@pytest.mark.parametrize(
    ("counts", "share", "error", "precision"),
    [((50, 500, 25, 500), 0.02, 0.078004, 0.193884), ((0, 40, 0, 90), 0.3, 0.035969, 0.893013)],
)
def test_figures_from_a_separate_implementation(
    certify, audit, here, counts, share, error, precision
):
    data = saved(study(*counts), here / "t.csv")
    run = certify(data, *TEST, "--prevalence", f"ill={share}", "--out", "b", "--json").json
    claims = claims_of(run)
    assert run["bound"] == claims["error"].bound == pytest.approx(error, abs=1e-5)
    assert claims["precision ill"].bound == pytest.approx(precision, abs=1e-5)
    assert audit("b", "--data", data).status == 0


def test_a_balanced_study_needs_its_prevalence(certify, here):
    flags = (saved(study(), here / "t.csv"), *TEST, "--require", "precision(ill)>=0.8")
    stopped, restated = certify(*flags), certify(*flags, "--prevalence", "ill=2%")
    assert stopped.status == 2 and "--prevalence" in stopped.err
    assert restated.status == 3 and "The model is too weak" in restated.out


def test_a_slice_keeps_its_own_mix(certify, here):
    rows = study()
    is_inside = np.arange(len(rows)) % np.where(rows["label"] == "ill", 2, 10) == 0
    rows = rows.assign(ward=np.where(is_inside, "acute", "general"))
    flags = ("--prevalence", "ill=0.02", "--by", "ward", "--json")
    claims = claims_of(certify(saved(rows, here / "t.csv"), *TEST, *flags).json)
    flagged = rows.query("ward == 'acute' and result == 'ill'")["label"].value_counts()
    weighted = flagged * pd.Series({"ill": 0.02, "well": 0.98})
    assert claims["precision ill acute"].estimate == pytest.approx(weighted["ill"] / weighted.sum())
    assert "error acute" not in claims


def test_a_threshold_is_searched_for_at_the_prevalence(certify, audit, here):
    data = saved(signal_table(1_500), here / "t.csv")
    flags = ("--learner", "logistic", "--threshold", "auto", "--require", "ppv(sweet)>=0.6")
    as_is = certify(data, *flags, "--json").json
    rare = certify(data, *flags, "--prevalence", "sweet=0.2", "--out", "b", "--json").json
    assert as_is["rule"]["threshold"] + 0.2 < rare["rule"]["threshold"]
    assert (rare["verdict"], audit("b").status) == ("passed", 0)


def test_later_rows_do_not_refute_a_claim_about_another_mix(certify, cli, audit, here):
    rows = study(missed=200, alarms=5).assign(id=range(1_000))
    certify(saved(rows, here / "t.csv"), *TEST, "--prevalence", "ill=0.02", "--out", "b")
    later = saved(rows.assign(id=rows["id"] + 1_000), here / "later.csv")
    assert cli("monitor", "b", "--data", later, "--untracked").status == 0
    assert audit("b", "--fresh", later).status == 0


def test_a_studys_names_counts_and_intervals(certify, here):
    names = ("sensitivity", "specificity", "ppv", "npv", "accuracy")
    required = [flag for name in names for flag in ("--require", f"{name}>=0.5")]
    data = saved(study(ill=400), here / "t.csv")
    said = certify(data, *TEST, "--positive", "ill", *required, "--out", "b").out.splitlines()
    counts = ("350 of 400", "475 of 500", "350 of 375", "475 of 525", "825 of 900")
    for name, count in zip(names, counts, strict=True):
        assert any(line.strip().startswith(name) and line.endswith(count) for line in said)

    low, high = 1e4 * np.array(binomtest(350, 400).proportion_ci())
    report = (here / "b" / "report.html").read_text()
    assert f"{np.floor(low) / 100:.2f}% to {np.ceil(high) / 100:.2f}%" in report
    assert "exact binomial (Clopper-Pearson)" in report


def test_a_limit_on_the_other_class_does_not_turn_sensitivity_round(certify, here):
    rows = study(missed=200, ill=400)
    flags = (*TEST, "--require", "recall(No)>=0.7", "--require", "sensitivity>=0.7")
    usual = saved(rows.replace({"ill": "Yes", "well": "No"}), here / "t.csv")
    assert claims_of(certify(usual, *flags, "--json").json)["recall Yes"].meets_limit is False
    unclear = certify(saved(rows.replace({"well": "No"}), here / "t.csv"), *flags)
    assert unclear.status == 2 and "--positive" in unclear.err


def test_groups_need_one_class_each(certify, here):
    rows = study(ill=400).assign(patient=lambda rows: rows.index // 4)
    flags = (*TEST, "--group", "patient", "--prevalence", "ill=0.02")
    assert "among the groups" in certify(saved(rows, here / "t.csv"), *flags).out
    mixed = certify(saved(rows.assign(patient=rows.index % 300), here / "t.csv"), *flags)
    assert mixed.status == 2 and "several classes" in mixed.err


def test_each_kind_of_mistake_has_its_cost(certify, audit, here):
    cells = {("a", "a"): 90, ("a", "b"): 4, ("a", "c"): 6, ("b", "b"): 70, ("c", "a"): 3}
    data = saved(table_of(cells | {("c", "c"): 27}), here / "t.csv")
    flags = (*TEST, "--cost", "a->b=10,a->c=2", "--json")
    cost = claims_of(certify(data, *flags, "--out", "b").json)["cost"]
    assert cost.estimate == pytest.approx((4 * 10 + 6 * 2 + 3) / 200)
    assert cost.bound == pytest.approx(gaffke_bound([0, 1, 2, 10], [187, 3, 6, 4], top=10))
    assert audit("b", "--data", data).status == 0

    restated = claims_of(certify(data, *flags, "--prevalence", "a=0.1,b=0.6").json)["cost"]
    assert restated.estimate == pytest.approx(0.1 * 52 / 100 + 0.3 * 3 / 30)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--prevalence 0.02", "Yes=0.02"),
        ("--prevalence sweeet=0.02", "'sweet'"),
        ("--prevalence sweet=0.3,sour=0.3", "add up"),
        ("--prevalence sweet=0.1 --subject vote", "prevalence"),
        ("--prevalence sweet=0.1 --abstain 0.7", "prevalence"),
        ("--prevalence sweet=0.1 --require gap(precision(sweet))_by_colour<=0.1", "its own mix"),
        ("--cost sweet->bitter=2", "'bitter'"),
        ("--require specificity>=0.5", "--positive"),
    ],
)
def test_refusals(certify, table, flags, cause):
    flags = [flag.replace("_", " ") for flag in flags.split()]
    ended = certify(table, "--learner", "logistic", *flags)
    assert ended.status == 2 and cause in ended.err
