"""A column's own type in a user's frame, and the way back to it from floats and texts."""

import ast
import datetime
from collections.abc import Callable, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from ...configs.errors import InputError
from .schema import Holds, Native
from .spellings import category_of, encode, meaning_of, spellings_of

_HOLDS: dict[str, Holds] = {
    "floating": "number",
    "integer": "number",
    "mixed-integer-float": "number",
    "boolean": "truth",
    "datetime64": "moment",
    "datetime": "moment",
    "timedelta64": "duration",
    "timedelta": "duration",
    "date": "date",
    "time": "time",
    "period": "period",
    "interval": "interval",
    "decimal": "decimal",
}
_TRUTH_OF = {0.0: False, 1.0: True}


def native_of(label: object, column: pd.Series) -> Native:
    """What it takes to give a learner this column again."""
    is_category = isinstance(column.dtype, pd.CategoricalDtype)
    values = pd.Series(column.cat.categories) if is_category else column
    holds = _HOLDS.get(pd.api.types.infer_dtype(values), "text")
    if values.dtype == object and set(map(type, values.dropna())) & {list, tuple, dict, set}:
        holds = "literal"
    return Native(
        dtype=str(values.dtype),
        holds=holds,
        label=int(label) if isinstance(label, int | np.integer) else None,
        categories=tuple(texts_in(values)) if is_category else None,
        ordered=is_category and bool(column.cat.ordered),
    )


def is_numeric(native: Native) -> bool:
    """Whether a float holds each of its values."""
    return native.categories is None and native.holds in ("number", "truth", "duration")


def texts_in(values: pd.Series) -> list[str]:
    """Each value as it is kept."""
    codes, texts = encode(values)
    return texts.take(codes).to_pylist()


def values_of(texts: Sequence[str], native: Native, name: object) -> pd.Series:
    """Raises InputError for a text that is no such value."""
    try:
        values = _READERS[native.holds](pd.Series(list(texts), dtype=object), native.dtype)
    except (ValueError, TypeError, SyntaxError, ArithmeticError) as error:
        raise InputError(
            f"Column {name!r} was {native.dtype} in training, and here it is not "
            f"({str(error).partition(chr(10))[0][:150]}). Write it as pandas does."
        ) from None
    return _cast(values, native.dtype)


def listing(column: pd.Series, native: Native | None, *, only_present: bool) -> list[str]:
    """A category's list of values: in the user's order, and then any others that are present."""
    present = set(_as_texts(column).cat.categories)
    declared = (native and native.categories) or ()
    return [
        *(text for text in declared if text in present or not only_present),
        *sorted(present.difference(declared)),
    ]


def with_gaps_filled(column: pd.Series, native: Native) -> pd.Series:
    """The column with the empty text in its gaps, if that is how the model knows them."""
    return column.astype(object).fillna("").astype("category") if native.gap == "empty" else column


def restored(column: pd.Series, native: Native, listed: list[str] | None) -> pd.Series:
    """A feature in its own type. A category has the values `listed`, and any other is missing."""
    if column.dtype != "category" and is_numeric(native):
        if native.holds == "duration":
            column = pd.Series(pd.to_timedelta(column, unit="s")).dt.round("us")
        return _cast(column.map(_TRUTH_OF) if native.holds == "truth" else column, native.dtype)
    texts = _as_texts(column)
    if listed is not None:
        values = pd.Index(values_of(listed, native, column.name))
        codes = texts.cat.set_categories(listed).cat.codes
        return pd.Series(pd.Categorical.from_codes(codes, values, native.ordered))
    values = values_of(texts.cat.categories.tolist(), native, column.name)
    values = values.reindex(texts.cat.codes).reset_index(drop=True)
    if native.gap == "none":
        return values.astype(object).where(values.notna(), None)
    return values


def _as_texts(column: pd.Series) -> pd.Series:
    if column.dtype == "category":
        return column.cat.remove_unused_categories()
    return spellings_of(column).categories(category_of)


def _cast(values: pd.Series, dtype: str) -> pd.Series:
    """Unless that would lose a gap or a fraction, where pandas too would keep the wider type."""
    if str(values.dtype) != dtype:
        with suppress(ValueError, TypeError, OverflowError, NotImplementedError):
            cast, present = values.astype(dtype), values.notna()
            is_whole = cast.dtype.kind not in "iu" or (cast[present] == values[present]).all()
            if is_whole and cast.notna().equals(present):
                return cast
    return values


def _moments(texts: pd.Series, dtype: str) -> pd.Series:
    is_zoned = "," in dtype
    return pd.to_datetime(texts, format="ISO8601", utc=is_zoned)


def _intervals(texts: pd.Series, dtype: str) -> pd.Series:
    kind: Any = pd.api.types.pandas_dtype(dtype)
    ends = (texts.str[1:-1].str.split(", ").str[side].astype(kind.subtype) for side in (0, 1))
    return pd.Series(pd.IntervalIndex.from_arrays(*ends, closed=kind.closed))


_READERS: dict[Holds, Callable[[pd.Series, str], Any]] = {
    "text": lambda texts, _: texts,
    "number": lambda texts, _: texts.map(
        lambda text: int(text) if text.isdecimal() else float(text)
    ),
    "truth": lambda texts, _: texts.map(meaning_of).map(_TRUTH_OF),
    "moment": _moments,
    "duration": lambda texts, _: pd.to_timedelta(texts),
    "date": lambda texts, dtype: _moments(texts, dtype).dt.date,
    "time": lambda texts, _: texts.map(datetime.time.fromisoformat),
    "period": lambda texts, dtype: texts.astype(dtype),
    "interval": _intervals,
    "decimal": lambda texts, _: texts.map(Decimal),
    "literal": lambda texts, _: texts.map(ast.literal_eval),
}
