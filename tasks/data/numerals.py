"""Read numbers as people write them: 1234.5, 1,234.5, 1 234,5, $12, 7%, (12) and 12-."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from ...configs.errors import InputError
from .spellings import BLANKS, MISSING_WORDS, PADDING, compute, encode

# Among numbers these can only mean "no value", though among words `None` is a category.
NO_NUMBER = frozenset(
    {word.lower() for word in BLANKS | MISSING_WORDS}
    | {"none", "nil", "missing", "unknown", "n.a.", ".", "-", "--", "–", "—"}
)
OTHER_MARK = {".": ",", ",": "."}

_NO_NUMBER = pa.array(sorted(NO_NUMBER), pa.large_string())
_GAPS = pa.array(sorted(BLANKS | MISSING_WORDS), pa.large_string())
_PROBED_ROWS = 1_000
_CURRENCY = "^([+-]?)[$€£¥₹] ?| ?[$€£¥₹]$"
# Accounts put a negative in brackets, and ledgers put its sign last: $(12), (7)%, 12-, 12 €-.
_AMOUNT = r"([$€£¥₹]? ?[.,]?\d[\d.,'’ ]*?) ?([%$€£¥₹]?)"
_NEGATIVES = (
    (rf"^[$€£¥₹]? ?\( ?{_AMOUNT} ?\) ?([%$€£¥₹]?)$", r"-\1\2\3"),
    (rf"^{_AMOUNT} ?- ?([$€£¥₹]?)$", r"-\1\2\3"),
)


def _grammar(decimal: str) -> str:
    """Return the pattern of a number with this decimal mark, for both `re` and Arrow."""
    thousands = f"[{OTHER_MARK[decimal]} '’]"
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{thousands}\d{{3}})+)"
    digits = rf"(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)"
    return rf"^[+-]?(?:{digits}(?:e[+-]?\d+| ?%)?|inf|infinity)$"


GRAMMAR = {decimal: _grammar(decimal) for decimal in OTHER_MARK}
_EITHER_GRAMMAR = re.compile("|".join(GRAMMAR.values()))


class Numbers(NamedTuple):
    """A column read as numbers, with a mark on each cell that could not be."""

    values: np.ndarray
    """NaN where a cell is missing or stray. It may be read-only."""
    stray: np.ndarray
    """True where a cell holds text that is not a number."""


def is_number(text: str) -> bool:
    """Return whether one cell is a number, with either decimal mark."""
    for negative, signed in _NEGATIVES:
        text = re.sub(negative, signed, text)
    return bool(_EITHER_GRAMMAR.match(re.sub(_CURRENCY, r"\1", text.strip()).lower()))


def numbers_of(column: pd.Series, decimal: str) -> Numbers:
    """Return the column's numbers, correctly rounded so that every format gives the same bits.

    A duration is read as its seconds.

    >>> numbers = numbers_of(pd.Series(["1,234.5", "(12)", "7%", "NA", "many"]), ".")
    >>> numbers.values.tolist()
    [1234.5, -12.0, 0.07, nan, nan]
    >>> numbers.stray.tolist()
    [False, False, False, False, True]
    """
    if column.dtype.kind in "iuf":
        return Numbers(_widened(column), np.zeros(len(column), bool))
    if column.dtype.kind == "m":
        return Numbers(_widened(column.dt.total_seconds()), np.zeros(len(column), bool))
    if decimal == "." and (plain := _plain_numbers(column)) is not None:
        return Numbers(plain, np.zeros(len(column), bool))
    codes, texts = encode(column)
    values, stray = _parse(texts, decimal)
    if stray.any():
        # A table pasted together from two sources can have a column with the other mark.
        other = _parse(texts, OTHER_MARK[decimal])
        if not other.stray.any():
            values, stray = other
    return Numbers(values[codes], stray[codes])


def _plain_numbers(column: pd.Series) -> np.ndarray | None:
    """Cast a long column of plain numbers directly, or return None if it holds anything else.

    Measurements hardly repeat, so finding their distinct texts first takes four times as long.
    """
    if not isinstance(column.dtype, pd.StringDtype) or len(column) <= _PROBED_ROWS:
        return None
    texts = pa.array(column.array, pa.large_string())
    probe = texts[:_PROBED_ROWS]  # it goes first, because a cast reads on after its first failure
    # Looking for gaps takes as long as the cast, so it is put off if the first rows have none.
    if _cast(probe) is not None and (values := _cast(texts)) is not None:
        return values
    return None if _cast(_without_gaps(probe)) is None else _cast(_without_gaps(texts))


def _without_gaps(texts: pa.Array) -> pa.Array:
    return compute.if_else(compute.is_in(texts, _GAPS), None, texts)


def _cast(texts: pa.Array) -> np.ndarray | None:
    try:
        values = np.asarray(texts.cast(pa.float64()))
    except pa.ArrowInvalid:
        return None
    return values if np.isnan(values).sum() == texts.null_count else None  # Arrow also reads -nan


def _widened(column: pd.Series) -> np.ndarray:
    values = column.to_numpy(np.float64, na_value=np.nan)
    if column.dtype.kind == "f" and getattr(column.dtype, "itemsize", 8) == 4:
        # A single-precision 0.1 is saved as the text 0.1, and not as 0.10000000149.
        return pa.array(values.astype(np.float32)).cast(pa.string()).cast(pa.float64()).to_numpy()
    return values


def _parse(texts: pa.Array, decimal: str) -> Numbers:
    if decimal == ".":
        try:
            return Numbers(texts.cast(pa.float64()).to_numpy(), np.zeros(len(texts), bool))
        except pa.ArrowInvalid:
            pass  # Not all plain numbers, so look at each.
    texts = _undecorated(texts)
    valid = compute.match_substring_regex(texts, GRAMMAR[decimal])
    plain = compute.replace_substring_regex(texts.filter(valid), f"[{OTHER_MARK[decimal]} '’]", "")
    plain = compute.replace_substring(compute.replace_substring(plain, ",", "."), "%", "e-2")
    found = valid.to_numpy(zero_copy_only=False)
    values = np.full(len(texts), np.nan)
    values[found] = plain.cast(pa.float64()).to_numpy()
    missing = compute.is_in(texts, _NO_NUMBER).to_numpy(zero_copy_only=False)
    return Numbers(values, ~found & ~missing)


def _undecorated(texts: pa.Array) -> pa.Array:
    """Remove padding, currency signs and full-width digits, and put a plain minus sign first."""
    if not compute.all(compute.string_is_ascii(texts)).as_py():
        # Normalising would turn 10² into 102, so such characters are made plainly unreadable.
        texts = compute.replace_substring_regex(texts, r"\p{No}", "^")
        texts = compute.replace_substring(compute.utf8_normalize(texts, "NFKC"), "−", "-")
    texts = compute.ascii_lower(compute.utf8_trim(texts, PADDING))
    if compute.any(compute.match_substring_regex(texts, r"\)|- ?[$€£¥₹]?$")).as_py():
        for negative, signed in _NEGATIVES:
            texts = compute.replace_substring_regex(texts, negative, signed)
    return compute.replace_substring_regex(texts, _CURRENCY, r"\1")


def find_decimal(columns: Sequence[pa.Array], separator: str) -> tuple[str, list[str]]:
    """Return the decimal mark of a file's columns, and notices about it.

    The cells that allow only one mark decide by majority. If there are none, a comma marks
    thousands in a comma-separated file. In any other file it raises InputError.
    """
    parts = [part for column in columns for part in getattr(column, "chunks", [column])]
    cells = pa.chunked_array(parts, pa.large_string())
    if separator != ";" and not compute.any(compute.match_substring(cells, ",")).as_py():
        return ".", []
    texts = _undecorated(cells.unique())
    texts = texts.filter(compute.match_substring_regex(texts, "[.,]"))
    point, comma = (
        compute.match_substring_regex(texts, GRAMMAR[mark]).to_numpy(zero_copy_only=False)
        for mark in ".,"
    )
    if (point != comma).any():
        return ("," if (comma & ~point).sum() > (point & ~comma).sum() else "."), []
    undecided = texts.filter(point).to_pylist()
    if not undecided:
        return ".", []
    example = next((text for text in undecided if "," in text), undecided[0])
    if "," in example and separator != ",":
        raise InputError(
            f"The comma in {example!r} could mark decimals or thousands, and no other number "
            "settles it. Pass --decimal , for decimals, or --decimal . for thousands."
        )
    like = "1,250" if "," in example else "1.250"  # A notice is stored, so it quotes no cell.
    return ".", [f"Read numbers like {like} as {like.replace(',', '')}. If not, pass --decimal ,"]
