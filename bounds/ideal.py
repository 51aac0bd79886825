"""The paper's ideal: the uniform bound for one classifier chosen from m/s.

The paper only compares with it, but it is a valid bound when s is fixed in advance.
"""

from .design import Design
from .rounding import outward


def ideal(design: Design) -> float:
    """Hoeffding's margin for one classifier out of m/s. It needs s fixed in advance."""
    return outward(design.hoeffding(design.price))
