"""Which units (rows, or groups) each split trains on. Nothing here sees the data."""

import hashlib
import math
from collections.abc import Callable, Iterable
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from ...configs.plan import SettledPlan
from ...configs.record import Record
from .streams import Stream, generator, permutation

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
    def of(cls, plan: SettledPlan, units: int, seed: int) -> "Splits":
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
        copies = np.ones(self.units, np.uint8)
        if split != FULL:
            copies[self.reserved :] = _SCHEMES[self.scheme](self, split)
        return copies

    def validation_sizes(self, count: int) -> list[int]:
        if self.scheme in ("random", "all-subsets"):
            return [self.withheld] * count
        distinct = min(count, round(1 / self.validation)) if self.scheme == "kfold" else count
        sizes = [int((self.copies(split) == 0).sum()) for split in range(distinct)]
        return [sizes[split % distinct] for split in range(count)]


def validation_size(share: float, pool: int) -> int:
    return min(max(1, round(share * pool)), pool - 1)


def split_digest(copies: Copies) -> bytes:
    return hashlib.sha256(copies.data).digest()


def splits_sha256(digests: Iterable[bytes]) -> str:
    return hashlib.sha256(b"".join(digests)).hexdigest()


def _random(splits: Splits, split: int) -> NDArray[np.bool_]:
    """Draw until enough units differ, on the smaller side. No round can overshoot."""
    wanted = min(splits.withheld, splits.pool - splits.withheld)
    source, drawn = generator(splits.seed, Stream.SPLITS, split), np.zeros(splits.pool, bool)
    while short := wanted - int(np.count_nonzero(drawn)):
        drawn[_units(source, short, splits.pool)] = True
    return ~drawn if wanted == splits.withheld else drawn


def _kfold(splits: Splits, split: int) -> NDArray[np.bool_]:
    folds = round(1 / splits.validation)
    partition, fold = divmod(split, folds)
    return _fold_of_units(splits.seed, splits.pool, folds, partition) != fold


@lru_cache(maxsize=1)
def _fold_of_units(seed: int, pool: int, folds: int, partition: int) -> NDArray[np.intp]:
    return permutation(seed, Stream.SPLITS, pool, partition) % folds


def _bootstrap(splits: Splits, split: int) -> NDArray[np.intp]:
    draws = max(1, round(-math.log(splits.validation) * splits.pool))
    drawn = _units(generator(splits.seed, Stream.SPLITS, split), draws, splits.pool)
    return np.bincount(drawn, minlength=splits.pool).clip(max=255)


def _units(source: np.random.PCG64, count: int, pool: int) -> NDArray[np.int64]:
    return (source.random_raw(count) % np.uint64(pool)).view(np.int64)


_SCHEMES: dict[str, Callable[[Splits, int], NDArray]] = {
    "random": _random,
    "kfold": _kfold,
    "bootstrap": _bootstrap,
    "all-subsets": _random,  # one member of all subsets, drawn uniformly, is a random split
}
