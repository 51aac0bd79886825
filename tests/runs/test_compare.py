import numpy as np
import pandas as pd
import pytest
from support import RELEASE, predictions, saved, signal_table, timed_table

from gibbscert.bounds import gaffke_bound
from gibbscert.configs import ComparePlan, InputError, load_plan
from gibbscert.tasks.bundle.folder import Bundle
from gibbscert.tasks.pipeline.prepare import prepare
from gibbscert.tasks.production.compare import Rivals, contest_on_window

SINGLE = ("--subject", "single", "--learner")


@pytest.fixture
def compare(cli):
    return lambda *flags: cli("compare", *flags, "--untracked", "--json")


@pytest.fixture
def rivals(certify, table, here):
    certify(table, *SINGLE, "logistic", "--out", "good")
    certify(table, *SINGLE, "tree:max_depth=1", "--out", "poor")
    return saved(signal_table(600, seed=1), here / "new.csv")


def wrong(cli, bundle, rows):
    return (predictions(cli("predict", bundle, rows)) != pd.read_csv(rows)["label"]).astype(int)


def test_the_bound_is_that_of_the_paired_differences(cli, compare, rivals):
    differences = wrong(cli, "good", rivals) - wrong(cli, "poor", rivals)
    won = compare("good", "poor", "--data", rivals)
    assert (won.status, won.json["better"]) == (0, True)
    assert won.json["difference"] == pytest.approx(differences.mean())
    assert won.json["bound"] == pytest.approx(gaffke_bound(differences))
    shared = compare("good", "poor", "--data", rivals, "--attempts", 5).json["bound"]
    assert shared == pytest.approx(gaffke_bound(differences, delta=0.01))
    assert compare("good", "poor", "--data", rivals, "--growing").json["bound"] > won.json["bound"]
    assert compare("poor", "good", "--data", rivals).status == 3


@pytest.mark.parametrize("flags", [(), ("--growing",)])
def test_attempts_divide_the_risk(compare, rivals, flags):
    def bound(*risk):
        return compare("good", "poor", "--data", rivals, *flags, *risk).json["bound"]

    assert bound() < bound("--attempts", 50) == pytest.approx(bound("--confidence", 0.999))


def test_a_model_is_not_better_than_itself_but_is_within_a_margin(compare, rivals):
    same = compare("good", "good", "--data", rivals)
    assert (same.status, same.json["bound"]) == (3, pytest.approx(1 - 0.05 ** (1 / 600)))
    assert compare("good", "good", "--data", rivals, "--margin", 0.01).status == 0


def test_an_ensemble_gives_one_verdict_for_one_set_of_rows(certify, compare, rivals, here):
    certify("table.csv", "--learner", "tree", "--splits", 6, "--out", "many")
    saved(pd.read_csv(rivals)[::-1], here / "turned.csv")
    found = [compare("many", "poor", "--data", one).json for one in (rivals, "turned.csv")]
    assert found[0]["bound"] == found[1]["bound"]


