"""The check `order-drift`: rows that change with time, so that later ones have another source."""

import re
import shlex
from collections.abc import Container, Iterator, Mapping, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import chdtrc

from ...configs.errors import listed
from ..data.dates import times_of
from ..data.features import Labels, Rows
from ..data.table import Table
from .check import BeforeTraining, Result, objection, passed, warning
from .probe import (
    MOST_COLUMNS,
    Mistakes,
    as_matrix,
    chances_from,
    forest,
    held_out_mistakes,
    probe_size,
    standard_error,
    topics_of,
    units_of,
)

_DESCRIBES_THE_CASE = re.compile(
    r"birth|born|(^|[^a-z])dob($|[^a-z])|sign.?up|regist|join|hire|since|expir", re.IGNORECASE
)
_SAMPLE_ROWS = 20_000
_MOST_PROBED = 3
_LATEST_SHARE, _FEWEST_LATEST = 0.2, 30
_LEAST_RISE, _LEAST_RELATIVE_RISE = 0.01, 1.15
_STANDARD_ERRORS, _STANDARD_ERRORS_AFTER_A_CHANGE = 3.5, 2
Column = tuple[str, NDArray, bool]
"""A name, the values, and whether they are codes of categories."""
_PARTS = 5
_FALSE_ALARM = 1e-4
_MOST_CATEGORIES = 30
_TOPICS = 4  # which give 16 kinds of text
_FEWEST_IN_BIN = 15
_LEAST_EFFECT = 0.01  # excess of Pearson's statistic, for each row


def drift_check(run: BeforeTraining) -> Result | None:
    """Look along each column of dates and the file's order, or in time order within the window."""
    if run.has_external_splits or run.table.periods:  # a walk forward allows for drift
        return None
    table, cells = run.table, run.cells
    if table.timeline:
        return _within_the_window(table)
    rows = np.arange(min(table.rows, _SAMPLE_ROWS))
    dates = {
        str(name): times
        for name, values in cells.frame.take(table.file_rows[rows]).items()
        if name != table.schema.target and (times := times_of(str(name), values)) is not None
    }
    # The file's order proves nothing, since files are also sorted by size, region or name.
    clocks: dict[str | None, NDArray] = dict(dates.items())
    in_file_order = table.labels[np.argsort(table.file_rows)]
    is_sorted_by_label = np.count_nonzero(np.diff(in_file_order)) < len(table.schema.classes)
    if not is_sorted_by_label:
        clocks[None] = table.file_rows[rows].astype(float)
    changes = dict(_changes(table, rows, clocks))
    if found := next(_worse_later(table, dates, changes.keys(), run.mistakes), None):
        return found
    for clock, changed in changes.items():
        which = "rows of the file" if clock is None else f"rows, by {clock!r},"
        cause = "the file is in time order" if clock is None else "that is when rows arose"
        cure = "" if clock is None else f" Pass --time {shlex.quote(clock)}."
        return warning(
            f"Early and late {which} differ in {listed(changed, 4)}. If {cause}, the data drift, "
            f"and the bound does not cover later rows.{cure}",
        )
    if is_sorted_by_label:
        return passed("The file is sorted by label, so its order says nothing of drift.")
    by_dates = f", and by {listed(dates)}," if dates else ""
    return passed(f"Early and late rows of the file{by_dates} look alike.")


def _worse_later(
    table: Table,
    dates: Mapping[str, NDArray],
    changing: Container[str | None],
    mistakes: Mistakes | None,
) -> Iterator[Result]:
    """Yield an objection for each column of dates by whose latest rows the error is higher.

    Along the dates in `changing` the rows were already shown to change, so less evidence will do.
    """
    if not dates or not isinstance(table.features, pd.DataFrame):
        return
    rows = np.arange(probe_size(table) if mistakes is None else min(len(mistakes), _SAMPLE_ROWS))
    if len(rows) < 2 * _FEWEST_LATEST:
        return
    matrix = as_matrix(table.features.take(rows), table.schema)
    labels = table.labels[rows]
    units = units_of(table, rows)
    usual = held_out_mistakes(forest, matrix, labels, units) if mistakes is None else mistakes[rows]
    for name in sorted(dates, key=lambda name: (name not in changing, name))[:_MOST_PROBED]:
        earlier, latest = _cut(dates[name][rows])
        if min(len(earlier), len(latest)) < _FEWEST_LATEST:
            continue
        later, model = usual[latest], "The model errs"
        if mistakes is None:
            answers = chances_from(forest, matrix, labels, earlier, latest).argmax(axis=1)
            later, model = answers != labels[latest], "A quick model from the earlier rows errs"
        # The young or the new may simply be harder, so such rows are held only against themselves.
        compared = latest if _DESCRIBES_THE_CASE.search(name) else rows
        promised = usual[compared]
        luck = np.hypot(
            standard_error(later, units[latest]), standard_error(promised, units[compared])
        )
        needed = _STANDARD_ERRORS_AFTER_A_CHANGE if name in changing else _STANDARD_ERRORS
        rise = max(_LEAST_RISE, needed * luck)
        if later.mean() >= max(promised.mean() + rise, promised.mean() * _LEAST_RELATIVE_RISE):
            is_grouped = table.groups is not None
            instead = " in place of the grouping" if is_grouped else ""
            yield objection(
                f"The data drift along {name!r}. {model} on {later.mean():.1%} of the latest rows, "
                f"where shuffled rows would promise {promised.mean():.1%}.",
                f"Pass --time {shlex.quote(name)}{instead}, to certify the model for later rows.",
                *(() if is_grouped else ("--time", name)),
            )


