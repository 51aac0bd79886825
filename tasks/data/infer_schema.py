"""Infer a training table's schema: its target, its classes, and what each column is for."""

import shlex

import pandas as pd

from ...configs.errors import InputError, counted, listed, unknown
from ...configs.reading import Reading
from .cells import TARGET_NAMES, Cells, cells_from_frame, folded, match_names
from .column_kinds import Guess, guess_feature, guess_kind
from .frames import is_numeric, native_of
from .schema import Column, Kind, Native, Schema
from .spellings import BLANKS, MISSING_WORDS, look_alikes, spellings_of
from .times import time_format_of

MOST_MISSING_LABELS = 0.2
"""A word such as NA that labels more of the rows than this is taken for a class."""
_FLOAT = Native(dtype="float64", holds="number")
_TEXT = Native(dtype="object", holds="text")


def infer_schema(
    cells: Cells, reading: Reading, *, keep_all: bool = False, finds_text: bool = True
) -> tuple[Schema, list[str]]:
    """Return the schema of a training table, and notices of what was guessed.

    With `keep_all`, every column that the plan does not drop is numeric or categorical, until
    `with_free_text` tells the texts among those. Without `finds_text`, free text is left out unless
    the plan names it. Raises InputError if the target cannot be found, or a named column is absent
    or has two roles.
    """
    target = _find_target(cells, reading.target)
    group = None if reading.group is None else _find_column(cells, reading.group, "group column")
    if group == target:
        raise InputError(f"Column {target!r} cannot be both the --target and the --group.")
    overrides = overridden_kinds(cells, reading)
    if overrides.get(target) == "dropped":
        raise InputError(f"Column {target!r} is the target, so --drop cannot leave it out.")
    for role, name in (("--target", target), ("--group", group)):
        if name is not None and overrides.get(name) == "free-text":
            raise InputError(
                f"Column {name!r} is the {role}, so it is no feature. Leave out --text."
            )
    time = None if reading.time is None else _find_column(cells, reading.time, "time column")
    if time == target:
        raise InputError(f"Column {target!r} cannot be both the --target and the --time.")
    time_format, notices = None, []
    if time is not None:
        overrides.setdefault(time, "date")
        times = pd.Series(cells.frame[time])
        time_format, notices = time_format_of(time, times, cells.decimal, reading)

    guess_from_values = guess_feature if keep_all else guess_kind
    columns = []
    for label, column in cells.frame.items():
        name = str(label)
        if name in (target, group):
            continue
        guess = (
            Guess(overrides[name])
            if name in overrides
            else guess_from_values(name, column, cells.decimal)
        )
        if guess.kind == "free-text" and keep_all:
            guess = Guess("categorical")
        elif guess.kind == "free-text" and not finds_text and name not in overrides:
            guess = Guess("text", f"Left out column {name!r}: knn cannot read free text.")
        columns.append(Column(name=name, kind=guess.kind))
        if guess.flag:
            notices.append(f"{guess.notice} {guess.flag} {_as_argument(cells, name)}.")
        elif guess.notice:
            notices.append(guess.notice)

    classes, label_notices = _find_classes(cells, target, overrides.get(target) == "categorical")
    schema = Schema(
        columns=tuple(columns),
        target=target,
        classes=classes,
        group=group,
        time=time,
        time_format=time_format,
    )
    return schema, notices + label_notices


def with_free_text(schema: Schema, cells: Cells, reading: Reading) -> Schema:
    """Return a schema that kept every column, with the free text told from the categories."""
    told = overridden_kinds(cells, reading)

    def is_free_text(column: Column) -> bool:
        if column.kind != "categorical" or schema.container == "answers":
            return False
        if column.name in told:
            return told[column.name] == "free-text"
        if column.native and (
            column.native.holds != "text" or column.native.categories is not None
        ):
            return False
        values = pd.Series(cells.frame[column.name])
        return guess_kind(column.name, values, cells.decimal).kind == "free-text"

    columns = tuple(
        column.model_copy(update={"kind": "free-text"}) if is_free_text(column) else column
        for column in schema.columns
    )
    return schema.model_copy(update={"columns": columns})


def with_text_as_written(schema: Schema) -> Schema:
    """Return the schema with its free text keeping its case and spacing, for a user's learner."""
    columns = tuple(
        column.model_copy(update={"native": _TEXT}) if column.kind == "free-text" else column
        for column in schema.columns
    )
    return schema.model_copy(update={"columns": columns})


