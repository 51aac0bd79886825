"""A monitor counts the rows that it is given, or stops. It never calls uncounted bad rows fine."""

import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import later, predictions, saved, signal_table, timed_table

KEY = ("--key", "order")


def numbered(rows, first=0):
    return rows.assign(order=np.arange(len(rows)) + first)


def in_farms(rows, first=0, size=4):
    return rows.assign(farm=np.arange(len(rows)) // size + first)


@pytest.mark.parametrize(
    "again",
    [later(300, 1, flipped=0.6), later(300, 2, flipped=0.6), later(300, 1).assign(colour="red")],
    ids=["labels corrected", "keys restart", "cells corrected"],
)
def test_a_key_that_comes_back_changed_stops_it_and_loses_nothing(certified, look, again):
    certified(signal_table())
    look(numbered(later(300, 1)), *KEY)
    new = numbered(later(50, 3), 300)
    stopped = look(pd.concat([numbered(again), new]))
    assert (stopped.status, "whose key was counted already" in stopped.err) == (2, True)
    assert look(new).json["rows"] == 350


def test_the_cure_for_corrected_labels_counts_them(certified, look, here):
    certified(signal_table())
    look(numbered(later(300, 1)), *KEY)
    corrected, memory = numbered(later(300, 1, 0.6)), next(here.glob("home/monitors/*/watch.npz"))
    assert f"delete {memory}" in look(corrected).err
    memory.unlink()
    assert look(corrected, *KEY).status == 4


@pytest.mark.parametrize("spelling", ["{:08}", "{:,}", "{:.2f}", "{:.0e}"])
def test_a_batch_that_another_program_saved_again_counts_once(certified, look, spelling):
    certified(signal_table())
    rows = later(9, 1).assign(order=np.arange(1, 10) * 100_000, size=lambda own: own["size"] / 3)
    look(rows.assign(order=rows["order"].map(spelling.format)), *KEY)
    assert look(rows.round(13)).json["rows"] == 9


def test_later_rows_of_a_counted_group_stop_it(certified, look):
    certified(in_farms(signal_table(400)), "--group", "farm")
    first = in_farms(later(400, 1), 500)
    look(first)
    assert look(first.assign(farm=first["farm"].map("{:05}".format))).json["new_rows"] == 0
    stopped = look(in_farms(later(400, 2, flipped=1.0), 500))
    assert (stopped.status, "of 100 groups" in stopped.err) == (2, True)


def test_late_rows_of_a_counted_block_stop_it(certified, look):
    certified(timed_table(), "--time", "day", "--block", "1d")
    look(later(100, 1))
    assert "of 9 blocks" in look(later(100, 2, flipped=1.0)).err


def test_the_mistakes_of_groups_raise_no_alarm_by_coming_first(cli, certified, look, here):
    certified(in_farms(signal_table(400)), "--group", "farm")
    rows = in_farms(later(2_000, 1), 500)
    is_wrong = predictions(cli("predict", "b", saved(rows, here / "new.csv"))) != rows["label"]
    assert "Give whole groups" in look(rows[is_wrong]).err
    assert "labels are in" in look(rows.assign(label=rows["label"].where(is_wrong))).err
    is_late = rows.index % 8 == 0
    waiting = rows.assign(label=rows["label"].mask(is_late))
    half = look(waiting).json
    assert (half["rows"], "750 labelled rows must wait" in half["notices"][1]) == (1_000, True)
    whole = look(pd.concat([waiting[is_late], rows])).json  # as a folder of both batches has them
    assert (whole["rows"], whole["alarm"]) == (2_000, False)


def test_bad_rows_cannot_hide_in_groups_that_wait_for_a_label(certified, look):
    certified(in_farms(signal_table(400)), "--group", "farm")
    rows = in_farms(later(800, 1, flipped=1.0), 500)
    rows["label"] = rows["label"].mask(rows.index % 4 == 0)
    assert "far worse than its bound on 600 rows" in look(rows).err
    assert look(rows.dropna(subset="label")).status == 4


def test_another_folder_does_not_start_it_afresh(cli, certified, look, here, monkeypatch):
    monkeypatch.delenv("GIBBSCERT_HOME")
    certified(signal_table())
    assert look(later(300, 1, flipped=0.5)).status == 4
    good = saved(later(300, 2), here / "good.csv")
    (here / "elsewhere").mkdir()
    monkeypatch.chdir(here / "elsewhere")
    command = ("monitor", here / "b", "--data", good, "--untracked")
    stopped = cli(*command)
    assert (stopped.status, f"{here / '.gibbscert'}: Alarm since" in stopped.err) == (2, True)
    assert "needs replacing" in cli("predict", here / "b", good).err
    monkeypatch.setenv("GIBBSCERT_HOME", str(here / "chosen"))
    assert f"new in the workspace {here / 'chosen'}, and starts afresh" in cli(*command).out


@pytest.mark.parametrize("job", [("monitor", "b", "--data"), ("audit", "b", "--fresh")])
def test_a_refutation_is_known_to_every_later_command(cli, audit, certified, look, here, job):
    certified(signal_table())
    bad = saved(later(300, 1, flipped=0.5), here / "bad.csv")
    assert "needs replacing" not in cli("predict", "b", bad).err
    assert cli(*job, bad, "--untracked").status == 4
    predicted = cli("predict", "b", bad)
    assert (len(predictions(predicted)), "b needs replacing" in predicted.err) == (300, True)
    assert "refuted" in [finding["name"] for finding in audit("b").json["findings"]]
    looked = look(later(300, 2))
    assert (looked.status, "No alarm" in Path(looked.json["report"]).read_text()) == (4, False)


def test_a_damaged_memory_does_not_stop_predictions(cli, certified, look, here):
    certified(signal_table())
    look(later(50, 1))
    next(here.glob("home/monitors/*/watch.npz")).write_bytes(b"PK")
    predicted = cli("predict", "b", "later.csv")
    assert (len(predictions(predicted)), "Cannot tell whether" in predicted.err) == (50, True)


def test_a_quiet_day_is_no_error(cli, certified, look, here):
    certified(timed_table(), "--time", "day")
    rows = later(100, 1)
    for folder in ("bare", "idle"):
        (here / folder).mkdir()
    saved(rows[:0], here / "idle" / "header.csv")
    rows[:0].to_parquet(here / "none.parquet")
    (here / "nothing.csv").touch()
    (here / "none.json").write_text("[]")
    saved(rows.assign(label=None), here / "unlabelled.csv")
    with closing(sqlite3.connect(here / "shop.db")) as database:
        rows[:0].to_sql("fruit", database, index=False)
    files = ["bare", "idle", "idle/header.csv", "none.parquet", "nothing.csv", "none.json"]
    query = ["sqlite:///shop.db", "--query", "SELECT * FROM fruit"]
    quiet = [query, ["unlabelled.csv"], *([name] for name in files)]

    def statuses(standing):
        ended = [cli("monitor", "b", "--data", *source, "--untracked") for source in quiet]
        return [(one.status, standing in one.out) for one in ended]

    assert statuses("No row has been counted yet") == [(0, True)] * len(quiet)
    look(later(300, 2, flipped=0.5))
    assert statuses("Alarm since look 1") == [(4, True)] * len(quiet)
    assert cli("monitor", "b", "--data", "misspelt/*.csv", "--untracked").status == 2


def test_a_new_class_is_a_mistake_and_is_named_but_a_respelt_one_is_refused(certified, look):
    certified(signal_table())
    rows = later(300, 1)
    recoded = rows.replace({"label": {"sweet": "Y", "sour": "N"}})
    partly = rows.assign(label=rows["label"].mask(rows.index < 99, rows["label"].str.upper()))
    assert all("Spell them as" in look(one).err for one in (recoded, partly))
    found = look(rows.assign(label="bitter")).json
    assert (found["alarm"], found["looks"][0]["error"]) == (True, 1)
    assert "never saw the class 'bitter'" in found["notices"][0]
