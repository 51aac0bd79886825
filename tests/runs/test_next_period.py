"""The certificate of the next period, held against models and sums that are made here."""

import math

import numpy as np
import pandas as pd
import pytest
import skops.io
from next_period import trial
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from sklearn.neighbors import KNeighborsClassifier
from support import claims_of, editing, predictions, read_json, redo_hashes, saved, weekly_table

from gibbscert.estimator import CertifiedClassifier
from gibbscert.tasks.training import jobs

WALK = ("--time", "day", "--drop", "colour", "--learner", "logistic:prepare=none", "--json")
NUMBERS = ["size", "weight"]


def weeks_of(rows):
    return (pd.to_datetime(rows["day"]) - pd.Timestamp("2025-01-06")).dt.days // 7


def walked(rows, weeks, lag=1, model=None):
    """Each week's rows, with the answers and scores of a model of the rows `lag` weeks before."""
    model, week = model or LogisticRegression(), weeks_of(rows)
    for number in weeks:
        own, earlier = rows[week == number], rows[week <= number - lag]
        model.fit(earlier[NUMBERS], earlier["label"])
        yield own.assign(
            answer=model.predict(own[NUMBERS]), score=model.predict_proba(own[NUMBERS])[:, 1]
        )


def error(own):
    return (own["answer"] != own["label"]).mean()


def angle(rate):
    return math.asin(math.sqrt(rate))


def highest_next(values):
    """At 95%, from 20 to 38 values."""
    forecast, surprises = values[0], []
    for value in values[1:]:
        surprises.append(value - forecast)
        forecast = (forecast + value) / 2
    return max(*values, forecast + max(surprises))


def bound_on(rates):
    return math.sin(highest_next(list(map(angle, rates)))) ** 2


def test_it_is_the_default_whatever_the_order_and_format(cli, certify, audit, here):
    rows = weekly_table()
    made = certify(saved(rows, here / "t.csv"), *WALK, "--out", "b").json
    rates = list(map(error, walked(rows, range(8, 30))))
    assert made["next_period"] == {
        "start": "2025-08-04",
        "end": "2025-08-11",
        "rows": 70,
        "rates": pytest.approx(rates),
    }
    assert (made["verdict"], made["bound"]) == ("passed", pytest.approx(bound_on(rates)))
    on_all = LogisticRegression().fit(rows[NUMBERS], rows["label"]).predict_proba(rows[NUMBERS])
    scores = cli("predict", "b", "t.csv", "--scores").out.splitlines()[1:]
    assert [float(line.split(",")[2]) for line in scores] == pytest.approx(on_all[:, 1], abs=1e-4)

    rows.sample(frac=1).assign(day=lambda own: pd.to_datetime(own["day"])).to_parquet("t.parquet")
    assert audit("b", "--data", "t.parquet", "--replay").json["verdict"] == "passed"
    report = (here / "b" / "report.html").read_text()
    assert "of the rows from 4 to 10 August 2025 (about 70 rows)" in report
    assert "its bound from those before" in report


def test_every_measure_has_its_own_series(certify, here):
    rows = weekly_table(rows=140).fillna({"colour": "red"})
    measures = (
        "--require",
        "auc>=0",
        "--require",
        "balanced-error<=1",
        "--require",
        "f1(sweet)>=0",
    )
    flags = (*measures, "--by", "colour", "--cost", "sweet=5", "--accept", "rising-surprises")
    claims = claims_of(certify(saved(rows, here / "t.csv"), *WALK, *flags).json)
    weeks = list(walked(rows, range(8, 30)))

    def bound(loss):
        return bound_on(list(map(loss, weeks)))

    missed = bound(lambda own: error(own.query("label == 'sweet' or answer == 'sweet'")))
    expected = {
        "error red": bound(lambda own: error(own.query("colour == 'red'"))),
        "recall sweet": 1 - bound(lambda own: error(own.query("label == 'sweet'"))),
        "precision sour": 1 - bound(lambda own: error(own.query("answer == 'sour'"))),
        "f1 sweet": 2 * (1 - missed) / (2 - missed),
        "auc sweet": 1 - bound(lambda own: 1 - roc_auc_score(own["label"], own["score"])),
        "balanced-error": bound(
            lambda own: 1 - balanced_accuracy_score(own["label"], own["answer"])
        ),
        "cost": 5
        * bound(
            lambda own: (
                (own["answer"] != own["label"]) * own["label"].map({"sweet": 1, "sour": 0.2})
            ).mean()
        ),
    }
    assert {name: claims[name].bound for name in expected} == pytest.approx(expected)


