"""Read a file's columns as a model that was trained elsewhere knows them."""

import shlex
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ...configs.errors import InputError, listed
from ...configs.plan import Plan
from ...configs.reading import Reading
from ..data.cells import Cells, match_names
from ..data.convert import exact_texts
from ..data.frames import native_of, texts_in
from ..data.infer_schema import infer_schema, overridden_kinds
from ..data.numerals import numbers_of
from ..data.schema import Column, Gap, Holds, Native, Schema
from ..data.spellings import (
    BLANKS,
    MISSING_WORDS,
    TRUTHS,
    encode,
    meaning_of,
    spellings_of,
    text_of,
)
from .model_parts import inputs_of
from .model_records import Records, records_of
from .plan_names import with_answer_map

# pandas.read_csv reads these as missing, and we read them as words.
_MISSING_TO_PANDAS = frozenset(
    {"None", "#NA", "#N/A N/A", "-NaN", "-nan", "1.#IND", "-1.#IND", "1.#QNAN", "-1.#QNAN"}
)
_GAPS = frozenset({"", *MISSING_WORDS, *_MISSING_TO_PANDAS})
_EXACT_IN_A_FLOAT = 2**53


def schema_for(model: Any, cells: Cells, plan: Plan) -> tuple[Cells, Schema, list[str]]:
    """Return the cells and their schema by the model's own columns and their order."""
    wanted, width = inputs_of(model)
    found = match_names(wanted, cells.frame.columns)
    if absent := [name for name in wanted if name not in found]:
        raise InputError(f"The model needs the columns {listed(absent)}, which the table lacks.")
    cells = replace(
        cells, frame=cells.frame.rename(columns={own: name for name, own in found.items()})
    )
    schema, notices = infer_schema(cells, plan, keep_all=True)
    schema = with_answer_map(schema.model_copy(update={"verbatim": True}), plan)
    if wanted:
        kinds = {column.name: column for column in schema.columns}
        if taken := [name for name in wanted if name not in schema.features]:
            raise InputError(
                f"The model needs {listed(taken)}, so it cannot be dropped, a group or the target."
            )
        others = [
            column.model_copy(update={"kind": "dropped"})
            for column in schema.columns
            if column.name not in wanted
        ]
        columns = (*(kinds[name] for name in wanted), *others)
        schema = schema.model_copy(update={"columns": columns})
    elif width is not None:
        if width != len(schema.features):
            raise InputError(
                f"The model takes {width} columns by position, and the table has "
                f"{len(schema.features)}: {listed(schema.features)}. Leave others out with --drop."
            )
        schema = schema.model_copy(update={"container": "array"})
    return cells, schema, notices


def as_recorded(schema: Schema, model: Any, cells: Cells, reading: Reading) -> Schema:
    """Return the schema with each column's type and words for a gap, as the model records them.

    Raises InputError for a column that the model may have learned in another way than we read it.
    """
    told = overridden_kinds(cells, reading)
    records = records_of(model, schema.features, schema.named("categorical"))
    features = set(schema.features)
    columns = tuple(
        _as_recorded(column, records, cells, column.name in told)
        if column.name in features
        else column
        for column in schema.columns
    )
    has_natives = any(column.native for column in columns)
    return schema.model_copy(update={"columns": columns, "as_given": has_natives})


def _as_recorded(column: Column, records: Records, cells: Cells, is_told: bool) -> Column:
    name = column.name
    written = pd.Series(cells.frame[name])
    if name in records.categories:
        known = records.categories[name]
        _require_same_spelling(written, known)
        native = _native_of(known)
        if name in records.by_dtype:
            native = _as_category(native, written, known)
        elif column.kind == "numeric" and _are_exact_as_floats(known):
            return column  # An encoder takes 3.0 for 3.
        return Column(name=name, kind="categorical", native=native)
    if name in records.hashed - records.filled:
        if not is_told:
            _require_no_gap(written)
        return Column(name=name, kind="categorical", native=_native_of(sorted(_GAPS)))
    if name in records.numbers and column.kind != "numeric":
        _require_numbers(written, cells.decimal)
        return Column(name=name, kind="numeric")
    if name in records.hashed:
        column = Column(name=name, kind="categorical")
    elif name in records.dtypes:
        dtype = records.dtypes[name] or (None if is_told else _dtype_in_pandas(column, written))
        column = _with_dtype(column, dtype, written, cells.decimal)
    is_unrecorded = name in records.unrecorded and column.native is None
    if column.kind == "categorical" and is_unrecorded and not is_told:
        _require_no_doubtful_word(written)
    return column


def _dtype_in_pandas(column: Column, written: pd.Series) -> str | None:
    """Return the type of a column that pandas would read as whole numbers or truths."""
    if column.kind != "numeric" or written.dtype.kind == "f":
        return None
    texts = encode(written)[1].to_pylist()
    if all(text.removeprefix("-").isdecimal() for text in texts):
        return "int64"
    return "bool" if all(text.capitalize() in TRUTHS for text in texts) else None


