"""Guess a column's kind: numeric, categorical, free text, identifier, date, list or empty.

A guess depends on the column's name and values, and never on the order of the rows.
"""

import re
import shlex
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...configs.errors import counted, listed
from .cells import quoting
from .dates import are_stamps, is_date
from .free_text import MANY_TEXTS, is_prose, is_wordy
from .numerals import numbers_of
from .profile import common_values
from .schema import Kind
from .spellings import TRUTHS, Spellings, category_of, look_alikes, spellings_of

NEARLY_ALL = 0.9
MANY_VALUES = 10
"""Fewer distinct values than this say nothing by being distinct, or by being consecutive."""
FEW_TYPOS = 3
RUNS_APART = 10
"""A counter's longest run has this many values for each time that it starts again."""

_NO_NAME = re.compile(r"|unnamed: ?\d+|level_\d+", re.IGNORECASE)
_ROW_NUMBER_NAME = re.compile(
    r"#|no\.?|nr\.?|index|idx|id|key|row|row.?(names?|num(ber)?|no|id)", re.IGNORECASE
)
_IDENTIFIER_NAME = re.compile(
    rf"(?i:^({_NO_NAME.pattern}|{_ROW_NUMBER_NAME.pattern})$"
    r"|(^|[\W_])(id|uuid|guid|identifier)$|^id[\W_]"
    r"|(serial|account|record|case|code|customer|order|invoice|patient)[\W_]?(number|no\.?|id)$)"
    r"|[a-z](Id|ID)$"
)
_QUANTITY = re.compile(r"-?\d[\d.,]* ?([^\d\s]{1,6})")


class Guess(NamedTuple):
    """A column's kind, with a notice if it is left out or something in it is in doubt."""

    kind: Kind
    notice: str | None = None
    flag: str | None = None
    """The flag that would use a column that is left out. The notice then leads up to it."""


def guess_kind(name: str, column: pd.Series, decimal: str) -> Guess:
    """Return the likeliest kind of a column whose numbers have this decimal mark.

    >>> guess_kind("price", pd.Series(["$12", "$7.50", "NA"]), ".").kind
    'numeric'
    >>> guess_kind("customer_id", pd.Series([17, 4, 230]), ".").kind
    'identifier'
    """
    if isinstance(column.dtype, pd.CategoricalDtype):
        return _guess_from_text(name, column)
    if column.dtype == object and isinstance(next(iter(column.dropna()), None), list | np.ndarray):
        return _guess_from_lists(name, column)
    numbers = numbers_of(column, decimal)
    values = numbers.values[~np.isnan(numbers.values)]
    if len(values) <= numbers.stray.sum():
        return _guess_from_text(name, column)
    if numbers.stray.any():
        return _guess_from_mixture(name, column, values, numbers.stray)
    if _are_serial_numbers(name, column, values):
        return _left_out(name, "identifier", "it numbers or identifies the rows", "--numeric")
    if infinite := int(np.isinf(values).sum()):
        notice = f"Column {name!r} has {counted(infinite, 'infinite value')}, read as missing."
        return Guess("numeric", notice)
    return Guess("numeric")


def guess_feature(name: str, column: pd.Series, decimal: str) -> Guess:
    """Guess only numeric or categorical, for a user's pipeline, which expects every column."""
    guess = guess_kind(name, column, decimal)
    if guess.kind == "numeric":
        return guess
    if isinstance(column.dtype, pd.CategoricalDtype) or guess.kind == "list":
        return Guess("categorical")
    if guess.kind != "categorical":
        return Guess("categorical" if numbers_of(column, decimal).stray.any() else "numeric")
    # Pipelines scale and multiply true and false, as pandas lets them.
    truths = {category_of(text) for text in spellings_of(column).texts} <= {*TRUTHS, None}
    return Guess("numeric") if truths else guess


def _are_serial_numbers(name: str, column: pd.Series, values: np.ndarray) -> bool:
    if not (np.isfinite(values) & (values == np.floor(values))).all():
        return False
    if _restarts(name, values):
        return True
    if _IDENTIFIER_NAME.search(name):
        # Counted as text, since long identifiers collide as floats.
        return len(spellings_of(column).texts) >= NEARLY_ALL * len(values)
    # Measurements can all differ too, but they do not fill a range without a gap.
    return MANY_VALUES <= len(column) == np.ptp(values) + 1 == len(np.unique(values))


def _restarts(name: str, values: np.ndarray) -> bool:
    """Return whether these are the row numbers of several tables, put one below the other.

    The high numbers then give away which table, and often which class, a row came from.
    """
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) < MANY_VALUES:
        return False
    if _NO_NAME.fullmatch(name):
        return True
    from_the_start = distinct[0] in (0, 1) and np.ptp(distinct) + 1 == len(distinct)
    if not from_the_start or (np.diff(counts) > 0).any():
        return False
    # Runs of equal length, such as the hours of whole days, are an ordinary feature.
    uneven = counts[0] > counts[-1] and len(distinct) >= RUNS_APART * counts[0]
    return uneven or bool(_ROW_NUMBER_NAME.fullmatch(name))


