"""Read a column as text, and say which spellings are the same value or a missing one.

A column is reduced to its distinct texts, so each is interpreted once, whatever the file's format.
"""

import datetime
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute

# PyArrow generates its compute functions on import, where no type checker can see them.
compute: Any = pyarrow.compute

BLANKS = frozenset({"", "?"})
"""Missing in every column, the target included."""

FORMULA_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!")
MISSING_WORDS = frozenset(
    {"NA", "N/A", "n/a", "NaN", "nan", "NAN", "NaT", "NULL", "null", "<NA>", "\\N", *FORMULA_ERRORS}
)
"""Missing in a feature, but possibly a class in the target."""

TRUTHS = {"False": 0.0, "True": 1.0}
PADDING = " \t\r\n\0\xa0\u200b\u202f\u3000\ufeff"


@dataclass(frozen=True)
class Spellings:
    """A column in which row `i` holds `texts[codes[i]]`. A gap holds the empty text."""

    codes: np.ndarray
    texts: list[str]

    @property
    def counts(self) -> np.ndarray:
        """Return how many rows hold each of the texts."""
        return np.bincount(self.codes, minlength=len(self.texts))

    def categories(self, rename: Callable[[str], str | None]) -> pd.Series:
        """Return the column as sorted categories, each text under the name `rename` gives it.

        Texts that are renamed alike merge, and one renamed to None is missing.
        """
        renamed = pd.Categorical(pd.array([rename(text) for text in self.texts], dtype="str"))
        return pd.Series(renamed.take(self.codes))


def spellings_of(column: pd.Series) -> Spellings:
    """Return the column's texts, less invisible differences such as padding and accent forms."""
    codes, written = encode(column)
    tidied = [
        unicodedata.normalize("NFC", text.strip(PADDING).replace("\xa0", " "))
        for text in written.to_pylist()
    ]
    merged = pa.array(tidied, pa.large_string()).dictionary_encode()
    return Spellings(merged.indices.to_numpy()[codes], merged.dictionary.to_pylist())


def encode(column: pd.Series) -> tuple[np.ndarray, pa.Array]:
    """Return each row's code, and the array of texts as written that the codes index."""
    if isinstance(column.dtype, pd.StringDtype):
        texts = pa.array(column.array, pa.large_string())
    elif column.dtype == object:
        # Not factorised first, since Python holds True and 1 equal, and cannot hash a list.
        texts = pa.array([text_of(value) for value in column], pa.large_string())
    else:
        codes, values = pd.factorize(column, use_na_sentinel=False)
        # An array, unlike an index, yields a float32 as itself, and so with its own digits.
        return codes, pa.array(map(text_of, pd.Index(values).array), pa.large_string())
    if isinstance(texts, pa.ChunkedArray):
        texts = texts.combine_chunks()
    encoded = texts.fill_null("").dictionary_encode()
    return encoded.indices.to_numpy(), encoded.dictionary


def text_of(value: object) -> str:
    """Return a typed value as a text file would hold it.

    >>> text_of(1.0), text_of(None), text_of(datetime.datetime(2024, 1, 31))
    ('1', '', '2024-01-31')
    """
    if isinstance(value, str):
        return value
    if value is None or value is pd.NA or value is pd.NaT:
        return ""
    if isinstance(value, float | np.floating):
        # Spreadsheets, and integer columns with gaps, store 1 as 1.0.
        return "" if np.isnan(value) else str(value + 0).removesuffix(".0")
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return str(value)


def meaning_of(text: str) -> str | float:
    """Return what all the spellings of one value have in common.

    >>> meaning_of("+1") == meaning_of("True"), meaning_of("Yes") == meaning_of("YES.")
    (True, True)
    """
    try:
        return float(text)
    except ValueError:
        folded = unicodedata.normalize("NFKC", text).casefold().rstrip(".")
        return TRUTHS.get(folded.capitalize(), folded)


def look_alikes(texts: Iterable[str]) -> list[str]:
    """Return the first set of texts that may be one value spelt in several ways, or []."""
    alike: dict[str | float, list[str]] = {}
    for text in sorted(texts):
        alike.setdefault(meaning_of(text), []).append(text)
    # Single letters are codes, in which case usually matters.
    return next((same for same in alike.values() if len(same) > 1 and len("".join(same)) > 2), [])


def category_of(text: str) -> str | None:
    """Return the category that a text stands for in a feature, or None if it is missing.

    >>> [category_of(text) for text in ("1.0", "TRUE", "N/A", "Bern")]
    ['1', 'True', None, 'Bern']
    """
    if text in BLANKS or text in MISSING_WORDS:
        return None
    if text.capitalize() in TRUTHS:
        return text.capitalize()
    whole = text.removesuffix(".0")
    return whole if whole.removeprefix("-").isdecimal() else text