def _with_dtype(column: Column, dtype: str | None, written: pd.Series, decimal: str) -> Column:
    if dtype is None:
        return column
    name, kind = column.name, np.dtype(dtype).kind
    if kind in "OSU":
        return Column(name=name, kind="categorical")
    if kind == "M":
        return Column(name=name, kind="categorical", native=_typed(dtype, "moment"))
    if kind == "b":
        return Column(name=name, kind="numeric", native=Native(dtype=dtype, holds="truth"))
    if column.kind != "numeric":
        _require_numbers(written, decimal)
    if kind in "iu" and (np.abs(numbers_of(written, decimal).values) >= _EXACT_IN_A_FLOAT).any():
        return Column(name=name, kind="categorical", native=_typed(dtype, "number"))
    return Column(name=name, kind="numeric", native=Native(dtype=dtype, holds="number"))


def _typed(dtype: str, holds: Holds) -> Native:
    return Native(dtype=dtype, holds=holds, missing_words=tuple(sorted(_GAPS | BLANKS)))


def _values_among(known: list[Any]) -> pd.Series:
    return pd.Series(known, dtype=object).dropna().infer_objects()


def _are_exact_as_floats(known: list[Any]) -> bool:
    values = _values_among(known)
    return values.dtype.kind in "iuf" and bool((values.abs() < _EXACT_IN_A_FLOAT).all())


def _native_of(known: list[Any]) -> Native:
    """Return the type of these values. A word such as None is missing, unless it is one of them."""
    native = native_of(None, _values_among(known))
    gaps = set(_GAPS)
    if native.holds == "text":
        native = native.model_copy(update={"dtype": "object"})
    else:
        gaps |= BLANKS
    missing_words = tuple(sorted(gaps.difference(known)))
    return native.model_copy(update={"missing_words": missing_words, "gap": _gap(known)})


def _as_category(native: Native, column: pd.Series, known: list[Any]) -> Native:
    """Return the column's type as a pandas category.

    A booster looks values up in its own list, so the certificate need not copy all of that. It
    lists the commonest one, because XGBoost refuses a column that has no category at all.
    """
    counts = exact_texts(column, native, is_typed=True).value_counts()
    shared = counts.index[counts.index.isin(texts_in(_values_among(known)))]
    if len(counts) and not len(shared):
        raise InputError(
            f"Column {column.name!r} has none of the model's categories "
            f"({listed(map(str, known), 3)}). Spell its values as the model does."
        )
    return native.model_copy(update={"categories": tuple(shared[:1])})


def _gap(known: list[Any]) -> Gap:
    if any(value is not None and pd.isna(value) for value in known):
        return "nan"
    if None in known:
        return "none"
    return "empty" if "" in known else "nan"


def _require_same_spelling(column: pd.Series, known: list[Any]) -> None:
    """Raise InputError if the column spells most of the model's values in another way.

    A model takes a value that it does not know in silence, so 1 for 01 would go unnoticed.
    """
    words = {value for value in known if isinstance(value, str) and value}
    written = set(encode(column)[1].to_pylist())
    lacking = {meaning_of(word.strip()): word for word in sorted(words - written)}
    respelt = sorted(text for text in written - words if meaning_of(text.strip()) in lacking)
    if len(respelt) > len(written & words):
        raise InputError(
            f"Column {column.name!r} has {respelt[0]!r} where the model knows "
            f"{lacking[meaning_of(respelt[0].strip())]!r}. Spell its values as the model does."
        )


def _require_no_doubtful_word(column: pd.Series) -> None:
    if found := sorted(_MISSING_TO_PANDAS.intersection(spellings_of(column).texts)):
        raise InputError(
            f"Column {column.name!r} holds {found[0]!r}, which pandas.read_csv reads as missing, "
            "and the model does not record how it learned that. If as missing, leave those cells "
            f"empty. If as a word, pass --categorical {shlex.quote(str(column.name))}."
        )


def _require_no_gap(column: pd.Series) -> None:
    if found := sorted(_GAPS.intersection(spellings_of(column).texts)):
        cells = f"holds {found[-1]!r}" if found[-1] else "has empty cells"
        raise InputError(
            f"Column {column.name!r} {cells}. CatBoost takes no gaps in a category, and does not "
            "record what stood for them in training. Fill those cells as they were filled then. "
            f"If it learned them as written, pass --categorical {shlex.quote(str(column.name))}."
        )


def _require_numbers(column: pd.Series, decimal: str) -> None:
    if (stray := numbers_of(column, decimal).stray).any():
        raise InputError(
            f"The model takes {column.name!r} as numbers, and that column holds "
            f"{text_of(column.iloc[int(stray.argmax())])[:60]!r}. Give it the numbers that it was "
            "trained on, or certify a pipeline that has the step which makes them."
        )
