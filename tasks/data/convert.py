"""Convert cells to features, labels, groups and times, as a schema says.

The schema is fixed at training, so every later table is converted in the same way. Each function
that takes `Cells` raises InputError if a column that it needs is absent.
"""

import difflib
import re
import shlex
from contextlib import suppress

import numpy as np
import pandas as pd

from ...configs.errors import InputError, counted, listed, unknown
from ..splits.time_cut import Clock
from .answers import answers_in
from .cells import Cells, match_names
from .dates import feature_days
from .frames import texts_in, values_of
from .free_text import folded_text
from .numerals import numbers_of
from .schema import Native, Schema
from .spellings import (
    BLANKS,
    MISSING_WORDS,
    TRUTHS,
    Spellings,
    category_of,
    encode,
    meaning_of,
    spellings_of,
)
from .times import read_times

_DURATION = re.compile(r"(-?\d+ days?,? \+?)?\d+:\d\d:\d\d(\.\d+)?|-?P\d[\dDTHMS.]+")


def features_of(cells: Cells, schema: Schema) -> pd.DataFrame:
    """Return the schema's features as float64 and category columns, with NaN for gaps.

    Raises InputError if a cell does not fit its column's kind.
    """
    numeric = set(schema.named("numeric"))
    natives = schema.natives if schema.verbatim else {}
    free_text = set(schema.free_text)
    features = {}
    for name, column in columns_of(cells, schema, schema.features).items():
        if name in numeric:
            features[name] = numbers_in(column, cells.decimal)
        elif schema.container == "answers":
            features[name] = answers_in(column, schema)
        elif name in natives:
            features[name] = exact_texts(column, natives[name], cells.is_typed)
        elif schema.verbatim or (name in free_text and name in schema.natives):
            features[name] = _as_written(column)
        else:
            spelt = _free_text_of if name in free_text else category_of
            features[name] = spellings_of(column).categories(spelt)
    return pd.DataFrame(features, index=cells.frame.index)


def labels_of(cells: Cells, schema: Schema) -> pd.Series:
    """Return each row's label in the schema's spelling, with NaN where a row has none."""
    spellings = spellings_of(_column(cells, schema, schema.target))
    classes = set(schema.classes)
    # A spreadsheet saves the class +1 as 1 and true as TRUE. They are still those classes.
    respelt: dict[str | float, list[str]] = {}
    for name in classes.difference(spellings.texts):
        respelt.setdefault(meaning_of(name), []).append(name)

    def label(text: str) -> str | None:
        if text in classes:
            return text
        if text in BLANKS or text in MISSING_WORDS:
            return None
        originals = respelt.get(meaning_of(text), [])
        return originals[0] if len(originals) == 1 else text

    return spellings.categories(label).rename(schema.target)


def groups_of(cells: Cells, schema: Schema) -> pd.Series:
    """Return each row's group, or NaN. Raises InputError if the schema has no group column."""
    if schema.group is None:
        raise InputError("The table has no group column. Name one with --group.")
    column = _column(cells, schema, schema.group)
    return spellings_of(column).categories(category_of).rename(schema.group)


def required_groups(
    cells: Cells, schema: Schema, rows: np.ndarray | None = None
) -> pd.Series | None:
    """Return the groups of these rows (by default all), or None if the schema has no groups.

    Raises InputError if one of the rows has no group.
    """
    if schema.group is None:
        return None
    groups = groups_of(cells, schema)
    groups = groups if rows is None else groups.take(rows)
    if missing := int(groups.isna().sum()):
        raise InputError(
            f"The group column {schema.group!r} is empty in {counted(missing, 'row')}. "
            "Fill it in, with a value of its own for a row that stands alone."
        )
    return groups


def clock_of(cells: Cells, schema: Schema) -> Clock:
    """Return each row's time, from dates or numbers. Raises InputError if a row has none."""
    name = str(schema.time)
    column = _column(cells, schema, name)
    times, is_calendar = read_times(name, column, cells.decimal, schema.time_format)
    if missing := int((~np.isfinite(times)).sum()):
        raise InputError(
            f"The time column {name!r} is empty in {counted(missing, 'row')}. Fill it in."
        )
    return Clock(times, is_calendar)


