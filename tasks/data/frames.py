"""Take a user's frame from any library, and give it back to their learner as it was.

Inside gibbscert every table is a pandas frame of floats and texts. A user's own pipeline expects
the library and the dtypes that it was written for, so those are recorded and restored.
"""

import ast
import datetime
from collections.abc import Callable, Sequence
from contextlib import suppress
from decimal import Decimal
from importlib import import_module
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import pyarrow as pa

from ...configs.errors import InputError
from .schema import Container, Holds, Native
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


def collected(rows: Any) -> Any:
    """Return a lazy frame's rows as an eager frame. Anything else is returned as it is."""
    frame = _wrapped(rows)
    return frame.collect().to_native() if isinstance(frame, nw.LazyFrame) else rows


def container_of(rows: Any) -> Container:
    """Return the kind of object that holds this table. A lazy frame counts as an eager one."""
    if isinstance(rows, pa.Table | pa.RecordBatch):
        return "arrow"
    frame = _wrapped(rows)
    if isinstance(frame, nw.DataFrame | nw.LazyFrame):
        return "polars" if frame.implementation.is_polars() else "frame"
    return "frame" if hasattr(rows, "columns") else "array"


def as_pandas(rows: Any) -> Any:
    """Return any library's frame or column, lazy or not, as a pandas DataFrame or Series.

    Anything else, such as an array or a path, is returned as it is.

    >>> as_pandas(pa.table({"visits": [3, None]}))["visits"].tolist()
    [3, <NA>]
    """
    rows = collected(rows)
    wrapped = _wrapped(rows)
    if isinstance(wrapped, nw.Series):
        return _series(wrapped.to_arrow()).rename(wrapped.name)
    if isinstance(wrapped, nw.DataFrame):
        rows = wrapped.to_arrow()
    if isinstance(rows, pa.Array | pa.ChunkedArray):
        return _series(rows)
    if isinstance(rows, pa.Table | pa.RecordBatch):
        return pd.concat(map(_series, rows.columns), axis="columns", keys=rows.column_names)
    return rows


def in_container(frame: pd.DataFrame, container: Container) -> Any:
    """Return a pandas frame as the kind of object that a user's own learner was given."""
    if container == "column":
        return frame.iloc[:, 0]
    if container == "array":
        return frame.to_numpy()
    if container == "frame":
        return frame
    table = pa.Table.from_pandas(frame, preserve_index=False)
    if container == "arrow":
        return table
    polars = import_module("polars")
    ordered = (
        column for _, column in frame.select_dtypes("category").items() if column.cat.ordered
    )
    enums = {column.name: polars.Enum(column.cat.categories.tolist()) for column in ordered}
    return polars.from_arrow(table).cast(enums)


def _wrapped(rows: Any) -> Any:
    """Wrap a frame or column in narwhals, unless it is already one that we read directly."""
    # narwhals refuses repeated column names, which pandas and Arrow allow.
    if isinstance(rows, pd.DataFrame | pd.Series | pa.Table | pa.ChunkedArray):
        return rows
    return nw.from_native(rows, pass_through=True, allow_series=True)


def _series(column: Any) -> pd.Series:
    """Convert an Arrow column. Integers and booleans with gaps must not turn into floats."""
    if pa.types.is_nested(column.type):
        return pd.Series(column.to_pylist(), dtype=object)
    is_exact = pa.types.is_integer(column.type) or pa.types.is_boolean(column.type)
    if is_exact and column.null_count:
        return column.to_pandas(types_mapper=pd.ArrowDtype)
    return column.to_pandas()


def native_of(label: object, column: pd.Series) -> Native:
    """Return the record of a column's name and dtype that `restored` needs to rebuild it."""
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
    """Return whether a column of this dtype is kept as floats."""
    return native.categories is None and native.holds in ("number", "truth", "duration")


def texts_in(values: pd.Series) -> list[str]:
    """Return each value as the text in which it is kept."""
    codes, texts = encode(values)
    return texts.take(codes).to_pylist()


def values_of(texts: Sequence[str], native: Native, name: object) -> pd.Series:
    """Return the values that these texts stand for, in the original dtype of the column `name`.

    Raises InputError if a text is no value of that dtype.
    """
    try:
        values = _READERS[native.holds](pd.Series(list(texts), dtype=object), native.dtype)
    except (ValueError, TypeError, SyntaxError, ArithmeticError) as error:
        raise InputError(
            f"Column {name!r} was {native.dtype} in training, and here it is not "
            f"({str(error).partition(chr(10))[0][:150]}). Write it as pandas does."
        ) from None
    return _cast(values, native.dtype)


def listing(column: pd.Series, native: Native | None, *, only_present: bool) -> list[str]:
    """Return the categories of a column: those that the user declared, in order, then others.

    With `only_present`, a declared category that no row has is left out.
    """
    present = set(_as_texts(column).cat.categories)
    declared = (native and native.categories) or ()
    return [
        *(text for text in declared if text in present or not only_present),
        *sorted(present.difference(declared)),
    ]


def with_gaps_filled(column: pd.Series, native: Native) -> pd.Series:
    """Return the column with the empty text in its gaps, if the model knows them that way."""
    return column.astype(object).fillna("").astype("category") if native.gap == "empty" else column


def restored(column: pd.Series, native: Native, listed: list[str] | None) -> pd.Series:
    """Return a feature in its original dtype.

    If `listed` is given, the result is a category with those values, and any other is missing.
    """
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
    """Cast the values, unless that loses a gap or a fraction. pandas too keeps the wider type."""
    if str(values.dtype) != dtype:
        with suppress(ValueError, TypeError, OverflowError, NotImplementedError):
            cast = values.astype(dtype)
            present = values.notna()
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
