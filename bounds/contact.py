"""Newton's method for the points at which tangents give the tightest bound.

Nothing here bears on validity. Steps are taken in depth = −ln(1 − p), where a surprise is still
convex but has no pole, and its log slope is nearly straight.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from .checks import Floats
from .surprise import Surprise, Tangent

_LEAST_DEPTH, _MOST_DEPTH = 1e-15, 30.0
_MOST_STEPS = 60

# Given the log slope at which each member leaves the level, and the surprise that it then gains
# for each further unit of log slope, name the log slope that each should have.
Aim = Callable[[Floats, Floats], float | Floats]


def informative(errors: Floats, sizes: Floats) -> NDArray[np.bool_]:
    """Which members have a surprise to solve for. The others' bound is 1."""
    return errors < sizes * (1 - 1e-12)


def touch(
    surprise: Surprise,
    level: float,
    aim: Aim | None = None,
    start: Floats | None = None,
    tolerance: float = 1e-10,
) -> Tangent:
    """Touch each surprise where it reaches `level`, or further up if `aim` wants it steeper."""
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
    """A point a little past the level. From there Newton's steps do not overshoot."""
    k, n = surprise.errors, surprise.sizes
    level = max(level, 1.0)
    return _point_at((level + np.sqrt(2 * level * k * (n - k) / n)) / (n - k) - np.log1p(-k / n))


def _point_at(depth: Floats) -> Floats:
    return -np.expm1(-np.clip(depth, _LEAST_DEPTH, _MOST_DEPTH))
