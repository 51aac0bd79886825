"""Signs that a table would give a misleading certificate. Each check has a stable name."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from ...configs.phrases import counted, listed
from ...configs.plan import Recipe
from ..table.arranged import Table
from ..table.cells import Cells
from ..table.dates import times_of
from ..table.features import take
from ..table.numerals import is_number
from ..table.spellings import category_of, spellings_of
from .check import Check
from .drift import Column, drifting
from .twins import measure_repeats

_LEAK_SHARE = 0.075
"""Of the changes of label that chance would give. With two even classes, about 98% right."""
_SAMPLE_ROWS = 20_000
_SAMPLE_COLUMNS = 500
_IDENTIFIER = re.compile(
    r"(^|[^a-z])(id|uid|uuid|key)$|^(user|customer|client|patient|subject|account|device|person)"
    r"[ _-]?(id|no|nr|number|name)?$",
    re.IGNORECASE,
)


def run_checks(table: Table, recipe: Recipe, cells: Cells) -> list[Check]:
    """`cells` also has the columns that are not features."""
    left_out = {
        name: spellings_of(pd.Series(cells.frame[name])).categories(category_of)
        for name in table.schema.named("identifier")
    }
    return [
        repeated_rows(table, recipe),
        _repeated_identifier(table, left_out),
        _label_leak(table),
        _window_drift(table) if table.timeline else _order_drift(table, cells),
        _continuous_target(table),
        _rare_classes(table),
    ]


def extra_rows_check(surprise: str | None, role: str) -> Check:
    """Members may agree on misread rows, and the bound on their disagreement is then too low."""
    if surprise is None:
        return _passed("unlike-rows", f"The {role} rows look like the training rows.")
    return _warning(
        "unlike-rows", f"The {role} rows may not come from the table's source. {surprise}"
    )


def repeated_rows(table: Table, recipe: Recipe) -> Check:
    """The one check that can stop a run."""
    name = "repeated-rows"
    if recipe.group_repeats:
        return _notice(
            name, f"Copies are split together, which leaves {table.units:,} groups to count."
        )
    repeats = measure_repeats(table)
    found = f"{repeats.exact_share:.1%} of the rows repeat another row's features"
    if repeats.suspicious:
        if repeats.twin_share > 2 * repeats.exact_share + 0.02:
            found = f"About {repeats.twin_share:.0%} of the rows have a near copy in the table"
        if recipe.allow_repeats:
            return Check(name=name, outcome="allowed", message=f"{found}; the plan allows that.")
        together = (
            "--block 1d or the like to count whole stretches of time"
            if table.timeline
            else "--group-repeats to keep copies together, or --group COL if a column says which "
            "rows belong together"
        )
        message = (
            f"{found}. Members would be validated on rows that they trained on, and the bound "
            f"could be far too low. Pass {together}, or --allow-repeats if new rows will repeat "
            "these ones just as often."
        )
        return Check(name=name, outcome="stop", message=message)
    if repeats.exact_share > 0:
        found = found.replace("0.0%", "Under 0.1%") if repeats.exact_share < 5e-4 else found
        return _notice(name, f"{found}, which looks like chance and does not flatter the result.")
    return _passed(name, "No rows are copies or near copies of each other.")


def _repeated_identifier(table: Table, left_out: dict[str, pd.Series]) -> Check:
    name = "repeated-identifier"
    if table.schema.group is not None:
        return _passed(name, f"Rows are split in whole groups of {table.schema.group!r}.")
    features = table.features.items() if isinstance(table.features, pd.DataFrame) else ()
    for label, column in (*left_out.items(), *features):
        named = _IDENTIFIER.search(re.sub(r"(?<=[a-z])(?=I[Dd]$)", "_", str(label)))
        if not named and column.dtype != "category":
            continue
        if not named and label in left_out and all(map(is_number, column.cat.categories)):
            continue  # row numbers that start again
        values, rows = column.nunique(), column.count()
        if (10 if named else max(50, rows / 50)) <= values <= 0.9 * rows:
            cure = f"without --group {shlex.quote(str(label))}"
            return _warning(
                name,
                f"Column {label!r} looks like an identifier, with {values:,} values in {rows:,} "
                "rows. If rows that share one belong together, the bound may be too low "
                f"{'unless the window has one row of each' if table.timeline else cure}.",
            )
    return _passed(name, "No column looks like a repeated identifier.")


def _label_leak(table: Table) -> Check:
    """Sorted by a column that gives the label away, the labels hardly ever change."""
    labels, leaks = table.labels[:_SAMPLE_ROWS], []
    mixed = 1 - ((np.bincount(labels) / len(labels)) ** 2).sum()
    for name, values, is_text in _columns(table, most=None):
        order = np.argsort(values, kind="stable")
        changes = np.diff(labels[order]) != 0
        # Each view is of pairs of neighbours: those with one value, or for numbers all of them.
        views = [(changes[np.diff(values[order]) == 0], 0)]
        if not is_text:
            views.append((changes, len(table.schema.classes) - 1))
        if any(
            mixed * len(pairs) >= 15
            and 2 * len(pairs) > len(labels)
            and pairs.sum() - boundaries <= _LEAK_SHARE * mixed * len(pairs)
            for pairs, boundaries in views
        ):
            leaks.append(name)
    if not leaks:
        return _passed("label-leak", "No single column gives the label away.")
    return _warning(
        "label-leak",
        f"The label can be read almost exactly from {listed(leaks)}. If that is only known "
        f"afterwards, leave it out with --drop {shlex.quote(leaks[0])}.",
    )


def _order_drift(table: Table, cells: Cells) -> Check:
    name, target = "order-drift", table.schema.target
    written = cells.frame.take(table.file_rows[:_SAMPLE_ROWS])
    clocks: dict[str | None, np.ndarray] = {
        str(column): times
        for column, values in written.items()
        if column != target and (times := times_of(str(column), values)) is not None
    }
    in_file_order = table.labels[np.argsort(table.file_rows)]
    by_label = np.count_nonzero(np.diff(in_file_order)) < len(table.schema.classes)
    if not by_label:
        clocks[None] = table.file_rows[:_SAMPLE_ROWS].astype(float)
    for clock, changed in _drifting(table, clocks):
        rows = "rows of the file" if clock is None else f"rows, by {clock!r},"
        cause = "the file is in time order" if clock is None else "that is when rows arose"
        cure = "" if clock is None else f" Pass --time {shlex.quote(clock)}."
        return _warning(
            name,
            f"Early and late {rows} differ in {listed(changed, 4)}. If {cause}, the data drift, "
            f"and the bound does not cover later rows.{cure}",
        )
    if by_label:
        return _passed(name, "The file is sorted by label, so its order says nothing of drift.")
    dates = f", and by {listed(filter(None, clocks))}," if len(clocks) > 1 else ""
    return _passed(name, f"Early and late rows of the file{dates} look alike.")


def _window_drift(table: Table) -> Check:
    """The earlier rows may be of any kind, but the window's must have one source."""
    assert table.timeline is not None
    if table.schema.time in table.schema.features:
        return _warning(
            "order-drift",
            f"The time column {table.schema.time!r} is a feature, and coming rows never have the "
            "window's times. Unless the model takes only a cycle from it, such as the hour, the "
            "bound does not cover them. Add a column for that cycle, and leave this one out.",
        )
    rows = np.flatnonzero(table.timeline.in_window)[:_SAMPLE_ROWS]
    window = replace(
        table,
        features=take(table.features, rows),
        labels=table.labels[rows],
        groups=None if table.groups is None else table.groups[rows],
    )
    for _, changed in _drifting(window, {table.schema.time: table.timeline.times[rows]}):
        return _warning(
            "order-drift",
            f"Early and late rows of the window differ in {listed(changed, 4)}, so they do not "
            "have one source, and the bound need not cover later rows. Try a shorter --window, "
            "or a --block as long as any cycle.",
        )
    return _passed("order-drift", "Early and late rows of the window look alike.")


