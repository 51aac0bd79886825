import numpy as np
import pandas as pd
import pytest
from production import trial
from scipy.stats import beta
from support import editing, predictions, read_json, redo_hashes, saved, timed_table
from validity import most_failures

TIMED = ("--time", "day", "--window", 0.2, "--learner", "logistic", "--json")


def outcomes(certificate):
    return {one["name"]: one["outcome"] for one in certificate["checks"]}


def days(certificate):
    period = certificate["data"]["period"]
    keys = ("trained_until", "window_from", "window_until")
    return [f"{pd.Timestamp(period[key], unit='s'):%m-%d}" for key in keys]


def test_the_latest_rows_validate_whatever_the_order_and_format(cli, certify, audit, here):
    rows = timed_table()
    made = certify(saved(rows, here / "t.csv"), *TIMED, "--out", "b").json
    rows.sample(frac=1).assign(day=lambda own: pd.to_datetime(own["day"])).to_parquet("t.parquet")
    assert certify("t.parquet", *TIMED).json["claims"] == made["claims"]
    errors = (predictions(cli("predict", "b", "t.csv")) != rows["label"])[800:].sum()
    assert made["bound"] == pytest.approx(beta.ppf(0.95, errors + 1, 200 - errors))
    assert (made["subject"], days(made)) == ("single", ["03-21", "03-22", "04-10"])
    assert "rows-like-the-window" in made["assumptions"]
    assert {outcomes(made)[name] for name in ("backtest", "error-runs", "order-drift")} == {
        "passed"
    }
    assert audit("b", "--data", "t.parquet", "--replay").status == 0
    assert "Backtest" in (here / "b" / "report.html").read_text()


def test_the_model_never_sees_the_window_or_the_gap(certify, here):
    rows = timed_table()
    rows.loc[700:, "label"] = "new"
    flags = ("--time", "day", "--gap", "10d", "--learner", "tree", "--json")
    assert certify(saved(rows, here / "t.csv"), *flags).json["validation_error"] == 1


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (("--window", "30d", "--gap", "7d"), ["03-04", "03-12", "04-10"]),
        (("--window", "2025-04-01"), ["03-31", "04-01", "04-10"]),
        (("--window", 0.105), ["03-30", "03-31", "04-10"]),
        (("--window", "1w", "--until", "10d"), ["03-24", "03-25", "03-31"]),
        (("--window", "5d", "--until", "2025-03-01"), ["02-23", "02-24", "02-28"]),
        (("--window", "3w", "--block", "1w"), ["03-16", "03-17", "04-06"]),
    ],
)
def test_where_the_plan_cuts(certify, here, flags, expected):
    assert days(certify(saved(timed_table(), here / "t.csv"), *TIMED, *flags).json) == expected


@pytest.mark.parametrize(
    "flags",
    [
        ("--learner", "tree", "--subject", "gibbs", "--splits", 4),
        ("--learner", "knn", "--subject", "full"),
        ("--learner", "knn:k=3", "--route", "all-subsets"),
        ("--learner", "knn", "--learner", "tree", "--block", "2d"),
        ("--learner", "logistic", "--require", "recall(sweet)>=0.6", "--threshold", "auto"),
    ],
    ids=lambda flags: " ".join(map(str, flags)),
)
def test_every_subject_counts_on_the_window_alone_and_replays(certify, audit, here, flags):
    rows = timed_table()
    assert certify(saved(rows, here / "t.csv"), "--time", "day", *flags, "--out", "b").status == 0
    evidence = read_json(here / "b" / "evidence.json")
    if "--block" not in flags:
        assert evidence["class_units"] == rows["label"][800:].value_counts().sort_index().tolist()
    assert max(evidence["members"]["sizes"]) <= evidence["units"] - evidence["earlier"] <= 200
    assert audit("b", "--data", "t.csv", "--replay").json["verdict"] == "passed"


def test_a_class_that_was_common_only_in_the_past_gets_no_credit_for_that(certify, here):
    """Its bound is divided by its share. With the past's share it would be far under 100%."""
    rows = timed_table(2_000).dropna()
    rows["label"] = np.where(rows["day"] < "2025-06-01", "old", rows["label"])
    rows.loc[rows.index[-400::80], ["size", "label"]] = [[50.0 * at, "old"] for at in range(1, 6)]
    rows.loc[rows.index[-399::80], "size"] = [50.0 * at + 1 for at in range(1, 6)]
    flags = ("--time", "day", "--window", "2025-06-01", "--learner", "knn", "--subject", "full")
    classes = certify(saved(rows, here / "t.csv"), *flags, "--json").json["classes"]
    assert (classes[0]["label"], classes[0]["bound"]) == ("old", 1)