def _cut(times: NDArray) -> tuple[Rows, Rows]:
    """Return the earlier rows and the latest ones. Rows with one time stay together."""
    known = np.sort(times[~np.isnan(times)])
    start = known[int(len(known) * (1 - _LATEST_SHARE))] if len(known) else np.nan
    return np.flatnonzero(times < start), np.flatnonzero(times >= start)


def _within_the_window(table: Table) -> Result:
    """Look for a change within the window.

    The earlier rows may be of any kind, but the window's must have one source.
    """
    assert table.timeline is not None
    time = table.schema.time
    if time in table.schema.features:
        return objection(
            f"The time column {time!r} is a feature, and coming rows never have the window's "
            "times, so no bound covers them.",
            "Leave it out of the features. If a cycle such as the hour matters, give it a column.",
        )
    rows = np.flatnonzero(table.timeline.in_window)[:_SAMPLE_ROWS]
    for _, changed in _changes(table, rows, {time: table.timeline.times[rows]}):
        return objection(
            f"Early and late rows of the window differ in {listed(changed, 4)}. The data are "
            "still changing, so the window's error need not be that of the coming rows.",
            "If they change in a cycle, count whole cycles with --block, as in --block 7d. If "
            "they have settled since, start the window there with --window DATE. Leave out a "
            "column that only counts time with --drop.",
        )
    return passed("Early and late rows of the window look alike.")


def _changes(
    table: Table, rows: Rows, clocks: Mapping[str | None, NDArray]
) -> Iterator[tuple[str | None, list[str]]]:
    """Test one row of each unit. A clock has a time for each of `rows`."""
    places = np.sort(np.unique(units_of(table, rows), return_index=True)[1])
    columns = []
    if isinstance(table.features, pd.DataFrame):
        for name, column in table.features.iloc[rows[places], :MOST_COLUMNS].items():
            if name in table.schema.free_text:
                columns.append((str(name), _kinds_of_text(column), True))
                continue
            is_text = column.dtype == "category"
            columns.append(
                (str(name), (column.cat.codes if is_text else column).to_numpy(), is_text)
            )
    clocks = {clock: times[places] for clock, times in clocks.items()}
    return drifting(clocks, columns, table.schema.target, table.labels[rows[places]])


def _kinds_of_text(column: pd.Series) -> NDArray[np.intp]:
    """Return a code for each text, by which side of each main topic's median it is on."""
    topics = topics_of(column.to_frame("text"), "text", _TOPICS)
    return (topics > np.median(topics, axis=0)) @ 2 ** np.arange(topics.shape[1])


def drifting(
    clocks: Mapping[str | None, NDArray], columns: Sequence[Column], target: str, labels: Labels
) -> Iterator[tuple[str | None, list[str]]]:
    """Yield each clock along which something changes, and what. Rows are in a random order.

    A clock has a time for each row, or NaN. Besides each column, it tests how the column goes
    with the label, which can change while both look the same apart.
    """
    classes = _bins(labels, is_text=True)
    alone = {target: classes} | {name: _bins(values, text) for name, values, text in columns}
    level = _FALSE_ALARM / (2 * len(alone) * max(1, len(clocks)))
    for clock, times in clocks.items():
        known = ~np.isnan(times)
        if not known.any():
            continue
        part = np.argsort(np.argsort(times[known], kind="stable")) * _PARTS // known.sum()
        own = {name: bins[known] for name, bins in alone.items() if name not in clocks}
        changed = [name for name, bins in own.items() if _depends(bins, part, level)] or [
            f"{target} given {name}"
            for name, bins in own.items()
            if _depends(bins * _MOST_CATEGORIES + classes[known], part, level)
        ]
        if changed:
            yield clock, changed


def _bins(values: NDArray, is_text: bool) -> NDArray[np.intp]:
    if is_text:
        return np.unique(values, return_inverse=True)[1] % _MOST_CATEGORIES
    values = np.nan_to_num(values, nan=np.finfo(float).max)
    step = max(1, len(values) // _PARTS)
    return np.searchsorted(np.sort(values)[len(values) // _PARTS :: step], values)


def _depends(bins: NDArray, part: NDArray, level: float) -> bool:
    """Return whether Pearson's test finds a dependence that is large enough to matter."""
    cells = (bins.max() + 1) * _PARTS
    counts = np.bincount(bins * _PARTS + part, minlength=cells).reshape(-1, _PARTS)
    counts = counts[counts.sum(axis=1) >= _FEWEST_IN_BIN][:, counts.sum(axis=0) > 0]
    if min(counts.shape) < 2:
        return False
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    statistic = ((counts - expected) ** 2 / np.maximum(expected, 1e-9)).sum()
    freedom = (counts.shape[0] - 1) * (counts.shape[1] - 1)
    return chdtrc(freedom, statistic) < level and statistic - freedom > _LEAST_EFFECT * counts.sum()
