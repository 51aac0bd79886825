"""CSV and its relatives. Arrow reads the regular files, and `csv` those that need a closer look."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import pyarrow as pa
import pyarrow.csv

from ...configs.errors import InputError
from ...configs.reading import FileOptions
from ..table.cells import Cells, check_size, counted, folded
from ..table.numerals import find_decimal, is_number
from ..table.schema import Schema
from ..table.spellings import compute
from .grid import cells_from_grid, columns_of, skipped_rows
from .header import HEAD_ROWS, find_layout

# In order of preference, since a decimal comma makes a file look comma-separated too.
_SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
_SEPARATOR_WORDS = {"\\t": "\t", "whitespace": " ", "pipe": "|"} | {
    word.removesuffix("s"): separator for separator, word in _SEPARATORS.items()
}
_LINE = re.compile(r".*\n|.+")
_SAMPLE = 1 << 18
_MOST_CELL_CHARACTERS = 2**31 - 1


class _Record(NamedTuple):
    cells: list[str]
    line: int
    start: int
    """The offset of its first character."""


def read_delimited(text: str, options: FileOptions, expected: Schema | None) -> Cells:
    """Text with a row on each line. Its line ends are plain newlines."""
    csv.field_size_limit(_MOST_CELL_CHARACTERS)
    text, declared = _blank_preamble(text, options.skip_rows or 0)
    separator = _given_separator(options.separator) or declared or _find_separator(text, expected)
    head = list(islice(_records(text, separator), HEAD_ROWS))
    if not head:
        raise InputError("The file has no rows. Export it again, or check --skip-rows.")
    rows = [record.cells for record in head]
    layout = find_layout(rows, options, expected)
    body = head[layout.data :]
    header = None if layout.header is None else _header(rows[layout.header], rows[layout.data :])

    columns, notices = [], skipped_rows(rows, layout)
    if body:
        width = len(header) if header else _usual_width(rows[layout.data :])[0]
        check_size(text.count("\n", body[0].start) if '"' not in text else 0, width)
        columns = _read_regular(text[body[0].start :], separator, len(body[0].cells), header)
        if not columns:
            columns, ragged = _read_irregular(text, separator, body[0], width, header)
            notices += ragged
    cells = cells_from_grid(header, columns, options, expected)
    decimal, guessed = (
        (options.decimal, []) if options.decimal else find_decimal(columns, separator)
    )
    details = [
        "CSV",
        _SEPARATORS.get(separator, f"separator {separator!r}"),
        *(["decimal comma"] if decimal == "," else []),
        "no header" if layout.header is None else f"header on line {head[layout.header].line}",
    ]
    notices += [*cells.notices, *guessed]
    return replace(cells, format=", ".join(details), notices=tuple(notices), decimal=decimal)


def _blank_preamble(text: str, skip_rows: int) -> tuple[str, str | None]:
    """Empty the skipped lines and Excel's `sep=;` line, which keeps the others' numbers."""
    declared = re.match(r'"?sep=(.)"?\1*$', text, re.IGNORECASE | re.MULTILINE)
    count = min(max(skip_rows, bool(declared)), len(text))
    if count:
        text = "\n" * count + "".join(text.split("\n", count)[count:])
    return text, declared[1] if declared else None


def _given_separator(given: str | None) -> str | None:
    if given is None:
        return None
    separator = _SEPARATOR_WORDS.get(given.lower().removesuffix("s"), given)
    if len(separator) != 1 or separator in '"\r\n':
        raise InputError(f"--separator must be one character, `tab` or `space`, not {given!r}.")
    return separator


def _find_separator(text: str, expected: Schema | None) -> str:
    """The separator that cuts the most lines into the same number of cells."""
    found = islice(re.finditer(r"^.*\S.*", text, re.MULTILINE), HEAD_ROWS)
    lines = [line[0] for at, line in enumerate(found) if at < 10 or line.start() < _SAMPLE]
    if lines and expected and [folded(lines[0])] == [folded(name) for name in expected.features]:
        return "\t"  # One column, in which commas and spaces are part of the values.
    agreement = {}
    for separator in _SEPARATORS:
        rows = list(_reader((line + "\n" for line in lines), separator))
        width, share = _usual_width(rows)
        agreement[separator] = share if width > 1 else 0
    spaces = agreement.pop(" ")
    best = max(agreement, key=agreement.__getitem__)
    # Spaces are in every sentence, so they win only by default, or over tabs used to align.
    aligned = spaces == 1 and (agreement[best] < 1 or all("  " in line for line in lines))
    if agreement[best] < min(spaces, 0.5) or (best == "\t" and aligned):
        return " "
    return best if agreement[best] else ","


def _usual_width(rows: list[list[str]]) -> tuple[int, float]:
    """The commonest number of cells, and the share of the rows that have it."""
    widths = Counter(map(len, rows))
    width = max(widths, key=lambda width: (widths[width], width), default=0)
    return width, widths[width] / max(len(rows), 1)


def _reader(lines: Iterator[str], separator: str, strict: bool = False) -> Iterator[list[str]]:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _records(text: str, separator: str, start: int = 0, line: int = 1) -> Iterator[_Record]:
    """The rows from `start` on, but for blank lines and the code fences of pasted text."""
    taken: list[str] = []

    def lines() -> Iterator[str]:
        for match in _LINE.finditer(text, start):
            taken.append(match[0])
            yield match[0]

    offset = start
    for cells in _reader(lines(), separator):
        record = _Record(cells, line, offset)
        written = "".join(taken)
        if len(taken) > 1 or written.count('"') % 2:
            _check_quotes(taken, separator, line)
        if len(cells) > 1 or (written.strip() and not written.startswith("```")):
            yield record
        line, offset = line + len(taken), offset + len(written)
        taken.clear()


def _check_quotes(lines: list[str], separator: str, line: int) -> None:
    """A quote that is never closed would silently swallow the rows below it."""
    try:
        list(_reader(iter(lines), separator, strict=True))
    except csv.Error:
        raise InputError(
            f"Line {line:,} opens a quote that is not closed where its cell ends. Close or remove "
            "it. If that is the last line, the file is cut short: copy it again."
        ) from None


def _header(names: list[str], rows: list[list[str]]) -> list[str]:
    names = [names[0].removeprefix("# "), *names[1:]]  # NumPy saves a header as a comment.
    one_longer = all(len(row) == len(names) + 1 for row in rows) and any(row[-1] for row in rows)
    row_names = {row[0] for row in rows if row[0].isdecimal() or not is_number(row[0])}
    if one_longer and len(row_names) == len(rows) > 1:
        return ["", *names]  # R's write.table leaves the row names without a heading.
    return names


def _read_regular(
    text: str, separator: str, width: int, header: list[str] | None
) -> list[pa.Array]:
    """The columns if every row has `width` cells and nothing is in doubt, and otherwise none."""
    if separator == " " or not separator.isascii() or f'{separator} "' in text:
        return []
    if text.count('"') % 2 or width == 1:
        return []
    if header and (width > len(header) or any(name.strip() for name in header[width:])):
        return []
    names = [str(position) for position in range(width)]
    data = text.encode()
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(column_names=names, block_size=1 << 26, use_threads=False),
            pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=True),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )
    except pa.ArrowInvalid:
        return []
    columns = [column.combine_chunks() for column in table.columns]
    cells = pa.chunked_array(columns)
    if '"' in text and compute.any(compute.match_substring(cells, "\n")).as_py():
        return []
    return columns


def _read_irregular(
    text: str, separator: str, first: _Record, width: int, header: list[str] | None
) -> tuple[list[pa.Array], list[str]]:
    records = list(_records(text, separator, first.start, first.line))
    if width == 1:
        records = _with_blank_lines(records)
    notices = []
    while len(records) > 1 and len(records[-1].cells) == 1 < width and text.endswith("\n"):
        notices.append(f"Skipped a note below the data: {records.pop().cells[0][:50]!r}.")
    if width > 1 and (remarks := sum(map(_is_comment, records))):
        records = [record for record in records if not _is_comment(record)]
        notices.append(f"Skipped {counted(remarks, 'comment line')} starting with '#'.")
    for record in records:
        if any(cell.strip() for cell in record.cells[width:]):
            raise InputError(
                f"Line {record.line:,} has {len(record.cells)} cells, where the table has {width} "
                f"columns. Put quotes around a cell that holds {separator!r}, or pass --separator "
                "or --skip-rows if the table was cut wrongly."
            )
    needed = max((at + 1 for at, name in enumerate(header or []) if name.strip()), default=width)
    short = [record for record in records if len(record.cells) < needed and any(record.cells)]
    if short and short == records[-1:] and not text.endswith("\n"):
        raise InputError(
            f"The last line, {records[-1].line:,}, has {len(records[-1].cells)} of {needed} cells, "
            "so the file seems cut short. Copy it again, or delete that line."
        )
    if short:
        notices.append(
            f"Found {counted(len(short), 'row')} with fewer than {needed} cells, the first on line "
            f"{short[0].line:,}. The cells at the end were read as missing."
        )
    return columns_of([record.cells for record in records], width), notices


def _with_blank_lines(records: list[_Record]) -> list[_Record]:
    """In a table of one column, a blank line between two rows is a missing value."""
    by_line = {record.line: record for record in records}
    lines = range(records[0].line, records[-1].line + 1)
    if any("\n" in cell for record in records for cell in record.cells):
        return records
    return [by_line.get(line, _Record([""], line, 0)) for line in lines]


def _is_comment(record: _Record) -> bool:
    return len(record.cells) == 1 and record.cells[0].startswith("#")
