"""Find where a table starts among its first rows: titles, then a header, units and the data."""

from collections import Counter
from itertools import compress, zip_longest
from statistics import median_high

from ....configs.errors import counted
from ....configs.settings import Reading, RowsToPredict
from ..cells import TARGET_NAMES, folded
from ..dates import is_date
from ..notices import quoting
from ..numerals import NO_NUMBER, is_number
from ..spellings import PADDING
from .request import NoRows, Request

HEAD_ROWS = 100  # How many rows the layout is judged by.
_HEAD_COLUMNS = 200
_ENOUGH_TO_REPEAT = 20
_BEYOND_CHANCE = 8


def known_names(request: Request) -> set[str]:
    """The folded names that the header should hold. A number could as well be data."""
    target = request.options.target if isinstance(request.options, Reading) else None
    names = [target] if target and not target.isdecimal() else TARGET_NAMES
    if request.expected:
        names = [request.expected.target, *request.expected.features]
    return {folded(name) for name in names if name and not is_number(name)}


def find_layout(rows: dict[int, list[str]], request: Request) -> tuple[int | None, int]:
    """The numbers of the header, if any, and of the first row of data. Rows count from 1."""
    head = _Head(rows, request)
    header = None if request.options.header is False else head.header()
    if header is None:
        start = data = next(row for row in rows if row == head.starts[0] or head.fits(row))
    else:
        below = next((row for row in head.filled if row > header), None)
        # Judged without the titles, so that skipping them on request gives the same answer.
        table = _Head({row: rows[row] for row in rows if row >= header}, request)
        last = below if below and table.reads_as_units(below) else header
        start, data = header, next((row for row in rows if row > last), None)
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
        self.numeric = [sum(map(_is_value, one)) > sum(map(_is_word, one)) for one in columns]

    def has_words_over_numbers(self, row: int) -> bool:
        cells = list(compress(self.rows[row], self.numeric))
        return sum(map(_is_word, cells)) > sum(map(_is_value, cells))

    def recurs(self, row: int) -> bool:
        """Whether a cell comes again in its column, as a category does and a name does not."""
        cells = zip(self.counts, self.rows[row], strict=False)
        return any(cell and counts[cell] > (row in self.wide[1:]) for counts, cell in cells)

    def fits(self, row: int) -> bool:
        """Whether a row above the first wide one is data with many gaps, and not a title."""
        same_length = len(self.rows[row]) == len(self.rows[self.wide[0]])
        return same_length and (self.recurs(row) or _is_value(self.rows[row][0]))

    def header(self) -> int | None:
        """The row with the names we know, or else the fullest row of words above the numbers."""
        names, first, above = known_names(self.request), self.starts[0], []
        for row in self.starts:
            if row != first and self.recurs(row) and not self.has_words_over_numbers(row):
                break
            found = len(names.intersection(map(folded, self.rows[row])))
            enough = min(len(names), self.sizes[row]) / 2 if self.request.expected else 1
            if found and found >= enough:
                return row
        for row in self.starts:
            if self.has_words_over_numbers(row):
                above.append(row)
            elif any(map(_is_value, compress(self.rows[row], self.numeric))) or self.recurs(row):
                break
        fallback = first if self.request.options.header or self.reads_as_names(first) else None
        return max(above, key=lambda row: len(set(self.rows[row]) - {""}), default=fallback)

    def reads_as_names(self, row: int) -> bool:
        """The last resort, for names that are numbers and for tables with no numbers."""
        cells, expected = list(filter(None, self.rows[row])), self.request.expected
        if not expected and len(cells) > 3 and cells == [str(at) for at in range(len(cells))]:
            return True  # What pandas calls columns that have no names.
        if expected and set(expected.features) <= set(cells):
            # A few positions, such as 1, 2, 3, can be a row of data by chance.
            return not expected.is_positional or len(expected.features) > _BEYOND_CHANCE
        can_tell = not expected or len(self.wide) >= _ENOUGH_TO_REPEAT
        return can_tell and not any(map(_is_value, cells)) and not self.recurs(row)

    def reads_as_units(self, row: int) -> bool:
        """Words over the numbers and no data beside them, unlike a row with a typo."""
        if isinstance(self.request.options, RowsToPredict) and not self.has_words_over_numbers(row):
            return False  # Dashes may be gaps.
        if any(map(_is_value, self.rows[row])) or len(self.rows[row]) == 1:
            return False
        # A dash says "no unit", unless the column goes on to use it for missing values.
        cells = compress(zip(self.rows[row], self.counts, strict=False), self.numeric)
        units = sum(_is_word(cell) or (cell == "-" and seen["-"] <= 1) for cell, seen in cells)
        return units == self.sizes[row] or (units > 1 and not self.recurs(row))
