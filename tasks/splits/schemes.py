"""The ways to split, and the table that lists them. None of them sees the data."""

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtrc

from .streams import Stream, draws_below, generator, permutation

if TYPE_CHECKING:
    from ...configs.plan import Recipe, ResolvedPlan


_USUAL_FOLDS, _MOST_IMPLIED_FOLDS, _MOST_FOLDS = 5, 10, 200


class Scheme:
    """An endless sequence of splits of a `pool` of units, each withholding about a `share`."""

    name: str
    is_exhaustive = False
    """Every subset is a member, so none is trained and only their mean error is known."""
    copies_rows = False
    overlaps = True
    """Any two members have validation rows in common."""
    trains = True
    is_ours = True
    """The splits follow from the seed, so an audit can draw them again."""

    def copies(self, seed: int, pool: int, share: float, split: int) -> NDArray:
        """Return how often the split's training set has each unit. Zero withholds it."""
        raise NotImplementedError

    def sizes(self, seed: int, pool: int, share: float, count: int) -> list[int]:
        """Return the validation sizes of the first `count` splits."""
        return [int((self.copies(seed, pool, share, split) == 0).sum()) for split in range(count)]

    def objections(self, plan: "ResolvedPlan", pool: int) -> Iterator[str]:
        """Yield a sentence, with its cure, for each thing in the plan that it cannot do."""
        return iter(())

    def implied_share(self, recipe: "Recipe") -> float | None:
        """Return the validation share that users expect with this scheme, if there is one."""
        return None

    def nearest_share(self, size: int, pool: int) -> float:
        """Return the share that comes closest to withholding `size` units."""
        return size / pool

    def default_splits(self, usual: int, shares: tuple[float, ...]) -> int:
        """Return the split count, where `usual` is what the learners call for."""
        return usual

    def drawn_together(self, share: float) -> int:
        """Return the length of the runs of splits that are independent of each other."""
        return 1

    def most_missed(self, share: float, splits: int, units: int) -> float:
        """Estimate the largest share of the splits that do not have some one unit exactly once."""
        return share


def validation_size(share: float, pool: int) -> int:
    """Return how many units a split withholds: at least one, and never all of them."""
    return min(max(1, round(share * pool)), pool - 1)


class RandomSplits(Scheme):
    """Each split withholds a set of one size, drawn uniformly."""

    name = "random"

    def copies(self, seed: int, pool: int, share: float, split: int) -> NDArray:
        # Draw until enough units differ, on the smaller side. No round can overshoot.
        withheld = validation_size(share, pool)
        wanted = min(withheld, pool - withheld)
        source = generator(seed, Stream.SPLITS, split)
        drawn = np.zeros(pool, bool)
        while short := wanted - int(np.count_nonzero(drawn)):
            drawn[draws_below(pool, source, short)] = True
        return ~drawn if wanted == withheld else drawn

    def sizes(self, seed: int, pool: int, share: float, count: int) -> list[int]:
        return [validation_size(share, pool)] * count

    def most_missed(self, share: float, splits: int, units: int) -> float:
        return unluckiest_share(share, splits, units)


def unluckiest_share(chance: float, splits: int, units: int) -> float:
    """Estimate the highest of so many binomial rates, which is far above their chance."""
    return int(np.argmax(bdtrc(np.arange(splits + 1), splits, chance) <= 0.5 / units)) / splits


if TYPE_CHECKING:
    from ...configs.plan import Recipe, ResolvedPlan


class KFold(Scheme):
    """Whole K-fold partitions, one after another."""

    name = "kfold"
    overlaps = False

    def copies(self, seed: int, pool: int, share: float, split: int) -> NDArray:
        partition, fold = divmod(split, _folds(share))
        return _fold_of_units(seed, pool, _folds(share), partition) != fold

    def sizes(self, seed: int, pool: int, share: float, count: int) -> list[int]:
        of_folds = super().sizes(seed, pool, share, min(count, _folds(share)))
        return [of_folds[split % len(of_folds)] for split in range(count)]

    def objections(self, plan: "ResolvedPlan", pool: int) -> Iterator[str]:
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
    """Return why these are not whole K-fold partitions, or None if they are.

    Two digits will do for the share: 0.33 is a third.
    """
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


if TYPE_CHECKING:
    from ...configs.plan import Recipe


class Bootstrap(Scheme):
    """Training sets drawn with replacement, each validated on the units that it missed."""

    name = "bootstrap"
    copies_rows = True

    def copies(self, seed: int, pool: int, share: float, split: int) -> NDArray:
        count = max(1, round(-math.log(share) * pool))
        drawn = draws_below(pool, generator(seed, Stream.SPLITS, split), count)
        return np.bincount(drawn, minlength=pool).clip(max=255)

    def implied_share(self, recipe: "Recipe") -> float:
        return math.exp(-1)

    def default_splits(self, usual: int, shares: tuple[float, ...]) -> int:
        return 100

    def most_missed(self, share: float, splits: int, units: int) -> float:
        return unluckiest_share(1 + share * math.log(share), splits, units)  # twice is missed too


if TYPE_CHECKING:
    from ...configs.plan import ResolvedPlan


class EverySubset(RandomSplits):
    """Every way to withhold so many units. One of them, drawn uniformly, is a random split."""

    name = "all-subsets"
    is_exhaustive = True

    def default_splits(self, usual: int, shares: tuple[float, ...]) -> int:
        return 1


if TYPE_CHECKING:
    from ...configs.plan import Recipe


class HoldoutRows(Scheme):
    """No split at all: the model was trained elsewhere, and every unreserved row validates it."""

    name = "holdout"
    trains = False

    def copies(self, seed: int, pool: int, share: float, split: int) -> NDArray:
        return np.zeros(pool, np.uint8)

    def implied_share(self, recipe: "Recipe") -> float:
        return 1.0


class External(Scheme):
    """Splits that someone else made, which are taken on trust."""

    name = "external"
    is_ours = False

    def implied_share(self, recipe: "Recipe") -> float:
        return 0.2  # A plan must have one. The bounds use each member's own number of rows.


class Forward(HoldoutRows):
    """Forward in time: the earlier rows are reserved for training, and the window validates."""

    name = "forward"
    trains = True

    def objections(self, plan: "ResolvedPlan", pool: int) -> Iterator[str]:
        if plan.time is None:
            yield "The forward scheme goes by a column of times. Name it with --time."
        if plan.validation != 1:
            yield "The whole window validates. Set its size with --window, and not --validation."

    def default_splits(self, usual: int, shares: tuple[float, ...]) -> int:
        return 1


SCHEMES = {
    scheme.name: scheme()
    for scheme in (RandomSplits, KFold, Bootstrap, EverySubset, Forward, HoldoutRows, External)
}


def scheme_of(recipe: "Recipe") -> Scheme:
    """Return the scheme that the recipe names. With none named, it has nothing special about it."""
    return SCHEMES.get(recipe.scheme or "", Scheme())
