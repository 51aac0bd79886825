"""Excel and OpenDocument workbooks."""

import io

import pyarrow as pa
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from ....configs.errors import InputError, listed, unknown
from ..cells import Cells, check_size, folded, match_names
from ..spellings import text_of
from .error_cells import error_notices, errors_in_sheet
from .grid import columns_of, tidy_frame
from .header import HEAD_ROWS, find_layout, known_names
from .request import Request


def read_workbook(data: bytes, request: Request) -> Cells:
    """One sheet, as the text that its CSV twin would hold."""
    try:
        sheet = _choose_sheet(CalamineWorkbook.from_filelike(io.BytesIO(data)), request)
    except CalamineError as error:
        raise InputError(f"The workbook is damaged or locked ({error}). Save it again.") from None
    check_size(sheet.height, sheet.width)
    # Rows are numbered as the user sees them, but the sheet's cells begin at the first one used.
    margin = sheet.start[0] if sheet.start else 0
    skip = max(request.options.skip_rows or 0, margin)
    if not (values := sheet.to_python()[skip - margin :]):
        raise InputError(f"Sheet {sheet.name!r} has no rows. Check --sheet and --skip-rows.")
    typed = pa.array([v for row in values for v in row if isinstance(v, str)], pa.large_string())
    decimal = request.settle_decimal([typed], ",")
    request.settled["sheet"] = sheet.name
    rows = [[_text(value, decimal) for value in row] for row in values]
    head = dict(enumerate(rows[:HEAD_ROWS], start=skip + 1))
    header, first = find_layout(head, request)
    columns = columns_of(rows[first - skip - 1 :], sheet.width)
    frame = tidy_frame(head[header] if header else None, columns, request)
    names = head[header] if header else [str(at + 1) for at in range(sheet.width)]
    named = dict(enumerate(names, start=sheet.start[1] if sheet.start else 0))
    errors = errors_in_sheet(data, sheet.name)
    request.notices.extend(
        error_notices({named[at]: errors[at] for at in errors if at in named}, len(frame))
    )
    where = f"header in row {header}" if header else "no header"
    return Cells(frame, f"Spreadsheet, sheet {sheet.name!r}, {where}")


def _text(value: object, decimal: str) -> str:
    return text_of(value).replace(".", decimal) if isinstance(value, float) else text_of(value)


def _choose_sheet(book: CalamineWorkbook, request: Request) -> CalamineSheet:
    if (asked := request.options.sheet) is not None:
        by_position = {str(at + 1): name for at, name in enumerate(book.sheet_names)}
        if name := (by_position | match_names([asked], book.sheet_names)).get(asked):
            return book.get_sheet_by_name(name)
        raise unknown("sheet", asked, book.sheet_names)
    visible = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    sheets = [sheet for sheet in map(book.get_sheet_by_name, visible) if sheet.height]
    if len(sheets) <= 1:
        return sheets[0] if sheets else book.get_sheet_by_index(0)
    tables = [sheet for sheet in sheets if _mentions(sheet, known_names(request))]
    if len(tables) != 1:
        choices = listed(sheet.name for sheet in tables or sheets)
        raise InputError(f"The workbook has several sheets. Pass --sheet with one of {choices}.")
    request.notices.append(f"Read sheet {tables[0].name!r}. For another, pass --sheet.")
    return tables[0]


def _mentions(sheet: CalamineSheet, names: set[str]) -> bool:
    rows = sheet.to_python(nrows=HEAD_ROWS)
    return sheet.width > 1 and any(folded(str(value)) in names for row in rows for value in row)
