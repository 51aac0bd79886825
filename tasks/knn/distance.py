"""The distance of k-NN: one fixed function of two rows, shared by every member.

It is the sum over numeric columns of |a − b|^p, plus the number of text cells that differ and of
numeric cells that only one row lacks. Only the scaling is fitted, and only on reserved rows.
"""

import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...configs.record import Record
from ..data.features import Features, Rows, numbers_of, texts_of
from .options import NeighbourOptions

_LARGEST = 1e100  # so that no squared distance overflows
_BLOCK_CELLS = 1_000_000


@dataclass(frozen=True)
class Points:
    """Rows as the distance sees them: scaled numbers, their gaps, and a code for each text."""

    numbers: NDArray[np.float64]
    missing: NDArray[np.bool_]
    codes: NDArray[np.int32]

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, rows: Rows | slice) -> "Points":
        return Points(self.numbers[rows], self.missing[rows], self.codes[rows])

    def distinct(self) -> tuple["Points", Rows]:
        """Return the different points in the order of their bytes, and the one that each row is."""
        ranks = np.zeros(len(self), np.intp)
        if self.numbers.size:  # sorting whole rows is slow, and one number often tells most apart
            leading = self.numbers[:, 0].copy().view(">u8")
            ranks = np.unique(leading, return_inverse=True)[1]
        tied = np.flatnonzero(np.bincount(ranks)[ranks] > 1)
        ranks *= len(self)
        ranks[tied] += np.unique(self[tied]._as_bytes(), return_inverse=True)[1]
        _, first, point_of_row = np.unique(ranks, return_index=True, return_inverse=True)
        return self[first], point_of_row

    def _as_bytes(self) -> NDArray[np.void]:
        parts = (self.numbers, self.missing, self.codes)
        raw = np.hstack([np.ascontiguousarray(part).view(np.uint8) for part in parts])
        return np.ascontiguousarray(raw).view(f"V{raw.shape[1]}").ravel()


class Distance(Record, frozen=True):
    """A metric, with the scaling of each numeric column."""

    name: str
    centre: tuple[float, ...]
    spread: tuple[float, ...]

    @classmethod
    def fit(cls, options: NeighbourOptions, reserved: Features) -> "Distance":
        """Return the distance that these options ask for, scaled by the reserved rows."""
        numbers = numbers_of(reserved)[: 0 if options.scale == "none" else None]
        # NumPy may sum a lone column in another order, so a block has at least two.
        count = max(1, min(numbers.size // _BLOCK_CELLS, numbers.shape[1] // 2))
        blocks = (
            block.clip(-_LARGEST, _LARGEST) for block in np.array_split(numbers, count, axis=1)
        )
        with warnings.catch_warnings(action="ignore"):  # a column with no value is left unscaled
            moments = [(np.nanmean(block, axis=0), np.nanstd(block, axis=0)) for block in blocks]
        centre, spread = np.nan_to_num(np.hstack(moments))
        spread[spread <= 1e-12 * np.abs(centre)] = 1.0
        return cls(name=options.metric, centre=centre.tolist(), spread=spread.tolist())

    def is_close_to(self, other: "Distance") -> bool:
        """Return whether they differ by no more than another machine's rounding."""
        ours, theirs = ([*own.centre, *own.spread] for own in (self, other))
        is_alike = (self.name, len(ours)) == (other.name, len(theirs))
        return is_alike and np.allclose(ours, theirs, rtol=1e-8, atol=1e-10)

    @property
    def power(self) -> int:
        """The exponent p of each column's difference."""
        return 1 if self.name == "manhattan" else 2

    def points(self, features: Features, vocabularies: list[pd.Index]) -> Points:
        """Return the rows as points.

        Vocabularies only give text a number: the distance does not depend on them.
        """
        numbers = np.subtract(numbers_of(features), self.centre, order="C")
        numbers /= self.spread
        missing = np.isnan(numbers.clip(-_LARGEST, _LARGEST, out=numbers))
        numbers[missing] = 0.0
        if self.name == "cosine":  # on unit vectors, Euclid's order is the cosine's
            lengths = np.sqrt(sum((column**2 for column in numbers.T), np.zeros(len(numbers))))
            numbers /= np.where(lengths > 0, lengths, 1.0)[:, None]
        codes = np.empty((len(numbers), len(vocabularies)), np.int32)
        for index, (text, known) in enumerate(zip(texts_of(features), vocabularies, strict=True)):
            # 0 is a word that no stored row has; a missing cell is a word like any other.
            renumbered = np.append(known.get_indexer(text.cat.categories) + 1, len(known) + 1)
            codes[:, index] = renumbered[text.cat.codes.to_numpy()]
        return Points(numbers, missing, codes)

    def distances(self, queries: Points, stored: Points, chosen: Rows) -> NDArray[np.float64]:
        """Return the distance from each query to its row of `chosen` points, to the power p.

        Columns are added one by one, so that rounding is the same in every batch and machine.
        """
        total = np.zeros(chosen.shape)
        for own, others in zip(queries.numbers.T, stored.numbers.T, strict=True):
            gaps = others[chosen] - own[:, None]
            total += np.abs(gaps) if self.power == 1 else gaps * gaps
        mismatches = (stored.codes[chosen] != queries.codes[:, None]).sum(axis=2)
        if queries.missing.any() or stored.missing.any():
            mismatches += (stored.missing[chosen] != queries.missing[:, None]).sum(axis=2)
        return total + mismatches
