"""The column that --time names is read as people write it, and never on a guess."""

import numpy as np
import pandas as pd
import pytest
from support import read_json, signal_table

from gibbscert.configs.errors import InputError
from gibbscert.configs.plan import Plan
from gibbscert.tasks.data.cells import cells_from_frame
from gibbscert.tasks.data.convert import clock_of
from gibbscert.tasks.data.dates import times_of
from gibbscert.tasks.data.infer_schema import infer_schema
from gibbscert.tasks.data.readers.files import read_cells
from gibbscert.tasks.producers.labelled import table_of

MOMENTS = pd.Series(pd.date_range("2023-11-20 00:05", periods=200, freq="787min"))
DAY_FIRST, MONTH_FIRST = ["30/10/2025", "31/10/2025"], ["10/30/2025", "10/31/2025"]


def frame_of(times):
    rows = np.arange(len(times))
    return pd.DataFrame({"x": rows / 7, "label": rows % 2, "when": times})


def schema_of(times, **settings):
    plan = Plan(target="label", time="when", **settings)
    return infer_schema(cells_from_frame(frame_of(times)), plan)[0]


def clock(times, schema=None):
    return clock_of(cells_from_frame(frame_of(times)), schema or schema_of(times))


def seconds(*moments):
    return [pd.Timestamp(moment, tz="UTC").timestamp() for moment in moments]


MEANINGS = {
    "2024-01-31 14:30": [
        *("2024-01-31 2:30 PM", "2024-01-31 02:30:00pm", "1/31/24 2:30 p.m.", "2024/1/31 14:30"),
        *("1/31/2024, 2:30\u202fPM", "January 31st, 2024 at 2:30 PM", "31JAN2024:14:30:00"),
        *("2024-01-31T14:30Z", "2024-01-31 14:30:00 UTC", "2024-01-31 14:30 gmt"),
        *("2024-01-31 20:00+05:30", "2024-01-31 15:30 GMT+1", "2024-01-31 9:30 AM EST"),
        *("2024-01-31 15:30 Europe/Paris", "2024-01-31T15:30+01:00[Europe/Paris]"),
        *("2024-01-31 9:30 America/New_York", "Wed, 31 Jan 2024 06:30:00 -0800 (PST)"),
        *("Wed Jan 31 14:30:00 2024", "Wed Jan 31 15:30:00 CET 2024", "31/Jan/2024:14:30:00 +0000"),
    ],
    "2024-07-31 12:00": ["2024-07-31 12 PM", "2024-07-31 2pm Europe/Paris", "2024-07-31 8:00 EDT"],
    "2024-01-31 00:00:00.25": ["2024-01-31 12:00:00.250 AM", "2024-01-31 00:00:00,25"],
    "2024-01-31": ["31JAN2024", "31jan24", "31-Jan-24", "2024-W05-3", "20240131", 20240131],
    "2024-01-29": ["2024-W05", "2024W05", "2024-01-29/2024-02-04"],
    "2024-12-30": ["2025-W01"],
    "2024-09-01": ["Sep 2024", "September 2024", "Sept. 2024", "Sep-24", "09/2024", 202409],
    "2024-10-01": ["2024Q4", "2024-Q4", "Q4 2024", "q4-2024", "2024-10", "2024M10", "01.10.2024"],
}


@pytest.mark.parametrize("meaning", MEANINGS)
def test_each_spelling_is_read(meaning):
    for written in MEANINGS[meaning]:
        assert clock([written] * 2).times.tolist() == seconds(meaning) * 2, written