def test_a_slice_that_the_last_period_lacks_gets_no_bound(certify, here):
    rows = weekly_table()
    rows["shop"] = np.where(rows.index % 2, "open", np.where(weeks_of(rows) < 29, "shut", "new"))
    claims = claims_of(
        certify(saved(rows, here / "t.csv"), *WALK, "--by", "shop", "--drop", "shop").json
    )
    assert claims["error open"].bound < claims["error shut"].bound == claims["error new"].bound == 1


def test_several_requirements_are_one_series_of_worst_shortfalls(certify, here):
    rows = weekly_table()
    saved(rows, here / "t.csv")
    weeks = list(walked(rows, range(8, 30)))
    for limit, verdict in ((0.5, "passed"), (0.8, "missed")):
        made = certify("t.csv", *WALK, "--require", f"recall>={limit}").json
        worst = [max(angle(error(part)) for _, part in own.groupby("label")) for own in weeks]
        required = [claim for claim in made["claims"] if claim["limit"]]
        expected = 1 - math.sin(highest_next(worst)) ** 2
        assert [claim["bound"] for claim in required] == pytest.approx([expected] * 2)
        assert (made["verdict"], {claim["together"] for claim in required}) == (verdict, {True})


def test_flagging_nothing_is_no_precision(certify, here):
    rows = weekly_table(weeks=20).assign(answer=lambda own: own["label"])
    rows.loc[weeks_of(rows) == 18, "answer"] = "sour"
    flags = ("--time", "day", "--predictions", "answer", "--require", "precision(sweet)>=0.9")
    ended = certify(
        saved(rows, here / "t.csv"), *flags, "--max-error", 0.99, "--accept", "rising-surprises"
    )
    assert (ended.status, "missed its limit in 1 of 20 past periods" in ended.out) == (3, True)


@pytest.mark.parametrize(
    "is_open", [lambda week: week == 39, lambda week: week >= 25, lambda week: week < 0]
)
def test_periods_before_a_slice_had_rows_do_not_certify_it(certify, here, is_open):
    rows = weekly_table(weeks=41).assign(answer=lambda own: own["label"])
    rows["shop"] = np.where(is_open(weeks_of(rows) - 1) & (rows.index % 2 == 0), "new", "old")
    flags = ("--time", "day", "--predictions", "answer", "--require", "error by shop<=0.3")
    ended = certify(saved(rows, here / "t.csv"), *flags)
    assert (
        ended.status,
        "past periods have rows for the error where shop is 'new'" in ended.out,
    ) == (3, True)


def test_a_slice_that_is_empty_now_and_then_meets_its_limit_then(certify, here):
    rows = weekly_table().assign(answer=lambda own: own["label"])
    rows["shop"] = np.where((weeks_of(rows) % 3 > 0) & (rows.index % 2 == 0), "small", "large")
    flags = ("--time", "day", "--predictions", "answer", "--require", "error by shop<=0.3")
    assert certify(saved(rows, here / "t.csv"), *flags).status == 0


def test_an_error_among_ever_fewer_answers_is_withheld(certify, here):
    rows = weekly_table(rows=200)
    is_sure = (weeks_of(rows) < 27) | (rows.index % 10 == 0)
    score = np.where(is_sure, np.where(rows["size"] > 0, 0.9, 0.1), 0.5)
    flags = ("--time", "day", "--score", "score", "--positive", "sweet", "--abstain", 0.8)
    ended = certify(saved(rows.assign(score=score), here / "t.csv"), *flags)
    assert (ended.status, "have shrunk to about 20" in ended.out) == (3, True)


