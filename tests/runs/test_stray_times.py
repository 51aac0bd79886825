"""A mistyped time stamp stops a run, and does not blind a bundle that was made with one."""

import os
import subprocess
import zipfile

import numpy as np
import pandas as pd
import pytest
from support import GIBBSCERT, ROOT, saved, timed_table

from gibbscert.configs import ComparePlan, load_plan
from gibbscert.tasks.bundle.folder import Bundle
from gibbscert.tasks.data.timeline import stray_times
from gibbscert.tasks.pipeline.prepare import prepare
from gibbscert.tasks.production.compare import Rivals, contest_on_window
from gibbscert.tasks.splits.time_cut import Clock

BY_DAY = ("--time", "day", "--learner", "logistic")
WHEEL = ROOT / "tests" / "frozen" / "release-0.2" / "gibbscert-0.2.0-py3-none-any.whl"


def mistyped(rows, *stamps):
    rows = rows.copy()
    rows.loc[7 : 6 + len(stamps), "day"] = stamps
    return rows


def following(rows, flipped=0.0):
    """The days straight after those of `timed_table`."""
    return timed_table(rows, 1, "2025-04-11", flipped)


@pytest.mark.parametrize(
    "stamps", [["2205-01-01"], ["2026-01-01"], ["2052-01-01", "2205-01-01", "1970-01-01"]]
)
def test_a_run_stops_at_one_unless_it_is_left_out(certify, here, stamps):
    rows = saved(mistyped(timed_table(), *stamps), here / "t.csv")
    for flags in ((), ("--until", "7d"), ("--block", "1d")):
        stopped = certify(rows, *BY_DAY, *flags)
        assert (stopped.status, f"row 8 has the time {stamps[0]}" in stopped.err) == (2, True)
    assert certify(rows, *BY_DAY, "--until", "2025-05-01").status == 0


def test_honest_times_have_no_strays():
    random, hours = np.random.default_rng(0), np.arange(24 * 7 + 10)
    office = hours[(hours % 24 >= 9) & (hours % 24 < 17) & (hours // 24 % 7 < 5)]
    seasons = np.concatenate([np.arange(90), 365 + np.arange(90), [730]])
    two_studies = np.concatenate([np.arange(900), 9_000 + np.arange(100)])
    arrivals = [random.exponential(size=rows).cumsum() for rows in (30, 300) for _ in range(300)]
    for times in (office, seasons, two_studies, [1], [1, 2], *arrivals):
        assert not stray_times(Clock(np.asarray(times, float), False)).any()
    assert stray_times(Clock(np.array([2019.0, 2020, 2021] * 50 + [2201]), False)).sum() == 1


def test_one_in_a_batch_does_not_end_a_block(certified, look):
    certified(timed_table(), "--time", "day", "--block", "1d")
    rows = mistyped(following(100), "2205-01-01")
    assert [look(rows[:size]).json["rows"] for size in (45, 100)] == [39, 89]


@pytest.fixture
def old_bundle(here):
    """Makes the bundle `b` with version 0.2, which took any stamp."""
    zipfile.ZipFile(WHEEL).extractall(here / "release")

    def make(rows, *flags):
        command = ["certify", saved(rows, here / "old.csv"), *flags, "--untracked", "--out", "b"]
        env = os.environ | {"PYTHONPATH": str(here / "release")}
        subprocess.run([*GIBBSCERT, *command, "--workers", "1"], env=env, check=True)
        assert Bundle.open("b").manifest.format == 2

    return make


def test_an_old_bundle_with_one_is_audited_watched_and_replaced(
    cli, audit, certify, look, here, old_bundle
):
    old = mistyped(timed_table(), "2205-01-01")
    old_bundle(old, "--time", "day", "--learner", "tree:max_depth=1")
    assert audit("b", "--data", "old.csv").status == 0

    compare = ("compare", "b", "b", "--untracked", "--data")
    assert cli(*compare, saved(following(300), here / "new.csv")).status == 3
    assert "has seen 50 rows" in cli(*compare, saved(old[-50:], here / "seen.csv")).err

    certify(
        saved(pd.concat([timed_table(), following(150)]), here / "t.csv"), *BY_DAY, "--out", "c"
    )
    rivals, plan = (
        Rivals(Bundle.open("c"), Bundle.open("b")),
        ComparePlan(challenger="c", champion="b"),
    )
    run = prepare(load_plan("t.csv", time="day")).labelled
    assert contest_on_window(rivals, plan, run).rows == 150

    found = look(pd.concat([old, following(300, flipped=0.9)])).json
    assert (found["rows"], found["alarm"]) == (300, True)
    assert "looks mistyped" in " ".join(found["notices"])


def test_an_old_bundle_that_cannot_tell_its_rows_apart_stops(look, old_bundle):
    old_bundle(mistyped(timed_table().round(0), "2205-01-01"), *BY_DAY, "--allow-repeats")
    stopped = look(following(300, flipped=0.9).round(0))
    assert (stopped.status, "certify again" in stopped.err) == (2, True)