@pytest.mark.parametrize(
    ("times", "reason"),
    [
        (["03/11/2025", "04/11/2025"], "day or the month"),
        (["03/11/25 2:30 PM", "04/11/25 2:30 PM"], "day or the month"),
        (pd.date_range("2024-01-01", periods=90).strftime("%y/%m/%d"), "day or the year"),
        (pd.date_range("2024-01-01", periods=90).strftime("%y-%b-%d"), "day or the year"),
        (pd.date_range("2013", "2024", freq="MS").strftime("%y/%m/%d"), "day or the year"),
        (pd.date_range("2024-01-01", periods=90).strftime("%b-%d"), "a year or a day"),
        (["12/31/65", "12/31/72"], "either century"),
        (["30/01/24", "31/02/24"], "'31/02/24' does not fit"),
        (["31/01/2024", "01/31/2024"], "written one way"),
        (["2024-01-31", "today"], "'today' does not fit"),
        (["2024-W52", "2024-W53"], "'2024-W53' does not fit"),
        (["2024-01-31 13:30 AM"] * 2, "no real time"),
        (["2024-01-31 25:30"] * 2, "no real time"),
        (["Jan-24 10:00"] * 2, "lacks its year"),
        (["2024-01-31 14:30 CST"] * 2, "'CST'.*Write an offset"),
        (["2024-01-31 14:30 Europe/Nowhere"] * 2, "Write an offset"),
        (["2024-10-27 02:30 Europe/Paris"] * 2, "clocks were changed"),
        (["Jan 24", "Feb 24"], "only dates"),
        (["Q1", "Q2"], "only dates"),
        (["2024Q1", "NA"], "empty in 1 row"),
        ([20240131, None], "empty in 1 row"),
        (pd.to_datetime(["2024-01-31", None]), "empty in 1 row"),
    ],
)
def test_what_could_be_misread_is_refused(times, reason):
    with pytest.raises(InputError, match=reason):
        clock(times)


@pytest.mark.parametrize("unit", ["Q", "Q-MAR", "M", "W", "D", "h"])
def test_a_period_is_its_first_moment(unit, tmp_path):
    periods = MOMENTS.dt.to_period(unit)
    frame_of(periods).to_parquet(tmp_path / "rows.parquet")
    saved = read_cells(tmp_path / "rows.parquet", Plan())
    assert clock(periods).times.tolist() == seconds(*periods.dt.start_time)
    assert clock_of(saved, schema_of(periods)).times.tolist() == seconds(*periods.dt.start_time)


def test_the_same_moments_have_one_fingerprint():
    forms = ["%F %T", "%d/%m/%y %H:%M", "%m/%d/%Y %I:%M %p", "%d%b%Y:%T", "%a, %d %b %Y %T GMT"]
    zoned = MOMENTS.dt.tz_localize("UTC").dt.tz_convert("Australia/Sydney")
    columns = [MOMENTS, zoned, zoned.dt.strftime("%F %R %Z"), *map(MOMENTS.dt.strftime, forms)]
    plan = Plan(target="label", time="when", window=0.2)
    tables = [table_of(cells_from_frame(frame_of(own)), schema_of(own), plan) for own in columns]
    assert len({table.sha256 for table in tables}) == 1


@pytest.mark.parametrize("step", ["987654500us", "987654499873ns"])
def test_fractions_of_a_second_are_rounded_as_in_stored_bundles(step):
    moments = pd.Series(pd.date_range("2024-01-01", periods=2_000, freq=step))
    stored = schema_of(moments).model_copy(update={"time_format": None})
    for times in (moments, moments.astype(str), moments.astype(str) + " UTC"):
        assert np.array_equal(clock(times).times, clock(moments, stored).times)


def test_a_later_batch_is_read_as_the_training_table_was():
    for batch in (["03/11/2025"] * 2, ["3-11-2025 12:00 AM"] * 2):
        assert clock(batch, schema_of(DAY_FIRST)).times[0] == seconds("2025-11-03")[0]
        assert clock(batch, schema_of(MONTH_FIRST)).times[0] == seconds("2025-03-11")[0]
    short = schema_of(MOMENTS.dt.strftime("%d/%m/%y"))
    for batch in ("03/11/25", "2025-11-03", "Nov 3, 2025", 20251103, pd.Timestamp("2025-11-03")):
        assert clock([batch] * 2, short).times[0] == seconds("2025-11-03")[0]


