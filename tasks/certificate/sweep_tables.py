"""A sweep's two tables, as the terminal and the report both show them."""

from collections.abc import Callable
from typing import NamedTuple

from ...bounds.rounding import bound_percent
from .document import TIMED_ROWS, Sweep, SweepPoint
from .sweep_words import curve_name, size_text
from .wording import percent

_Cell = Callable[[SweepPoint], str | None]


class Column(NamedTuple):
    """One column, with a cell for each of the sweep's points."""

    title: str
    cells: list[str]
    is_number: bool


def terms_table(sweep: Sweep) -> list[Column]:
    """Return what each point's bound is made of, and how much luck is in it."""
    has_own_price = any(point.terms.subject_price for point in sweep.runs)
    figures: dict[str, _Cell] = {
        "validation\nerror": lambda point: percent(point.validation_error),
        "margin": lambda point: percent(point.terms.sampling_margin),
        "price of\nselectivity": lambda point: percent(point.terms.selectivity_price),
        "price of\nthe subject": lambda point: (
            percent(point.terms.subject_price) if has_own_price else None
        ),
        "bound": lambda point: bound_percent(point.bound),
        "spread, with\nother splits": lambda point: " to ".join(map(percent, point.spread or ())),
    }
    return _table(sweep, figures)


def models_table(sweep: Sweep) -> list[Column]:
    """Return each point's bound beside those that it could have had, and what its model takes."""
    figures: dict[str, _Cell] = {
        "bound": lambda point: bound_percent(point.bound),
        "alone,\nuncertified": lambda point: _bound_text(point.uncertified.bound_alone),
        "full classifier,\nuncertified": lambda point: _bound_text(
            point.uncertified.full_classifier_bound
        ),
        "train": lambda point: point.footprint and _time_text(point.footprint.train_seconds),
        "size": lambda point: point.footprint and size_text(point.footprint.model_bytes),
        "predict": lambda point: point.footprint and _time_text(point.footprint.predict_seconds),
    }
    return [*_table(sweep, figures), Column("", list(map(_marks, sweep.runs)), is_number=False)]


def models_note(sweep: Sweep) -> str:
    """Say what the columns of `models_table` mean."""
    notes = []
    if any(point.uncertified.bound_alone is not None for point in sweep.runs):
        notes.append("Alone is the bound had that point been the only one tried.")
    if any(point.uncertified.full_classifier_bound is not None for point in sweep.runs):
        notes.append("The full classifier is one model, trained on all rows, and also tried alone.")
    if notes:
        notes.append("Such a figure no longer holds once it is picked from this table.")
    notes.append(f"Times are rough, for one worker, and to predict {TIMED_ROWS:,} rows.")
    return " ".join(notes)


def _table(sweep: Sweep, figures: dict[str, _Cell]) -> list[Column]:
    """Return the columns that name the points and then these figures, less any that is empty."""
    names: dict[str, _Cell] = {
        "point": lambda point: str(point.number),
        "setting": lambda point: curve_name(sweep, point),
        "splits": lambda point: f"{point.splits:,}",
        "selected": lambda point: f"{point.selected:,} of {point.hypotheses:,}",
    }
    columns = (
        Column(title, [cell(point) or "" for point in sweep.runs], is_number=title != "setting")
        for title, cell in (names | figures).items()
    )
    return [column for column in columns if any(column.cells)]


def _marks(point: SweepPoint) -> str:
    misses = point.meets_limit is False
    marks = {
        "recommended": point.recommended and not misses,
        "in the bundle": point.chosen,
        "misses a limit": misses,
    }
    return ", ".join(mark for mark, applies in marks.items() if applies)


def _bound_text(bound: float | None) -> str | None:
    return None if bound is None else bound_percent(bound)


def _time_text(seconds: float) -> str:
    """Return a time to about two digits. k-NN is never fitted, so its training takes none.

    >>> [_time_text(seconds) for seconds in (0, 0.00042, 0.0314, 2.71, 600)]
    ['none', '0.4 ms', '31 ms', '2.7 s', '600 s']
    """
    if not seconds:
        return "none"
    amount, unit = (1000 * seconds, "ms") if seconds < 0.9995 else (seconds, "s")
    return f"{amount:,.{0 if amount >= 9.95 else 1}f} {unit}"
