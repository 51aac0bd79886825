"""What a way of splitting must say about itself. None of them sees the data.

Each split withholds a set of one size, drawn uniformly.

Whole K-fold partitions, one after another.

Training sets drawn with replacement, each validated on what it missed.

Every way to withhold so many units. One of them, drawn uniformly, is a random split.

No split at all: the model was trained elsewhere, and every unreserved row validates it.

Splits that someone else made, which are taken on trust.
"""

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtrc

from ...configs.learner import neighbour_options
from ...configs.limits import MAX_ALL_SUBSETS_K
from .streams import Stream, draws_below, generator, permutation

if TYPE_CHECKING:
    from ...configs.plan import Recipe, SettledPlan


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
        """How often the split's training set has each unit. Zero withholds it."""
        raise NotImplementedError

    def sizes(self, seed: int, pool: int, share: float, count: int) -> list[int]:
        """The validation sizes of the first `count` splits."""
        return [int((self.copies(seed, pool, share, split) == 0).sum()) for split in range(count)]

    def objections(self, plan: "SettledPlan", pool: int) -> Iterator[str]:
        """One sentence, with its cure, for each thing in the plan that it cannot do."""
        return iter(())

    def implied_share(self, recipe: "Recipe") -> float | None:
        """The validation share that users expect with this scheme, if there is one."""
        return None

    def nearest_share(self, size: int, pool: int) -> float:
        """The share that comes closest to withholding `size` units."""
        return size / pool

    def default_splits(self, usual: int, shares: tuple[float, ...]) -> int:
        """The split count, where `usual` is what the learners call for."""
        return usual

    def drawn_together(self, share: float) -> int:
        """The length of the runs of splits that are independent of each other."""
        return 1

    def most_missed(self, share: float, splits: int, units: int) -> float:
        """Roughly the largest share of the splits that do not have some one unit exactly once."""
        return share


def validation_size(share: float, pool: int) -> int:
    """At least one unit, and never all of them."""
    return min(max(1, round(share * pool)), pool - 1)


class RandomSplits(Scheme):
    name = "random"

    def copies(self, seed: int, pool: int, share: float, split: int) -> NDArray:
        # Draw until enough units differ, on the smaller side. No round can overshoot.
        withheld = validation_size(share, pool)
        wanted = min(withheld, pool - withheld)
        source, drawn = generator(seed, Stream.SPLITS, split), np.zeros(pool, bool)
        while short := wanted - int(np.count_nonzero(drawn)):
            drawn[draws_below(pool, source, short)] = True
        return ~drawn if wanted == withheld else drawn

    def sizes(self, seed: int, pool: int, share: float, count: int) -> list[int]:
        return [validation_size(share, pool)] * count

    def most_missed(self, share: float, splits: int, units: int) -> float:
        return unluckiest_share(share, splits, units)


def unluckiest_share(chance: float, splits: int, units: int) -> float:
    """The highest of so many binomial rates is far above their chance. This is about its median."""
    return int(np.argmax(bdtrc(np.arange(splits + 1), splits, chance) <= 0.5 / units)) / splits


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


if TYPE_CHECKING:
    from ...configs.plan import Recipe


class Bootstrap(Scheme):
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
    from ...configs.plan import SettledPlan


class EverySubset(RandomSplits):
    name = "all-subsets"
    is_exhaustive = True

    def objections(self, plan: "SettledPlan", pool: int) -> Iterator[str]:
        cure, neighbours = "Or use --scheme kfold.", list(map(neighbour_options, plan.learner))
        if not all(neighbours):
            yield f"Only k-NN can be validated on all subsets. Use --learner knn. {cure}"
        if plan.selected_count != plan.splits:
            yield f"All subsets of the best learner are kept, so leave --select out. {cure}"
        if plan.splits != 1:
            yield f"All subsets are every split there is, so leave --splits out. {cure}"
        if any(one.k > MAX_ALL_SUBSETS_K for one in neighbours if one):
            yield f"All subsets take k up to {MAX_ALL_SUBSETS_K}. Lower k. {cure}"
        if plan.threshold is not None:
            yield f"All subsets count only plurality votes, so leave --threshold out. {cure}"
        if plan.grouped:
            yield "All subsets cannot keep groups whole. Use --scheme kfold."

    def default_splits(self, usual: int, shares: tuple[float, ...]) -> int:
        return 1


if TYPE_CHECKING:
    from ...configs.plan import Recipe


class HoldoutRows(Scheme):
    name = "holdout"
    trains = False

    def copies(self, seed: int, pool: int, share: float, split: int) -> NDArray:
        return np.zeros(pool, np.uint8)

    def implied_share(self, recipe: "Recipe") -> float:
        return 1.0


class External(Scheme):
    name = "external"
    is_ours = False
