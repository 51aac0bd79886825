"""From the rectangle of text in a CSV file or a sheet to the table that its author meant."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from ....configs.errors import counted
from ....configs.settings import RowsToPredict
from ..cells import check_size, unique_names
from ..notices import quoting
from ..numerals import NO_NUMBER, is_number
from ..spellings import PADDING, compute
from .header import HEAD_ROWS
from .positions import name_by_position
from .request import NoRows, Request

_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum|summe|gesamt|average|mean", re.IGNORECASE)
_MOST_FOOTER_ROWS = 10
_MOST_SECTIONS = 1_000


def columns_of(rows: Sequence[Sequence[str]], width: int) -> list[pa.Array]:
    """Rows as columns of text, with the short ones padded."""
    check_size(len(rows), width)
    padded = ([row[at] if at < len(row) else "" for row in rows] for at in range(width))
    return [pa.array(column, pa.large_string()) for column in padded]


def frame_of(names: Sequence[str], columns: list[pa.Array]) -> pd.DataFrame:
    """The columns under their names, made unique."""
    return pa.table(columns, names=unique_names(names)).to_pandas(use_threads=False)


def tidy_frame(header: list[str] | None, columns: list[pa.Array], request: Request) -> pd.DataFrame:
    """The data below `header`, less the rows and columns that are only furniture."""
    expected, notices = request.expected, request.notices
    check_size(len(columns[0]), len(columns))
    filled = np.array([compute.not_equal(compute.utf8_trim(one, PADDING), "") for one in columns])
    sizes = filled.sum(axis=0)
    keep = (sizes > 0) | (expected is not None)
    if repeats := _rows_equal_to(header or [], columns):
        keep[repeats] = False
        notices.append(f"Skipped {counted(len(repeats), 'row')} where the header comes again.")
    if titles := _section_titles(columns, filled, repeats, request):
        keep[titles] = False
        first = columns[0][titles[0]].as_py()
        notice = f"Skipped {counted(len(titles), 'section title')}, such as {first!r}."
        notices.append(quoting(notice, [first]))
    for row in np.flatnonzero(sizes)[:0:-1][:_MOST_FOOTER_ROWS]:
        cells = [column[row].as_py().strip(PADDING) for column in columns]
        first = next(filter(None, cells))
        column = columns[cells.index(first)]
        if not _is_footer(cells, column, may_be_note=expected is None):
            break
        if isinstance(request.options, RowsToPredict) and not _holds_numbers(column):
            notices.append(f"The row {first!r} may be a total, and is predicted like any other.")
            break
        keep[row] = False
        notice = f"Skipped a total or note below the data: {first!r}."
        notices.append(notice if _TOTAL.fullmatch(first) else quoting(notice, [first]))
    if empty := int((sizes[keep] == 0).sum()):
        notices.append(f"Kept {counted(empty, 'empty row')}, so that results line up with rows.")
    if not keep.any():
        raise NoRows("The file has no rows of data, only empty ones. Export it again.")
    if not keep.all():
        columns = [column.filter(keep) for column in columns]

    used = filled.sum(axis=1, where=keep) > 0
    if header is None:
        notices.append("The first row was read as data. If it names the columns, pass --header.")
        names = name_by_position(columns, used, expected)
        return frame_of(names, columns[: len(names)])
    names = [name.strip(PADDING) for name in header] + [""] * len(columns)
    real = [at for at in range(len(columns)) if names[at] or used[at]]
    return frame_of([names[at] for at in real], [columns[at] for at in real])


def _rows_equal_to(header: list[str], columns: list[pa.Array]) -> list[int]:
    if all(is_number(name) for name in header if name):
        return []
    rows = np.arange(len(columns[0]))
    for name, column in zip(header, columns, strict=False):
        if len(rows):
            rows = rows[np.asarray(compute.equal(column.take(rows), name))]
    return rows.tolist()


def _section_titles(
    columns: list[pa.Array], filled: np.ndarray, repeats: list[int], request: Request
) -> list[int]:
    """Rows with only a text in the first cell: above a header, or where numbers belong."""
    if len(columns) < 2:
        return []
    lone = np.flatnonzero(filled[0] & ~filled[1:].any(axis=0))
    rows = np.flatnonzero(filled.any(axis=0))
    lone = lone[lone < rows[-1]] if len(lone) else lone
    if len(lone) > _MOST_SECTIONS:
        return []
    texts = {int(row): columns[0][row].as_py().strip(PADDING) for row in lone}
    words = [
        row for row, text in texts.items() if not is_number(text) and text.lower() not in NO_NUMBER
    ]
    others = np.setdiff1d(np.arange(min(HEAD_ROWS, len(filled[0]))), [*words, *repeats])
    if not isinstance(request.options, RowsToPredict) and _holds_numbers(
        columns[0].take(others), 0
    ):
        return words
    return [row for row in words if rows[rows.searchsorted(row) + 1] in repeats]


def _is_footer(cells: list[str], column: pa.Array, may_be_note: bool) -> bool:
    """A row of sums, or a lone remark. Either starts with a text that is unique in its column."""
    first, *rest = filter(None, cells)
    is_total = bool(_TOTAL.fullmatch(first) and rest) and all(map(is_number, rest))
    is_note = may_be_note and not rest and len(cells) > 1 and first == cells[0]
    is_unique = compute.sum(compute.equal(column, first)).as_py() <= 1
    return (is_total or is_note) and is_unique and not is_number(first)


def _holds_numbers(column: pa.Array, words: int = 1) -> bool:
    """Whether it is a column of numbers but for so many words, which no row of data could have."""
    others = [text.strip(PADDING) for text in column[:HEAD_ROWS].to_pylist()]
    numbers = sum(map(is_number, others))
    return numbers > 0 and sum(text.lower() not in NO_NUMBER for text in others) <= numbers + words
