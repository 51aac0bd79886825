"""A table that contradicts an assumption stops the run, and the cure that is printed works."""

import shlex
import sqlite3
from contextlib import closing

import checks as benchmark
import flawed_tables as made
import numpy as np
import pandas as pd
import pytest
import skops.io
from sklearn import datasets
from sklearn.linear_model import LogisticRegression
from support import noise_table, saved, signal_table, timed_table

from gibbscert.estimator import load
from gibbscert.tasks.checks.likeness import chance_of_counts_so_even, likeness
from gibbscert.tasks.knn.near_duplicates import repeats_among

FOREST = ("--learner", "extra-trees:n_estimators=15", "--splits", 2)


def drawn(tables, *strength):
    return tables(np.random.default_rng(1), *strength)


def command_to_run_instead(ended):
    assert ended.status == 2, ended.out
    program, *arguments = shlex.split(ended.err.splitlines()[-1])
    assert program == "gibbscert"
    return arguments


def error_of(bundle, rows):
    return (load(bundle).predict(rows) != rows["label"]).mean()


@pytest.mark.parametrize(
    ("tables", "check", "flag"),
    [
        ((made.sources, 50, 0.4), "repeated-identifier", "--group"),
        ((made.clumps, 80, 0.02), "repeated-rows", "--group-repeats"),
        ((made.leak, 0.9), "label-leak", "--drop"),
    ],
)
def test_the_bound_would_be_false_and_the_printed_command_gives_a_true_one(
    cli, certify, audit, here, tables, check, flag
):
    rows, future = drawn(*tables)
    saved(rows, here / "my table.csv")
    overruled = certify("my table.csv", *FOREST, "--accept", f"{check},label-leak", "--json").json
    assert error_of(overruled["bundle"], future) > overruled["bound"] + 0.1

    stopped = certify("my table.csv", *FOREST, "--json")
    assert stopped.err.count(f"The check {check} objects") == 1
    command = command_to_run_instead(stopped)
    assert flag in command
    cured = cli(*command).json
    assert cured["verdict"] == "passed"
    assert error_of(cured["bundle"], future) < cured["bound"]
    assert audit(cured["bundle"], "--data", "my table.csv").status == 0


@pytest.mark.parametrize(
    ("tables", "check"),
    [
        ((made.clumps, 4, 0.2), "repeated-rows"),
        ((made.doubtful_rows_unlabelled, 0.8), "missing-labels"),
        ((made.dated_drift, 2.5), "order-drift"),
    ],
)
def test_each_flaw_is_told_by_its_own_check(tables, check):
    assert benchmark.objections_to(drawn(*tables)[0]) == {check}


def test_the_cure_for_drift_is_time_order(certify, here):
    stopped = certify(saved(drawn(made.dated_drift, 2.5)[0], here / "t.csv"), *FOREST)
    assert command_to_run_instead(stopped)[-2:] == ["--time", "day"]


def test_grouping_copies_does_not_excuse_looser_clumps(certify, here):
    rows = saved(drawn(made.clumps, 5, 0.22)[0], here / "t.csv")
    assert "come in clumps" in certify(rows, *FOREST, "--group-repeats").err


@pytest.mark.parametrize("flags", [(), ("--drop", "tag")])
@pytest.mark.parametrize("as_numbers", [False, True])
def test_sources_are_found_as_texts_or_numbers_in_use_or_not(certify, here, as_numbers, flags):
    rows = drawn(made.sources, 50, 0.6)[0][:1_500]
    rows = rows.assign(tag=rows.index) if as_numbers else rows
    stopped = certify(saved(rows, here / "t.csv"), *FOREST, *flags)
    assert command_to_run_instead(stopped)[-2:] == ["--group", "tag"]


def test_slices_by_the_sources_say_that_new_rows_come_from_these(certify, here):
    ended = certify(saved(drawn(made.sources, 20, 0.4)[0], here / "t.csv"), *FOREST, "--by", "tag")
    assert (ended.status, "the claims are about these sources only" in ended.out) == (0, True)


