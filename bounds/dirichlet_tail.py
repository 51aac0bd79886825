"""Gaffke's p-value, with no sampling and in log space.

Give the losses, and one more at 1, weights that are uniform on the simplex. P(p) is the chance that
their weighted mean is at least p. That is the chance that Σ (v − p) Gamma(count of v) ≥ 0, whose
moment generating function is M(z) = Π (1 − z (v − p))^(−count). So P is the integral of M(z)/z
along a vertical line, over 2πi. Through the saddle point it has one peak, and hardly cancels.
"""

import math
from typing import Any

import numpy as np

from .checks import Floats
from .surprise import Tangent

_FARTHEST = 36  # of t, at the height width × sinh(t): the integrands fall at least as e^−t
_NEGLIGIBLE = math.log(1e-15)
_AGREEMENT = 1e-11
_MOST_CELLS = 20_000_000


class GaffkeSurprise:
    """−ln P(p), for members with these counts of losses from 0 to 1, not all of them 1."""

    def __init__(self, values: Floats, counts: Floats) -> None:
        self.errors, self.sizes = counts @ values, counts.sum(axis=1)
        self._members = [
            (np.append(values[own > 0], 1), np.append(own[own > 0], 1)) for own in counts
        ]

    def tangent(self, p: Floats) -> Tangent:
        """Just above the sample's mean at the least, where the surprise is sure to rise."""
        p = np.maximum(p, (self.errors + 0.5) / (self.sizes + 0.5))
        found = [_touch(*member, at) for member, at in zip(self._members, p, strict=True)]
        height, slope, bend = np.array(found).reshape(-1, 3).T
        return Tangent(p, height - 1e-9 * (1 + height) - 1e-14 * self.sizes, slope, bend)


def _touch(values: Floats, counts: Floats, p: float) -> tuple[Any, Any, Any]:
    """The height, slope and bend at p of the surprise, or of a convex function under it."""
    gaps, size = values - p, counts.sum() - 1
    z = _saddle(gaps, counts, pole=1)
    # M(z + iy) / M(z) = Π (1 − iy × pull)^(−count), and the factor 1/z is one more such term.
    pulls, powers = np.append(gaps / (1 - z * gaps), -1 / z), np.append(counts, 1)
    if integrals := _integrate(pulls, powers, z):
        tail, density, change = integrals
        slope = size * z * density / tail
        height = counts @ np.log1p(-z * gaps) - math.log(tail / (math.pi * z))
        return height, slope, slope - (size - 1) * z * change / density
    # In doubt, Chernoff's bound on P. It is (n + 1) times a least divergence, so convex in p too.
    if counts @ gaps >= 0:
        return 0.0, 1e-300, 1.0
    z = _saddle(gaps, counts, pole=0)
    return counts @ np.log1p(-z * gaps), z * (size + 1), 1 / p


def _saddle(gaps: Floats, counts: Floats, pole: int) -> float:
    """Where M(z) / z^pole is least, between 0 and M's first pole."""
    from scipy.optimize import brentq  # slow to import, and most callers never get here

    end = 1 / gaps[-1]

    def rise(share: float) -> float:
        z = share * end
        return z * (counts @ (gaps / (1 - z * gaps))) - pole

    return float(brentq(rise, 1e-200, 1 - 1e-15, xtol=1e-300, rtol=1e-14, maxiter=2_000)) * end  # pyright: ignore[reportArgumentType]


def _integrate(pulls: Floats, powers: Floats, z: float) -> tuple[float, float, float] | None:
    """∫ Re of the integrand times 1, (1 + iy/z) and its square, for y > 0. None if it is in doubt.

    The trapezoid rule's error falls exponentially as its step is halved, so two steps that agree
    are both right.
    """
    width = 1 / math.sqrt(powers @ pulls**2)

    def log_size(t: Floats) -> Floats:
        return np.log(np.cosh(t)) - np.log1p(np.outer(width * np.sinh(t), pulls) ** 2) @ powers / 2

    def total(t: Floats) -> Floats:
        y = width * np.sinh(t)
        value = width * np.exp(log_size(t) + 1j * (np.arctan(np.outer(y, pulls)) @ powers))
        return np.array([(value * (1 + 1j * y / z) ** power).real.sum() for power in range(3)])

    coarse = np.arange(1.0, _FARTHEST + 1, 0.5)
    matters = log_size(coarse) + np.log1p(width * np.sinh(coarse) / z) > _NEGLIGIBLE
    end, step = coarse[matters].max(initial=0.5) + 0.5, 1 / 4
    sums = width / 2 + total(np.arange(step, end, step))
    while end / step * len(pulls) < _MOST_CELLS:
        between = total(np.arange(step / 2, end, step))
        agree = (np.abs(sums - between) <= _AGREEMENT * sums)[:2].all()
        sums, step = sums + between, step / 2
        if agree:
            return tuple(sums * step)
    return None
