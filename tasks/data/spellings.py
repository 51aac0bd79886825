"""A column as the distinct texts in it, so that each is interpreted once, whatever the format."""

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
    """Row `i` holds `texts[codes[i]]`. A cell with no value holds the empty text."""

    codes: np.ndarray
    texts: list[str]

    @property
    def counts(self) -> np.ndarray:
        return np.bincount(self.codes, minlength=len(self.texts))

    def categories(self, rename: Callable[[str], str | None]) -> pd.Series:
        """The column as sorted categories. Texts renamed alike merge, and None is missing."""
        renamed = pd.Categorical(pd.array([rename(text) for text in self.texts], dtype="str"))
        return pd.Series(renamed.take(self.codes))


def spellings_of(column: pd.Series) -> Spellings:
    """The column's texts, without the differences that cannot be seen: padding, accent forms."""
    codes, written = encode(column)
    tidied = [
        unicodedata.normalize("NFC", text.strip(PADDING).replace("\xa0", " "))
        for text in written.to_pylist()
    ]
    merged = pa.array(tidied, pa.large_string()).dictionary_encode()
    return Spellings(merged.indices.to_numpy()[codes], merged.dictionary.to_pylist())


def encode(column: pd.Series) -> tuple[np.ndarray, pa.Array]:
    """Each row's index into an array of the texts as written."""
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
    encoded = (texts.fill_null("") if texts.null_count else texts).dictionary_encode()
    return encoded.indices.to_numpy(), encoded.dictionary


def text_of(value: object) -> str:
    """A typed value as a text file would hold it."""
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
    """What two spellings of one value have in common: `+1` and `True`, or `Yes` and `YES.`."""
    try:
        return float(text)
    except ValueError:
        folded = unicodedata.normalize("NFKC", text).casefold().rstrip(".")
        return TRUTHS.get(folded.capitalize(), folded)


def look_alikes(texts: Iterable[str]) -> list[str]:
    """The first set of texts that may be one value spelt in several ways, or none."""
    alike: dict[str | float, list[str]] = {}
    for text in sorted(texts):
        alike.setdefault(meaning_of(text), []).append(text)
    # Single letters are codes, in which case usually matters.
    return next((same for same in alike.values() if len(same) > 1 and len("".join(same)) > 2), [])


def category_of(text: str) -> str | None:
    """A feature's category: one name for the ways in which programs write the same value."""
    if text in BLANKS or text in MISSING_WORDS:
        return None
    if text.capitalize() in TRUTHS:
        return text.capitalize()
    whole = text.removesuffix(".0")
    return whole if whole.removeprefix("-").isdecimal() else text
