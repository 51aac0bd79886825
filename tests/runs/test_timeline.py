"""How a timeline's events are folded, and fitted to a terminal."""

from datetime import UTC, datetime

import pytest

from gibbscert.tasks.unattended.timeline import Event, folded, table_of


def event(job, outcome, **fields):
    when = datetime(2026, 1, 5, tzinfo=UTC)
    return Event(at=when, experiment="e", run_id="f" * 32, job=job, outcome=outcome, **fields)


def look(outcome, day, rows, error, **fields):
    dates = dict.fromkeys(("data_from", "data_until"), f"2026-01-0{day}")
    return event("monitor", outcome, rows=rows, error=error, **dates, **fields)


def test_quiet_looks_fold_into_one_and_the_look_that_raised_the_alarm_stands_alone():
    quiet = [look("no alarm", 1, 100, 0.1), look("no alarm", 2, 300, 0.2)]
    raised = [look("alarm", 3, 10, 0.5, note="Why."), *(look("alarm", 4, 10, 0.5),) * 2]
    failures = [event("job", "failed", note=why) for why in "ab"]
    first, *others = folded([*quiet, *raised, *failures])
    assert (first.data_from, first.data_until, first.rows) == ("2026-01-01", "2026-01-02", 400)
    assert first.error == pytest.approx(0.175)
    assert [(own.note, own.rows) for own in others] == [
        ("Why.", 10),
        ("", 20),
        ("a", None),
        ("b", None),
    ]


def test_a_narrow_terminal_keeps_the_outcome_the_version_and_the_bound():
    dates = {"data_from": "2025-01-01", "data_until": "2026-01-01 12:00:00"}
    model = {"learner": "gradient-boosting", "versions": ("fraud/2",), "aliases": ("prod",)}
    events = [event("certify", "promoted", verdict="passed", bound=0.1, **dates, **model)]
    assert "learner" in table_of(events)[0]
    titles, (cells,) = table_of(events, 80)
    assert titles == ["time", "outcome", "version", "data", "bound"]
    assert len("  " + "  ".join(cells)) <= 80
