"""The columns of a table whose values repeat, so that they could name the sources of its rows."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..data.cells import Cells
from ..data.features import Rows
from ..data.numerals import numbers_of
from ..data.spellings import category_of, spellings_of
from ..data.table import Table
from .likeness import chance_of_counts_so_even
from .probe import MOST_COLUMNS

FEWEST_VALUES, MANY_VALUES = 5, 15

_IDENTIFIER = re.compile(
    r"(^|[^a-z])(id|uid|uuid|key)$|^(user|customer|client|patient|subject|account|device|person)"
    r"[ _-]?(id|no|nr|number|name)?$",
    re.IGNORECASE,
)
_DAYS_OF_A_WEEK = 7  # a designed table has even counts of a few values, whatever they are
_MOST_DISTINCT = 0.9
_FEWEST_EQUAL_FRACTIONS = 5
_SCREENED_ROWS = 20_000
_BY_CHANCE = 1e-4


@dataclass(frozen=True)
class Candidate:
    """A column whose values repeat, and so could name sources."""

    name: str
    codes: Rows
    """Each row's value, numbered in the values' order. A row with none has one of its own."""
    values: int
    is_text: bool
    is_named: bool
    """Its name is like an identifier's."""
    is_even: bool
    """Its values have such equal numbers of rows that somebody must have chosen those."""

    @property
    def is_marked(self) -> bool:
        """Whether something besides the rows' likeness says that it names sources."""
        return self.is_named or self.is_even

    def is_fixed_by(self, other: "Candidate") -> bool:
        """Return whether the rows that share a value of `other` always share one of this column."""
        return bool(pd.Series(self.codes).groupby(other.codes).nunique().max() == 1)


def candidates_in(table: Table, cells: Cells) -> Iterator[Candidate]:
    """Yield each column, in use or not, that has enough values, and enough rows for each."""
    frame = table.features if isinstance(table.features, pd.DataFrame) else pd.DataFrame()
    frame = frame.drop(columns=table.schema.free_text)  # whose copies are repeated rows
    others = table.schema.named("identifier", "dropped", "text")
    for name in [*others[:MOST_COLUMNS], *frame.columns[:MOST_COLUMNS]]:
        if name in frame:
            column = pd.Series(frame[name])
            if column.head(_SCREENED_ROWS).nunique() > 0.99 * min(table.rows, _SCREENED_ROWS):
                continue  # most features end here, which saves sorting them
        elif name in cells.frame:
            column = _read(pd.Series(cells.frame[name]).take(table.file_rows), cells.decimal)
        else:
            continue
        codes, distinct = pd.factorize(column, sort=True)
        counts = np.bincount(codes[codes >= 0])
        if not FEWEST_VALUES <= len(distinct) <= _MOST_DISTINCT * counts.sum():
            continue
        candidate = Candidate(
            name=name,
            codes=np.where(codes < 0, len(distinct) + np.arange(len(codes)), codes),
            values=len(distinct),
            is_text=column.dtype == "category",
            is_named=_is_named_like_an_identifier(name),
            is_even=len(distinct) > _DAYS_OF_A_WEEK
            and chance_of_counts_so_even(counts) < _BY_CHANCE,
        )
        # A column that is no feature may be an identifier in disguise, but not if it holds scores.
        is_number = not candidate.is_text and (name in frame or _are_scores(np.asarray(distinct)))
        is_measured = is_number and not candidate.is_marked
        if not (is_measured and _repeats_as_measurements_do(np.asarray(distinct), counts)):
            yield candidate


def _are_scores(values: np.ndarray) -> bool:
    return bool(values.min() >= 0 and values.max() <= 1)


def _repeats_as_measurements_do(values: np.ndarray, counts: np.ndarray) -> bool:
    """Return whether a few values have most of the rows, or the ties may be those of rounding."""
    chance_of_a_tie = ((counts / counts.sum()) ** 2).sum()
    fewest_rows = 2 if (values % 1 == 0).all() else _FEWEST_EQUAL_FRACTIONS
    return bool(chance_of_a_tie > 1 / (2 * FEWEST_VALUES) or np.median(counts) < fewest_rows)


def _read(column: pd.Series, decimal: str) -> pd.Series:
    """Return a column that is no feature as numbers if it has only those, else as categories."""
    numbers, stray = numbers_of(column, decimal)
    is_exact = not stray.any() and not (np.abs(numbers) > 2**53).any()
    return pd.Series(numbers) if is_exact else spellings_of(column).categories(category_of)


def _is_named_like_an_identifier(name: str) -> bool:
    return bool(_IDENTIFIER.search(re.sub(r"(?<=[a-z])(?=I[Dd]$)", "_", name)))
