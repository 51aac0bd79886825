"""Recognise dates in the ways that people write them, and convert them to numbers."""

import heapq
import re
import warnings
import zlib

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from ...configs.errors import InputError
from .spellings import Spellings, category_of, compute, encode, spellings_of
from .stamps import likeliest_days, read_stamps

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAYS = (
    r"(?:1[6-9]|2\d)\d\d[-/.][01]?\d[-/.][0-3]?\d",
    r"[0-3]?\d[-/.][0-3]?\d[-/.]\d{4}",
    r"[0-3]?\d/[0-3]?\d/\d\d",
    rf"[0-3]?\d[- ]{_MONTH}[- ,]+\d\d(?:\d\d)?",
    rf"{_MONTH} [0-3]?\d,? \d{{4}}",
)
_DATE = re.compile(rf"(?:{'|'.join(_DAYS)})(?:[T ,]+\d\d?:\d\d.{{0,20}})?", re.IGNORECASE)
_MONTHS = re.compile(r"(?:19|20)\d\d-[01]\d")
_TIME_NAME = re.compile(
    r"(?i:(^|[\W_])(date|datetime|timestamp|epoch|ts)($|[\W_])|ed[\W_]at$)|[a-z]Date$"
)
_PACKED_DAY = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])")
_CODE = re.compile(r"-?[\d.,]+|\d\d?-\d\d?-\d\d")
"""Such as 2024.01 or 1.2.10, which are more often numbers, versions or codes than dates."""
_PROBED_CELLS = 30
_EPOCH = pd.Timestamp(0, unit="s", tz="UTC")


def is_date(text: str) -> bool:
    """Return whether a text is written like a date. It need not be a real day.

    >>> is_date("31 Jan 2024"), is_date("2024-02-31"), is_date("2024")
    (True, True, False)
    """
    return bool(_DATE.fullmatch(text))


def days_of(name: str, spellings: Spellings) -> np.ndarray | None:
    """Return each row's days since 1970, or None if this is not a column of dates.

    Raises InputError if a date is no real day, or the dates could start with the day or the month.
    """
    dates = sorted(text for text in spellings.texts if category_of(text) is not None)
    if not dates or not all(_is_date_or_month(text) for text in dates):
        return None
    readings = [_days(dates, layout) for layout in _layouts(dates[0])]
    readings = [days for days in readings if not np.isnan(days).any()]
    if not readings:
        raise InputError(
            f"The dates in column {name!r} are not all real days, written one way. "
            "Write them as 2024-01-31, or do without the column."
        )
    if not np.array_equal(readings[0], readings[-1]):
        raise InputError(
            f"The dates in column {name!r}, such as {dates[0]!r}, could start with the day or "
            "the month. Write them as 2024-01-31, or do without the column."
        )
    by_text = pd.Series(readings[0], index=dates)
    return by_text.reindex(spellings.texts).to_numpy()[spellings.codes]


def feature_days(name: str, spellings: Spellings) -> np.ndarray | None:
    """Return `days_of`, on which stored models rely, or else the days of any other time stamps."""
    try:
        days = days_of(name, spellings)
    except InputError:
        if (times := read_stamps(name, spellings)) is None:
            raise
        return times.days
    if days is None and are_stamps(spellings.texts) and (times := read_stamps(name, spellings)):
        return times.days
    return days


def are_stamps(texts: list[str], share: float = 0.5) -> bool:
    """Return whether more than this share of the texts are time stamps, in any spelling.

    >>> are_stamps(["2024Q1", "2024Q2"]), are_stamps(["Q1", "Q2"]), are_stamps(["May", "June"])
    (True, False, False)
    """
    # A sample by checksum is a fair one, and the order of the rows has no say in it.
    present = (text for text in texts if category_of(text) is not None)
    probe = heapq.nsmallest(_PROBED_CELLS, present, key=lambda text: zlib.crc32(text.encode()))
    likely = [text for text in probe if re.search(r"\d\d", text) and not _CODE.fullmatch(text)]
    enough = share * len(probe)
    return len(likely) > enough and bool(np.isfinite(likeliest_days(likely)).sum() > enough)


def times_of(name: str, column: pd.Series) -> np.ndarray | None:
    """Return numbers that put the rows in time order, or None if the column holds no times.

    A row with no time gets NaN. This only serves a check, so unlike `days_of` it takes the
    likeliest reading and never refuses.
    """
    if _TIME_NAME.search(name) or _are_numbered_dates(name, column):
        numbers = np.asarray(pd.to_numeric(column.astype(object), errors="coerce"), np.float64)
        if np.isfinite(numbers).mean() > 0.5:  # seconds since 1970, 20240131, a sheet's serials
            return numbers
    if column.dtype.kind in "biuf":
        return None
    codes, written = encode(column)
    present = column.loc[np.asarray(compute.not_equal(written, ""))[codes]]
    probe = spellings_of(present.iloc[:_PROBED_CELLS]).texts
    dates = [text for text in probe if _is_date_or_month(text)]
    layouts = (*_layouts(dates[0]), "mixed")[:2] if 2 * len(dates) > len(probe) else ()
    if not layouts and not are_stamps(probe):
        return None
    spellings = spellings_of(column)
    readings = [_days(spellings.texts, layout) for layout in layouts]
    readings.append(likeliest_days(spellings.texts))
    return min(readings, key=lambda days: np.isnan(days).sum())[spellings.codes]


def _is_date_or_month(text: str) -> bool:
    return is_date(text) or bool(_MONTHS.fullmatch(text))


def _are_numbered_dates(name: str, column: pd.Series) -> bool:
    """Return whether its values are days like 20240131, or moments in seconds since 1970."""
    head = pd.Series(pd.to_numeric(column.head(_PROBED_CELLS).astype(object), errors="coerce"))
    if not len(numbers := head.dropna().to_numpy(np.float64)):
        return False
    if all(_PACKED_DAY.fullmatch(f"{number:.10g}") for number in numbers):
        return True
    # Many other numbers are that large, so these need a name too. They may be milliseconds.
    is_recent = any(((numbers / unit >= 1e9) & (numbers / unit < 3e9)).all() for unit in (1, 1e3))
    return is_recent and bool(re.search("time|when|day", name, re.IGNORECASE))


def _layouts(date: str) -> list[str]:
    """Return the formats that a column with this date could be written in."""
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


def _days(dates: list[str], layout: str) -> np.ndarray:
    """Return the days since 1970, with NaN for a text that does not fit the layout."""
    with warnings.catch_warnings(action="ignore"):
        moments = pd.to_datetime(dates, format=layout, utc=True, errors="coerce")
    return np.asarray((moments - _EPOCH) / pd.Timedelta(days=1), np.float64)
