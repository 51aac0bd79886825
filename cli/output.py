"""Print results to standard output, and all else to standard error.

Text that comes from a user is never read as markup.
"""

import io
import json
import re
import sys
from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import Any, TextIO

from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


class Exit(IntEnum):
    """The exit statuses other than success. Scripts rely on their numbers."""

    OTHER = 1
    BAD_INPUT = 2
    ABOVE_LIMIT = 3
    AUDIT_FAILED = 4


class Stopped(BaseException):
    """Ctrl-C or SIGTERM. It is no KeyboardInterrupt, which Typer would swallow."""


def plain(text: object, style: str = "") -> Text:
    """Return the text in this style, with no markup read and control characters replaced.

    >>> plain("[bold]Yes").plain
    '[bold]Yes'
    """
    return Text(_CONTROL.sub("\ufffd", str(text)), style)


def say(text: object = "", style: str = "") -> None:
    """Print a result on standard output."""
    Console().print(plain(text, style), soft_wrap=True)


def complain(text: object, style: str = "red") -> None:
    """Print a message on standard error."""
    Console(stderr=True).print(plain(text, style), soft_wrap=True)


def print_json(value: Any) -> None:
    """Print the value as JSON, which is all that a command prints with --json."""
    sys.stdout.write(json.dumps(value, indent=1) + "\n")


def utf8_output() -> TextIO:
    """Return standard output, in UTF-8 unless it is a terminal: a file must hold every letter."""
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8")
    return sys.stdout


def table_width() -> int:
    """Return how many characters a table's line may have."""
    return Console().width if sys.stdout.isatty() else 160


def print_table(rows: Iterable[Sequence[object]], align: str, header: Sequence[str] = ()) -> None:
    """Print the rows as an indented table. `align` has `<` or `>` for each column."""
    table = Table(box=None, show_header=bool(header), pad_edge=False, header_style="dim")
    for place, side in enumerate(align):
        name = plain(header[place] if header else "")
        table.add_column(name, justify="left" if side == "<" else "right", overflow="fold")
    for row in rows:
        table.add_row(*(cell if isinstance(cell, Text) else plain(cell) for cell in row))
    console = Console(width=table_width())
    for line in console.render_lines(Padding(table, (0, 0, 0, 2), expand=False), pad=False):
        text = Text.assemble(*((part.text, part.style or "") for part in line))
        text.rstrip()
        console.print(text, soft_wrap=True)
