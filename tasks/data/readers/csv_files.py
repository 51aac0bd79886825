"""Read CSV and its relatives, with any separator.

Arrow reads a regular file quickly. One with ragged rows, notes or doubtful quotes goes through
Python's `csv`, which lets a message name the line at fault.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice, tee
from statistics import multimode
from typing import Any

import pyarrow as pa
import pyarrow.csv

from ....configs.errors import InputError, counted
from ..cells import Cells, check_size, folded, quoting
from ..numerals import is_number
from ..schema import Schema
from ..spellings import compute
from .grid import columns_of, error_notices, errors_in_text, tidy_frame
from .header import HEAD_ROWS, find_layout
from .request import NoRows, Request

# In order of preference, since a decimal comma makes a file look comma-separated too.
_SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
_SEPARATOR_WORDS = {"\\t": "\t", "whitespace": " ", "pipe": "|"} | {
    word.removesuffix("s"): separator for separator, word in _SEPARATORS.items()
}
_MOST_CELL_CHARACTERS = 2**31 - 1
_PIECE = 1 << 25


def read_delimited(text: str, request: Request) -> Cells:
    """Return the table in a text that has a row on each line, and plain newlines as line ends.

    Raises InputError if a row has too many cells, a quote is left open or the last line is cut
    short.
    """
    csv.field_size_limit(_MOST_CELL_CHARACTERS)
    separator, skip = _find_separator(text, request)
    request.settled["separator"] = separator
    if not (head := dict(islice(_rows(text, separator, skip), HEAD_ROWS))):
        raise NoRows("The file is empty. Export it again, or lower any --skip-rows.")
    header_line, first_line = find_layout(head, request)
    rows = [cells for line, cells in head.items() if line >= first_line]
    header = _header(head[header_line], rows) if header_line else None
    width = len(header) if header else max(multimode(map(len, rows)))
    check_size(0 if '"' in text else text.count("\n") - first_line + 1, width)
    # A row may stop short of the columns that have no name.
    needed = max((at + 1 for at, name in enumerate(header or []) if name.strip()), default=width)
    fits = needed <= len(rows[0]) <= width
    columns = _read_regular(text, separator, first_line - 1, len(rows[0])) if fits else []
    if not columns:
        body = dict(_rows(text, separator, first_line - 1))
        columns = columns_of(
            _data_rows(body, needed, width, text[-1] == "\n", request.notices), width
        )
    frame = tidy_frame(header, columns, request)
    if "#" in text:
        request.notices.extend(error_notices(errors_in_text(frame), len(frame)))
    name = _SEPARATORS.get(separator, f"separator {separator!r}")
    mark = ", decimal comma" if request.settle_decimal(columns, separator) == "," else ""
    where = f"header on line {header_line}" if header_line else "no header"
    return Cells(frame, f"CSV, {name}{mark}, {where}")


def _find_separator(text: str, request: Request) -> tuple[str, int]:
    """Return the separator, and how many lines to skip before looking for the table."""
    declared = re.match(r'(?im)"?sep=(.)"?\1*$', text)  # A first line that Excel understands.
    skip = max(request.options.skip_rows or 0, 1 if declared else 0)
    if (given := request.options.separator) is None:
        given = declared[1] if declared else _guess_separator(_lines(text, skip), request.expected)
    separator = _SEPARATOR_WORDS.get(given.lower().removesuffix("s"), given)
    if len(separator) != 1 or separator in '"\r\n':
        raise InputError(f"--separator must be one character, `tab` or `space`, not {given!r}.")
    return separator, skip


def _lines(text: str, skip: int) -> Iterator[str]:
    return (line[0] for line in islice(re.finditer(r".*\n|.+", text), min(skip, len(text)), None))


def _reader(lines: Iterable[str], separator: str, strict: bool = False) -> Any:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _guess_separator(text: Iterable[str], expected: Schema | None) -> str:
    """Return the separator that cuts the most lines into the same number of cells."""
    lines = list(islice(filter(str.strip, text), HEAD_ROWS))
    if not lines or (expected and [folded(lines[0])] == list(map(folded, expected.features))):
        return "\t"  # One column, in which commas and spaces are part of the values.
    agreement = {}
    for separator in _SEPARATORS:
        widths = Counter(map(len, _reader(lines, separator)))
        count, width = max((count, width) for width, count in widths.items())
        # A wrong separator can leave a quote open, which makes one row of all the lines.
        agreement[separator] = count / max(widths.total(), len(lines[:2])) if width > 1 else 0
    spaces = agreement.pop(" ")
    best = max(agreement, key=agreement.__getitem__)
    # Spaces are in every sentence, so they win only by default, or over tabs used to align.
    aligned = spaces == 1 and (agreement[best] < 1 or all("  " in line for line in lines))
    if agreement[best] < min(spaces, 0.5) or (best == "\t" and aligned):
        return " "
    return best if agreement[best] else ","


def _rows(text: str, separator: str, skip: int) -> Iterator[tuple[int, list[str]]]:
    """Yield each row with its line number. Blank lines and pasted code fences are skipped."""
    line = skip + 1
    parsed, again = tee(_lines(text, skip))
    reader = _reader(parsed, separator)
    for cells in reader:
        written = list(islice(again, skip + reader.line_num - line + 1))
        try:
            if len(written) > 1 or written[0].count('"') % 2:
                list(_reader(written, separator, strict=True))  # An open quote swallows rows.
        except csv.Error:
            cure = "Close or remove it. If the file is cut short, copy it again."
            raise InputError(f"Line {line:,} opens a quote that is not closed. {cure}") from None
        if len(cells) > 1 or (written[0].strip() and not written[0].startswith("```")):
            yield line, cells
        line += len(written)


def _header(names: list[str], rows: list[list[str]]) -> list[str]:
    """Return the names of the columns, with one added if the rows start with a row name."""
    names = [names[0].removeprefix("# "), *names[1:]]  # NumPy saves a header as a comment.
    one_longer = all(len(row) == len(names) + 1 for row in rows) and any(row[-1] for row in rows)
    row_names = {row[0] for row in rows if row[0].isdecimal() or not is_number(row[0])}
    if not one_longer or len(rows) < 2:
        return names
    if len(row_names) < len(rows):
        raise InputError(
            f"The header is one name short: it has {len(names)}, and each row has "
            f"{len(names) + 1} cells. Add the missing name. If a cell holds the separator, quote "
            "it or pass --separator."
        )
    return ["", *names]  # R's write.table leaves the row names without a heading.


def _read_regular(text: str, separator: str, skip: int, width: int) -> list[pa.Array]:
    """Return the columns if every row has `width` cells and nothing is in doubt, or else []."""
    quotes = text.count('"') if '"' in text else 0
    spaced = separator == " " or (quotes and f'{separator} "' in text)
    if spaced or width == 1 or not separator.isascii() or quotes % 2:
        return []
    types = {str(at): pa.large_string() for at in range(width)}
    options = (
        pyarrow.csv.ReadOptions(column_names=list(types), block_size=1 << 22),
        pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=bool(quotes)),
        pyarrow.csv.ConvertOptions(column_types=types),
    )
    try:
        table = pa.concat_tables(
            pyarrow.csv.read_csv(pa.BufferReader(piece), *options) for piece in _pieces(text, skip)
        )
    except pa.ArrowInvalid:
        return []
    breaks = (
        compute.any(compute.match_substring(column, "\n")).as_py() for column in table.columns
    )
    return [] if quotes and any(breaks) else table.columns  # A quote may have been left open.


def _pieces(text: str, skip: int) -> Iterator[bytes]:
    """Yield the text in pieces of whole lines, so that there is never a second copy of it all."""
    start = sum(map(len, islice(_lines(text, 0), skip)))
    while start < len(text):
        end = text.find("\n", start + _PIECE) + 1 or len(text)
        yield text[start:end].encode()
        start = end


def _data_rows(
    rows: dict[int, list[str]], needed: int, width: int, ends_whole: bool, notices: list[str]
) -> list[list[str]]:
    """Return the rows of data, without comments and closing notes.

    A row may have from `needed` to `width` cells. A shorter one gets a notice, and a longer one
    raises InputError. `ends_whole` says that the file ends with a line break.
    """
    if width > 1:
        last = max((at for at in rows if len(rows[at]) > 1 or not ends_whole), default=min(rows))
        lone = [line for line in rows if len(rows[line]) == 1]
        if notes := [rows.pop(at)[0] for at in lone if at > last or rows[at][0].startswith("#")]:
            notice = f"Skipped {counted(len(notes), 'note')}, such as {notes[0][:50]!r}."
            notices.append(quoting(notice, [notes[0][:50]]))
    elif not any("\n" in cells[0] for cells in rows.values()):
        # In a table of one column, a blank line between two rows is a missing value.
        rows = {line: rows.get(line, [""]) for line in range(min(rows), max(rows) + 1)}
    for line, cells in rows.items():
        if any(map(str.strip, cells[width:])):
            cure = "Quote any cell that holds the separator, or pass --separator or --skip-rows."
            raise InputError(f"Line {line:,} has {len(cells)} cells for {width} columns. {cure}")
    if short := [line for line, cells in rows.items() if len(cells) < needed and any(cells)]:
        first = f"{short[0]:,}, has {len(rows[short[0]])} of {needed} cells"
        if short[0] == max(rows) and not ends_whole:
            raise InputError(f"The last line, {first}. Delete it, or copy the file again.")
        notices.append(f"Padded {counted(len(short), 'short row')}. The first, on line {first}.")
    return list(rows.values())
