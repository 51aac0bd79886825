"""The pooled bound when only the members' mean count is known, and how low any could be.

At a price μ for surprise, a member with k errors is worth v(k) = max over p of p − μ × (its
surprise beyond the level). Any line above v bounds the members' mean worth by its height at their
mean count, and μ plus that height bounds the Gibbs error.
"""

import math
from bisect import bisect_left
from typing import NamedTuple

import numpy as np
from scipy.special import betaincc

from . import checks
from .checks import Floats
from .rounding import outward
from .surprise import MidPSurprise, touch

_GRID_POINTS = 96
_PRICE_HALVINGS = 22
_PIECES = 8  # Into which a gap between counts is cut, while it holds the line up.

_LIMIT_HALVINGS = 70


class _Worths(NamedTuple):
    """Upper bounds on v at increasing counts, with the p and the surplus surprise behind them."""

    counts: Floats
    values: Floats
    points: Floats
    spending: Floats


def pooled_from_mean(
    mean_errors: float, size: int, *, fraction: float = 1.0, delta: float = 0.05
) -> float:
    """Return the pooled bound at the worst counts with this mean: P(Gibbs error > bound) ≤ delta.

    Assumes that every hypothesis had exactly `size` i.i.d. rows that did not shape it, that
    `fraction` was fixed in advance, and that at least that fraction of them was selected.
    `mean_errors` is the selected members' mean count, or more.

    >>> round(pooled_from_mean(12.37, 500), 4)
    0.0427
    """
    size = checks.size(size)
    mean = checks.between("mean_errors", mean_errors, 0, size)
    level = -math.log(checks.fraction(fraction)) - math.log(checks.delta(delta))
    if mean == size:
        return 1.0
    price, worths = _best_price(_first_counts(mean, size), mean, size, level)
    # Gaps this narrow cost little of the width, and leaving them caps the work at huge sizes.
    finest_gap = max(1, size * price / 20, mean / 50_000)
    while len(counts := _counts_to_add(worths, mean, finest_gap)):
        start = np.interp(counts, worths.counts, worths.points)
        worths = _merged(worths, _worths(counts, size, level, price, start))
    slope = _chord(worths.counts, worths.values, mean)[2]
    return outward(price + np.max(_heights(worths, mean, slope)))


def _first_counts(mean: float, size: int) -> Floats:
    """Return counts from 0 to `size`, closest together around the mean."""
    offsets = np.geomspace(1, size, _GRID_POINTS)
    around = mean * np.geomspace(1 / 8, 8, _GRID_POINTS // 2)
    counts = np.concatenate([[0, mean, size - 1, size], mean - offsets, mean + offsets, around])
    return np.unique(np.clip(np.floor(counts), 0, size))


def _worths(counts: Floats, size: int, level: float, price: float, start: Floats | None) -> _Worths:
    errors = np.minimum(counts, size - 1)  # A count of `size` has no tangent, and is set below.
    # A tangent that is a hair too flat is worth most at p = 1, so aim a hair too steep.
    log_slope = 1e-7 - math.log(price)
    surprise = MidPSurprise(errors, np.full_like(errors, size))
    tangent = touch(surprise, level, lambda *_: log_slope, start)
    free = np.minimum(tangent.crossing(level), 1.0)
    values = free + np.maximum(1 - price * tangent.slope, 0) * (1 - free)
    spending = np.maximum(tangent.height - level, 0)
    always_wrong = counts == size
    values[always_wrong], spending[always_wrong] = 1.0, 0.0
    return _Worths(counts, values, tangent.point, spending)


def _best_price(counts: Floats, mean: float, size: int, level: float) -> tuple[float, _Worths]:
    """Bisect for the price at which the worst mix of these counts spends one unit a member."""
    low, high = math.log(1e-9 / size), 0.0
    tried: list[tuple[float, float, _Worths]] = []
    for _ in range(_PRICE_HALVINGS):
        price = math.exp((low + high) / 2)
        worths = _worths(counts, size, level, price, tried[-1][2].points if tried else None)
        left, right, slope = _chord(counts, worths.values, mean)
        tried.append((price + worths.values[left] + slope * (mean - counts[left]), price, worths))
        if np.interp(mean, counts[[left, right]], worths.spending[[left, right]]) > 1:
            low = math.log(price)
        else:
            high = math.log(price)
    return min(tried, key=lambda attempt: attempt[0])[1:]


def _chord(counts: Floats, values: Floats, mean: float) -> tuple[int, int, float]:
    """Return the ends and slope of the highest chord over `mean`, swinging each end in turn."""
    split = int(np.searchsorted(counts, mean, side="right"))
    left, right = split - 1, split
    slope = 0.0
    for _ in counts:
        rises = (values[split:] - values[left]) / (counts[split:] - counts[left])
        right = split + int(rises.argmax())
        rises = (values[right] - values[:split]) / (counts[right] - counts[:split])
        previous = left
        left = int(rises.argmin())
        slope = float(rises.min())
        if left == previous:
            break
    return left, right, max(slope, 0.0)


def _heights(worths: _Worths, mean: float, slope: float) -> Floats:
    """Return how high a rising line must be at `mean` to clear each count and the gap before it."""
    # v rises with k, so a count's value also bounds those back to the previous count.
    first_covered = np.concatenate([[0], worths.counts[:-1] + 1])
    return worths.values + slope * (mean - first_covered)


def _counts_to_add(worths: _Worths, mean: float, finest_gap: float) -> Floats:
    """Return new counts inside the gaps that hold the line above the highest chord."""
    counts, values = worths.counts, worths.values
    left, _, slope = _chord(counts, values, mean)
    chord_height = values[left] + slope * (mean - counts[left])
    gaps = np.diff(counts)
    too_wide = (_heights(worths, mean, slope)[1:] > chord_height) & (gaps > finest_gap)
    cuts = counts[:-1][too_wide, None] + gaps[too_wide, None] * np.arange(1, _PIECES) // _PIECES
    return np.setdiff1d(cuts, counts)


def _merged(old: _Worths, new: _Worths) -> _Worths:
    order = np.argsort(np.concatenate([old.counts, new.counts]))
    return _Worths(*(np.concatenate(pair)[order] for pair in zip(old, new, strict=True)))


def pooled_limit(errors: float, size: int, *, fraction: float = 1.0, delta: float = 0.05) -> float:
    """Return the p at which the lowest delta × fraction of Binomial(size, p) has mean `errors`.

    **This is not a bound, and guarantees nothing.** Dependent members can all fall in that tail at
    once, so among many members no valid bound that knows only the mean count lies below it.

    >>> round(pooled_limit(10, 1000), 4)
    0.0182
    """
    size = checks.size(size)
    errors = checks.between("errors", errors, 0, size)
    mass = checks.between(
        "delta × fraction", checks.delta(delta) * checks.fraction(fraction), 1e-200, 1
    )
    low, high = 0.0, 1.0
    for _ in range(_LIMIT_HALVINGS):
        middle = (low + high) / 2
        if _tail_mean(size, middle, mass) <= errors:
            low = middle
        else:
            high = middle
    return low


def _tail_mean(size: int, p: float, mass: float) -> float:
    """Return the mean of the lowest `mass` of Binomial(size, p)."""
    edge = bisect_left(range(size), mass, key=lambda count: _at_most(count, size, p))
    shortfall = edge * _at_most(edge - 1, size, p) - size * p * _at_most(edge - 2, size - 1, p)
    return edge - shortfall / mass


def _at_most(count: int, size: int, p: float) -> float:
    return float(betaincc(count + 1, size - count, p)) if count >= 0 else 0.0
