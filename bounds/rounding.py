"""Rounding that can only weaken a bound."""

import math
import sys
from fractions import Fraction

from . import checks

# Covers a short formula of correctly rounded operations that do not cancel.
_SLACK = 16 * sys.float_info.epsilon


def outward(value: float) -> float:
    """Raise a computed upper bound on a rate past its rounding error, to at most 1."""
    # In this order, NaN becomes the trivial bound.
    return max(0.0, min(1.0, float(value) * (1 + _SLACK)))


def complement(upper: float) -> float:
    """Turn an upper bound on accuracy into a lower bound on error."""
    return math.nextafter(1 - upper, 0.0)


def round_up(value: float, digits: int) -> float:
    """Round to `digits` decimal places. The float returned is never less than `value`.

    >>> round_up(0.01231, 3), round_up(0.05, 3)
    (0.013, 0.05)
    """
    value = checks.between("value", value, -sys.float_info.max, sys.float_info.max)
    scale = 10 ** checks.whole("digits", digits, least=0)
    # The shortest decimal that names the float, so that 0.05 does not become 0.051.
    return math.ceil(Fraction(repr(value)) * scale) / scale
