import html
import math
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import later, predictions, read_json, saved, signal_table, timed_table

from gibbscert.bounds.betting import bet_above
from gibbscert.tasks.bundle.folder import Bundle
from gibbscert.tasks.production.monitor_memory import Memory
from gibbscert.tasks.production.stretches import joined
from gibbscert.tasks.workspace import Workspace


def test_each_row_counts_once_in_batches_windows_and_growing_files(certified, look):
    certified(signal_table())
    rows = later(600, 1)
    first = look(rows[:200]).json
    assert look(rows[:200].sample(frac=1)).json == first | {"new_rows": 0}
    counts = [look(part).json["rows"] for part in (rows[200:300], rows[280:400], rows, rows[:50])]
    assert (counts, first["alarm"]) == ([300, 400, 600, 600], False)


def test_an_alarm_names_its_claims_and_stays_raised(certified, look):
    certified(signal_table())
    assert look(later(300, 1)).status == 0
    raised = look(later(300, 2, flipped=0.4))
    assert (raised.status, "error" in raised.json["alarms"]) == (4, True)
    after = look(later(5_000, 3))
    assert (after.status, after.json["alarms"]) == (4, raised.json["alarms"])
    assert "Alarm since look 2" in Path(after.json["report"]).read_text()


def test_the_evidence_is_the_bet_on_the_rows_in_time_order(cli, certified, look, here):
    certified(timed_table(), "--time", "day")
    rows = later(400, 1, flipped=np.linspace(0, 0.5, 400))
    rows["day"] = pd.date_range("2026-01-01", periods=400, freq="h")
    wrong = predictions(cli("predict", "b", saved(rows, here / "new.csv"))) != rows["label"]
    look(rows[:150][::-1])
    found = look(pd.concat([timed_table(), rows[::-1]]).astype({"day": "datetime64[us]"})).json
    fortunes, _ = bet_above(
        read_json(here / "b" / "certificate.json")["bound"], wrong.to_numpy(float)
    )
    assert found["looks"][-1]["evidence"] == pytest.approx(
        math.log10(0.5) + fortunes[150:].max() / math.log(10)
    )
    assert found["rows"] == 400 and "Left out 1,000 rows" in found["notices"][0]


def test_a_file_with_the_mistakes_first_raises_no_alarm(cli, certified, look, here):
    certified(signal_table())
    rows = later(2_000, 1)
    right = predictions(cli("predict", "b", saved(rows, here / "new.csv"))) == rows["label"]
    assert look(rows.iloc[np.argsort(right)]).status == 0


def test_one_slice_can_raise_the_alarm_and_its_name_stays_text(certified, look):
    def zoned(rows):
        return rows.assign(zone=np.where(np.arange(len(rows)) % 10, "rest", "<b>$x$"))

    certified(zoned(signal_table(1_000)), "--by", "zone", "--drop", "zone", "--require", "auc>=0.5")
    found = look(zoned(later(1_500, 1, flipped=0.5 * (np.arange(1_500) % 10 == 0)))).json
    assert found["alarm"] and all("<b>$x$" in name for name in found["alarms"])
    assert "<b>$x$" not in Path(found["report"]).read_text()


