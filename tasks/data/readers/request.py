"""What the steps of reading one file share."""

from dataclasses import dataclass, field
from typing import Any

from ....configs.errors import InputError
from ....configs.settings import FileOptions
from ..numerals import find_decimal
from ..schema import Schema


class NoRows(InputError):
    """A file is empty, or has only a header."""


@dataclass(frozen=True)
class Request:
    """What was asked, and what the steps have to report."""

    options: FileOptions
    expected: Schema | None
    notices: list[str] = field(default_factory=list)
    settled: dict[str, Any] = field(default_factory=dict)
    """The value of each option that applies to the file, whether given or guessed."""

    def settle_decimal(self, columns: list[Any], separator: str) -> str:
        """The decimal mark that was given, or else the one that these Arrow columns use."""
        given = self.options.decimal
        mark, notices = (given, []) if given else find_decimal(columns, separator)
        self.settled["decimal"] = mark
        self.notices.extend(notices)
        return mark