def test_a_models_mistakes_that_cluster_by_a_column_stop_it(cli, certify, here):
    training, (rows, _) = made.cases(500, np.random.default_rng(0)), drawn(made.sources, 25, 0.8)
    skops.io.dump(LogisticRegression().fit(training[made.MEASURES], training["label"]), "m.skops")
    stopped = certify(saved(rows, here / "t.csv"), "--model", "m.skops", "--json")
    assert "mistakes cluster" in stopped.err
    assert cli(*command_to_run_instead(stopped)).json["data"]["units"] == 25

    honest = made.cases(2_000, np.random.default_rng(2)).assign(tag=rows["tag"].to_numpy())
    assert certify(saved(honest, here / "t.csv"), "--model", "m.skops").status == 0


def test_two_spellings_of_the_label_do_not_vouch_for_each_other(certify, here):
    rows = signal_table(600)
    rows = rows.assign(code=(rows["label"] == "sweet") + 0, outcome=rows["label"].str.upper())
    command = command_to_run_instead(certify(saved(rows, here / "t.csv")))
    assert sorted(command[-4:]) == ["--drop", "--drop", "code", "outcome"]


def test_drift_within_the_window_stops_a_run_in_time_order(certify, here):
    rows = timed_table(2_000).assign(weight=lambda rows: rows["weight"] + rows.index / 150)
    ended = certify(saved(rows, here / "t.csv"), "--time", "day", "--window", 0.2)
    assert (ended.status, "rows of the window differ in 'weight'" in ended.err) == (2, True)


def test_a_measurement_is_no_target_but_many_numbered_classes_are():
    rows = noise_table(2_000, 4)
    for amounts in (rows["x0"].round(1), (40 + 12 * rows["x0"]).round().astype(int)):
        assert benchmark.objections_to(rows.assign(label=amounts)) == {"continuous-target"}
    random = np.random.default_rng(0)
    label = random.integers(60, size=2_000)
    numbered = rows.drop(columns="label") + 3 * random.normal(size=(60, 4))[label]
    assert benchmark.objections_to(numbered.assign(label=label)) == set()


@pytest.mark.parametrize(
    ("flags", "status"),
    [
        (("--require", "precision(yes)>=0.5"), 2),
        (("--require", "f1(yes)>=0.5"), 2),
        (("--require", "cost<=2", "--cost", "yes=3"), 2),
        (("--require", "recall(yes)>=0.5"), 0),
        (("--require", "precision(yes)>=0.5", "--accept", "class-mix"), 0),
    ],
)
def test_equal_classes_stop_only_requirements_that_depend_on_the_mix(certify, here, flags, status):
    rows = saved(drawn(made.undersampled, 1)[0], here / "t.csv")
    ended = certify(rows, "--learner", "logistic", "--splits", 2, *flags)
    assert (ended.status, "too equal for chance" in ended.out + ended.err) == (status, True)
    assert status or "mix of classes: 'no' 50%, 'yes' 50%" in ended.out


@pytest.mark.parametrize("kind", made.HONEST)
def test_honest_tables_are_not_stopped(kind):
    assert [benchmark.honest_trial(kind, seed) for seed in range(3)] == [set()] * 3


@pytest.mark.parametrize("name", ["iris", "wine", "digits", "breast_cancer"])
def test_scikit_learns_tables_are_not_stopped(name):
    rows = getattr(datasets, f"load_{name}")(as_frame=True).frame
    assert benchmark.objections_to(rows.rename(columns={"target": "label"})) == set()


def test_likeness_agrees_with_scipy_and_tells_a_trend_from_jumps():
    from scipy.stats import f_oneway

    random = np.random.default_rng(0)
    values, noise = random.integers(200, size=4_000), random.normal(size=4_000)
    quantities = np.column_stack(
        [noise, noise + random.normal(size=200)[values], noise + values / 58]
    )
    found = likeness(values, quantities)
    by_value = [part for _, part in pd.Series(noise).groupby(values)]
    assert found.chance[0] == pytest.approx(f_oneway(*by_value).pvalue)
    assert found.share == pytest.approx([0, 0.5, 0.5], abs=0.06)
    assert found.is_trend[1:].tolist() == [False, True]


