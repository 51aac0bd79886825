"""Read the column that `--time` names, and find how a training table wrote it."""

from contextlib import suppress

import numpy as np
import pandas as pd

from ...configs.errors import InputError
from ...configs.reading import SPAN_KEYS, Reading
from .dates import days_of
from .day_formats import ISO
from .numerals import numbers_of
from .spellings import spellings_of
from .stamps import Times, days_from, read_stamps

_SHARE_KEYS = ("window",)
"""The spans in which a number below 1 is a share of the rows."""
_PACKED_YEARS = range(1900, 2100)
_PROBED_CELLS = 30


def time_format_of(
    name: str, column: pd.Series, decimal: str, reading: Reading
) -> tuple[str | None, list[str]]:
    """Return a training table's `Schema.time_format`, and notices of what was guessed."""
    if (numbers := _numbers(column, decimal)) is None:
        with suppress(InputError):  # `read_times` refuses the column, when its times are needed
            return _dates(name, column, ISO).day_format, []
        return ISO, []
    if _counts_in_numbers(reading) or _packed_days(numbers) is None:
        return None, []
    example = "20240131" if np.nanmax(numbers) > 1e6 else "202401"
    return ISO, [
        f"Read the numbers in {name!r} as dates, written like {example}. If they are not, give "
        "--window or --gap as a plain number, such as --gap 0."
    ]


def read_times(
    name: str, column: pd.Series, decimal: str, time_format: str | None
) -> tuple[np.ndarray, bool]:
    """Return each row's time or NaN, and whether those are seconds since 1970 or plain numbers.

    Raises InputError if a cell is no time, or could be more than one.
    """
    numbers, days = _numbers(column, decimal), None
    if numbers is not None:
        if time_format is None or not np.isfinite(numbers).any():
            return numbers, False
        if (days := _packed_days(numbers)) is None:
            raise InputError(
                f"The numbers in {name!r} are not all real days or months. Write {name!r} as the "
                "training table did, or as 2024-01-31."
            )
    elif time_format is None:
        # A bundle that records no format was certified by this reading, and its audit needs it.
        with suppress(InputError):
            days = days_of(name, spellings_of(column))
    if days is None:
        days = _dates(name, column, time_format).days
    return np.round(days * 86_400, 3), True


def _counts_in_numbers(reading: Reading) -> bool:
    spans = {key: getattr(reading, key, None) for key in SPAN_KEYS}
    return any(
        isinstance(span, float) and (span >= 1 or key not in _SHARE_KEYS)
        for key, span in spans.items()
    )


def _numbers(column: pd.Series, decimal: str) -> np.ndarray | None:
    """Return the column as numbers, or None if it holds anything else."""
    for part in (column.head(_PROBED_CELLS), column):  # a few cells are enough to show text
        numbers, stray = numbers_of(part, decimal)
        if stray.any():
            return None
    return numbers


def _packed_days(numbers: np.ndarray) -> np.ndarray | None:
    """Return days since 1970 if the numbers are all like 20240131 or all like 202401, else None."""
    codes, distinct = pd.factorize(numbers)
    if not len(distinct) or not np.isfinite(distinct).all() or (distinct % 1).any():
        return None
    packed = distinct * 100 + 1 if (distinct < 1e6).all() else distinct
    if not np.isin(packed // 10_000, _PACKED_YEARS).all():
        return None
    read = pd.to_datetime(packed.astype(np.int64).astype(str), format="%Y%m%d", errors="coerce")
    days = _days_of_moments(pd.Series(read))
    return None if np.isnan(days).any() else np.where(codes < 0, np.nan, days[codes])


def _dates(name: str, column: pd.Series, trained: str | None) -> Times:
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.start_time
    if pd.api.types.is_datetime64_dtype(column) or isinstance(column.dtype, pd.DatetimeTZDtype):
        return Times(_days_of_moments(column), ISO)
    if (times := read_stamps(name, spellings_of(column), trained)) is None:
        raise InputError(
            f"The time column {name!r} must hold only dates, such as 2024-01-31 14:30, or "
            "only numbers. Correct it, or name another with --time."
        )
    return times


def _days_of_moments(column: pd.Series) -> np.ndarray:
    moments = (column.dt.tz_convert(None) if column.dt.tz else column).to_numpy()
    whole = moments.astype("datetime64[s]")
    seconds = (whole - np.datetime64(0, "s")) / np.timedelta64(1, "s")
    return days_from(seconds, (moments - whole) / np.timedelta64(1, "ns"))
