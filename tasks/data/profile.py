"""Record what the training features looked like, and warn when later rows are unlike them.

A profile is stored with the model, so it must hold no value that is rare enough to point to a
person. `common_values` is the rule for that, here and wherever else values are stored.
"""

import math
from collections.abc import Container, Iterator
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from .features import Features
from .schema import ColumnProfile

_FEWEST_ROWS = 10
_FEWEST_ROWS_OF_A_SMALL_TABLE = 5  # where ten would hide ordinary categories
_SMALL_TABLE = 500
_TRUTHS = frozenset({"False", "True", "0", "1"})  # These say nothing about anyone.

_MOST_WORDS = 1_000
_MOST_UNLISTED = 0.1  # of the rows; with more, rows like the training rows would be a surprise
_MOST_COLUMNS = 1_000
_SMALLEST_RANGE = 1e-300  # a step for a smaller one would be 0
_SURPRISING_SHARE, _MORE_GAPS = 0.2, 0.4
_TRUTH_SPELLINGS = ({"0": "False", "1": "True"}, {"False": "0", "True": "1"})
_ADVICE = "Check the columns and their spellings: the bound may not cover these rows."


def common_values(column: pd.Series) -> list[Any]:
    """Return the values that enough rows share for them to be stored, sorted.

    A replay applies this rule again, so it is part of the bundle's format.

    >>> common_values(pd.Series(["Bern"] * 5 + ["ann@example.org"]))
    ['Bern']
    """
    fewest = _FEWEST_ROWS_OF_A_SMALL_TABLE if len(column) < _SMALL_TABLE else _FEWEST_ROWS
    counts = column.value_counts()
    values: list[Any] = counts.index.tolist()
    pairs = zip(values, counts.tolist(), strict=True)
    return sorted(value for value, count in pairs if count >= (1 if value in _TRUTHS else fewest))


def profile_of(features: Features, free_text: Container[str] = ()) -> dict[str, ColumnProfile]:
    """Return each feature's share of gaps, and its range or words. A sparse matrix has none.

    No value is listed for the columns in `free_text`, however common it is.
    """
    if not isinstance(features, pd.DataFrame):
        return {}
    profile = {}
    for name, column in features.iloc[:, :_MOST_COLUMNS].items():
        present = column.dropna()
        span = words = None
        if column.dtype == "category":
            words = None if name in free_text else _usual_words(column)
        elif len(present):
            span = _rounded_outwards(float(np.min(present)), float(np.max(present)))
        missing = 1 - len(present) / len(column)
        profile[str(name)] = ColumnProfile(missing=missing, span=span, words=words)
    return profile


def as_trained(features: Any, profile: dict[str, ColumnProfile]) -> Features:
    """Return the features with booleans spelt as in training: True and False, or 1 and 0."""
    for name, known in profile.items():
        for spelling in _TRUTH_SPELLINGS:
            if known.words and set(known.words) <= set(spelling.values()):
                words = features[name].astype("str").replace(spelling)
                features = features.assign(**{name: words.astype("category")})
    return features


def surprise(
    features: Features, profile: dict[str, ColumnProfile], *, quote_rare: bool = False
) -> str | None:
    """Return a warning of how these rows plainly differ from the training rows, or None.

    With `quote_rare`, which is for a message that is not stored, any value may be its example.
    """
    found = list(islice(_surprises(features, profile, quote_rare), 5))
    return " ".join([*found, _ADVICE]) if found else None


def _usual_words(column: pd.Series) -> tuple[str, ...] | None:
    """Return the common words, or None if other words than these would be nothing unusual."""
    words = common_values(column)
    unlisted = column.notna() & ~column.isin(words)
    return tuple(words) if len(words) <= _MOST_WORDS and unlisted.mean() <= _MOST_UNLISTED else None


def _rounded_outwards(low: float, high: float) -> tuple[float, float]:
    """Widen a range to about two digits, since each end is a single row's value."""
    if not _SMALLEST_RANGE < high - low < math.inf:
        return low, high
    step = 10.0 ** (math.floor(math.log10(high - low)) - 1)
    return math.floor(low / step) * step, math.ceil(high / step) * step


def _surprises(features: Any, profile: dict[str, ColumnProfile], quote_rare: bool) -> Iterator[str]:
    for name, known in profile.items():
        column = features[name].array
        strange = np.flatnonzero(_is_strange(column, known))
        if len(strange) > _SURPRISING_SHARE * len(column):
            share = len(strange) / len(column)
            values = pd.Series(column[strange])
            examples = values.head(1).tolist() if quote_rare else common_values(values)
            such_as = f", such as {examples[0]!r}" if examples else ""
            yield f"{share:.0%} of {name!r} is unlike its training values{such_as}."
        elif len(column) >= 10 and (gaps := column.isna().mean()) > known.missing + _MORE_GAPS:
            yield f"{gaps:.0%} of {name!r} is missing, against {known.missing:.0%} in training."


def _is_strange(column: Any, known: ColumnProfile) -> np.ndarray:
    """Mark the values that are new words, or lie far outside the training range.

    It takes an array, since a step of pandas on each column would outweigh a prediction.
    """
    if known.words is not None:
        words = set(known.words)
        is_new = [word not in words for word in column.categories.tolist()]
        return np.array([*is_new, False])[column.codes]  # the code of a gap is -1
    if known.span is None:
        return np.zeros(len(column), bool)
    low, high = known.span
    values = np.asarray(column)
    return (values < 2 * low - high) | (values > 2 * high - low)
