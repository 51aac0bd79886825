"""Names for the columns of a file that has no header."""

import numpy as np
import pyarrow as pa

from ...configs.errors import InputError
from .convert import label_meaning
from .schema import Schema
from .spellings import BLANKS, PADDING


def name_by_position(
    columns: list[pa.Array], used: np.ndarray, expected: Schema | None
) -> list[str]:
    """1, 2, 3, … or the training table's names. Empty columns at the end may go unnamed."""
    least = int(np.flatnonzero(used).max(initial=0)) + 1
    if expected is None:
        return [str(position + 1) for position in range(least)]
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


def _arrangements(expected: Schema, columns: list[pa.Array]) -> list[list[str]]:
    """The ways in which a later file may be laid out, fullest first."""
    others = [column.name for column in expected.columns]
    roles = [expected.target] if expected.group is None else [expected.target, expected.group]
    positions = [str(position + 1) for position in range(len(others) + len(roles))]
    if set(positions) == {*others, *roles}:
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
    return set(map(label_meaning, written)) <= set(map(label_meaning, expected.classes))
