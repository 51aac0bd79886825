"""Read time stamps as people write them: a day, and perhaps a time of day and a zone.

Stamps hardly repeat, but their days and zones do. So Arrow cuts each stamp into its parts, and each
distinct day and zone is read once.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from ...configs.errors import InputError
from .day_formats import SHORT_MONTH, readings_of, settled_format
from .spellings import BLANKS, MISSING_WORDS, Spellings, compute
from .zones import zone_of

_GAPS = pa.array(sorted(BLANKS | MISSING_WORDS), pa.large_string())
_WEEKDAY = r"(?i)^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +"
_HOUR_ALONE = r"(?i)( \d\d?) ?([ap]\.?m\b)"
_STAMP = (
    r"(?is)^(?P<day>.*?)(?:(?:t|:|,? +(?:at )?|,)(?P<hour>\d\d?):(?P<minute>\d\d)"
    r"(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?(?: ?(?P<half>[ap])\.?m\b\.?)?"
    r" *(?P<zone>[a-z+(\[-].*?)?(?P<year> \d{4})?)?$"
)


class Times(NamedTuple):
    """A column that was read as times."""

    days: np.ndarray
    """Each row's days since 1970 in UTC, or NaN."""
    day_format: str


def read_stamps(name: str, spellings: Spellings, trained: str | None = None) -> Times | None:
    """Return the rows' times, or None if these are not time stamps.

    `trained` is the format of the training table's days. Raises InputError if a stamp is no real
    time, or could be more than one.

    >>> read_stamps("when", Spellings(np.array([0]), ["2 Jan 1970 7:00 PM CET"])).days.tolist()
    [1.75]
    """
    stamps = _Stamps(spellings.texts)
    if not stamps.readings:
        return None
    form = settled_format(name, stamps.days, stamps.readings, trained)
    if unknown := [text for text, zone in stamps.zones.items() if zone is None]:
        raise InputError(
            f"Column {name!r} has times that end in {min(unknown)[:40]!r}, which is not the name "
            "of exactly one time zone. Write an offset such as -06:00, or a name such as "
            "America/Chicago."
        )
    local = stamps.local_seconds(form)
    if (is_unreal := np.isnan(local)).any():
        raise InputError(
            f"Column {name!r} holds {stamps.first_of(is_unreal)!r}, which is no real time, or "
            "lacks its year. Write it as 2024-01-31 14:30."
        )
    seconds = stamps.in_utc(local)
    if (is_unclear := np.isnan(seconds)).any():
        raise InputError(
            f"Column {name!r} holds {stamps.first_of(is_unclear)!r}, a time that came twice or "
            "not at all, since the clocks were changed. Write its offset, such as +01:00, in "
            "place of the zone's name."
        )
    return Times(stamps.as_days(seconds)[spellings.codes], form)


def likeliest_days(texts: list[str]) -> np.ndarray:
    """Return each text's days since 1970 by the format that fits most, or NaN. It never refuses."""
    stamps = _Stamps(texts)
    if not stamps.readings:
        return np.full(len(texts), np.nan)
    form = max(stamps.readings, key=lambda form: stamps.readings[form].notna().sum())
    local = stamps.local_seconds(form)
    seconds = stamps.in_utc(local)
    return stamps.as_days(np.where(np.isnan(seconds), local, seconds))


def days_from(seconds: np.ndarray, nanoseconds: np.ndarray) -> np.ndarray:
    """Return days since 1970, from whole seconds and the rest.

    They are rounded as pandas rounds them, since a table's fingerprint takes in the last bit.
    """
    ticks = 1e9 if (nanoseconds % 1000 > 0).any() else 1e6
    return (seconds * ticks + nanoseconds / (1e9 / ticks)) / (86_400 * ticks)


