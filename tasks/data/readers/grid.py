"""Turn the grid of text in a CSV file or a sheet into the table that its author meant.

People add totals, notes, section titles and repeated headers, which are not rows of data.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from ....configs.errors import counted
from ....configs.reading import RowsToPredict
from ..cells import check_size, quoting, unique_names
from ..numerals import NO_NUMBER, is_number
from ..spellings import FORMULA_ERRORS, PADDING, compute
from .header import HEAD_ROWS, name_by_position
from .request import NoRows, Request

_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum|summe|gesamt|average|mean", re.IGNORECASE)
_MOST_FOOTER_ROWS = 10
_MOST_SECTIONS = 1_000


def columns_of(rows: Sequence[Sequence[str]], width: int) -> list[pa.Array]:
    """Return rows of text as `width` Arrow columns, with the short rows padded."""
    check_size(len(rows), width)
    padded = ([row[at] if at < len(row) else "" for row in rows] for at in range(width))
    return [pa.array(column, pa.large_string()) for column in padded]


def frame_of(names: Sequence[str], columns: list[pa.Array]) -> pd.DataFrame:
    """Return a frame of these Arrow columns, with their names made unique."""
    return pa.table(columns, names=unique_names(names)).to_pandas(use_threads=False)


def tidy_frame(header: list[str] | None, columns: list[pa.Array], request: Request) -> pd.DataFrame:
    """Return the data below `header`, without the rows and columns that are only decoration.

    What is skipped or guessed adds a notice to `request`. Raises NoRows if no row is left.
    """
    check_size(len(columns[0]), len(columns))
    filled = np.array([_is_filled(column) for column in columns])
    keep = _rows_to_keep(header, columns, filled, request)
    if not keep.any():
        raise NoRows("The file has no rows of data, only empty ones. Export it again.")
    if not keep.all():
        columns = [column.filter(keep) for column in columns]

    used = filled.sum(axis=1, where=keep) > 0
    if header is None:
        request.notices.append(
            "The first row was read as data. If it names the columns, pass --header."
        )
        names = name_by_position(columns, used, request.expected)
        return frame_of(names, columns[: len(names)])
    names = [name.strip(PADDING) for name in header] + [""] * len(columns)
    real = [at for at in range(len(columns)) if names[at] or used[at]]
    return frame_of([names[at] for at in real], [columns[at] for at in real])


def errors_in_text(frame: pd.DataFrame) -> dict[str, Counter[str]]:
    """Count the failed formulas, such as #DIV/0!, in each column of a sheet saved as CSV."""
    return {str(name): Counter(cells[cells.isin(FORMULA_ERRORS)]) for name, cells in frame.items()}


def error_notices(errors: Mapping[str, Counter[str]], rows: int) -> Iterator[str]:
    """Yield a notice for each column with failed formulas, which would pass for mere gaps."""
    for name, counts in errors.items():
        if counts:
            yield (
                f"In column {name!r}, {counts.total():,} of {rows:,} cells are "
                f"{' or '.join(counts)}. A feature reads them as missing. Mend the formula."
            )


def _is_filled(column: pa.Array) -> pa.Array:
    return compute.not_equal(compute.utf8_trim(column, PADDING), "")


def _rows_to_keep(
    header: list[str] | None, columns: list[pa.Array], filled: np.ndarray, request: Request
) -> np.ndarray:
    """Mark the rows of data. `filled[column, row]` says whether that cell holds anything."""
    notices = request.notices
    is_training = request.expected is None
    sizes = filled.sum(axis=0)
    keep = (sizes > 0) | (not is_training)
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
        if not _is_footer(cells, column, may_be_note=is_training):
            break
        if isinstance(request.options, RowsToPredict) and not _holds_numbers(column):
            notices.append(f"The row {first!r} may be a total, and is predicted like any other.")
            break
        keep[row] = False
        notice = f"Skipped a total or note below the data: {first!r}."
        notices.append(notice if _TOTAL.fullmatch(first) else quoting(notice, [first]))
    if empty := int((sizes[keep] == 0).sum()):
        notices.append(f"Kept {counted(empty, 'empty row')}, so that results line up with rows.")
    return keep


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
    """Return the rows with only a text in the first cell, above a header or among numbers."""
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
    """Return whether a row is a total or a lone remark. Either starts with a unique text."""
    first, *rest = filter(None, cells)
    is_total = bool(_TOTAL.fullmatch(first) and rest) and all(map(is_number, rest))
    is_note = may_be_note and not rest and len(cells) > 1 and first == cells[0]
    is_unique = compute.sum(compute.equal(column, first)).as_py() <= 1
    return (is_total or is_note) and is_unique and not is_number(first)


def _holds_numbers(column: pa.Array, words: int = 1) -> bool:
    """Return whether a column holds numbers, apart from at most so many words."""
    others = [text.strip(PADDING) for text in column[:HEAD_ROWS].to_pylist()]
    numbers = sum(map(is_number, others))
    return numbers > 0 and sum(text.lower() not in NO_NUMBER for text in others) <= numbers + words
