"""The table of schemes, and which units (rows, or groups) each split of a run trains on."""

import hashlib
from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from ...configs.record import Record
from .bootstrap import Bootstrap
from .every_subset import EverySubset
from .external import External
from .forward import Forward
from .holdout_rows import HoldoutRows
from .kfold import KFold
from .random_splits import RandomSplits, validation_size

if TYPE_CHECKING:
    from ...configs.plan import SettledPlan

SCHEMES = {
    one.name: one()
    for one in (RandomSplits, KFold, Bootstrap, EverySubset, Forward, HoldoutRows, External)
}

Copies = NDArray[np.uint8]
"""How often each unit is in a training set. Zero means that it is withheld for validation."""

FULL = -1
"""The number of the split that withholds nothing: its member is the full classifier."""


class Splits(Record, frozen=True):
    """An endless sequence of splits, so that a smaller count is a prefix of a larger one."""

    scheme: str
    seed: int
    units: int
    reserved: int
    """The first units, which are in every training set."""
    validation: float

    @classmethod
    def of(cls, plan: "SettledPlan", units: int, seed: int) -> "Splits":
        """The plan's splits of so many units."""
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
        """The split's training set, which depends on the seed and the number of units alone."""
        copies, scheme = np.ones(self.units, np.uint8), SCHEMES[self.scheme]
        if split != FULL:
            copies[self.reserved :] = scheme.copies(self.seed, self.pool, self.validation, split)
        return copies

    def withholds(self, split: int, copies: Copies) -> NDArray[np.bool_]:
        """Which units the split validates on, given its `copies`."""
        return copies == 0

    def validation_sizes(self, count: int) -> list[int]:
        """Of the first `count` splits."""
        return SCHEMES[self.scheme].sizes(self.seed, self.pool, self.validation, count)


def split_digest(copies: Copies) -> bytes:
    """Names one training set."""
    return hashlib.sha256(copies.data).digest()


def splits_sha256(digests: Iterable[bytes]) -> str:
    """Names a sequence of training sets."""
    return hashlib.sha256(b"".join(digests)).hexdigest()


def per_row(per_unit: NDArray, groups: NDArray | None) -> NDArray:
    """Each row gets the value of its group, if there are groups."""
    return per_unit if groups is None else per_unit[groups]
