"""Read what a model answered as the classes of a table."""

import shlex
from collections.abc import Iterable
from decimal import Decimal, InvalidOperation
from functools import lru_cache

import pandas as pd

from ...configs.errors import InputError, listed
from .cells import folded
from .schema import Schema
from .spellings import BLANKS, MISSING_WORDS, TRUTHS, meaning_of, spellings_of

_TRUTH_WORDS = {1.0: ("yes", "y", "positive"), 0.0: ("no", "n", "negative")}


def classes_meant(answers: Iterable[str], schema: Schema) -> dict[str, str]:
    """Return the class of each answer that has one: by the map, or by being that class.

    Programs save 1 as 1.0 and true as TRUE, so numbers and truths count by their value.
    """
    known = {name: name for name in schema.classes} | schema.answer_map
    by_value: dict[object, set[str]] = {}
    for answer, name in known.items():
        by_value.setdefault(_value_of(answer), set()).add(name)
    meant = {}
    for answer in answers:
        names = {known[answer]} if answer in known else by_value.get(_value_of(answer), set())
        if len(names) == 1:
            meant[answer] = min(names)
    return meant


def answers_in(column: pd.Series, schema: Schema) -> pd.Series:
    """Return a column of answers as categories, with NaN for an empty one.

    An answer that is no class stays as it was written. Raises InputError if only its spelling
    keeps it from being one, since counting it as wrong would misjudge the model.
    """
    spellings = spellings_of(column)
    meant = classes_meant(spellings.texts, schema)
    others = [text for text in spellings.texts if text not in meant and not _is_gap(text)]
    if respelt := {text: name for text in others if (name := _likely_class(text, schema))}:
        pairs = ",".join(f"{text}={name}" for text, name in sorted(respelt.items()))
        raise InputError(
            f"Column {column.name!r} answers {listed(sorted(respelt))}, and the labels are "
            f"{listed(schema.classes)}. If those are the same, spell them alike, or certify with "
            f"--map {shlex.quote(pairs)}."
        )
    return spellings.categories(
        lambda text: meant.get(text, None if _is_gap(text) else text) or None
    )


def _value_of(text: str) -> object:
    try:
        return Decimal(text).normalize() if text.strip("+-")[:1].isdecimal() else _truth_or(text)
    except InvalidOperation:
        return text


def _truth_or(text: str) -> object:
    return (text.capitalize(),) if text.capitalize() in TRUTHS else text


def _is_gap(text: str) -> bool:
    return text in BLANKS or text in MISSING_WORDS


def _likely_class(answer: str, schema: Schema) -> str | None:
    """Return the class that differs from this answer only in case, spacing or a word for true."""
    return _by_gist(schema.classes).get(_gist(answer))


@lru_cache(maxsize=4)
def _by_gist(classes: tuple[str, ...]) -> dict[object, str]:
    return {_gist(name): name for name in classes}


def _gist(text: str) -> object:
    meaning = meaning_of(text.strip("\"'`*!. "))
    if not isinstance(meaning, str):
        return meaning
    truths = (value for value, words in _TRUTH_WORDS.items() if meaning in words)
    return next(truths, folded(meaning))
