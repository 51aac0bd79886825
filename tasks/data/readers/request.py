"""The state that the steps of reading one file share: what was asked, and what they found."""

from dataclasses import dataclass, field
from typing import Any

from ....configs.errors import InputError
from ....configs.reading import FileOptions
from ..numerals import find_decimal
from ..schema import Schema


class NoRows(InputError):
    """The error for a source that is empty, or has only a header."""


@dataclass(frozen=True)
class Request:
    """The options for reading one file, and the notices and guesses that its readers add."""

    options: FileOptions
    expected: Schema | None
    """The training table's schema, if these are later rows for the same model."""
    notices: list[str] = field(default_factory=list)
    settled: dict[str, Any] = field(default_factory=dict)
    """The value of each option that applies to the file, whether given or guessed."""

    def settle_decimal(self, columns: list[Any], separator: str) -> str:
        """Record and return the decimal mark: the one given, or else that of these columns."""
        given = self.options.decimal
        mark, notices = (given, []) if given else find_decimal(columns, separator)
        self.settled["decimal"] = mark
        self.notices.extend(notices)
        return mark
