"""Each split withholds a set of one size, drawn uniformly."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtrc

from .scheme import Scheme
from .streams import Stream, draws_below, generator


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
