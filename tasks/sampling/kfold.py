"""Whole K-fold partitions, one after another."""

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING

from numpy.typing import NDArray

from .scheme import Scheme
from .streams import Stream, permutation

if TYPE_CHECKING:
    from ...configs.plan import Recipe, SettledPlan

_USUAL_FOLDS, _MOST_IMPLIED_FOLDS, _MOST_FOLDS = 5, 10, 200


class KFold(Scheme):
    name = "kfold"
    overlaps = False

    def copies(self, seed: int, pool: int, share: float, split: int) -> NDArray:
        partition, fold = divmod(split, _folds(share))
        return _fold_of_units(seed, pool, _folds(share), partition) != fold

    def sizes(self, seed: int, pool: int, share: float, count: int) -> list[int]:
        of_folds = super().sizes(seed, pool, share, min(count, _folds(share)))
        return [of_folds[split % len(of_folds)] for split in range(count)]

    def objections(self, plan: "SettledPlan", pool: int) -> Iterator[str]:
        return filter(None, [misfit(plan.validation, plan.splits, pool)])

    def implied_share(self, recipe: "Recipe") -> float | None:
        # `--scheme kfold --splits 10` means ten folds.
        if recipe.scheme is None or not (counts := recipe.tried("splits")):
            return None
        fitting = (k for k in range(2, _MOST_IMPLIED_FOLDS + 1) if math.gcd(*counts) % k == 0)
        return 1 / max(fitting, default=_USUAL_FOLDS)

    def nearest_share(self, size: int, pool: int) -> float:
        return 1 / max(2, min(round(pool / size), _MOST_FOLDS))

    def default_splits(self, usual: int, shares: tuple[float, ...]) -> int:
        whole = math.lcm(*map(_folds, shares))
        return whole * math.ceil(usual / whole)

    def drawn_together(self, share: float) -> int:
        return _folds(share)


def misfit(share: float, splits: int, pool: int) -> str | None:
    """Why these are not whole partitions, if they are not. Two digits will do: 0.33 is a third."""
    folds = _folds(share)
    if share > 0.5 or abs(folds * share - 1) > 0.0201:
        return f"With K-fold the validation share is 1/K, such as 0.2, not {share:g}."
    if folds > pool:
        return f"{pool} rows cannot fill {folds} folds. Raise --validation."
    if splits % folds:
        return (
            f"{splits} splits are not a whole number of {folds}-fold partitions. "
            f"Use a multiple of {folds}, or --scheme random."
        )
    return None


def _folds(share: float) -> int:
    return round(1 / share)


@lru_cache(maxsize=1)
def _fold_of_units(seed: int, pool: int, folds: int, partition: int) -> NDArray:
    return permutation(seed, Stream.SPLITS, pool, partition) % folds
