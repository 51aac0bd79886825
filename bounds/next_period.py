"""A bound on the next value of a series, such as a model's error in the next week.

This is split conformal prediction, with periods in the place of rows. The last of n + 1
exchangeable values exceeds the k-th smallest of the others with probability at most 1 − k/(n + 1).
That is applied twice: to the values, and to their *surprises*, by which each exceeded a forecast
from those before it. The larger of the two bounds fails only if both do.
"""

import math
import sys
from fractions import Fraction

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr

from . import checks
from .checks import Floats
from .rounding import outward

# Of the largest value. Each forecast halves the error of the last one, so they do not add up.
_ROUNDING = 32 * sys.float_info.epsilon
_SETTLING = 2  # Under steady drift the first surprises are smaller, as the forecast falls behind.


def next_period_bound(rates: ArrayLike, *, delta: float = 0.05) -> float:
    """Return b such that P(the next period's rate > b) ≤ delta, from past rates in time order.

    That holds if the rates, with the next one, are exchangeable, or if their surprises are. With
    fewer than 1/delta rates, b is 1.

    >>> round(next_period_bound([0.10, 0.12, 0.11, 0.14, 0.12], delta=0.2), 3)
    0.154
    """
    rates = checks.per_member("rates", rates)
    checks.each("rates", rates, rates <= 1, "at most 1")
    return rate_at(next_value_bound(angle_of(rates), checks.delta(delta)))


def next_value_bound(values: Floats, delta: float) -> float:
    """Return the same bound for a series on any scale, or infinity if it is too short."""
    if len(values) < periods_needed(delta):
        return math.inf
    forecasts = forecasts_of(values)
    by_surprises = forecasts[-1] + _quantile(values[1:] - forecasts[:-1], delta)
    slack = _ROUNDING * np.abs(values).max()
    return float(max(_quantile(values, delta), by_surprises) + slack)


def periods_needed(delta: float) -> int:
    """Return the fewest past periods that give a bound.

    >>> periods_needed(0.05)
    20
    """
    return math.ceil(1 / _exactly(delta))


def angle_of(rates: ArrayLike) -> Floats:
    """Return arcsin √rate, the scale on which a rate's noise is the same at every level."""
    rates = np.asarray(rates, np.float64)
    return np.arctan2(np.sqrt(rates), np.sqrt(1 - rates))  # arcsin loses digits near 1


def rate_at(angle: float) -> float:
    """Return the rate at an upper bound on its angle, rounded up."""
    return outward(math.sin(min(max(angle, 0.0), math.pi / 2)) ** 2)


def forecasts_of(values: Floats) -> Floats:
    """Return the forecast of each value but the first, and then that of the next one."""
    forecasts = np.array(values, np.float64)
    for place in range(1, len(values)):
        forecasts[place] = (forecasts[place - 1] + values[place]) / 2
    return forecasts


def chance_of_such_a_rise(values: Floats) -> float:
    """Return about the chance that exchangeable surprises rise as steadily as this series' do.

    It is Mann and Kendall's test, which counts the pairs in which the later surprise is larger.
    """
    surprises = (values[1:] - forecasts_of(values)[:-1])[_SETTLING:]
    surprises = np.round(surprises, 9)  # rounding must break no tie
    lead = np.triu(np.sign(surprises[None, :] - surprises[:, None])).sum()
    if lead <= 0:
        return 1.0
    count, ties = len(surprises), np.unique(surprises, return_counts=True)[1]
    variance = (count * (count - 1) * (2 * count + 5) - (ties * (ties - 1)) @ (2 * ties + 5)) / 18
    return float(ndtr(-(lead - 1) / math.sqrt(variance)))


def has_room_to_spare(values: Floats, delta: float) -> bool:
    """Return whether the bound is above the forecast by twice the largest of the latest surprises.

    Those are the latest third. The bound then rests on bad periods that the series has left behind.
    """
    forecasts = forecasts_of(values)
    latest = (values[1:] - forecasts[:-1])[-max(1, len(values) // 3) :]
    return bool(next_value_bound(values, delta) - forecasts[-1] > 2 * max(latest.max(), 0))


def _quantile(values: Floats, delta: float) -> float:
    rank = math.ceil((len(values) + 1) * (1 - _exactly(delta)))
    return float(np.sort(values)[rank - 1])


def _exactly(delta: float) -> Fraction:
    """Return the decimal that the float stands for, so that 20 periods are enough for 0.05."""
    return Fraction(repr(float(delta)))
