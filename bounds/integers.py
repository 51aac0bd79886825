"""Arithmetic on counts that may be too large for a float, such as C(10^6, 10^5)."""

import math


def log_ratio(larger: int, smaller: int) -> float:
    """ln(larger / smaller), without the cancellation of subtracting two huge logarithms."""
    doublings = max(0, larger.bit_length() - smaller.bit_length() - 1)
    scaled = smaller << doublings
    return doublings * math.log(2) + math.log1p((larger - scaled) / scaled)


def portion(share: float, total: int) -> int:
    """⌊share × total⌋, exactly."""
    numerator, denominator = share.as_integer_ratio()
    return total * numerator // denominator


def brief(value: object) -> str:
    """`repr`, except that a huge integer, which Python refuses to print, becomes a power of ten."""
    if isinstance(value, int) and value.bit_length() > 64:
        return f"{'-' if value < 0 else ''}10**{math.log10(abs(value)):.2f}"
    return repr(value)