def test_a_group_is_one_step_so_a_large_bad_one_is_no_alarm(certified, look):
    certified(signal_table(400).assign(farm=np.arange(400) // 4), "--group", "farm")
    farms = np.minimum(np.arange(1_000) // 4, 50) + 500
    rows = later(1_000, 1, flipped=1.0 * (farms == 550)).assign(farm=farms)
    assert look(rows).status == 0
    assert look(rows[::3]).json["new_rows"] == 0


def test_a_block_waits_until_it_is_over(certified, look):
    certified(timed_table(), "--time", "day", "--block", "1d")
    assert [look(later(100, 1)[:rows]).json["rows"] for rows in (5, 25, 100)] == [0, 20, 90]


def test_rows_that_are_alike_by_chance_need_the_whole_history_or_a_key(
    certified, look, here, monkeypatch
):
    certified(signal_table(1_000).round(0), "--allow-repeats")
    rows = later(400, 1).round(0).assign(order=np.arange(400))
    look(rows[:200])
    assert "--key" in look(rows[200:]).err
    assert (look(rows).json["rows"], look(rows[:200]).json["rows"]) == (400, 400)
    monkeypatch.setenv("GIBBSCERT_HOME", str(here / "another"))
    assert [look(part, "--key", "order").json["rows"] for part in (rows[:200], rows[150:])] == [
        200,
        400,
    ]


def test_a_larger_batch_of_few_kinds_of_row_is_not_taken_for_a_grown_table(certified, look):
    def coarse(rows):
        return rows.assign(big=rows["size"] > 0)[["big", "label"]]

    certified(coarse(signal_table(1_000)), "--allow-repeats")
    look(coarse(later(200, 1)))
    assert "--key" in look(coarse(later(400, 2))).err


def test_copies_count_once_with_a_key_and_are_told_without(certified, look, here, monkeypatch):
    certified(signal_table())
    rows = later(100, 1).assign(order=np.arange(100))
    assert look(pd.concat([rows] * 3), "--key", "order").json["rows"] == 100
    assert "in rows that differ" in look(later(100, 2).assign(order=500)).err
    monkeypatch.setenv("GIBBSCERT_HOME", str(here / "another"))
    assert "exact copies" in look(pd.concat([rows] * 3)).json["notices"][0]


def test_the_time_column_cannot_come_and_go(certified, look):
    certified(timed_table(), "--time", "day")
    look(later(100, 1))
    assert "Earlier looks had the column 'day'" in look(later(100, 1).drop(columns="day")).err


def test_a_row_counts_when_its_label_arrives(certified, look):
    certified(signal_table())
    rows = later(200, 1)
    waiting = look(rows.assign(label=rows["label"].mask(rows.index % 2 == 0))).json
    assert (waiting["rows"], "100 rows must wait" in waiting["notices"][0]) == (100, True)
    assert look(rows).json["rows"] == 200


def test_refusals(certified, look, here):
    certified(signal_table())
    assert "has seen 300 rows" in look(signal_table()).err
    assert "lacks 'label'" in look(later(50, 1).drop(columns="label")).err
    look(later(50, 1), "--alarm", 0.05)
    assert "began with --alarm 0.05" in look(later(50, 2), "--alarm", 0.01).err
    next(here.glob("home/monitors/*/watch.npz")).write_bytes(b"PK")
    assert "is damaged" in look(later(50, 2)).err


def test_an_alarm_names_the_claim_that_fell_furthest_and_the_page_shows_when(certified, look):
    certified(timed_table(3_000), "--time", "day", "--window", 0.4, "--by", "colour")
    rows = later(3_000, 1)
    # From 20 July on, most green rows that the model takes for sour are sweet.
    is_hit = (rows["day"] >= "2026-07-20") & (rows["colour"] == "green") & (rows.index % 10 < 9)
    rows.loc[is_hit, "label"] = "sweet"
    for part in (rows[:1_500], rows[1_500:]):
        found = look(part).json
    assert len(found["alarms"]) > 3
    assert found["alarms"][0] == "precision of 'sour' where colour is 'green'"
    since = re.match(
        rf"Alarm since look 2, for the {found['alarms'][0]}: .* from (\S+) ", found["standing"]
    )
    assert "2026-07-10" <= since[1] <= "2026-07-30"
    page = html.unescape(Path(found["report"]).read_text())
    assert re.search("<h3>(.*)</h3>", page)[1].lower() == found["alarms"][0]
    assert ">Jul<" in page


def test_the_rates_over_time_add_up_to_all_the_losses_in_a_memory_that_does_not_grow(
    certified, look, here
):
    certified(timed_table(), "--time", "day")
    rows = later(1_500, 1)
    for part in (rows[:500], rows[900:], rows):
        look(part)
    watch = Memory.of(Bundle.open("b"), Workspace()).watch()
    assert len(watch.stretches) == 48
    for place, bet in watch.bets.items():
        assert joined(watch.stretches).totals[place] == (bet.steps, pytest.approx(bet.total_loss))
