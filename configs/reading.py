"""The plan's settings for reading a table. Each one overrides a guess."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator


def as_tuple(value: Any) -> Any:
    """Let a plan give one item where it may give a list."""
    return value if isinstance(value, list | tuple) else (value,)


Names = Annotated[tuple[str, ...], BeforeValidator(as_tuple)]


class Record(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """An immutable value that is stored as JSON and accepts no unknown keys."""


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
    numeric: Names = ()
    categorical: Names = ()
    drop: Names = ()