def test_costs_and_groups_are_the_certificates(cli, certify, compare, rivals, here):
    rows = signal_table(400).assign(farm=np.arange(400) // 4)
    flags = ("--group", "farm", "--cost", "sweet=4", "--out", "costed")
    certify(saved(rows, here / "farms.csv"), *SINGLE, "logistic", *flags)
    new = pd.read_csv(rivals).assign(farm=np.sqrt(np.arange(600) * 9).astype(int) + 500)
    saved(new, rivals)
    costs = (wrong(cli, "costed", rivals) - wrong(cli, "poor", rivals)) * (
        1 + 3 * (new["label"] == "sweet")
    )
    of_farms, found = (
        costs.groupby(new["farm"]).mean(),
        compare("costed", "poor", "--data", rivals).json,
    )
    assert (found["measure"], found["units"]) == ("cost", len(of_farms))
    assert found["difference"] == pytest.approx(of_farms.mean())
    assert 0 <= found["bound"] - gaffke_bound(of_farms, top=4) + 1e-9 < 4 / 840


@pytest.mark.parametrize("known", [300, 3])
def test_rows_that_either_model_has_seen_are_refused(certify, compare, rivals, here, known):
    certify(saved(signal_table(seed=2), here / "other.csv"), *SINGLE, "logistic", "--out", "other")
    saved(pd.concat([pd.read_csv(rivals), signal_table()[:known]]), here / "mixed.csv")
    for pair, role in ((("good", "other"), "challenger"), (("other", "good"), "champion")):
        assert f"The {role} has seen {known} rows" in compare(*pair, "--data", "mixed.csv").err


def test_rows_that_repeat_by_chance_are_not_taken_for_seen(certify, compare, here):
    first, second = (signal_table(2_000, seed).round(1) for seed in (0, 1))
    certify(saved(first, here / "a.csv"), *SINGLE, "logistic", "--allow-repeats", "--out", "b")
    assert compare("b", "b", "--data", saved(second, here / "new.csv")).status == 3
    assert compare("b", "b", "--data", saved(first[:500], here / "old.csv")).status == 2


def test_a_time_ordered_model_has_seen_all_up_to_its_window(certify, compare, here):
    certify(
        saved(timed_table(), here / "t.csv"), "--time", "day", "--learner", "tree", "--out", "b"
    )
    saved(timed_table(seed=1, start="2025-04-10"), here / "new.csv")
    assert "later than 2025-04-10" in compare("b", "b", "--data", "new.csv").err


def test_a_bundle_of_the_first_release_knows_its_own_table(compare):
    bundle = RELEASE / "bundles" / "gibbs-defaults"
    assert "has seen" in compare(bundle, bundle, "--data", RELEASE / "tables" / "fruit.csv").err


@pytest.mark.parametrize(
    ("flags", "cure"),
    [
        (("good",), "Name two models"),
        (("good", "poor"), "--data"),
        (("good", "./absent", "--data", "new.csv"), "not a whole bundle"),
        (("good", "poor", "--data", "new.csv", "--promote", "m"), "--untracked"),
        (("good", "poor", "--data", "new.csv", "--margin", -1), "margin"),
    ],
)
def test_refusals(compare, rivals, flags, cure):
    ended = compare(*flags)
    assert (ended.status, cure in ended.err) == (2, True), ended.err


def test_a_table_that_has_grown_is_known_even_where_most_rows_repeat(certify, compare, here):
    rows = signal_table(3_300).round(0)
    flags = (*SINGLE, "tree", "--allow-repeats", "--out", "b")
    certify(saved(rows[:3_000], here / "a.csv"), *flags)
    assert "has seen 3,000 rows" in compare("b", "b", "--data", saved(rows, here / "all.csv")).err
    new = compare("b", "b", "--data", saved(signal_table(3_300, 1).round(0), here / "new.csv"))
    assert "could pass as new" in new.json["notices"][0]


def test_rows_that_were_stamped_anew_are_still_seen(certify, compare, here):
    certify(saved(timed_table(), here / "t.csv"), "--time", "day", "--learner", "knn", "--out", "b")
    saved(timed_table(start="2026-01-01"), here / "new.csv")
    assert "has seen 1,000 rows" in compare("b", "b", "--data", "new.csv").err


def test_labels_that_are_pending_are_told_or_refused(compare, rivals):
    rows = pd.read_csv(rivals)
    saved(rows.assign(label=rows["label"].mask(rows.index < 5)), rivals)
    assert "5 rows of 600" in compare("good", "poor", "--data", rivals).json["notices"][0]
    saved(rows.assign(label=rows["label"].mask(rows.index < 50)), rivals)
    assert "labels are complete" in compare("good", "poor", "--data", rivals).err


@pytest.mark.parametrize(("every", "is_refused"), [(10, True), (100, False)])
def test_a_promotion_on_the_window_needs_its_labels_too(certify, table, here, every, is_refused):
    certify(table, *SINGLE, "tree:max_depth=1", "--out", "old")
    rows = timed_table(seed=1)
    saved(rows.assign(label=rows["label"].mask(rows.index % every == 5)), here / "t.csv")
    certify("t.csv", "--time", "day", "--learner", "logistic", "--out", "new")
    run = prepare(load_plan("t.csv", time="day")).labelled
    rivals = Rivals(Bundle.open("new"), Bundle.open("old"))
    plan = ComparePlan(challenger="new", champion="old")
    if is_refused:
        with pytest.raises(InputError, match="20 rows of 200"):
            contest_on_window(rivals, plan, run)
    else:
        assert "2 rows of 200" in contest_on_window(rivals, plan, run).notices[0]


def test_a_champion_does_not_lose_for_spelling_its_labels_otherwise(certify, table, here):
    certify(table, *SINGLE, "logistic", "--out", "old")
    rows = saved(
        timed_table(seed=1).replace({"label": {"sweet": "Y", "sour": "N"}}), here / "t.csv"
    )
    certify(rows, "--time", "day", "--learner", "tree", "--out", "new")
    run = prepare(load_plan(str(rows), time="day")).labelled
    rivals = Rivals(Bundle.open("new"), Bundle.open("old"))
    with pytest.raises(InputError, match="Spell the labels alike"):
        contest_on_window(rivals, ComparePlan(challenger="new", champion="old"), run)
