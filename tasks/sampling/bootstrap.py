"""Training sets drawn with replacement, each validated on what it missed."""

import math
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from .random_splits import unluckiest_share
from .scheme import Scheme
from .streams import Stream, draws_below, generator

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
