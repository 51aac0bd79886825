"""A monitor and an audit hold the certified period's rate against its bound."""

import pytest
from support import predictions, saved, weekly_table

START, END = "2025-08-04", "2025-08-11"


@pytest.fixture(autouse=True)
def certificate(certified):
    certified(weekly_table(), "--time", "day")


def coming(flipped=0.0):
    """Two weeks, of which the first is the certified one."""
    return weekly_table(32, seed=1, flipped=flipped).query("day >= @START")


def test_batches_add_up_to_the_periods_own_rate(cli, look, here):
    rows = coming()
    first = look(rows[:40]).json
    assert (first["rows"], first["run_out"], "is not judged" in first["standing"]) == (
        40,
        False,
        True,
    )
    ended = look(rows[20:])
    week = rows.query("day < @END")
    answers = predictions(cli("predict", "b", saved(week, here / "week.csv")))
    error = (answers != week["label"].to_numpy()).mean()
    assert (ended.status, ended.json["rows"], ended.json["run_out"]) == (0, 70, True)
    assert f"held: in the 70 rows from 4 to 10 August 2025, the error is {error:.2%}" in ended.out
    assert "It has run out" in ended.out and look(rows).json["new_rows"] == 0


def test_the_alarm_waits_for_the_periods_end_and_its_labels(cli, look):
    rows = coming(flipped=0.6).query("day < @END")
    assert look(rows[:30]).status == 0
    assert look(rows[30:50].assign(label=None)).status == 0
    assert "lacks the labels of 20 rows" in look(rows[50:]).json["standing"]
    ended = look(rows[30:50])
    assert (ended.status, ended.json["alarms"]) == (4, ["error"])
    assert "refuted" in cli("predict", "b", "t.csv").err


def test_a_few_of_its_rows_or_later_ones_raise_no_alarm(look):
    ended = look(coming(flipped=0.9)[60:])
    assert (ended.status, ended.json["run_out"]) == (0, True)
    assert "only 10 of the period's rows" in ended.out and "nothing watches them" in ended.out


def test_the_end_of_a_period_alone_is_not_judged_and_late_rows_take_an_alarm_back(look):
    week = coming().query("day < @END")
    assert "only 40 of the period's rows" in look(week[30:]).out
    assert look(coming(flipped=0.4)[:30]).status == 4
    ended = look(weekly_table(31, rows=300, seed=2).query("day >= @START"))
    assert (ended.status, "the alarm is taken back" in ended.out) == (0, True)


def test_it_needs_the_times_and_no_level(look):
    assert "Give the column 'day' too" in look(coming().drop(columns="day")).err
    assert "Leave out --alarm" in look(coming(), "--alarm", 0.05).err


def test_an_audit_tests_the_whole_period_or_nothing(audit, here):
    def fresh(rows):
        return audit("b", "--fresh", saved(rows, here / "fresh.csv"))

    assert "do not reach the period's end" in fresh(coming()[:50]).err
    assert "The certificate held" in fresh(coming(flipped=[0] * 31 + [0.9])).out
    assert fresh(coming(flipped=0.6)).status == 4