def identifiers_of(cells: Cells, schema: Schema, name: str) -> list[str]:
    """Return each row's value in the key column `name`, spelt alike in every format.

    Raises InputError if the column is the target or a feature, or if a row has no value.
    """
    if not (found := match_names([name], cells.frame.columns)):
        raise unknown("key column", name, cells.frame.columns)
    if match_names([name], [*schema.features, schema.target]):
        raise InputError(
            f"The key {name!r} is the target, or one of the model's features. Rows that are alike "
            "would always meet one member, which the bound does not cover. Give identifiers."
        )
    return keys_of(pd.Series(cells.frame[found[name]]))


def keys_of(column: pd.Series) -> list[str]:
    """Return a column's values as identifiers. Raises InputError if a row has no value."""
    keys = spellings_of(column).categories(category_of)
    if missing := int(keys.isna().sum()):
        raise InputError(
            f"The key {column.name!r} is empty in {counted(missing, 'row')}. Fill it in."
        )
    return keys.tolist()


def _column(cells: Cells, schema: Schema, name: str) -> pd.Series:
    return columns_of(cells, schema, [name])[name]


def columns_of(cells: Cells, schema: Schema, names: list[str]) -> dict[str, pd.Series]:
    """Return the named columns of the cells, under the schema's names."""
    # Matching all of the schema keeps one of its columns from standing in for another.
    known = [schema.target, *(column.name for column in schema.columns), *names]
    matches = match_names(known, cells.frame.columns)
    if absent := [name for name in names if name not in matches]:
        spare = sorted(set(cells.frame.columns).difference(matches.values()))
        nearest = difflib.get_close_matches(absent[0], spare, n=1)
        cure = (
            f"If its {nearest[0]!r} is {absent[0]!r}, rename it."
            if nearest
            else f"Its columns are {listed(cells.frame.columns)}."
        )
        raise InputError(f"The table lacks {listed(absent)}, which the training table had. {cure}")
    return {name: pd.Series(cells.frame[matches[name]], copy=False) for name in names}


def _free_text_of(text: str) -> str | None:
    """Return one spelling for all copies of a text, so that every search for a row finds them."""
    category = category_of(text)
    return None if category is None else folded_text(category) or None


def _as_written(column: pd.Series) -> pd.Series:
    codes, written = encode(column)
    return Spellings(codes, written.to_pylist()).categories(
        lambda text: text if text and text not in MISSING_WORDS else None
    )


def exact_texts(column: pd.Series, native: Native, is_typed: bool) -> pd.Series:
    """Return the column as categories, with one spelling for each value of its original dtype.

    `is_typed` says that the source tells an empty text from a gap. Raises InputError if a cell is
    no value of that dtype.
    """
    codes, written = encode(column)
    texts = [text for text in written.to_pylist() if text and text not in native.missing_words]
    spelt = dict(zip(texts, texts_in(values_of(texts, native, column.name)), strict=True))
    if is_typed and native.holds == "text" and "" not in native.missing_words:
        spelt[""] = ""
    exact = Spellings(codes, written.to_pylist()).categories(spelt.get)
    return exact.mask(column.isna().to_numpy()).cat.remove_unused_categories()


def numbers_in(column: pd.Series, decimal: str) -> np.ndarray:
    """Return a column as numbers, with NaN for gaps. Raises InputError for a cell that is none."""
    values, stray = numbers_of(column, decimal)
    if stray.any():
        values = _others_as_numbers(column, int(stray.argmax()))
    # Adding zero turns -0.0, which not every format keeps, into 0.0.
    return np.where(np.isfinite(values), values + 0.0, np.nan)


def _others_as_numbers(column: pd.Series, first_stray: int) -> np.ndarray:
    """Convert dates, booleans and durations, which `--numeric` can turn into numbers."""
    name, spellings = str(column.name), spellings_of(column)
    if (days := feature_days(name, spellings)) is not None:
        return days
    categories = [category_of(text) for text in spellings.texts]
    if set(categories) <= {*TRUTHS, None}:
        return np.array([TRUTHS.get(truth or "", np.nan) for truth in categories])[spellings.codes]
    if all(text is None or _DURATION.fullmatch(text) for text in categories):
        with suppress(ValueError):
            return pd.to_timedelta(categories).total_seconds().to_numpy()[spellings.codes]
    raise InputError(
        f"Column {name!r} is numeric, but data row {first_stray + 1:,} holds "
        f"{spellings.texts[spellings.codes[first_stray]][:60]!r}. Correct that cell or leave it "
        f"blank. If the column holds categories, certify with --categorical {shlex.quote(name)}."
    )
