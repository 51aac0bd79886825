"""Names for the columns of a file that has no header."""

import numpy as np
import pyarrow as pa

from ....configs.errors import InputError
from ..schema import Schema
from ..spellings import BLANKS, PADDING, meaning_of


def name_by_position(columns: list[pa.Array], used: np.ndarray, schema: Schema | None) -> list[str]:
    """1, 2, 3, … or the training table's names. Empty columns at the end may go unnamed."""
    least = int(np.flatnonzero(used).max(initial=0)) + 1
    if schema is None:
        return [str(at + 1) for at in range(least)]
    others, target = [column.name for column in schema.columns], schema.target
    if schema.is_positional:
        positions = [str(at + 1) for at in range(len(others) + 1 + (schema.group is not None))]
        orders = [positions, [name for name in positions if name != target]]
    else:
        # The schema does not say where the target stood, so only its values can.
        candidates = enumerate(columns[: len(others) + 1])
        places = [at for at, column in candidates if _is_target(column, schema)]
        orders = [[*others[:at], target, *others[at:]] for at in places if len(places) == 1]
    orders += [others, schema.features]
    if not (fitting := [names for names in orders if least <= len(names) <= len(columns)]):
        cause = f"Its {least} columns do not match the {len(schema.features)} features of the model"
        raise InputError(f"{cause} by position. Add a header row, or pass --header if it has one.")
    # An empty last column is a value left blank, or else a separator that ends each row.
    for names in fitting:
        if target not in names or _is_target(columns[names.index(target)], schema):
            return names
    return fitting[0]


def _is_target(column: pa.Array, schema: Schema) -> bool:
    written = {text.strip(PADDING) for text in column.unique().to_pylist()} - BLANKS
    return set(map(meaning_of, written)) <= set(map(meaning_of, schema.classes))
