"""Read a file's columns as a model that was trained elsewhere knows them."""

import shlex
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...configs.errors import InputError, listed
from ...configs.plan import Plan
from ...configs.reading import Reading
from ..data.cells import Cells, match_names
from ..data.convert import exact_texts
from ..data.frames import native_of, texts_in
from ..data.infer_schema import infer_schema, overridden_kinds
from ..data.schema import Column, Gap, Native, Schema
from ..data.spellings import BLANKS, MISSING_WORDS, encode, meaning_of, spellings_of, text_of
from ..models.scoring import class_indices
from ..training.estimators import LIBRARIES, library_of
from .model_records import records_of
from .plan_names import with_answer_map

# pandas.read_csv reads these as missing, and we read them as words.
_MISSING_TO_PANDAS = frozenset(
    {"None", "#NA", "#N/A N/A", "-NaN", "-nan", "1.#IND", "-1.#IND", "1.#QNAN", "-1.#QNAN"}
)
_EXACT_IN_A_FLOAT = 2**53


def schema_for(model: Any, cells: Cells, plan: Plan) -> tuple[Cells, Schema, list[str]]:
    """Return the cells and their schema by the model's own columns, order and classes."""
    wanted = [str(name) for name in getattr(model, "feature_names_in_", ())]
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
    elif (width := getattr(model, "n_features_in_", None)) is not None:
        if width != len(schema.features):
            raise InputError(
                f"The model takes {width} columns by position, and the table has "
                f"{len(schema.features)}: {listed(schema.features)}. Leave others out with --drop."
            )
        schema = schema.model_copy(update={"container": "array"})
    return cells, with_classes(schema, np.ravel(getattr(model, "classes_", ()))), notices


def with_classes(schema: Schema, own: NDArray) -> Schema:
    """Return the schema with the model's `own` classes too, since a holdout may lack some.

    Raises InputError if it has none of them.
    """
    absent = [text_of(value) for value in own[class_indices(own, schema) < 0]]
    if len(own) and len(absent) == len(own):
        raise InputError(
            f"The model answers {listed(absent)}, and the table's labels are "
            f"{listed(schema.classes)}. Say which is which, as in --map 1=Yes,0=No."
        )
    return schema.model_copy(update={"classes": tuple(sorted({*schema.classes, *absent}))})


def as_recorded(schema: Schema, model: Any, cells: Cells, reading: Reading) -> Schema:
    """Return the schema with each column's type and words for a gap, as the model records them.

    Raises InputError for a column that the model may have learned in another way than we read it.
    """
    told = overridden_kinds(cells, reading)
    records = records_of(model, schema.features, schema.named("categorical"))
    columns = []
    for column in schema.columns:
        name, native = column.name, None
        written = pd.Series(cells.frame[name])
        if name in records.categories:
            known = records.categories[name]
            _require_same_spelling(written, known)
            native = _native_of(known)
            if name in records.by_dtype:
                native = _as_category(native, written, known)
            elif column.kind == "numeric" and _are_exact_as_floats(known):
                native = None  # An encoder takes 3.0 for 3.
        elif column.kind == "categorical":
            if name in records.unrecorded and name not in told:
                _require_no_doubtful_word(written)
            if library_of(model) in LIBRARIES:  # They take text only as categories.
                native = _native_of([]).model_copy(update={"categories": ()})
        columns.append(Column(name=name, kind="categorical", native=native) if native else column)
    has_natives = any(column.native for column in columns)
    return schema.model_copy(update={"columns": tuple(columns), "as_given": has_natives})


def _values_among(known: list[Any]) -> pd.Series:
    return pd.Series(known, dtype=object).dropna().infer_objects()


def _are_exact_as_floats(known: list[Any]) -> bool:
    values = _values_among(known)
    return values.dtype.kind in "iuf" and bool((values.abs() < _EXACT_IN_A_FLOAT).all())


def _native_of(known: list[Any]) -> Native:
    """Return the type of these values. A word such as None is missing, unless it is one of them."""
    native = native_of(None, _values_among(known))
    gaps = {"", *MISSING_WORDS, *_MISSING_TO_PANDAS}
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
