"""Which units (rows, or groups of rows) each split of a run trains on, and which it withholds."""

import hashlib
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from ...configs.record import Record
from .schemes import (
    SCHEMES,
    validation_size,
)
from .streams import Stream, permutation

if TYPE_CHECKING:
    from ...configs.plan import ResolvedPlan


Copies = NDArray[np.uint8]
"""How often each unit is in a training set. Zero means that it is withheld for validation."""

FULL = -1
"""The number of the split that withholds nothing: its member is the full classifier."""


FOLDS = 3
"""How many folds a rehearsal has."""


class Splits(Record, frozen=True):
    """An endless sequence of splits, so that a smaller count is a prefix of a larger one."""

    scheme: str
    seed: int
    units: int
    reserved: int
    """The first units, which are in every training set."""
    validation: float

    @classmethod
    def of(cls, plan: "ResolvedPlan", units: int, seed: int) -> "Splits":
        """Return the plan's splits of so many units."""
        settings = plan.model_dump(include={"scheme", "reserved", "validation"})
        return cls(seed=seed, units=units, **settings)

    @property
    def pool(self) -> int:
        """The number of units that can be withheld."""
        return self.units - self.reserved

    @property
    def withheld(self) -> int:
        """The validation size of a random split."""
        return validation_size(self.validation, self.pool)

    def copies(self, split: int) -> Copies:
        """Return the split's training set. It depends only on the seed and the number of units."""
        copies = np.ones(self.units, np.uint8)
        scheme = SCHEMES[self.scheme]
        if split != FULL:
            copies[self.reserved :] = scheme.copies(self.seed, self.pool, self.validation, split)
        return copies

    def withholds(self, split: int, copies: Copies) -> NDArray[np.bool_]:
        """Return which units the split validates on, given its `copies`."""
        return copies == 0

    def validation_sizes(self, count: int) -> list[int]:
        """Return how many units each of the first `count` splits withholds."""
        return SCHEMES[self.scheme].sizes(self.seed, self.pool, self.validation, count)

    def training_folds(self) -> "Peeks":
        """Return folds on which a learner and a rule can be chosen, with no validation row."""
        return Peeks(**dict(self), rehearsal=True)


def per_row(per_unit: NDArray, groups: NDArray | None) -> NDArray:
    """Return each row's value from those of the units: its group's, or with no groups its own."""
    return per_unit if groups is None else per_unit[groups]


class Peeks(Splits, frozen=True):
    """Splits whose members only help to choose, and are never certified or kept."""

    rehearsal: bool = False
    """They are folds of the first split's training units, and never see what that withholds."""
    most_trained: int | None = None
    most_validated: int | None = None

    def copies(self, split: int) -> Copies:
        copies = self._whole(split)
        return copies * self._at_most(copies > 0, self.most_trained)

    def withholds(self, split: int, copies: Copies) -> NDArray[np.bool_]:
        withheld = self._whole(split) == 0
        if self.rehearsal:
            withheld &= super().copies(0) > 0
        return self._at_most(withheld, self.most_validated)

    def _whole(self, split: int) -> Copies:
        if not self.rehearsal:
            return super().copies(split)
        copies = super().copies(0)
        training = np.flatnonzero(copies)
        fold = permutation(self.seed, Stream.REHEARSAL, len(training)) % FOLDS
        copies[training[fold == split]] = 0
        return copies

    def _at_most(self, marks: NDArray[np.bool_], count: int | None) -> NDArray[np.bool_]:
        if count is not None:
            marked = np.flatnonzero(marks)
            marks[marked[permutation(self.seed, Stream.PEEKS, len(marked))[count:]]] = False
        return marks


class RowSplits:
    """Some splits applied to a table's rows. Rows that share one of the `groups` stay together."""

    def __init__(self, of_units: Splits, groups: NDArray | None) -> None:
        self.of_units = of_units
        self.groups = groups
        self._digests: dict[int, bytes] = {}
        # Drawing a split costs as much as a 1-NN member's answers, and its members come in a row.
        self._drawn = lru_cache(maxsize=1)(self._draw)

    def copies(self, split: int) -> Copies:
        """Return how often the split's training set has each row."""
        return self._drawn(split)[0]

    def withheld(self, split: int) -> NDArray[np.intp]:
        """Return the rows that the split validates on."""
        return self._drawn(split)[1]

    def sha256(self, count: int) -> str:
        """Return the SHA-256 of the first `count` training sets, by which an audit knows them."""
        for split in range(count):
            if split not in self._digests:
                self._draw(split)
        digests = (self._digests[split] for split in range(count))
        return hashlib.sha256(b"".join(digests)).hexdigest()

    def _draw(self, split: int) -> tuple[Copies, NDArray[np.intp]]:
        copies = self.of_units.copies(split)
        self._digests[split] = hashlib.sha256(copies.data).digest()
        is_withheld = per_row(self.of_units.withholds(split, copies), self.groups)
        return per_row(copies, self.groups), np.flatnonzero(is_withheld)
