"""The series that a walk forward gives, with one value for each past period, and doubts of them."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from ...bounds.next_period import (
    angle_of,
    chance_of_such_a_rise,
    has_room_to_spare,
    next_value_bound,
    periods_needed,
)
from ...configs.measures import Topic
from ..predictions.counts import Counts

Series = NDArray[np.float64]

RISING, SHRINKING = "rising-surprises", "shrinking-periods"
"""The checks that withhold a certificate for these doubts."""

# Surprises that are mere luck alternate, so far under a tenth of those count as a rise.
_LEVEL_OF_A_RISE = 0.1
_MOST_TESTED = 1_000  # periods; the test looks at every pair
_LEAST_TESTED, _NOT_BY_CHANCE = 0.5, 0.01
_LATEST = 3
_SMALL, _VERY_SMALL = 0.7, 0.5  # of the usual size
_ALIKE, _OFTEN = 1.2, 0.2
_BEYOND_LUCK = 3  # standard deviations of a count


def losses_by_period(counts: Counts, periods: int) -> Series:
    """Return each period's mean loss, or NaN where it has no row in the base.

    A measure that averages the classes has an entry for each, and needs rows of them all.
    """
    sizes = np.array(counts.sizes, np.float64)
    rates = np.array(counts.errors) / np.where(sizes > 0, sizes, np.nan)
    return np.minimum(rates.reshape(periods, -1).mean(axis=1), 1)


def sizes_by_period(counts: Counts, periods: int) -> NDArray[np.int64]:
    """Return how many rows each period's loss rests on."""
    return np.reshape(counts.sizes, (periods, -1)).min(axis=1)


def shortfalls(topic: Topic, losses: Series, allowed: float) -> Series:
    """Return by how much each period's loss is above its limit, as an angle.

    No period is left out. One with an empty base meets the limit, unless the model chose that base:
    flagging nothing must not pass for perfect precision. Nor may one absent class hide the others.
    """
    if_empty = float(topic.kind.model_decides_base or topic.kind.averages_classes)
    return angle_of(np.nan_to_num(losses, nan=if_empty)) - angle_of(allowed)


def worst_shortfalls(losses: Mapping[Topic, Series], allowed: Mapping[Topic, float]) -> Series:
    """Return each period's largest shortfall. It is at most 0 just if every limit was met."""
    return np.max([shortfalls(topic, losses[topic], allowed[topic]) for topic in allowed], axis=0)


def first_telling_period(losses: Series) -> int:
    """Return from which period on a requirement's empty bases may count as met.

    That is sound if they come at random. A slice that is new will have rows next time, and the
    periods before it say nothing of those. If most periods have none, it returns their number.
    """
    has_rows = ~np.isnan(losses)
    if has_rows.mean() < _LEAST_TESTED:
        return len(losses)
    first = int(has_rows.argmax())
    return first if (1 - has_rows.mean()) ** first < _NOT_BY_CHANCE else 0


def rules_that_will_pass(by_period: Sequence[int], delta: float) -> int:
    """Return n such that P(fewer than n rules in a row meet every limit next period) ≤ delta."""
    bound = next_value_bound(-np.array(by_period, np.float64), delta)
    return math.ceil(-bound) if bound < 0 else 0


def is_rising(values: Series, delta: float) -> bool:
    """Return whether the surprises rise, so that the next is likely to be the largest yet.

    They also rise while a loss falls and levels off, as it does while a model learns or after a
    shock. That does no harm, if the bound rests on those early losses.
    """
    if len(values) < periods_needed(delta) or has_room_to_spare(values, delta):
        return False
    return chance_of_such_a_rise(values[-_MOST_TESTED:]) < _LEVEL_OF_A_RISE


def shrunken_size(sizes: NDArray[np.int64]) -> int | None:
    """Return the size of the latest periods if they are unusually small, and otherwise None.

    A small period's rate is noisy, and so more surprising than those that the bound came from.
    """
    sizes = sizes[sizes > 0]
    if len(sizes) <= _LATEST:
        return None
    for latest, share in ((_LATEST, _SMALL), (1, _VERY_SMALL)):
        size, earlier = np.median(sizes[-latest:]), sizes[:-latest]
        usual = np.median(earlier)
        is_small = size < min(share * usual, usual - _BEYOND_LUCK * math.sqrt(usual))
        # If small periods come often, as weekends do, the past ones have their share of them.
        if is_small and np.mean(earlier <= _ALIKE * size) < _OFTEN:
            return round(size)
    return None