def _drifting(
    table: Table, clocks: dict[str | None, np.ndarray]
) -> Iterator[tuple[str | None, list[str]]]:
    """On the first rows, and one of each group."""
    sample = np.arange(min(table.rows, _SAMPLE_ROWS))
    if table.groups is not None:
        sample = np.sort(np.unique(table.groups[sample], return_index=True)[1])
    columns = [
        (own, values[sample], text) for own, values, text in _columns(table, _SAMPLE_COLUMNS)
    ]
    clocks = {clock: times[sample] for clock, times in clocks.items()}
    return drifting(clocks, columns, table.schema.target, table.labels[sample])


def _continuous_target(table: Table) -> Check:
    classes = table.schema.classes
    fractional = any(re.search(r"[.,]\d*[1-9]", name) for name in classes)
    many = len(classes) > 10 if fractional else len(classes) > max(30, table.rows**0.5 / 2)
    if not many or not all(map(is_number, classes)):
        return _passed("continuous-target", "The labels look like classes.")
    return _warning(
        "continuous-target",
        f"The target has {len(classes):,} different numbers and looks like a measurement. Each is "
        "taken for a class, and a near miss is an error. Cut it into ranges first.",
    )


def _rare_classes(table: Table) -> Check:
    rare = [name for name, count in table.class_counts.items() if count < 20]
    if not rare:
        return _passed("rare-classes", "Every class has at least 20 rows.")
    return _notice(
        "rare-classes",
        f"Fewer than {counted(20, 'row')} have the label {listed(rare)}, so little can be "
        "certified about such rows.",
    )


def _columns(table: Table, most: int | None) -> Iterator[Column]:
    if not isinstance(table.features, pd.DataFrame):
        return
    for name, column in table.features.iloc[:_SAMPLE_ROWS, :most].items():
        is_text = column.dtype == "category"
        yield str(name), (column.cat.codes if is_text else column).to_numpy(), is_text


def _passed(name: str, message: str) -> Check:
    return Check(name=name, outcome="passed", message=message)


def _notice(name: str, message: str) -> Check:
    return Check(name=name, outcome="notice", message=message)


def _warning(name: str, message: str) -> Check:
    return Check(name=name, outcome="warning", message=message)
