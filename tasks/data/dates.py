"""Dates: how to know one, and its value as a number of days."""

import re
import warnings

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from ...configs.errors import InputError
from .spellings import Spellings, category_of

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAYS = (
    r"(?:1[6-9]|2\d)\d\d[-/.][01]?\d[-/.][0-3]?\d",
    r"[0-3]?\d[-/.][0-3]?\d[-/.]\d{4}",
    r"[0-3]?\d/[0-3]?\d/\d\d",
    rf"[0-3]?\d[- ]{_MONTH}[- ,]+\d\d(?:\d\d)?",
    rf"{_MONTH} [0-3]?\d,? \d{{4}}",
)
_DATE = re.compile(rf"(?:{'|'.join(_DAYS)})(?:[T ,]+\d\d?:\d\d.{{0,20}})?", re.IGNORECASE)
_EPOCH = pd.Timestamp(0, unit="s", tz="UTC")


def is_date(text: str) -> bool:
    return bool(_DATE.fullmatch(text))


def days_of(name: str, spellings: Spellings) -> np.ndarray | None:
    """Each row's days since 1970, or None if this is not a column of dates."""
    dates = sorted(text for text in spellings.texts if category_of(text) is not None)
    if not dates or not all(map(is_date, dates)):
        return None
    readings = [days for layout in _layouts(dates[0]) if (days := _days(dates, layout)) is not None]
    if not readings:
        raise InputError(
            f"The dates in column {name!r} are not all real days, written one way. "
            "Write them as 2024-01-31, or leave the column out with --drop."
        )
    if not np.array_equal(readings[0], readings[-1]):
        raise InputError(
            f"The dates in column {name!r}, such as {dates[0]!r}, could start with the day or "
            "the month. Write them as 2024-01-31, or leave the column out with --drop."
        )
    by_text = pd.Series(readings[0], index=dates)
    return by_text.reindex(spellings.texts).to_numpy()[spellings.codes]


def _layouts(date: str) -> list[str]:
    """The formats that a column with this date could be written in."""
    if date[:4].isdecimal():
        return ["ISO8601"]
    if short := re.fullmatch(r"\d\d?([-/ ])(\d\d?|[A-Za-z]{3})\1\d\d", date):
        # pandas guesses nothing for a year of two digits.
        orders = [("%d", "%m"), ("%m", "%d")] if short[2].isdecimal() else [("%d", "%b")]
        return [short[1].join([*order, "%y"]) for order in orders]
    with warnings.catch_warnings(action="ignore"):
        guesses = [guess_datetime_format(date, dayfirst=first) for first in (True, False)]
    layouts = [layout for layout in guesses if layout]
    # Those who write dates with dots put the day first.
    return layouts[:1] if re.match(r"\d+\.", date) else layouts


def _days(dates: list[str], layout: str) -> np.ndarray | None:
    try:
        moments = pd.to_datetime(dates, format=layout, utc=True)
    except ValueError:
        return None
    return np.asarray((moments - _EPOCH) / pd.Timedelta(days=1), np.float64)
