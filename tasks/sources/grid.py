"""From the rectangle of text in a CSV file or a sheet to the table that its author meant."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from ...configs.errors import InputError
from ...configs.reading import FileOptions, RowsToPredict
from ..table.cells import Cells, check_size, counted, unique_names
from ..table.numerals import NO_NUMBER, is_number
from ..table.schema import Schema
from ..table.spellings import PADDING, compute
from .header import HEAD_ROWS, Layout
from .positions import name_by_position

_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum|summe|gesamt|average|mean", re.IGNORECASE)
_MOST_FOOTER_ROWS = 10


def columns_of(rows: Sequence[Sequence[str]], width: int) -> list[pa.Array]:
    """Rows as columns, with the short ones padded."""
    check_size(len(rows), width)
    return [
        pa.array([row[position] if position < len(row) else "" for row in rows], pa.large_string())
        for position in range(width)
    ]


def frame_of(names: Sequence[str], columns: Sequence[pa.Array]) -> pd.DataFrame:
    return pa.table(list(columns), names=unique_names(names)).to_pandas(use_threads=False)


def skipped_rows(head: list[list[str]], layout: Layout) -> list[str]:
    """Notices of the text above the data that is not the header."""
    texts = [
        " ".join(filter(None, (cell.strip() for cell in row)))
        for position, row in enumerate(head[: layout.data])
        if position != layout.header
    ]
    if not (texts := list(filter(None, texts))):
        return []
    return [
        f"Skipped {counted(len(texts), 'row')} of titles or units above the data, starting with "
        f"{texts[0][:50]!r}. To say where the table starts, pass --skip-rows."
    ]


def cells_from_grid(
    header: list[str] | None, columns: list[pa.Array], options: FileOptions, expected: Schema | None
) -> Cells:
    """The data below `header`, less the rows and columns that are only furniture."""
    if not columns or not len(columns[0]):
        raise InputError("The file has no rows of data. If its one row is data, pass --no-header.")
    check_size(len(columns[0]), len(columns))
    cells = compute.utf8_trim(pa.concat_arrays(columns), PADDING)
    filled = compute.binary_length(cells).to_numpy().reshape(len(columns), -1) > 0
    keep, notices = _rows_to_keep(header, columns, filled, options, expected)
    if not keep.any():
        raise InputError("The file has no rows of data, only empty ones. Export it again.")
    if not keep.all():
        columns = [column.filter(keep) for column in columns]
    used = filled[:, keep].any(axis=1)

    if header is None:
        names = name_by_position(columns, used, expected)
        frame = frame_of(names, columns[: len(names)])
        notices.append("The first row was read as data. If it names the columns, pass --header.")
    else:
        names = [name.strip(PADDING) for name in header] + [""] * len(columns)
        real = [position for position in range(len(columns)) if names[position] or used[position]]
        frame = frame_of([names[at] for at in real], [columns[at] for at in real])
    return Cells(frame, "", tuple(notices), has_header=header is not None)


def _rows_to_keep(
    header: list[str] | None,
    columns: list[pa.Array],
    filled: np.ndarray,
    options: FileOptions,
    expected: Schema | None,
) -> tuple[np.ndarray, list[str]]:
    keep, notices = np.ones(filled.shape[1], bool), []
    if header is not None and (repeats := _rows_equal_to(header, columns)):
        keep[repeats] = False
        notices.append(f"Skipped {counted(len(repeats), 'row')} where the header comes again.")
    sizes = filled.sum(axis=0)
    for row in np.flatnonzero(sizes)[:0:-1][:_MOST_FOOTER_ROWS]:
        cells = [column[row].as_py().strip(PADDING) for column in columns]
        if not _is_footer(cells, columns, may_be_note=expected is None):
            break
        first = next(filter(None, cells))
        if isinstance(options, RowsToPredict) and not _holds_numbers(columns[cells.index(first)]):
            notices.append(f"The row {first!r} may be a total, and is predicted like any other.")
            break
        keep[row] = False
        notices.append(f"Skipped a total or note below the data: {first!r}.")
    if expected is None:
        keep &= sizes > 0
    elif empty := int((sizes == 0).sum()):
        notices.append(f"Kept {counted(empty, 'empty row')}, so that results line up with rows.")
    return keep, notices


def _rows_equal_to(header: list[str], columns: list[pa.Array]) -> list[int]:
    if all(is_number(name) for name in header if name):
        return []
    rows = np.arange(len(columns[0]))
    for name, column in zip(header, columns, strict=False):
        rows = rows[compute.equal(column.take(rows), name).to_numpy(zero_copy_only=False)]
        if not len(rows):
            break
    return rows.tolist()


def _is_footer(cells: list[str], columns: list[pa.Array], may_be_note: bool) -> bool:
    """A row of sums, or a lone remark. Either starts with a text that no other row has."""
    first, *rest = filter(None, cells)
    is_total = bool(_TOTAL.fullmatch(first)) and bool(rest) and all(map(is_number, rest))
    is_note = may_be_note and not rest and len(cells) > 1 and first == cells[0]
    if is_number(first) or not (is_total or is_note):
        return False
    return compute.sum(compute.equal(columns[cells.index(first)], first)).as_py() <= 1


def _holds_numbers(column: pa.Array) -> bool:
    """Whether a word stands in a column of numbers, where no row of data could have it."""
    others = [text.strip(PADDING) for text in column[:HEAD_ROWS].to_pylist()]
    numbers = sum(map(is_number, others))
    return numbers > 0 and sum(text.lower() not in NO_NUMBER for text in others) <= numbers + 1