def test_a_searched_threshold_is_the_last_that_the_next_period_will_pass(certify, audit, here):
    rows = weekly_table(rows=200)
    flags = ("--require", "recall(sweet)>=0.8", "--threshold", "auto", "--out", "b")
    made = certify(saved(rows, here / "t.csv"), *WALK, *flags).json
    thresholds = [
        rule["threshold"] for rule in read_json(here / "b/evidence.json")["choice"]["rules"]
    ]
    in_a_row = [
        np.cumprod(
            [(own["score"][own["label"] == "sweet"] >= at).mean() > 0.8 for at in thresholds]
        ).sum()
        for own in walked(rows, range(8, 30))
    ]
    kept = math.ceil(-highest_next([-count for count in in_a_row]))
    assert 1 < kept < len(thresholds) and made["rule"]["threshold"] == thresholds[kept - 1]
    assert (made["verdict"], made["bound"], claims_of(made)["recall sweet"].bound) == (
        "passed",
        1,
        0.8,
    )
    assert audit("b", "--data", "t.csv", "--replay", "--sample", 2).json["verdict"] == "passed"

    with editing(here / "b" / "evidence.json") as evidence:
        evidence["choice"]["passed"] += 1
    redo_hashes(here / "b")
    assert "does not follow from those that passed in each period" in audit("b").out


def test_with_a_gap_every_other_period_is_tested_two_periods_on(certify, here):
    rows = weekly_table(weeks=50)
    made = certify(saved(rows, here / "t.csv"), *WALK, "--gap", "5d").json["next_period"]
    assert made["rates"] == pytest.approx(list(map(error, walked(rows, range(11, 50, 2), lag=2))))
    assert (made["start"], made["end"]) == ("2025-12-29", "2026-01-05")


def test_neighbours_come_from_earlier_rows_only(certify, audit, here):
    rows = weekly_table().query("size != 0 and weight != 0")
    flags = ("--time", "day", "--drop", "colour", "--learner", "knn:k=3,scale=none", "--json")
    made = certify(saved(rows, here / "t.csv"), *flags, "--out", "b").json
    weeks = walked(rows, range(8, 30), model=KNeighborsClassifier(3))
    assert made["next_period"]["rates"] == pytest.approx(list(map(error, weeks)))
    assert audit("b", "--data", "t.csv", "--replay").json["verdict"] == "passed"


def test_the_learner_is_chosen_before_the_first_period(certify, here):
    rows = weekly_table()
    is_round = rows["size"] ** 2 + rows["weight"] ** 2 < 1.4  # which only the tree can learn
    rows["label"] = rows["label"].where(weeks_of(rows) < 8, np.where(is_round, "sweet", "sour"))
    made = certify(saved(rows, here / "t.csv"), *WALK, "--learner", "tree").json
    assert made["leading_learner"] == "logistic:prepare=none"


def test_a_model_and_its_answers_give_one_certificate_with_no_training(cli, certify, audit, here):
    rows, earlier = weekly_table(weeks=20), weekly_table(seed=1)
    skops.io.dump(LogisticRegression().fit(earlier[NUMBERS], earlier["label"]), "m.skops")
    flags = ("--target", "label", "--time", "day", "--json")
    of_model = certify(saved(rows, here / "t.csv"), *flags, "--model", "m.skops", "--out", "m").json
    answered = rows.assign(answer=predictions(cli("predict", "m", "t.csv")))
    of_answers = certify(
        saved(answered, here / "a.csv"), *flags, "--predictions", "answer", "--out", "a"
    ).json
    assert of_model["claims"] == of_answers["claims"]
    assert of_model["bound"] == pytest.approx(
        bound_on(answered.groupby(weeks_of(rows)).apply(error))
    )
    for bundle, table in (("m", "t.csv"), ("a", "a.csv")):
        assert audit(bundle, "--data", table, "--replay").json["verdict"] == "passed"


def test_lasting_customers_need_no_group():
    rows = weekly_table()
    classifier = CertifiedClassifier("logistic", options={"time": "day"})
    plain = classifier.fit(rows.drop(columns="label"), rows["label"]).certificate_
    grouped = classifier.fit(
        rows.drop(columns="label"), rows["label"], rows.index % 70
    ).certificate_
    assert grouped.claims == plain.claims and "is not needed" in " ".join(grouped.data.notices)
    assert (classifier.predict(rows.drop(columns="label")) == rows["label"]).mean() > 0.8


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        (("--window", "30d"), "the plan has --window"),
        (("--block", "1d", "--period", "1w"), "the plan has --block"),
        (("--period", "2w"), "the table has 14"),
        (("--confidence", 0.99), "99% confidence takes 100 past periods"),
    ],
)
def test_the_windows_certificate_says_why_it_was_given(certify, here, flags, reason):
    ended = certify(saved(weekly_table(), here / "t.csv"), *WALK[:-1], *flags)
    assert "This is the window's certificate" in ended.out and reason in ended.out
    refused = certify("t.csv", *WALK, *flags, "--route", "next-period")
    assert (refused.status, reason in refused.err) == (2, True)


