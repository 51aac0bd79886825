"""Which values so few rows have that they could point to a person, and so must not be stored.

A replay applies this rule again, so it is part of the bundle's format.
"""

from typing import Any

import pandas as pd

_FEWEST_ROWS = 10
_FEWEST_ROWS_OF_A_SMALL_TABLE = 5  # where ten would hide ordinary categories
_SMALL_TABLE = 500
_TRUTHS = frozenset({"False", "True", "0", "1"})  # These say nothing about anyone.


def common_values(column: pd.Series) -> list[Any]:
    """The values of a column that may be stored, sorted."""
    fewest = _FEWEST_ROWS_OF_A_SMALL_TABLE if len(column) < _SMALL_TABLE else _FEWEST_ROWS
    counts = column.value_counts()
    values: list[Any] = counts.index.tolist()
    pairs = zip(values, counts.tolist(), strict=True)
    return sorted(value for value, count in pairs if count >= (1 if value in _TRUTHS else fewest))