def _guess_from_mixture(
    name: str, column: pd.Series, values: np.ndarray, stray: np.ndarray
) -> Guess:
    """Tell measurements with a typo from categories such as 1, 2, 3+."""
    words = sorted(spellings_of(column.iloc[stray]).texts)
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
    is_common = words[0] in common_values(spellings_of(column).categories(category_of))
    return Guess("categorical", notice if is_common else quoting(notice, [words[0][:40]]))


def _guess_from_lists(name: str, column: pd.Series) -> Guess:
    cure = "To use their items, give each a column."
    if _guess_from_text(name, column).kind == "categorical":
        return Guess("categorical", f"Column {name!r} holds lists, each read as one value. {cure}")
    return Guess("list", f"Left out column {name!r}: it holds lists. {cure}")


def _guess_from_text(name: str, column: pd.Series) -> Guess:
    spellings = spellings_of(column)
    present = np.array([category_of(text) is not None for text in spellings.texts], bool)
    texts = [text for text, kept in zip(spellings.texts, present, strict=True) if kept]
    counts = spellings.counts[present]
    filled = counts.sum()
    if not filled:
        return Guess("empty", f"Left out column {name!r}: it has no values.")
    if counts[[is_date(text) for text in texts]].sum() >= NEARLY_ALL * filled:
        return _dates(name)
    guess = _guess_from_values(name, column, spellings, texts, counts)
    # Months, quarters and the like that repeat are useful categories, so they stay features.
    is_left_out = guess.kind in ("identifier", "text")
    return _dates(name) if is_left_out and are_stamps(texts, NEARLY_ALL) else guess


def _guess_from_values(
    name: str, column: pd.Series, spellings: Spellings, texts: list[str], counts: np.ndarray
) -> Guess:
    filled = counts.sum()
    is_declared = isinstance(column.dtype, pd.CategoricalDtype) and 2 * len(texts) <= filled
    if not is_declared and (guess := _guess_from_words(name, texts, counts)):
        return guess
    many = len(texts) >= MANY_TEXTS
    distinct = len(texts) >= NEARLY_ALL * filled and (many or _IDENTIFIER_NAME.search(name))
    if len(texts) >= MANY_VALUES and _share_a_unit(texts):
        notice = (
            f"Column {name!r} has units in its cells, such as {min(texts)!r}, so it is "
            f"{'left out' if distinct else 'categorical'}. Remove the units to use the numbers."
        )
        return Guess("identifier" if distinct else "categorical", quoting(notice, [min(texts)]))
    if distinct and 2 * sum(" " in text for text in texts) > len(texts):
        return _left_out(name, "identifier", "its values hardly repeat", "--text", " as free text")
    if distinct:
        return _left_out(name, "identifier", "its values hardly repeat", "--categorical")
    return Guess("categorical", _doubt_about_categories(name, spellings.categories(category_of)))


def _guess_from_words(name: str, texts: list[str], counts: np.ndarray) -> Guess | None:
    """Return the kind of a column of long and varied values, or None for any other column."""
    if not is_wordy(name, texts, counts):
        return None
    if is_prose(name, texts):
        notice = (
            f"Column {name!r} is read as free text. If it is written after the label is known, "
            f"leave it out with --drop {shlex.quote(name)}."
        )
        return Guess("free-text", notice)
    if 2 * len(texts) <= counts.sum():
        return None  # Names that repeat are categories.
    return _left_out(name, "text", "it looks like names, addresses or codes", "--text")


def _doubt_about_categories(name: str, column: pd.Series) -> str | None:
    values, common = column.cat.categories, common_values(column)
    if len(values) >= MANY_TEXTS and 2 * column.isin(common).sum() < column.count():
        return (
            f"Most rows have a value of {name!r} that few others share. Such values are not "
            "stored, and are read as missing, except by knn and by models of your own."
        )
    if alike := look_alikes(values):
        notice = (
            f"In column {name!r}, {listed(alike)} are separate categories. "
            "If they are one, spell them alike."
        )
        return quoting(notice, set(alike).difference(common))
    return None


def _share_a_unit(texts: list[str]) -> bool:
    units = {(quantity := _QUANTITY.fullmatch(text)) and quantity[1] for text in texts}
    return len(units) == 1 and None not in units


def _dates(name: str) -> Guess:
    return _left_out(name, "date", "it holds dates", "--numeric", " as days since 1970")


def _left_out(name: str, kind: Kind, reason: str, flag: str, how: str = "") -> Guess:
    return Guess(kind, f"Left out column {name!r}: {reason}. To use it{how}, pass", flag)
