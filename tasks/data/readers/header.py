"""Find the header among a table's first rows, or name the columns of a table that has none.

A file may start with titles, then a header and a row of units, before its data.
"""

from collections import Counter
from itertools import compress, zip_longest
from statistics import median_high

import numpy as np
import pyarrow as pa

from ....configs.errors import InputError, counted
from ....configs.reading import Reading, RowsToPredict
from ..cells import TARGET_NAMES, folded, quoting
from ..dates import is_date
from ..numerals import NO_NUMBER, is_number
from ..schema import Schema
from ..spellings import BLANKS, PADDING, meaning_of
from .request import NoRows, Request

HEAD_ROWS = 100  # How many rows the layout is judged by.
_HEAD_COLUMNS = 200
_ENOUGH_TO_REPEAT = 20
_BEYOND_CHANCE = 8


def known_names(request: Request) -> set[str]:
    """Return the folded names that the header should hold, except any that could be data."""
    target = request.options.target if isinstance(request.options, Reading) else None
    names = [target] if target and not target.isdecimal() else TARGET_NAMES
    if request.expected:
        names = [request.expected.target, *request.expected.features]
    return {folded(name) for name in names if name and not is_number(name)}


def find_layout(rows: dict[int, list[str]], request: Request) -> tuple[int | None, int]:
    """Return the number of the header row, or None, and that of the first row of data.

    `rows` has the file's first rows by their numbers, from 1. Raises NoRows if none is data.
    """
    head = _Head(rows, request)
    header = None if request.options.header is False else head.header()
    if header is None:
        start = data = next(row for row in rows if row == head.starts[0] or head.fits(row))
    else:
        below = next((row for row in head.filled if row > header), None)
        # Judged without the titles, so that skipping them on request gives the same answer.
        table = _Head({row: rows[row] for row in rows if row >= header}, request)
        last = below if below and table.reads_as_units(below) else header
        start = header
        data = next((row for row in rows if row > last), None)
    if data is None:
        raise NoRows("The file has no rows of data. If its one row is data, pass --no-header.")
    if skipped := [row for row in head.filled if row < data and row != header]:
        title = " ".join(filter(None, head.rows[skipped[0]]))[:50]
        what = f"{counted(len(skipped), 'row')} of titles or units, starting with {title!r}"
        notice = f"Skipped {what}. To say where the table starts, pass --skip-rows."
        request.notices.append(quoting(notice, [title]))
    request.settled.update(header=header is not None, skip_rows=start - 1)
    return header, data


def _is_value(cell: str) -> bool:
    return is_number(cell) or is_date(cell)


def _is_word(cell: str) -> bool:
    return cell.lower() not in NO_NUMBER and not _is_value(cell)