@pytest.mark.parametrize(
    ("stream", "check"),
    [
        ({"rows": 600, "flipped": 0.45 * np.linspace(0, 1, 30) ** 3}, "rising-surprises"),
        ({"rows": [200] * 27 + [60] * 3}, "shrinking-periods"),
    ],
)
def test_it_is_withheld_and_no_edit_undoes_that(certify, audit, here, stream, check):
    ended = certify(saved(weekly_table(**stream), here / "t.csv"), *WALK, "--out", "b")
    objecting = [one["name"] for one in ended.json["checks"] if one["outcome"] == "stop"]
    assert (ended.status, ended.json["verdict"], objecting) == (3, "withheld", [check])
    assert "next period: at most" not in (here / "b" / "report.html").read_text()
    with editing(here / "b" / "certificate.json") as certificate:
        certificate |= {"verdict": "passed", "meets_limit": None, "checks": []}
    redo_hashes(here / "b")
    assert "but the evidence gives withheld" in audit("b").out


def test_late_labels_stop_the_run_or_are_named(certify, here):
    rows = weekly_table()
    is_late = weeks_of(rows) >= 28
    saved(
        rows.assign(label=rows["label"].mask(is_late & (rows["label"] == "sour"))), here / "t.csv"
    )
    assert "from 2025-07-21 on have no label" in certify("t.csv", *WALK).err
    saved(rows.assign(label=rows["label"].mask(is_late)), here / "t.csv")
    made = certify("t.csv", *WALK).json
    assert made["next_period"]["start"] == "2025-07-21"
    assert [one["name"] for one in made["checks"] if one["outcome"] == "warning"] == ["period-over"]


def test_an_audit_notices_another_period_and_a_replay_other_counts(certify, audit, here):
    certify(saved(weekly_table(), here / "t.csv"), *WALK, "--out", "b")
    file = here / "b" / "certificate.json"
    honest = file.read_text()
    with editing(file) as certificate:
        certificate["next_period"]["end"] = "2026-08-11"
    redo_hashes(here / "b")
    assert "next_period.end is 2026-08-11, but" in audit("b").out
    with editing(file) as certificate:
        certificate["data"]["periods"]["end"] += 365 * 86_400
    redo_hashes(here / "b")
    assert "The certified period is not the one" in audit("b").out

    file.write_text(honest)
    with editing(file) as certificate:
        periods = certificate["data"]["periods"]
        certificate["plan"]["period"] = periods["length"] = "2w"
        certificate["next_period"]["end"] = "2025-08-18"
        periods["end"] += 7 * 86_400
    redo_hashes(here / "b")
    assert "do not follow each other" in audit("b").out

    file.write_text(honest)
    with editing(file) as certificate:
        certificate["learners"]["logistic:prepare=none"]["settings"]["C"] = "1e-06"
    redo_hashes(here / "b")
    assert (
        "but training again gives" in audit("b", "--data", "t.csv", "--replay", "--sample", 3).out
    )


def test_a_later_run_trains_only_what_is_new_or_changed(certify, here, monkeypatch):
    fitted, fit = [], jobs.fit_member
    monkeypatch.setattr(jobs, "fit_member", lambda *given: fitted.append(given) or fit(*given))
    rows = weekly_table(weeks=32)

    def fits(table):
        fitted.clear()
        made = certify(saved(table, here / "t.csv"), "--time", "day", "--learner", "tree", "--json")
        return len(fitted), made.json["claims"]

    assert fits(rows[weeks_of(rows) < 31])[0] == 24
    count, claims = fits(rows.sample(frac=1))
    assert count == 2  # the new week's, and that of all rows
    assert not list(here.glob("home/walks/*/*.skops"))
    corrected = rows.assign(size=rows["size"].mask(weeks_of(rows) == 28, 0.5))
    assert fits(corrected)[0] == 5
    monkeypatch.setenv("GIBBSCERT_HOME", str(here / "another"))
    assert fits(rows) == (25, claims)


@pytest.mark.slow
def test_under_steady_drift_it_holds_where_the_window_and_a_smaller_bound_do_not():
    def false(**settings):
        trials = [trial("steady drift", seed, **settings) for seed in range(20)]
        return [sum(one.is_false for one in side) for side in zip(*trials, strict=True)]

    ours, window = false()
    assert ours <= 4 < min(window, false(confidence=0.5)[0])
