"""The settings for reading a table, each of which overrides a guess.

They are apart from the other settings because a served model needs them, and ships with them.
"""

from typing import Annotated, Literal

from pydantic import BeforeValidator

from .record import Record, as_tuple

SPAN_KEYS = ("period", "window", "gap", "until", "block")
"""The plan's keys that go with --time. A plain number in one is in the time column's own unit."""

Names = Annotated[tuple[str, ...], BeforeValidator(as_tuple)]


class FileOptions(Record, frozen=True, coerce_numbers_to_str=True):
    """How to cut one file into cells."""

    sheet: str | None = None
    separator: str | None = None
    encoding: str | None = None
    decimal: Literal[".", ","] | None = None
    header: bool | None = None
    skip_rows: int | None = None


class Reading(FileOptions, frozen=True):
    """What each column is for."""

    target: str | None = None
    group: str | None = None
    time: str | None = None
    numeric: Names = ()
    categorical: Names = ()
    text: Names = ()
    drop: Names = ()


class RowsToPredict(FileOptions, frozen=True):
    """A file in which every row needs an answer, so that none may be skipped on a guess."""
