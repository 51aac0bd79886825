"""Names for the columns of a file that has no header."""

import numpy as np
import pyarrow as pa

from ...configs.errors import InputError
from ..table.schema import Schema
from ..table.spellings import BLANKS, PADDING, meaning_of


def name_by_position(
    columns: list[pa.Array], used: np.ndarray, expected: Schema | None
) -> list[str]:
    """1, 2, 3, … or the training table's names. Empty columns at the end may go unnamed."""
    least = int(np.flatnonzero(used).max(initial=0)) + 1
    if expected is None:
        return _positions(least)
    fitting = [
        names for names in _arrangements(expected, columns) if least <= len(names) <= len(columns)
    ]
    if not fitting:
        raise InputError(
            f"The file has no header, and its {least} columns cannot be matched by position to "
            f"the {len(expected.features)} features of the training table. Add a header row, or "
            "pass --header if it has one."
        )
    # An empty last column is a value left blank, or else a separator that ends each row.
    return next(
        (
            names
            for names in fitting
            if expected.target not in names
            or len(fitting) == 1
            or _holds_labels(columns[names.index(expected.target)], expected)
        ),
        fitting[0],
    )


def _positions(count: int) -> list[str]:
    return [str(position + 1) for position in range(count)]


def _arrangements(expected: Schema, columns: list[pa.Array]) -> list[list[str]]:
    """The ways in which a later file may be laid out, fullest first."""
    others = [column.name for column in expected.columns]
    if expected.is_positional:
        positions = _positions(len(others) + 1 + (expected.group is not None))
        full = [positions, [name for name in positions if name != expected.target]]
    else:
        # The schema does not say where the target stood, so only its values can.
        places = [
            place
            for place, column in enumerate(columns[: len(others) + 1])
            if len(columns) > len(others) and _holds_labels(column, expected)
        ]
        full = [[*others[:at], expected.target, *others[at:]] for at in places if len(places) == 1]
    return [*full, others, expected.features]


def _holds_labels(column: pa.Array, expected: Schema) -> bool:
    written = {text.strip(PADDING) for text in column.unique().to_pylist()} - BLANKS
    return set(map(meaning_of, written)) <= set(map(meaning_of, expected.classes))