@pytest.mark.parametrize("counts", [[50, 50], [48, 53], [30, 33, 37], [20, 22, 19, 23, 21]])
def test_the_chance_of_even_counts_agrees_with_a_simulation(counts):
    drawn = np.random.default_rng(0).multinomial(
        sum(counts), [1 / len(counts)] * len(counts), 10**5
    )
    as_even = (drawn.var(axis=1) <= np.var(counts) + 1e-9).mean()
    assert chance_of_counts_so_even(np.array(counts)) == pytest.approx(as_even, rel=0.25)


def test_slices_by_one_source_do_not_hide_a_finer_one(certify, here):
    rows = drawn(made.sources, 100, 0.3)[0]
    clinic = rows.index % 20
    shifts = np.random.default_rng(0).normal(0, 2, (20, len(made.MEASURES)))
    rows[made.MEASURES] += shifts[clinic]
    saved(rows.assign(clinic=[f"c{one}" for one in clinic]), here / "t.csv")
    assert command_to_run_instead(certify("t.csv", "--by", "clinic"))[-2:] == ["--group", "tag"]


def test_a_rare_class_hides_neither_its_copies_nor_its_leak():
    rows = made.cases(30_000, np.random.default_rng(0), shift=-6.2)
    is_rare = rows["label"] == "yes"
    assert is_rare.mean() < 0.006
    assert benchmark.objections_to(rows) == set()
    assert benchmark.objections_to(pd.concat([rows, rows[is_rare]])) == {"repeated-rows"}
    assert benchmark.objections_to(rows.assign(fee=is_rare * 9.5)) == {"label-leak"}


def test_an_amount_and_its_flag_do_not_vouch_for_each_other():
    rows = drawn(made.leak, 0.9)[0]
    assert benchmark.objections_to(rows.assign(charged=rows["fee"] > 0)) == {"label-leak"}


def test_people_who_are_harder_by_their_date_of_birth_are_no_drift():
    random = np.random.default_rng(0)
    rows, age = made.cases(3_000, random), random.random(3_000)
    born = (pd.Timestamp("2005-01-01") - pd.to_timedelta(20_000 * age, "D")).strftime("%Y-%m-%d")
    rows = made.labelled(rows, 4 * age * made.odds_of(rows), random)
    assert benchmark.objections_to(rows.assign(birth_date=born)) == set()
    assert benchmark.objections_to(rows.assign(day=born)) == {"order-drift"}


def test_answers_that_go_together_are_no_copies_even_with_labels_missing():
    random = np.random.default_rng(0)
    mood = random.normal(size=3_000)
    answers = (3 + 1.2 * mood[:, None] + random.normal(0, 0.6, (3_000, 5))).round().clip(1, 5)
    rows = made.labelled(pd.DataFrame(answers, columns=made.MEASURES), 2 * mood, random)
    gaps = rows.assign(label=rows["label"].mask(random.random(3_000) < 0.7))
    assert benchmark.objections_to(rows) == benchmark.objections_to(gaps) == set()


def test_a_strong_category_with_exceptions_both_ways_is_no_leak():
    for random in map(np.random.default_rng, range(8)):
        rows, plan = made.cases(800, random), random.integers(4, size=800)
        rows = made.labelled(rows, rows["a"] + np.where(plan % 2, 2, -2), random)
        assert benchmark.objections_to(rows.assign(plan=[f"p{one}" for one in plan])) == set()


def test_the_printed_command_shows_no_secret(certify, here):
    with closing(sqlite3.connect(here / "shop.db")) as database:
        drawn(made.leak, 1)[0].to_sql("orders", database, index=False)
    address = f"sqlite:///{here}/shop.db?token=s%33cret"
    stopped = certify(address, "--query", "SELECT * FROM orders")
    assert command_to_run_instead(stopped)[:2] == ["certify", "ADDRESS"]
    assert "cret" not in stopped.err


@pytest.mark.parametrize(("copied", "stops"), [(36, False), (250, True)])
def test_a_gain_that_only_the_first_sample_shows_is_no_objection(copied, stops):
    # With two classes, a copy saves half a mistake. Both tables gain over a point in 1,000 rows.
    random = np.random.default_rng(0)
    cases = np.arange(8_000)
    cases[-copied:] = np.r_[:36, 1_000 : 1_000 + copied - 36]
    features, labels = pd.DataFrame(random.normal(size=(8_000, 12))), random.integers(2, size=8_000)
    assert repeats_among(features.take(cases), labels[cases], 2).suspicious == stops
