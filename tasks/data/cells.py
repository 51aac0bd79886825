"""A table as its file holds it: named columns that have no types or roles yet."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field

import pandas as pd

from ...configs.errors import InputError
from ...configs.limits import MAX_CELLS, MAX_COLUMNS, MAX_ROWS
from ...configs.settings import FileOptions

TARGET_NAMES = ("label", "target", "class")


@dataclass(frozen=True)
class Cells:
    """What every format is read into."""

    frame: pd.DataFrame
    """Unique names and the file's row order. A column is text as written, or natively typed."""
    format: str
    notices: tuple[str, ...] = ()
    decimal: str = "."
    """Settles numbers such as 1,234, which can be read with either mark."""
    has_header: bool = True
    default_target: str | None = None
    options: FileOptions = field(default_factory=FileOptions)
    """With every guess filled in, so that they read the same file the same way again."""
    is_typed: bool = False
    """It can tell an empty text from no value."""


def cells_from_frame(frame: pd.DataFrame) -> Cells:
    """Every row of a frame that is already in memory."""
    check_size(*frame.shape)
    # Names keep their spaces here, since a user's own pipeline may select columns by them.
    renamed = frame.set_axis(_numbered([str(name) for name in frame.columns]), axis="columns")
    return Cells(renamed.reset_index(drop=True), "DataFrame", is_typed=True)


def check_size(rows: int, columns: int) -> None:
    """Refuse a table that is past the limits. Readers call this before they fill memory."""
    for count, limit, what in (
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (rows * columns, MAX_CELLS, "cells"),
    ):
        if count > limit:
            raise InputError(
                f"The table has {count:,} {what}, and the limit is {limit:,}. "
                "Use a random sample of its rows, or fewer columns."
            )


def unique_names(names: Iterable[str]) -> list[str]:
    """A file's column names, without stray spaces, line breaks or repeats."""
    return _numbered([unicodedata.normalize("NFC", " ".join(name.split())) for name in names])


def _numbered(written: list[str]) -> list[str]:
    """With a number after each repeat: x, x_2, x_3."""
    reserved = set(written)
    unique: dict[str, None] = {}
    copies: dict[str, int] = {}
    for name in written:
        candidate = name
        while candidate in unique or (candidate != name and candidate in reserved):
            copies[name] = copies.get(name, 1) + 1
            candidate = f"{name}_{copies[name]}"
        unique[candidate] = None
    return list(unique)


def folded(name: str) -> str:
    """What is left of a name without its case and spacing: `Body Mass` is `body_mass`."""
    return re.sub(r"[\s_]+|(?<=\w)-(?=\w)", "", unicodedata.normalize("NFKC", name).casefold())


def match_names(wanted: Iterable[str], present: Iterable[str]) -> dict[str, str]:
    """The present name for each wanted one: itself, or else its only other spelling."""
    asked, offered = set(wanted), set(present)
    matches = {name: name for name in asked & offered}
    spellings: dict[str, list[str]] = {}
    for name in offered - asked:
        spellings.setdefault(folded(name), []).append(name)
    for name in sorted(asked - offered):
        if len(candidates := spellings.pop(folded(name), [])) == 1:
            matches[name] = candidates[0]
    return matches
