"""Find where a table starts among its first rows: titles, then a header, units and the data."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from ...configs.reading import FileOptions, Reading, RowsToPredict
from ..table.cells import TARGET_NAMES, folded
from ..table.dates import is_date
from ..table.numerals import NO_NUMBER, is_number
from ..table.schema import Schema
from ..table.spellings import PADDING

HEAD_ROWS = 100
"""How many rows the layout is judged by."""
_HEAD_COLUMNS = 200
_ENOUGH_TO_REPEAT = 20
_BEYOND_CHANCE = 8


@dataclass(frozen=True)
class Layout:
    """Positions among the rows that were given."""

    header: int | None
    data: int


def known_names(options: FileOptions, expected: Schema | None) -> set[str]:
    """The folded names that the header should hold. A number could as well be data."""
    if expected is not None:
        names = [expected.target, *expected.features]
    elif isinstance(options, Reading) and options.target is not None:
        names = TARGET_NAMES if options.target.isdecimal() else [options.target]
    else:
        names = TARGET_NAMES
    return {folded(name) for name in names if name and not is_number(name)}


def find_layout(rows: list[list[str]], options: FileOptions, expected: Schema | None) -> Layout:
    """The layout of rows that are not all blank. `--skip-rows` has been applied to them."""
    head = _Head([[cell.strip(PADDING) for cell in row] for row in rows])
    # After --skip-rows, the user has said where the table starts.
    starts = head.wide if options.skip_rows is None else head.filled
    header = None
    if options.header is not False:
        if options.skip_rows is not None:
            starts = starts[:1]
        header = head.naming(starts, known_names(options, expected), expected is None)
        if header is None:
            header = head.best_above_data(starts)
        if header is None and (options.header or head.reads_as_names(starts[0], expected)):
            header = starts[0]
    if header is None:
        first = next(row for row in range(starts[0] + 1) if row == starts[0] or head.fits(row))
        return Layout(None, first)
    below = next((row for row in head.filled if row > header), None)
    has_units = below is not None and head.reads_as_units(below)
    if below is not None and isinstance(options, RowsToPredict):
        has_units = has_units and head.has_words_over_numbers(below)  # dashes may be gaps
    return Layout(header, (below if below and has_units else header) + 1)


def _is_value(cell: str) -> bool:
    return is_number(cell) or is_date(cell)


def _is_word(cell: str) -> bool:
    return cell.lower() not in NO_NUMBER and not _is_value(cell)


@dataclass
class _Head:
    """The first rows of a file, and what can be asked of them."""

    rows: list[list[str]]

    @cached_property
    def sizes(self) -> list[int]:
        return [sum(map(bool, row)) for row in self.rows]

    @cached_property
    def filled(self) -> list[int]:
        return [row for row, size in enumerate(self.sizes) if size] or [0]

    @cached_property
    def wide(self) -> list[int]:
        """The rows that reach across the table, as a title or a comment does not."""
        lower = sorted(self.sizes[row] for row in self.filled[len(self.filled) // 2 :])
        usual = lower[len(lower) // 2]
        return [row for row in self.filled if 2 * self.sizes[row] > usual] or self.filled

    @cached_property
    def columns(self) -> list[Counter[str]]:
        """How often each cell occurs in each column, below the first wide row."""
        columns: list[Counter[str]] = [Counter() for _ in range(_HEAD_COLUMNS)]
        for row in self.wide[1:]:
            for column, cell in zip(columns, self.rows[row], strict=False):
                column[cell] += 1
        return columns

    @cached_property
    def numeric(self) -> list[int]:
        """The columns that hold mostly numbers or dates."""
        return [
            position
            for position, column in enumerate(self.columns)
            if sum(n * (_is_value(cell) - _is_word(cell)) for cell, n in column.items()) > 0
        ]

    def _over_numbers(self, row: int) -> list[str]:
        cells = self.rows[row]
        return [cells[position] for position in self.numeric if position < len(cells)]

    def has_words_over_numbers(self, row: int) -> bool:
        cells = self._over_numbers(row)
        return sum(map(_is_word, cells)) > sum(map(_is_value, cells))

    def recurs(self, row: int) -> bool:
        """Whether a cell comes again in its column, as a category does and a name does not."""
        itself = row in self.wide[1:]
        cells = zip(self.columns, self.rows[row], strict=False)
        return any(cell and column[cell] > itself for column, cell in cells)

    def fits(self, row: int) -> bool:
        """Whether a row above the first wide one is data with many gaps, and not a title."""
        same_length = len(self.rows[row]) == len(self.rows[self.wide[0]])
        return same_length and (self.recurs(row) or any(map(_is_value, self.rows[row][:1])))

    def naming(self, starts: list[int], names: set[str], any_will_do: bool) -> int | None:
        """The first row that holds the names we know."""
        for row in starts:
            if row != starts[0] and self.recurs(row) and not self.has_words_over_numbers(row):
                break  # The data has begun.
            found = len(names.intersection(map(folded, self.rows[row])))
            if found and (any_will_do or 2 * found >= min(len(names), self.sizes[row])):
                return row
        return None

    def best_above_data(self, starts: list[int]) -> int | None:
        """Of the rows of words above the numbers, the one with the most different names."""
        above = []
        for row in starts:
            if self.has_words_over_numbers(row):
                above.append(row)
            elif any(map(_is_value, self._over_numbers(row))) or self.recurs(row):
                break
        return max(above, key=lambda row: len(set(self.rows[row]) - {""}), default=None)

    def reads_as_names(self, row: int, expected: Schema | None) -> bool:
        """The last resort, for names that are numbers and for tables with no numbers."""
        cells = [cell for cell in self.rows[row] if cell]
        if expected is None:
            # What pandas calls columns that have no names.
            if len(cells) > 3 and cells == [str(position) for position in range(len(cells))]:
                return True
        elif set(expected.features) <= set(cells):
            # A few positions, such as 1, 2, 3, can be a row of data by chance.
            return not expected.is_positional or len(expected.features) > _BEYOND_CHANCE
        elif len(self.wide) < _ENOUGH_TO_REPEAT:
            return False
        return not any(map(_is_value, cells)) and not self.recurs(row)

    def reads_as_units(self, row: int) -> bool:
        """Words over the numbers and no data beside them, unlike a row with a typo."""
        cells = self.rows[row]
        if any(map(_is_value, cells)) or len(cells) == 1:
            return False
        # A dash says "no unit", unless the column goes on to use it for missing values.
        units = sum(
            _is_word(cells[at]) or (cells[at] == "-" and self.columns[at]["-"] <= 1)
            for at in self.numeric
            if at < len(cells)
        )
        return units == self.sizes[row] or (units > 1 and not self.recurs(row))