class _Stamps:
    """The texts that are no gaps, cut into their parts."""

    def __init__(self, texts: list[str]) -> None:
        written = pa.array(texts, pa.large_string())
        self.is_present = ~np.asarray(compute.is_in(written, _GAPS))
        self.written = written.filter(self.is_present)
        plain = compute.replace_substring(self.written, "\u202f", " ")
        plain = compute.replace_substring_regex(plain, _WEEKDAY, "")
        plain = compute.replace_substring_regex(plain, _HOUR_ALONE, r"\1:00 \2")
        self.parts = compute.extract_regex(plain, _STAMP)
        # C's ctime puts the year last: Wed Jan 31 14:30:00 2024.
        nothing = pa.scalar("", pa.large_string())
        days = compute.binary_join_element_wise(*map(self.parts.field, ("day", "year")), nothing)
        self.day_codes, self.days = _distinct(days)
        self.readings = readings_of(self.days)
        self.zone_codes, zones = _distinct(self.parts.field("zone"))
        self.zones = {text: zone_of(text) for text in zones} if self.readings else {}

    def local_seconds(self, form: str) -> np.ndarray:
        """Return the whole seconds since 1970 on each stamp's own clock, or NaN."""
        midnights = _seconds(self.readings[form])[self.day_codes]
        hour, minute, second = map(self._numbers, ("hour", "minute", "second"))
        is_am, is_pm = (self._matches("half", f"(?i){letter}") for letter in "ap")
        is_real = (hour <= np.where(is_am, 12, 23)) & (minute < 60) & (second <= 60)
        is_real &= ~(is_pm & (hour == 0))
        if form == SHORT_MONTH:  # With a time of day, Jan-24 is a day that lacks its year.
            is_real &= ~self._matches("hour", ".")
        hour = np.where(is_am | is_pm, hour % 12 + 12 * is_pm, hour)
        return np.where(is_real, midnights + 3600 * hour + 60 * minute + second, np.nan)

    def in_utc(self, local: np.ndarray) -> np.ndarray:
        """Return these seconds in UTC, with NaN where the zone does not settle them."""
        seconds, zones = np.full(len(local), np.nan), list(self.zones.values())
        known = np.flatnonzero(~np.isnan(local))
        for code, places in pd.Series(known).groupby(self.zone_codes[known]).indices.items():
            if zone := zones[int(str(code))]:
                rows = known[places]
                moments = pd.DatetimeIndex(local[rows].astype(np.int64).astype("datetime64[s]"))
                zoned = moments.tz_localize(zone, ambiguous="NaT", nonexistent="NaT")
                seconds[rows] = _seconds(zoned.tz_convert(None))
        return seconds

    def as_days(self, seconds: np.ndarray) -> np.ndarray:
        """Return the days since 1970 of all the texts, with their fractions of a second."""
        digits = compute.utf8_rpad(self.parts.field("fraction"), 9, "0")
        nanoseconds = np.asarray(compute.utf8_slice_codeunits(digits, 0, 9).cast(pa.int64()))
        days = np.full(len(self.is_present), np.nan)
        days[self.is_present] = days_from(seconds, nanoseconds)
        return days

    def first_of(self, marked: np.ndarray) -> str:
        """Return the first of the marked stamps, as it was written."""
        return self.written[int(marked.argmax())].as_py()[:60]

    def _numbers(self, part: str) -> np.ndarray:
        return np.asarray(compute.utf8_lpad(self.parts.field(part), 1, "0").cast(pa.int64()))

    def _matches(self, part: str, pattern: str) -> np.ndarray:
        return np.asarray(compute.match_substring_regex(self.parts.field(part), pattern))


def _distinct(texts: pa.Array) -> tuple[np.ndarray, list[str]]:
    encoded = texts.dictionary_encode()
    return encoded.indices.to_numpy(), encoded.dictionary.to_pylist()


def _seconds(moments: pd.DatetimeIndex) -> np.ndarray:
    return (moments.to_numpy() - np.datetime64(0, "s")) / np.timedelta64(1, "s")
