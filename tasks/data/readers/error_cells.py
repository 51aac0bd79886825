"""Formulas that failed. They are read as missing, which could hide a column that is broken."""

import io
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from xml.etree import ElementTree
from zipfile import BadZipFile, ZipFile

import pandas as pd

from ..spellings import FORMULA_ERRORS

_ERROR_CELL = re.compile(rb'<c r="([A-Z]+)\d+"[^>]* t="e"[^>]*>(?:<f[^>]*/>|<f.*?</f>)?<v>([^<]*)')


def errors_in_text(frame: pd.DataFrame) -> dict[str, Counter[str]]:
    """Of a sheet that was saved as CSV, by column."""
    return {str(name): Counter(one[one.isin(FORMULA_ERRORS)]) for name, one in frame.items()}


def errors_in_sheet(workbook: bytes, sheet: str) -> dict[int, Counter[str]]:
    """By the column's place, from 0. Only in .xlsx, whose errors Calamine gives as empty cells."""
    found: dict[int, Counter[str]] = defaultdict(Counter)
    with suppress(BadZipFile, KeyError), ZipFile(io.BytesIO(workbook)) as archive:
        cells = archive.read(_member_of(archive, sheet))
        for letters, error in _ERROR_CELL.findall(cells) if b't="e"' in cells else ():
            place = sum(26**power * (letter - 64) for power, letter in enumerate(letters[::-1]))
            found[place - 1][error.decode()] += 1
    return found


def error_notices(errors: Mapping[str, Counter[str]], rows: int) -> Iterator[str]:
    """One for each column that has any."""
    for name, counts in errors.items():
        if counts:
            yield (
                f"In column {name!r}, {counts.total():,} of {rows:,} cells are "
                f"{' or '.join(counts)}. A feature reads them as missing. Mend the formula."
            )


def _member_of(archive: ZipFile, sheet: str) -> str:
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind("{*}sheets/*")
    attributes = {one.attrib["name"]: one.attrib for one in sheets}[sheet]
    link = {key.rpartition("}")[2]: value for key, value in attributes.items()}["id"]
    target = {one.attrib["Id"]: one.attrib["Target"] for one in links}[link]
    return target[1:] if target.startswith("/") else f"xl/{target}"