@pytest.mark.parametrize(
    ("trained", "batch", "reason"),
    [
        (DAY_FIRST, ["11/03/2025", "11/13/2025"], "start with the month, and those of"),
        (MONTH_FIRST, ["03.11.2025"] * 2, "day or the month"),
        (DAY_FIRST, ["25/11/03", "25/11/04"], "day or the year"),
        (["2025-10-31"] * 2, ["03/11/2025"] * 2, "day or the month"),
        ([20251031] * 2, [20251131] * 2, "not all real days"),
    ],
)
def test_a_later_batch_that_the_training_table_does_not_settle_is_refused(trained, batch, reason):
    with pytest.raises(InputError, match=reason):
        clock(batch, schema_of(trained))


def test_packed_days_are_dates_unless_the_plan_counts_in_numbers():
    days = [20240131, 20240201]
    for settings in ({}, {"window": 0.2}, {"window": "30d"}, {"until": "2024-02-01"}):
        assert clock(days, schema_of(days, **settings)).is_calendar
    for settings in ({"window": 1}, {"gap": 0}, {"until": 20240201}, {"block": 100}):
        schema = schema_of(days, **settings)
        assert clock(days, schema).times.tolist() == days
        assert "time_format" not in schema.model_dump()
    for numbers in ([20240131, 20240132], [202412, 202413], [202401, 20240131], [2023, 2024]):
        assert clock(numbers).times.tolist() == numbers


def test_a_schema_with_no_format_is_read_as_its_run_read_it():
    stored = schema_of(DAY_FIRST).model_copy(update={"time_format": None})
    assert clock(["24/01/13", "24/01/14"], stored).times[0] == seconds("2013-01-24")[0]
    assert not clock([20240131, 20240201], stored).is_calendar


def test_other_columns_tell_the_time_and_no_feature_is_lost(read):
    columns = {
        "stamp": MOMENTS.dt.strftime("%d%b%Y:%T"),
        "quarter": MOMENTS.dt.to_period("Q").astype(str),
        "month": MOMENTS.dt.strftime("%b %Y"),
        "season": "Q" + MOMENTS.dt.quarter.astype(str),
        "version": "1.2." + (10 + MOMENTS.dt.quarter).astype(str),
        "name": MOMENTS.dt.strftime("%B"),
    }
    frame = signal_table(200)[["label"]].assign(**columns)
    assert read(frame).kinds == dict.fromkeys(columns, "categorical") | {"stamp": "date"}
    timed = [name for name, own in columns.items() if times_of(name, own) is not None]
    assert timed == ["stamp", "quarter", "month"]
    days = read(frame, numeric=("stamp",)).features["stamp"]
    assert (days * 86_400).round().tolist() == seconds(*MOMENTS)


def test_a_bundle_records_the_order_for_its_audit_and_its_monitor(here, cli, certify, audit):
    days = pd.date_range("2025-08-03", "2025-10-31").repeat(5)
    rows = signal_table(len(days))
    rows.assign(when=days.strftime("%d/%m/%Y")).to_csv("rows.csv", index=False)
    rows.assign(when=days).to_csv("iso.csv", index=False)
    signal_table(60, seed=1).assign(when="03/11/2025").to_csv("batch.csv", index=False)
    flags = ("--time", "when", "--window", 0.2, "--learner", "logistic", "--out", "bundle")
    assert certify("rows.csv", *flags).status == 0
    columns = read_json(here / "bundle" / "certificate.json")["data"]["columns"]
    assert columns["time_format"] == "%d/%m/%Y"
    assert audit("bundle", "--data", "iso.csv").status == 0
    # Read month first, these rows would be from before the window, and be refused.
    assert cli("monitor", "bundle", "--data", "batch.csv", "--untracked").status == 0
