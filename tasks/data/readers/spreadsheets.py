"""Read a sheet of an Excel or OpenDocument workbook."""

import io
import re
from collections import Counter, defaultdict
from contextlib import suppress
from xml.etree import ElementTree
from zipfile import BadZipFile, ZipFile

import pyarrow as pa
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from ....configs.errors import InputError, listed, unknown
from ..cells import Cells, check_size, folded, match_names
from ..spellings import text_of
from .grid import columns_of, error_notices, tidy_frame
from .header import HEAD_ROWS, find_layout, known_names
from .request import Request

_ERROR_CELL = re.compile(rb'<c r="([A-Z]+)\d+"[^>]* t="e"[^>]*>(?:<f[^>]*/>|<f.*?</f>)?<v>([^<]*)')


def read_workbook(data: bytes, request: Request) -> Cells:
    """Return one sheet of a workbook, as the text that it would hold if saved as CSV.

    Raises InputError if the workbook is damaged, or it is unclear which sheet is meant.
    """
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
    typed = pa.array(
        [cell for row in values for cell in row if isinstance(cell, str)], pa.large_string()
    )
    decimal = request.settle_decimal([typed], ",")
    request.settled["sheet"] = sheet.name
    rows = [[_text(value, decimal) for value in row] for row in values]
    head = dict(enumerate(rows[:HEAD_ROWS], start=skip + 1))
    header, first = find_layout(head, request)
    columns = columns_of(rows[first - skip - 1 :], sheet.width)
    frame = tidy_frame(head[header] if header else None, columns, request)
    names = head[header] if header else [str(at + 1) for at in range(sheet.width)]
    named = dict(enumerate(names, start=sheet.start[1] if sheet.start else 0))
    errors = _errors_in_sheet(data, sheet.name)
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
    visible = [
        sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible
    ]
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


def _errors_in_sheet(workbook: bytes, sheet: str) -> dict[int, Counter[str]]:
    """Count the failed formulas in each column of an .xlsx sheet, by its position from 0.

    Calamine gives them as empty cells, so they are looked up in the sheet's XML.
    """
    found: dict[int, Counter[str]] = defaultdict(Counter)
    with suppress(BadZipFile, KeyError), ZipFile(io.BytesIO(workbook)) as archive:
        cells = archive.read(_member_of(archive, sheet))
        for letters, error in _ERROR_CELL.findall(cells) if b't="e"' in cells else ():
            place = sum(26**power * (letter - 64) for power, letter in enumerate(letters[::-1]))
            found[place - 1][error.decode()] += 1
    return found


def _member_of(archive: ZipFile, sheet: str) -> str:
    """Return the name of the file in the archive that holds this sheet."""
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind("{*}sheets/*")
    attributes = {element.attrib["name"]: element.attrib for element in sheets}[sheet]
    link = {key.rpartition("}")[2]: value for key, value in attributes.items()}["id"]
    target = {element.attrib["Id"]: element.attrib["Target"] for element in links}[link]
    return target[1:] if target.startswith("/") else f"xl/{target}"