def test_drift_fails_the_backtest(certify, here):
    rows = timed_table(3_000, flipped=np.linspace(0, 0.7, 3_000) ** 2)
    ended = certify(saved(rows, here / "t.csv"), *TIMED)
    cuts = ended.json["backtest"]
    assert (ended.status, outcomes(ended.json)["backtest"], len(cuts)) == (3, "stop", 3)
    assert cuts[-1]["refuted"] == ["error"] and cuts[-1]["later_error"] > cuts[-1]["bound"]
    assert cuts[-1]["period"]["window_until"] < ended.json["data"]["period"]["window_from"]


def test_runs_of_mistakes_are_noticed_and_blocks_pay_for_them(certify, here):
    bad_days = np.random.default_rng(0).random(300).repeat(10) < 0.2
    saved(timed_table(3_000, flipped=bad_days * 1.0), here / "t.csv")
    by_rows, by_days = (certify("t.csv", *TIMED, *more).json for more in ((), ("--block", "1d")))
    assert (outcomes(by_rows)["error-runs"], outcomes(by_days)["error-runs"]) == (
        "stop",
        "passed",
    )
    assert by_days["bound"] > by_rows["bound"] + 0.03
    assert "blocks-like-the-window" in by_days["assumptions"]


def test_labels_that_are_late_end_the_window_or_are_refused(certify, here):
    rows = timed_table()
    saved(rows.assign(label=rows["label"].mask(rows.index >= 900)), here / "t.csv")
    assert days(certify("t.csv", *TIMED).json)[2] == "03-31"
    late = (rows.index >= 900) & (rows["label"] == "sour")
    saved(rows.assign(label=rows["label"].mask(late)), here / "t.csv")
    assert "from 2025-04-01 on have no label" in certify("t.csv", *TIMED).err
    assert certify("t.csv", *TIMED, "--until", "2025-04-01").status == 0
    saved(rows.assign(label=rows["label"].mask(rows.index % 37 == 0)), here / "t.csv")
    assert certify("t.csv", *TIMED).status == 0
    excused = (rows.index < 450) | ((rows.index >= 800) & (rows["label"] == "sour"))
    saved(rows.assign(label=rows["label"].mask(excused)), here / "t.csv")
    assert "have no label" in certify("t.csv", *TIMED).err


def test_time_as_a_feature_stops_the_run(certify, here):
    ended = certify(saved(timed_table(), here / "t.csv"), *TIMED, "--numeric", "day")
    assert (ended.status, "The time column 'day' is a feature" in ended.err) == (2, True)


def test_a_date_column_gets_a_hint_and_plain_numbers_serve_as_times(certify, here):
    saved(timed_table().assign(week=np.arange(1_000) // 70), here / "t.csv")
    assert "pass --time day" in certify("t.csv", "--learner", "knn").out
    made = certify("t.csv", *TIMED, "--time", "week", "--window", 3, "--gap", 1).json
    assert [made["data"]["period"][key] for key in ("trained_until", "window_from")] == [10, 12]


@pytest.mark.parametrize(
    ("flags", "cure"),
    [
        (("--window", "30d"), "Name it with --time"),
        (("--scheme", "forward"), "Name it with --time"),
        (("--time", "dya"), "Did you mean 'day'"),
        (("--time", "colour"), "only dates"),
        (("--time", "size"), "is empty in"),
        (("--time", "day", "--window", "soon"), "a share such as 0.2"),
        (("--time", "day", "--window", 30), "needs a unit"),
        (("--time", "day", "--window", "200d"), "0 rows to train on"),
        (("--time", "day", "--block", "99w"), "too few different times"),
        (("--time", "day", "--group", "colour"), "--block"),
        (("--time", "day", "--validation", 0.3), "--window"),
        (("--time", "day", "--reserved", 3), "Leave out --reserved"),
    ],
)
def test_refusals(certify, here, flags, cure):
    ended = certify(saved(timed_table(), here / "t.csv"), "--learner", "logistic", *flags)
    assert (ended.status, cure in ended.err) == (2, True), ended.err


def test_an_audit_notices_another_cut_or_other_times(certify, audit, here):
    rows = timed_table()
    certify(saved(rows, here / "t.csv"), *TIMED, "--out", "b")
    saved(rows.assign(day=rows["day"][::-1].to_numpy()), here / "turned.csv")
    assert audit("b", "--data", "turned.csv").status == 4
    with editing(here / "b" / "certificate.json") as certificate:
        certificate["data"]["period"]["window_until"] -= 86_400
    redo_hashes(here / "b")
    assert "cuts these rows at other times" in audit("b", "--data", "t.csv").out


@pytest.mark.slow
def test_after_a_change_time_order_keeps_the_promise_and_shuffling_or_no_margin_does_not():
    def false(**options):
        found = (trial("one change, before the window", seed, **options) for seed in range(30))
        return sum(bound < error for bound, error, _ in found)

    window = {"time": "t", "window": 0.2}
    invalid = min(false(subject="single"), false(**window, confidence=0.5))
    assert false(**window) <= most_failures(30) < invalid
