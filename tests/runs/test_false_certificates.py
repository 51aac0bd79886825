"""Tables on which other tools certify far less than the true error."""

import numpy as np
import pandas as pd
import pytest
from support import noise_table, saved, signal_table

MEMORISER = ("--learner", "knn", "--subject", "gibbs", "--splits", 10)


def five_copies(noise):
    rows = noise_table(200)
    copies = rows.loc[rows.index.repeat(5)]
    jitter = np.random.default_rng(1).normal(0, 1, (1_000, 8)) * noise
    return (copies.drop(columns="label") + jitter).assign(label=copies["label"])


@pytest.fixture
def outcomes(cli, here):
    def inspect(rows, *flags):
        checks = cli("inspect", saved(rows, here / "t.csv"), *flags, "--json").json["checks"]
        return {check["name"]: check["outcome"] for check in checks if check["outcome"] != "passed"}

    return inspect


@pytest.mark.parametrize("noise", [0, 0.01, 0.1])
def test_repeated_rows_stop_the_run_and_each_cure_works(certify, here, noise):
    rows = saved(five_copies(noise), here / "t.csv")
    stopped = certify(rows, *MEMORISER)
    assert stopped.status == 2
    assert all(
        cure in stopped.err for cure in ("--group-repeats", "--group COL", "--allow-repeats")
    )
    assert certify(rows, *MEMORISER, "--group-repeats", "--json").json["bound"] > 0.48

    allowed = certify(rows, *MEMORISER, "--allow-repeats", "--json").json
    assert allowed["checks"][0]["outcome"] == "allowed"
    assert "repeats-are-real" in allowed["assumptions"]

    named = saved(five_copies(noise).rename_axis("case").reset_index(), here / "named.csv")
    grouped = certify(named, *MEMORISER, "--group", "case", "--json").json
    assert (grouped["data"]["units"], grouped["bound"] > 0.48) == (200, True)


def test_a_tenth_of_the_rows_copied_is_enough_to_stop(outcomes):
    rows = noise_table(1_000)
    assert outcomes(pd.concat([rows, rows[:100]]).sample(frac=1, random_state=0)) == {
        "repeated-rows": "stop"
    }


def test_chance_repeats_and_clusters_do_not_stop(outcomes):
    random = np.random.default_rng(0)
    bits = pd.DataFrame(random.integers(2, size=(600, 3))).add_prefix("x")
    assert outcomes(bits.assign(label=bits["x0"] ^ bits["x1"])) == {"repeated-rows": "notice"}
    blobs = noise_table(60, 4)
    assert "repeated-rows" not in outcomes(blobs.add(50 * blobs["label"], axis=0))
    assert outcomes(signal_table(2_000)).get("repeated-rows") != "stop"


def test_a_doubt_that_the_rows_cannot_settle_is_only_a_warning(outcomes):
    rows = noise_table(600)
    assert outcomes(rows) == {}
    patients = np.random.default_rng(0).integers(90, size=600)
    assert outcomes(rows.assign(patient_id=patients)) == {"repeated-identifier": "warning"}
    in_file_order = rows.assign(x0=rows["x0"] + np.linspace(0, 3, 600))
    assert outcomes(in_file_order) == {"order-drift": "warning"}
    assert outcomes(rows.sort_values("label")) == {}


DAYS = pd.date_range("2023-01-01", periods=600)
CLOCKS = {
    "seen": DAYS.strftime("%Y-%m-%d"),
    "day first": DAYS.strftime("%d/%m/%Y"),
    "month first": DAYS.strftime("%m/%d/%y"),
    "with gaps": pd.Series(DAYS.strftime("%d.%m.%Y %H:%M")).mask(np.arange(600) % 20 == 0),
    "month": DAYS.strftime("%Y-%m"),
    "timestamp": DAYS.astype("datetime64[s]").astype(int),
    "event_time": DAYS.astype("datetime64[s]").astype(int),
    "day": DAYS.strftime("%Y%m%d"),
    "order_date": DAYS.strftime("%Y%m%d"),
}


@pytest.mark.parametrize("name", CLOCKS)
def test_drift_is_found_along_the_dates_of_a_shuffled_file(outcomes, name):
    steady = noise_table(600, 3).assign(**{name: np.asarray(CLOCKS[name])})
    late = np.arange(600) >= 300
    for rows, outcome in (
        (steady.assign(x0=steady["x0"] + late), "warning"),  # it does no harm to the model
        (steady.assign(label=(steady["x0"] > 0) ^ (np.arange(600) >= 480)), "stop"),
    ):
        assert outcomes(rows.sample(frac=1, random_state=0))["order-drift"] == outcome
        assert outcomes(rows.sort_values("label"), "--drop", name)["order-drift"] == outcome
    assert "order-drift" not in outcomes(steady.sample(frac=1, random_state=0))


def test_an_index_that_restarts_with_each_class_is_left_out(certify, here):
    parts = (noise_table(rows, seed=rows).assign(label=rows) for rows in (600, 200))
    pd.concat(parts).to_csv(here / "t.csv")
    ended = certify("t.csv", "--learner", "tree:max_depth=3", "--splits", 2)
    assert "Left out column '': it numbers" in ended.out
    assert "repeated-identifier" not in ended.out


def test_a_model_that_never_finds_the_rare_class_fails_its_gate(certify, here):
    rows = saved(noise_table(1_000).assign(label=np.arange(1_000) % 100 == 0), here / "t.csv")
    flags = (
        "--learner",
        "sklearn.dummy.DummyClassifier",
        "--splits",
        4,
        "--max-error",
        0.05,
        "--json",
    )
    assert certify(rows, *flags).status == 0
    ended = certify(rows, *flags, "--max-class-error", 0.5)
    assert ended.status == 3
    assert [claim["bound"] for claim in ended.json["classes"]][1] == 1
    assert ended.json["checks"][-1]["outcome"] == "warning"


@pytest.mark.parametrize(
    "learner",
    [
        "gradient-boosting:max_iter=5",
        "logistic",
        "svm",
        "knn:k=3",
        "sklearn.calibration.CalibratedClassifierCV",
    ],
)
def test_tiny_classes_and_a_category_seen_once_do_not_crash(certify, here, learner):
    rows = signal_table(1_000).assign(label=np.repeat(list("abcd"), [500, 497, 2, 1]))
    rows.loc[3, "colour"] = "once"
    certificate = certify(
        saved(rows, here / "t.csv"), "--learner", learner, "--splits", 4, "--json"
    ).json
    assert certificate["bound"] > 0.45
    assert [claim["bound"] > 0.9 for claim in certificate["classes"][2:]] == [True, True]


def test_rows_without_a_label_are_counted(certify, here):
    rows = signal_table()
    rows.loc[:6, "label"] = None
    data = certify(saved(rows, here / "t.csv"), "--learner", "knn", "--json").json["data"]
    assert (data["rows"], data["rows_without_label"]) == (293, 7)
