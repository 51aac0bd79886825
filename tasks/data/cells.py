"""A table as its source holds it: named columns that have no kinds or roles yet.

Every reader returns `Cells`. This file also has the rules for column names, and for notices that
quote a cell: `gibbscert inspect` shows those whole, but a bundle must not store a private value.
"""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field

import pandas as pd

from ...configs.errors import InputError
from ...configs.limits import MAX_CELLS, MAX_COLUMNS, MAX_ROWS
from ...configs.reading import FileOptions

TARGET_NAMES = ("label", "target", "class")


@dataclass(frozen=True)
class Cells:
    """The rows of a file, a query or a frame, with a record of how they were read."""

    frame: pd.DataFrame
    """The rows in the file's order. Names are unique, and a column is typed or text as written."""
    format: str
    notices: tuple[str, ...] = ()
    decimal: str = "."
    """The decimal mark. It settles numbers such as 1,234, which can be read with either mark."""
    has_header: bool = True
    default_target: str | None = None
    options: FileOptions = field(default_factory=FileOptions)
    """The options with every guess filled in, which read the same file the same way again."""
    is_typed: bool = False
    """Whether the source can tell an empty text from a missing value."""


def cells_from_frame(frame: pd.DataFrame) -> Cells:
    """Return the cells of a frame in memory. Raises InputError if it is too large."""
    check_size(*frame.shape)
    # Names keep their spaces here, since a user's own pipeline may select columns by them.
    renamed = frame.set_axis(_numbered([str(name) for name in frame.columns]), axis="columns")
    return Cells(renamed.reset_index(drop=True), "DataFrame", is_typed=True)


def check_size(rows: int, columns: int) -> None:
    """Raise InputError if a table is too large. Readers call this before they fill memory."""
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
    """Return a file's column names without stray spaces, line breaks or repeats.

    >>> unique_names(["body  mass ", "x", "x"])
    ['body mass', 'x', 'x_2']
    """
    return _numbered([unicodedata.normalize("NFC", " ".join(name.split())) for name in names])


def _numbered(written: list[str]) -> list[str]:
    """Put a number after each repeated name: x, x_2, x_3."""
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
    """Return a name without its case and spacing, for comparing it with other names.

    >>> folded("Body Mass") == folded("body_mass")
    True
    """
    return re.sub(r"[\s_]+|(?<=\w)-(?=\w)", "", unicodedata.normalize("NFKC", name).casefold())


def match_names(wanted: Iterable[str], present: Iterable[str]) -> dict[str, str]:
    """Map each wanted name to the present one that is the same, or is its only other spelling.

    A name that has no match, or several, is left out.

    >>> match_names(["body_mass", "age"], ["Body Mass", "sex"])
    {'body_mass': 'Body Mass'}
    """
    asked, offered = set(wanted), set(present)
    matches = {name: name for name in asked & offered}
    spellings: dict[str, list[str]] = {}
    for name in offered - asked:
        spellings.setdefault(folded(name), []).append(name)
    for name in sorted(asked - offered):
        if len(candidates := spellings.pop(folded(name), [])) == 1:
            matches[name] = candidates[0]
    return matches


class _Quoting(str):
    """A notice that knows which of the values that it quotes are private."""

    private: tuple[str, ...] = ()


def quoting(notice: str, private: Iterable[str]) -> str:
    """Return the notice, marked so that `storable` hides these values in it."""
    marked = _Quoting(notice)
    marked.private = tuple(private)
    return marked


def prefixed(prefix: str, notice: str) -> str:
    """Return the notice after a prefix, with the same values marked as private."""
    return quoting(prefix + notice, _private_values(notice))


def storable(notice: str) -> str:
    """Return the notice as a certificate may hold it, with its private values hidden.

    >>> storable(quoting("Skipped 'Ann Lee'.", ["Ann Lee"]))
    'Skipped [hidden]. (`gibbscert inspect` shows what is hidden.)'
    """
    stored = str(notice)
    for value in _private_values(notice):
        stored = stored.replace(repr(value), "[hidden]")
    return stored if stored == notice else f"{stored} (`gibbscert inspect` shows what is hidden.)"


def _private_values(notice: str) -> tuple[str, ...]:
    return notice.private if isinstance(notice, _Quoting) else ()
