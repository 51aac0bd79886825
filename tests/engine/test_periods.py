"""Where periods are cut, and which length is chosen, from time stamps alone."""

import numpy as np
import pandas as pd
import pytest

from gibbscert.configs import InputError, Plan
from gibbscert.tasks.routes.period_series import is_rising, shrunken_size
from gibbscert.tasks.splits.period_choice import NoPeriods, choose_periods
from gibbscert.tasks.splits.time_cut import Clock


def stamps(count, every, copies=1):
    moments = pd.date_range("2022-01-03", periods=count, freq=every).repeat(copies)
    return moments.as_unit("s").astype("int64").to_numpy(float)


def chosen(times, is_calendar=True, trains=True, **settings):
    plan, clock = Plan(time="t", **settings), Clock(np.asarray(times, float), is_calendar)
    labelled = clock.labelled_times(plan, np.ones(len(times), bool))
    periods = choose_periods(plan, labelled, clock.length(plan, "gap"), trains=trains)
    return periods, clock.text(periods.start), clock.text(periods.end)


@pytest.mark.parametrize(
    ("times", "settings", "length", "start", "end"),
    [
        (stamps(364, "D", 10), {}, "1w", "2023-01-02", "2023-01-09"),
        (stamps(364, "D", 4), {}, "2w", "2023-01-02", "2023-01-16"),
        (stamps(60, "D", 60), {}, "1d", "2022-03-04", "2022-03-05"),
        (stamps(364, "D", 60), {"confidence": 0.99}, "1d", "2023-01-02", "2023-01-03"),
        (stamps(364, "D", 10), {"gap": "3d"}, "1w", "2023-01-09", "2023-01-16"),
        (stamps(364, "D", 10), {"until": "2022-12-01"}, "1w", "2022-12-01", "2022-12-08"),
        (stamps(364, "D", 10), {"until": "2030-01-01"}, "1w", "2023-01-02", "2023-01-09"),
        (stamps(364, "D", 10), {"until": "14d"}, "1w", "2022-12-19", "2022-12-26"),
        (stamps(30, "MS", 60), {}, "1mo", "2024-08-01", "2024-09-01"),
        (stamps(30, "ME", 60), {}, "1mo", "2024-07-01", "2024-08-01"),
        (stamps(30, "QS", 60), {}, "3mo", "2029-10-01", "2030-01-01"),
        (stamps(1_800, "min"), {}, "1h", "2022-01-04 06:00:00", "2022-01-04 07:00:00"),
        (stamps(5_000, "h"), {}, "1w", "2022-07-30 08:00:00", "2022-08-06 08:00:00"),
    ],
)
def test_the_next_period(times, settings, length, start, end):
    periods, *ends = chosen(times, **settings)
    assert (periods.length, *ends) == (length, start, end)
    for step in periods.steps:
        own = times[step.first : step.first + step.rows]
        assert np.array_equal(own, times[(step.start <= times) & (times < step.end)])
        assert times[step.trained - 1] < step.start - (periods.lag - 1) * (step.end - step.start)
    assert np.ptp([step.rows for step in periods.steps]) == 0  # none is unfinished


@pytest.mark.parametrize("tick", [1, 0.1, 0.25, 1_000])
def test_numbers_give_round_periods_of_one_size(tick):
    times = np.round(np.arange(3_000) * tick, 6)
    periods, start, _ = chosen(times, is_calendar=False)
    assert (periods.length, float(start)) == (100 * tick, 3_000 * tick)
    assert {step.rows for step in periods.steps} == {100}


def test_irregular_times_that_end_near_midnight_end_at_it():
    first, last = stamps(2, "210D")
    times = np.sort(np.random.default_rng(0).uniform(first, last, 5_000)).round()
    assert chosen(times)[1] == "2022-08-01"


def test_a_weekend_is_skipped_if_it_has_no_rows_and_doubted_if_it_has_few():
    weekdays = stamps(50, "B", 100)
    assert chosen(weekdays)[1:] == ("2022-03-14", "2022-03-15")
    periods, start, _ = chosen(np.sort([*weekdays, *stamps(68, "D", 5)]), period="1d")
    assert (start, periods.expected_rows, periods.next_is_small) == ("2022-03-12", 5, True)


def test_a_model_that_exists_needs_no_earlier_rows():
    times = stamps(140, "D", 10)
    assert len(chosen(times, trains=False, period="1w")[0].steps) == 20
    with pytest.raises(NoPeriods, match="the table has 19"):
        chosen(times, period="1w")


@pytest.mark.parametrize(("every", "period"), [("D", "1h"), ("D", "36h"), ("MS", "30d")])
def test_periods_that_do_not_suit_the_stamps_are_refused(every, period):
    with pytest.raises(InputError, match="would be uneven"):
        chosen(stamps(100, every), period=period)


def test_what_counts_as_shrinking():
    sizes = {
        "level": np.random.default_rng(0).poisson(100, 40),
        "growing": np.linspace(20, 400, 40),
        "weekends": np.tile([200] * 5 + [40] * 2, 5),
        "steady": np.linspace(400, 100, 40),
        "the last": [200] * 39 + [60],
    }
    found = {name for name, own in sizes.items() if shrunken_size(np.array(own, int))}
    assert found == {"steady", "the last"}


def test_what_counts_as_rising():
    time, luck = np.linspace(0, 1, 30), np.random.default_rng(0).normal(0, 0.005, 30)
    courses = {
        "level": 0 * time,
        "steady": 0.2 * time,
        "learning": 0.4 * np.exp(-3 * time),
        "speeding up": 0.4 * time**3,
        "down and up again": (time - 0.5) ** 2,
    }
    found = {name for name, own in courses.items() if is_rising(0.3 + own + luck, 0.05)}
    assert found == {"speeding up", "down and up again"}
