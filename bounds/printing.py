"""Percentages that are rounded to the safe side."""

import math
from fractions import Fraction


def bound_percent(bound: float) -> str:
    """Rounded up, with at least two significant digits."""
    digits = 2 if bound <= 0 else max(2, -math.floor(math.log10(bound)) - 1)
    scaled = math.ceil(Fraction(repr(bound)) * 10 ** (digits + 2))
    return f"{scaled / 10**digits:.{digits}f}%"


def confidence_percent(confidence: float) -> str:
    """Rounded down."""
    return f"{math.floor(round(confidence * 1e10, 3)) / 1e8:.10g}%"
