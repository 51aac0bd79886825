"""Excel and OpenDocument workbooks."""

import io
from dataclasses import replace

import pyarrow as pa
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from ...configs.errors import InputError, unknown
from ...configs.reading import FileOptions
from ..table.cells import Cells, check_size, folded, listed, match_names
from ..table.numerals import find_decimal
from ..table.schema import Schema
from ..table.spellings import text_of
from .grid import cells_from_grid, columns_of, skipped_rows
from .header import HEAD_ROWS, find_layout, known_names


def read_workbook(data: bytes, options: FileOptions, expected: Schema | None) -> Cells:
    """One sheet, as the text that its CSV twin would hold."""
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheet, notices = _choose_sheet(workbook, options, expected)
    except CalamineError as error:
        raise InputError(
            f"The workbook is damaged or locked ({error}). Save it again with no password."
        ) from None
    check_size(sheet.height, sheet.width)
    # Rows are numbered as the user sees them, but the sheet's cells begin at the first one used.
    margin = sheet.start[0] if sheet.start else 0
    skipped = max((options.skip_rows or 0) - margin, 0)
    values = sheet.to_python()[skipped:]
    if not values:
        raise InputError(f"Sheet {sheet.name!r} has no rows. Check --sheet and --skip-rows.")

    decimal = options.decimal
    if decimal is None:
        typed = [value for row in values for value in row if isinstance(value, str)]
        decimal, guessed = find_decimal([pa.array(typed, pa.large_string())], ",")
        notices += guessed
    rows = [[_text(value, decimal) for value in row] for row in values]
    layout = find_layout(rows[:HEAD_ROWS], options, expected)
    header = None if layout.header is None else rows[layout.header]
    cells = cells_from_grid(header, columns_of(rows[layout.data :], sheet.width), options, expected)
    where = "no header"
    if layout.header is not None:
        where = f"header in row {margin + skipped + layout.header + 1}"
    return replace(
        cells,
        format=f"Spreadsheet, sheet {sheet.name!r}, {where}",
        notices=(*notices, *skipped_rows(rows, layout), *cells.notices),
        decimal=decimal,
    )


def _text(value: object, decimal: str) -> str:
    return text_of(value).replace(".", decimal) if isinstance(value, float) else text_of(value)


def _choose_sheet(
    workbook: CalamineWorkbook, options: FileOptions, expected: Schema | None
) -> tuple[CalamineSheet, list[str]]:
    names = workbook.sheet_names
    if (asked := options.sheet) is not None:
        if matches := match_names([asked], names):
            return workbook.get_sheet_by_name(matches[asked]), []
        if asked.isdecimal() and 1 <= int(asked) <= len(names):
            return workbook.get_sheet_by_index(int(asked) - 1), []
        raise unknown("sheet", asked, names)

    visible = [s.name for s in workbook.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    sheets = [sheet for sheet in map(workbook.get_sheet_by_name, visible) if sheet.height]
    if len(sheets) <= 1:
        return (sheets[0] if sheets else workbook.get_sheet_by_index(0)), []
    wanted = known_names(options, expected)
    tables = [sheet for sheet in sheets if _mentions(sheet, wanted)]
    if len(tables) != 1:
        choices = listed(sheet.name for sheet in tables or sheets)
        raise InputError(f"The workbook has several sheets. Pass --sheet with one of {choices}.")
    notice = f"Read sheet {tables[0].name!r} of {len(sheets)}. For another, pass --sheet."
    return tables[0], [notice]


def _mentions(sheet: CalamineSheet, names: set[str]) -> bool:
    rows = sheet.to_python(nrows=HEAD_ROWS)
    return sheet.width > 1 and any(folded(str(value)) in names for row in rows for value in row)
