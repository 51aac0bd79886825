"""Read the part of a time stamp that names a day, a week, a month or a quarter."""

import calendar
import datetime
import re
from contextlib import suppress

import numpy as np
import pandas as pd

from ...configs.errors import InputError

ISO = "%Y-%m-%d"
SHORT_MONTH = "%b-%y"
_IN_DIGITS = [
    mark.join((*order, year))
    for order in (("%d", "%m"), ("%m", "%d"))
    for mark in "/-."
    for year in ("%Y", "%y")
]
_IN_WORDS = ["%d %b %Y", "%d %b %y", "%b %d %Y", "%b %d %y", "%Y %b %d", "%b %Y", "%Y %b"]
FORMATS = (ISO, *_IN_DIGITS, *_IN_WORDS, SHORT_MONTH)
"""What a day can look like once it is tidied. Bundles record these, so none may be taken away."""

_MONTH_NAMES = {name.lower() for name in (*calendar.month_name[1:], "Sept")}
_YEARS = range(1600, 3000)
_EITHER_CENTURY = range(2050, 2069)
"""Short years are read as 1969 to 2068, but these are more likely to be the years before 1969."""
_MOST_OF_A_MONTH = 25
_PROBED_DAYS = 30


def readings_of(days: list[str]) -> dict[str, pd.DatetimeIndex]:
    """Return the days by each format that fits any of the first few, with NaT for a misfit.

    >>> list(readings_of(["03/11/2025"])), list(readings_of(["Q1 2024"])), readings_of(["May"])
    (['%d/%m/%Y', '%m/%d/%Y'], ['%Y-%m-%d'], {})
    """
    probe = [_tidied(day) for day in days[:_PROBED_DAYS]]
    if not any(probe):
        return {}
    marks = {_marks(day) for day in probe}  # Trying a format is slow, in a table of many columns.
    fitting = [
        form for form in FORMATS if _marks(form) in marks and _read(probe, form).notna().any()
    ]
    tidied = [_tidied(day) for day in days] if fitting else []
    return {form: _read(tidied, form) for form in fitting}


def settled_format(
    name: str, days: list[str], readings: dict[str, pd.DatetimeIndex], trained: str | None
) -> str:
    """Return the one format that these days are in. `trained` is that of the training table.

    Raises InputError if no format fits them all, or if it would be a guess.
    """
    cure = "Write them as 2024-01-31."
    whole = {form: read for form, read in readings.items() if not read.hasnans}
    if not whole:
        best = max(readings.values(), key=lambda read: read.notna().sum())
        raise InputError(
            f"The dates in column {name!r} are not all real days, written one way: "
            f"{days[int(best.isna().argmax())][:60]!r} does not fit. {cure}"
        )
    form, read = next(iter(whole.items()))
    # Those who write dates with dots put the day first.
    is_open = not ("." in form or all(read.equals(other) for other in whole.values()))
    if trained in _IN_DIGITS and form in _IN_DIGITS:
        alike = [own for own in whole if own[:2] == trained[:2]]
        if not alike:
            first, second = ("day", "month") if trained.startswith("%d") else ("month", "day")
            raise InputError(
                f"The dates in column {name!r} start with the {second}, and those of the training "
                f"table started with the {first}. Write them as that table did, or as 2024-01-31."
            )
        is_open = "." in form and "." not in trained and not read.equals(whole[alike[0]])
        form, read = alike[0], whole[alike[0]]
    if is_open:
        doubt = "could start with the day or the month"
    elif form.endswith("%y") and read.year.isin(_EITHER_CENTURY).any():
        doubt = "have short years that could be in either century"
    else:
        doubt = None if form == trained else _doubt_about_years(form, read)
    if doubt:
        raise InputError(f"The dates in column {name!r}, such as {min(days)!r}, {doubt}. {cure}")
    return form


def _doubt_about_years(form: str, read: pd.DatetimeIndex) -> str | None:
    """Say how a short year could be something else, unless the column rules that out.

    Nearly every 31/01/24 is a real day backwards too, so that alone cannot decide. But days run
    through the month where years stay nearly the same.
    """
    years = read.year % 100
    if not form.endswith("%y") or not ((years >= 1) & (years <= 31)).all():
        return None
    if form == SHORT_MONTH:
        could_be_days = _run_through_a_month(years, read.month)
        return "could end with a year or a day" if could_be_days else None
    if form == "%d %b %y":  # Databases and spreadsheets write this, so it takes evidence against.
        is_open = np.ptp(years) >= _MOST_OF_A_MONTH and years.nunique() > read.day.nunique()
    else:
        is_open = form.startswith("%d") and not (
            read.day.nunique() > years.nunique() and _run_through_a_month(read.day, read.month)
        )
        is_open = is_open and bool((years != read.day).any())
    return "could start with the day or the year" if is_open else None


def _run_through_a_month(numbers: pd.Index, months: pd.Index) -> bool:
    """Return whether these vary as days do: over most of a month, or within a single one."""
    return bool(np.ptp(numbers) >= (1 if months.nunique() == 1 else _MOST_OF_A_MONTH))


def _marks(text: str) -> str:
    return re.sub(r"[%\w]", "", text)


def _read(tidied: list[str], form: str) -> pd.DatetimeIndex:
    read = pd.DatetimeIndex(pd.to_datetime(tidied, format=form, errors="coerce"))
    years = read.year.to_numpy()
    return pd.DatetimeIndex(read.where((years >= _YEARS.start) & (years < _YEARS.stop)))


def _tidied(day: str) -> str:
    """Return the day as one of `FORMATS` would have it, or "" if it cannot be one."""
    day = day.lower()
    if not re.search(r"\d\d", day):  # pandas would read "today" in any format
        return ""
    if parts := re.fullmatch(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?:/\d{4}-\d\d-\d\d)?", day):
        return "-".join(parts.groups())  # pandas writes a week as its first and last days
    if parts := re.fullmatch(r"(\d{4})(\d\d)(\d\d)", day):
        return "-".join(parts.groups())
    year_first = re.sub(r"^(q[1-4]|\d\d)([-/. ]|(?<=q\d))(\d{4})$", r"\3-\1", day)
    if parts := re.fullmatch(r"(\d{4})[-/.m](\d\d)", year_first):
        return f"{parts[1]}-{parts[2]}-1"
    if parts := re.fullmatch(r"(\d{4})[-/ ]?q([1-4])", year_first):
        return f"{parts[1]}-{3 * int(parts[2]) - 2}-1"
    if parts := re.fullmatch(r"(\d{4})[- ]?w(\d\d?)(?:-?(\d))?", day):
        with suppress(ValueError):
            return str(datetime.date.fromisocalendar(*map(int, parts.groups("1"))))
    if not re.search("[a-z]", day):
        return day
    if not re.fullmatch(r"[a-z\d ,./'-]+", day):
        return ""
    words = re.findall(r"[a-z]+|\d+", re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", day))
    # "Jan 24", with a space, is more often a day without its year.
    mark = "-" if re.fullmatch(r"[a-z]+(-| ?')?\d\d", day) else " "
    return mark.join(word[:3] if word in _MONTH_NAMES else word for word in words)
