"""A member's surprise L(p): minus the log of a p-value for "my true error is p".

Each kind is convex and increasing in p, so it lies above all its tangents. Bounds are read off
tangents and never off a solver's root: a poor point of contact loosens a bound but cannot break it.

`touch` finds the tangents that give the tightest bound, by Newton's method, so it has no bearing on
validity. Its steps are taken in depth = −ln(1 − p), where a surprise is still convex but has no
pole, and its log slope is nearly straight.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from . import binomial
from .checks import Floats

_LEAST_DEPTH, _MOST_DEPTH = 1e-15, 30.0
_MOST_STEPS = 60

# Given the log slope at which each member leaves the level, and the surprise that it then gains
# for each further unit of log slope, name the log slope that each should have.
Aim = Callable[[Floats, Floats], float | Floats]


@dataclass(frozen=True)
class Tangent:
    """For each member, a line that lies under its surprise and touches it at `point`."""

    point: Floats
    height: Floats
    slope: Floats
    bend: Floats
    """The derivative of ln(slope). It only steers the search."""

    def crossing(self, level: float | Floats) -> Floats:
        """Return the p at which the line reaches `level`. Any larger p is more surprising."""
        return self.point + (level - self.height) / self.slope


class Surprise(Protocol):
    """The surprises of members with 0 ≤ errors < size."""

    errors: Floats
    sizes: Floats

    def tangent(self, p: Floats) -> Tangent:
        """Return a line under each member's surprise that touches it at, or near, its p."""
        ...


class MidPSurprise:
    """The surprise −ln(P(K < k) + ½ P(K = k)), for K binomial."""

    tie_share = 0.5

    def __init__(self, errors: Floats, sizes: Floats) -> None:
        self.errors, self.sizes = errors, sizes
        self._log_peak_mass = binomial.log_peak_mass(errors, sizes)

    def tangent(self, p: Floats) -> Tangent:
        """Return each member's tangent at its p, lowered to cover the numerical error."""
        k, n = self.errors, self.sizes
        q = 1 - p
        p = 1 - q  # Moves p by at most a rounding error, to where q is exact.
        log_mass = self._log_peak_mass - binomial.divergence(k, n, p)
        # The p-value and minus its derivative, both in units of P(K = k).
        p_value = binomial.tail_to_mass(k, n, p, log_mass) - (1 - self.tie_share)
        at_k, below_k = self.tie_share * (n - k) / q, (1 - self.tie_share) * k / p
        density = at_k + below_k
        slope = density / p_value
        bend = slope + k / p - (n - k) / q + (at_k / q - below_k / p) / density
        return Tangent(p, _lowered(-log_mass - np.log(p_value), n), slope, bend)


class ExactSurprise(MidPSurprise):
    """The surprise −ln P(K ≤ k), which Clopper and Pearson invert."""

    tie_share = 1.0


class KlSurprise:
    """The surprise n × kl(k/n ‖ p) for p > k/n. It needs losses in [0, 1], not whole errors."""

    def __init__(self, errors: Floats, sizes: Floats) -> None:
        self.errors, self.sizes = errors, sizes

    def tangent(self, p: Floats) -> Tangent:
        """Return each member's tangent at its p, lowered to cover the numerical error."""
        k, n = self.errors, self.sizes
        excess = n * p - k
        slope = excess / (p * (1 - p))
        bend = n / excess - 1 / p + 1 / (1 - p)
        return Tangent(p, _lowered(binomial.divergence(k, n, p), n), slope, bend)


def _lowered(height: Floats, sizes: Floats) -> Floats:
    """Drop a line by well over the numerical error in its height and slope."""
    return height - 1e-11 * (1 + height) - 1e-15 * sizes


def informative(errors: Floats, sizes: Floats) -> NDArray[np.bool_]:
    """Return which members have a surprise to solve for. The others' bound is 1."""
    return errors < sizes * (1 - 1e-12)


def touch(
    surprise: Surprise,
    level: float,
    aim: Aim | None = None,
    start: Floats | None = None,
    tolerance: float = 1e-10,
) -> Tangent:
    """Return the tangents where each surprise reaches `level`, or steeper ones if `aim` asks."""
    point = _beyond(surprise, level) if start is None else start
    tangent = surprise.tangent(point)
    for _ in range(_MOST_STEPS):
        point = _step(tangent, level, aim)
        if np.all(np.abs(point - tangent.point) <= tolerance * point + 1e-15):
            break
        tangent = surprise.tangent(point)
    return tangent


def _step(tangent: Tangent, level: float, aim: Aim | None) -> Floats:
    room = 1 - tangent.point
    slope_in_depth = tangent.slope * room
    to_level = (level - tangent.height) / slope_in_depth
    depth = to_level - np.log1p(-tangent.point)
    if aim is not None:
        # The true value is at least 1; far in the tail the computed one may have cancelled.
        bend_in_depth = np.maximum(tangent.bend * room, 1.0)
        leaves_at = np.log(tangent.slope) + bend_in_depth * to_level
        log_slope = aim(leaves_at, slope_in_depth / bend_in_depth)
        depth += np.maximum(log_slope - leaves_at, 0) / bend_in_depth
    return _point_at(depth)


def _beyond(surprise: Surprise, level: float) -> Floats:
    """Return a point a little past the level. From there Newton's steps do not overshoot."""
    k, n = surprise.errors, surprise.sizes
    level = max(level, 1.0)
    return _point_at((level + np.sqrt(2 * level * k * (n - k) / n)) / (n - k) - np.log1p(-k / n))


def _point_at(depth: Floats) -> Floats:
    return -np.expm1(-np.clip(depth, _LEAST_DEPTH, _MOST_DEPTH))