def with_natives(schema: Schema, frame: pd.DataFrame, reading: Reading, *, exact: bool) -> Schema:
    """Return the schema with `frame`'s own dtypes, for a learner that takes them as they are.

    With `exact`, a column's dtype decides its kind, unless the plan names a kind for it.
    """
    overridden = {*reading.numeric, *reading.categorical, *reading.text, *schema.free_text}
    given = dict(zip(cells_from_frame(frame.iloc[:0]).frame.columns, frame.items(), strict=True))
    columns = []
    for column in schema.columns:
        if column.name in given and column.kind in ("numeric", "categorical", "free-text"):
            native = native_of(*given[column.name])
            kind = column.kind
            if exact and column.name not in overridden:
                kind = "numeric" if is_numeric(native) else "categorical"
            column = Column(
                name=column.name, kind=kind, native=None if native == _FLOAT else native
            )
        columns.append(column)
    changes = {"columns": tuple(columns), "as_given": True, "verbatim": exact or schema.verbatim}
    return schema.model_copy(update=changes)


def _find_target(cells: Cells, asked: str | None) -> str:
    if asked is not None:
        return _find_column(cells, asked, "target column")
    if cells.default_target is not None:
        return cells.default_target
    names = list(cells.frame.columns)
    usual = [name for name in names if folded(name) in TARGET_NAMES]
    if len(usual) == 1:
        return usual[0]
    choices = f"one of {listed(usual or names, 40)}"
    if not cells.has_header:
        choices = f"its position, from 1 to {len(names)}"
    raise InputError(f"Which column holds the labels? Pass --target with {choices}.")


def _as_argument(cells: Cells, name: str) -> str:
    """Return what to type for a column: its name, or its position if it has none."""
    if not name:
        position = str(list(cells.frame.columns).index(name) + 1)
        if _find_column(cells, position, "column") == name:  # Another may have that as its name.
            return f"{position} (its position)"
    return shlex.quote(name)


def _find_column(cells: Cells, asked: str, role: str) -> str:
    """Find a column by its name, by another spelling of it, or by its position from 1."""
    names = cells.frame.columns
    if asked in names:
        return asked
    if matches := match_names([asked], names):
        return matches[asked]
    if asked.isdecimal() and 1 <= float(asked) <= len(names):
        return str(names[int(asked) - 1])
    if not cells.has_header:
        raise InputError(
            f"Unknown {role} {asked!r}. The file was read as {cells.format}, so give a position "
            f"from 1 to {len(names)}. If that reading is wrong, pass --header or --separator."
        )
    raise unknown(role, asked, names)


def overridden_kinds(cells: Cells, reading: Reading) -> dict[str, Kind]:
    """Return the kinds that the plan gives to columns, by their names in the table.

    Raises InputError if a column is absent, or is given two kinds.
    """
    requests: dict[Kind, tuple[str, ...]] = {
        "numeric": reading.numeric,
        "categorical": reading.categorical,
        "free-text": reading.text,
        "dropped": reading.drop,
    }
    overrides: dict[str, Kind] = {}
    for kind, names in requests.items():
        for name in (_find_column(cells, asked, "column") for asked in names):
            if overrides.setdefault(name, kind) != kind:
                raise InputError(
                    f"Column {name!r} cannot be both {overrides[name]} and {kind}. "
                    "Name it in only one of --numeric, --categorical, --text and --drop."
                )
    return overrides


def _find_classes(cells: Cells, target: str, as_written: bool) -> tuple[tuple[str, ...], list[str]]:
    """Return the sorted classes, and notices about them.

    A word such as NA is a class, unless it is uncommon and other columns use it for gaps too.
    """
    labels = spellings_of(pd.Series(cells.frame[target]))
    counts = dict(zip(labels.texts, labels.counts.tolist(), strict=True))
    classes = set(counts) - BLANKS
    notices = []
    for word in [] if as_written else sorted(classes & MISSING_WORDS):
        found = f"The target is {word!r} in {counted(counts[word], 'row')}"
        uncommon = counts[word] <= MOST_MISSING_LABELS * len(labels.codes)
        if uncommon and _is_in_other_columns(word, cells, target):
            classes.remove(word)
            notices.append(
                f"{found}, read as having no label, since other columns mark gaps that way. "
                f"If it is a class, pass --categorical {shlex.quote(target)}."
            )
        else:
            notices.append(f"{found}, read as a class. If they have no label, leave it blank.")
    if alike := look_alikes(classes):
        notices.append(
            f"The labels {listed(alike)} are separate classes. If they are one, spell them alike."
        )
    return tuple(sorted(classes)), notices


def _is_in_other_columns(word: str, cells: Cells, target: str) -> bool:
    return any(
        word in spellings_of(column).texts
        for name, column in cells.frame.items()
        if name != target and column.dtype.kind not in "biuf"
    )
