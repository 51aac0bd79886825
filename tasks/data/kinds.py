"""What kind of column is this? Judged by its name and its values, in whatever order they come."""

import re
import shlex
from typing import NamedTuple

import numpy as np
import pandas as pd

from .cells import counted
from .dates import is_date
from .numerals import Numbers, numbers_of
from .schema import Kind
from .spellings import category_of, spellings_of

NEARLY_ALL = 0.9
MANY_VALUES = 10
"""Fewer distinct values than this say nothing by being distinct, or by being consecutive."""
MANY_TEXTS = 20
FEW_TYPOS = 3
WORDS_IN_FREE_TEXT = 5

_IDENTIFIER_NAME = re.compile(
    r"(?i:^(|#|no\.?|nr\.?|index|idx|key|row|row.?(names?|num(ber)?|no|id)|unnamed: ?\d+)$"
    r"|(^|[\W_])(id|uuid|guid|identifier)$|^id[\W_]"
    r"|(serial|account|record|case|code|customer|order|invoice|patient)[\W_]?(number|no\.?|id)$)"
    r"|[a-z](Id|ID)$"
)


class Guess(NamedTuple):
    kind: Kind
    notice: str | None = None


def guess_kind(name: str, column: pd.Series, decimal: str, keep_all: bool = False) -> Guess:
    """The column's kind. With `keep_all`, it is numeric or categorical."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return Guess("categorical") if keep_all else _guess_from_text(name, column)
    numbers = numbers_of(column, decimal)
    if numbers.stray.any():
        if keep_all:
            return Guess("categorical")
        return _guess_from_mixture(name, column, numbers)
    values = numbers.values[~np.isnan(numbers.values)]
    if not len(values) and not keep_all:
        return _guess_from_text(name, column)
    if not keep_all and _are_serial_numbers(name, column, values):
        return _left_out(name, "identifier", "it numbers or identifies the rows", "--numeric")
    if infinite := int(np.isinf(values).sum()):
        notice = f"Column {name!r} has {counted(infinite, 'infinite value')}, read as missing."
        return Guess("numeric", notice)
    return Guess("numeric")


def _are_serial_numbers(name: str, column: pd.Series, values: np.ndarray) -> bool:
    if not (np.isfinite(values) & (values == np.floor(values))).all():
        return False
    if _IDENTIFIER_NAME.search(name):
        # Counted as text, since long identifiers collide as floats.
        return len(spellings_of(column).texts) >= NEARLY_ALL * len(values)
    # Measurements can all differ too, but they do not fill a range without a gap.
    return MANY_VALUES <= len(column) == np.ptp(values) + 1 == len(np.unique(values))


def _guess_from_mixture(name: str, column: pd.Series, numbers: Numbers) -> Guess:
    """Tell measurements with a typo from categories such as 1, 2, 3+."""
    values = numbers.values[~np.isnan(numbers.values)]
    if len(values) <= numbers.stray.sum():
        return _guess_from_text(name, column)
    words = sorted(spellings_of(column.iloc[numbers.stray]).texts)
    measured = len(np.unique(values)) >= MANY_VALUES and not _IDENTIFIER_NAME.search(name)
    if measured and len(words) <= FEW_TYPOS:
        return Guess("numeric")  # Converting it then points at the cell.
    guess = _guess_from_text(name, column)
    if guess.kind != "categorical":
        return guess
    notice = (
        f"Column {name!r} mixes numbers with text such as {words[0][:40]!r}, so it is read as "
        f"categories. If it is a measurement, --numeric {shlex.quote(name)} finds the bad cells."
    )
    return Guess("categorical", notice)


def _guess_from_text(name: str, column: pd.Series) -> Guess:
    spellings = spellings_of(column)
    present = np.array([category_of(text) is not None for text in spellings.texts], bool)
    texts = [text for text, kept in zip(spellings.texts, present, strict=True) if kept]
    counts = spellings.counts[present]
    filled = counts.sum()
    if not filled:
        return _left_out(name, "empty", "it has no values", "--numeric")
    if counts[[is_date(text) for text in texts]].sum() >= NEARLY_ALL * filled:
        return _left_out(name, "date", "it holds dates", "--numeric", " as days since 1970")
    many = len(texts) >= MANY_TEXTS
    words = np.average([text.count(" ") + 1 for text in texts], weights=counts)
    if many and words >= WORDS_IN_FREE_TEXT and 2 * len(texts) > filled:
        return _left_out(name, "text", "it holds free text", "--categorical")
    if len(texts) >= NEARLY_ALL * filled and (many or _IDENTIFIER_NAME.search(name)):
        return _left_out(name, "identifier", "its values hardly repeat", "--categorical")
    return Guess("categorical")


def _left_out(name: str, kind: Kind, reason: str, flag: str, how: str = "") -> Guess:
    notice = f"Left out column {name!r}: {reason}. To use it{how}, pass {flag} {shlex.quote(name)}."
    return Guess(kind, notice)