class _Head:
    """The first rows of a file, and what can be asked of them."""

    def __init__(self, rows: dict[int, list[str]], request: Request) -> None:
        self.request = request
        self.rows = {row: [cell.strip(PADDING) for cell in rows[row]] for row in rows}
        self.sizes = {row: sum(map(bool, cells)) for row, cells in self.rows.items()}
        self.filled = [row for row in rows if self.sizes[row]] or [min(rows)]
        usual = median_high(self.sizes[row] for row in self.filled[len(self.filled) // 2 :])
        # A title does not reach across the table. After --skip-rows, there is none.
        self.wide = [row for row in self.filled if 2 * self.sizes[row] > usual] or self.filled
        self.starts = self.wide if request.options.skip_rows is None else self.filled[:1]
        body = (self.rows[row][:_HEAD_COLUMNS] for row in self.wide[1:])
        columns = list(zip_longest(*body, fillvalue=""))
        self.counts = [Counter(column) for column in columns]
        self.numeric = [sum(map(_is_value, cells)) > sum(map(_is_word, cells)) for cells in columns]

    def has_words_over_numbers(self, row: int) -> bool:
        """Return whether the row has mostly words in the columns that hold numbers."""
        cells = list(compress(self.rows[row], self.numeric))
        return sum(map(_is_word, cells)) > sum(map(_is_value, cells))

    def recurs(self, row: int) -> bool:
        """Return whether a cell comes again in its column, as a category does but no name."""
        cells = zip(self.counts, self.rows[row], strict=False)
        return any(cell and counts[cell] > (row in self.wide[1:]) for counts, cell in cells)

    def fits(self, row: int) -> bool:
        """Return whether a row above the first wide one is data with gaps, and not a title."""
        same_length = len(self.rows[row]) == len(self.rows[self.wide[0]])
        return same_length and (self.recurs(row) or _is_value(self.rows[row][0]))

    def header(self) -> int | None:
        """Return the row with the known names, or else the fullest row of words over numbers."""
        names = known_names(self.request)
        first = self.starts[0]
        for row in self.starts:
            if row != first and self.recurs(row) and not self.has_words_over_numbers(row):
                break
            found = len(names.intersection(map(folded, self.rows[row])))
            enough = min(len(names), self.sizes[row]) / 2 if self.request.expected else 1
            if found and found >= enough:
                return row
        above = []
        for row in self.starts:
            if self.has_words_over_numbers(row):
                above.append(row)
            elif any(map(_is_value, compress(self.rows[row], self.numeric))) or self.recurs(row):
                break
        fallback = first if self.request.options.header or self.reads_as_names(first) else None
        return max(above, key=lambda row: len(set(self.rows[row]) - {""}), default=fallback)

    def reads_as_names(self, row: int) -> bool:
        """Return whether a row is a header of numbers, or of a table that has no numbers."""
        cells = list(filter(None, self.rows[row]))
        expected = self.request.expected
        if not expected and len(cells) > 3 and cells == [str(at) for at in range(len(cells))]:
            return True  # What pandas calls columns that have no names.
        if expected and set(expected.features) <= set(cells):
            # A few positions, such as 1, 2, 3, can be a row of data by chance.
            return not expected.is_positional or len(expected.features) > _BEYOND_CHANCE
        can_tell = not expected or len(self.wide) >= _ENOUGH_TO_REPEAT
        return can_tell and not any(map(_is_value, cells)) and not self.recurs(row)

    def reads_as_units(self, row: int) -> bool:
        """Return whether a row has words over the numbers and, unlike a typo, no data."""
        if isinstance(self.request.options, RowsToPredict) and not self.has_words_over_numbers(row):
            return False  # Dashes may be gaps.
        if any(map(_is_value, self.rows[row])) or len(self.rows[row]) == 1:
            return False
        # A dash says "no unit", unless the column goes on to use it for missing values.
        cells = compress(zip(self.rows[row], self.counts, strict=False), self.numeric)
        units = sum(_is_word(cell) or (cell == "-" and seen["-"] <= 1) for cell, seen in cells)
        return units == self.sizes[row] or (units > 1 and not self.recurs(row))


def name_by_position(columns: list[pa.Array], used: np.ndarray, schema: Schema | None) -> list[str]:
    """Return names for columns that have no header: 1, 2, 3, … or those of the `schema`.

    `used` marks the columns that hold anything, and empty ones at the end may go unnamed. Raises
    InputError if the number of columns does not fit the schema.
    """
    least = int(np.flatnonzero(used).max(initial=0)) + 1
    if schema is None:
        return [str(at + 1) for at in range(least)]
    others = [column.name for column in schema.columns]
    target = schema.target
    if schema.is_positional:
        positions = [str(at + 1) for at in range(len(others) + 1 + (schema.group is not None))]
        orders = [positions, [name for name in positions if name != target]]
    else:
        # The schema does not say where the target stood, so only its values can.
        candidates = enumerate(columns[: len(others) + 1])
        places = [at for at, column in candidates if _is_target(column, schema)]
        orders = [[*others[:at], target, *others[at:]] for at in places if len(places) == 1]
    orders += [others, schema.features]
    if not (fitting := [names for names in orders if least <= len(names) <= len(columns)]):
        cause = f"Its {least} columns do not match the {len(schema.features)} features of the model"
        raise InputError(f"{cause} by position. Add a header row, or pass --header if it has one.")
    # An empty last column is a value left blank, or else a separator that ends each row.
    for names in fitting:
        if target not in names or _is_target(columns[names.index(target)], schema):
            return names
    return fitting[0]


def _is_target(column: pa.Array, schema: Schema) -> bool:
    written = {text.strip(PADDING) for text in column.unique().to_pylist()} - BLANKS
    return set(map(meaning_of, written)) <= set(map(meaning_of, schema.classes))
