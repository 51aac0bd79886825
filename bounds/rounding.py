"""Round and print numbers in the direction that can only weaken a bound.

It also has exact arithmetic on counts that are too large for a float, such as C(10^6, 10^5).
"""

import math
import sys
from fractions import Fraction

from . import checks

# Covers a short formula of correctly rounded operations that do not cancel.
_SLACK = 16 * sys.float_info.epsilon


def outward(value: float) -> float:
    """Return a computed upper bound on a rate, raised past its rounding error, and at most 1."""
    # In this order, NaN becomes the trivial bound.
    return max(0.0, min(1.0, float(value) * (1 + _SLACK)))


def complement(upper: float) -> float:
    """Return the lower bound on error that an upper bound on accuracy gives."""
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


def bound_percent(bound: float) -> str:
    """Return an upper bound as a percentage, rounded up, with at least two significant digits.

    >>> bound_percent(0.12341), bound_percent(0.0000123)
    ('12.35%', '0.0013%')
    """
    digits = 2 if bound <= 0 else max(2, -math.floor(math.log10(bound)) - 1)
    scaled = math.ceil(Fraction(repr(bound)) * 10 ** (digits + 2))
    return f"{scaled / 10**digits:.{digits}f}%"


def confidence_percent(confidence: float) -> str:
    """Return a confidence as a percentage, rounded down.

    >>> confidence_percent(0.95)
    '95%'
    """
    return f"{math.floor(round(confidence * 1e10, 3)) / 1e8:.10g}%"


def log_ratio(larger: int, smaller: int) -> float:
    """Return ln(larger / smaller), without the cancellation of subtracting two huge logarithms."""
    doublings = max(0, larger.bit_length() - smaller.bit_length() - 1)
    scaled = smaller << doublings
    return doublings * math.log(2) + math.log1p((larger - scaled) / scaled)


def portion(share: float, total: int) -> int:
    """Return ⌊share × total⌋, exactly."""
    numerator, denominator = share.as_integer_ratio()
    return total * numerator // denominator
