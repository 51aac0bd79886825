"""A member's surprise L(p): minus the log of a p-value for "my true error is p".

Each kind is convex and increasing in p, so it lies above all its tangents. Bounds are read off
tangents and never off a solver's root: a poor point of contact loosens a bound but cannot break it.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from . import binomial
from .checks import Floats


@dataclass(frozen=True)
class Tangent:
    """For each member, a line that lies under its surprise and touches it at `point`."""

    point: Floats
    height: Floats
    slope: Floats
    bend: Floats
    """The derivative of ln(slope). It only steers the search."""

    def crossing(self, level: float | Floats) -> Floats:
        """Where the line reaches `level`. Every larger p is more surprising than that."""
        return self.point + (level - self.height) / self.slope


class Surprise(Protocol):
    """The surprises of members with 0 ≤ errors < size."""

    errors: Floats
    sizes: Floats

    def tangent(self, p: Floats) -> Tangent: ...


class MidPSurprise:
    """−ln(P(K < k) + ½ P(K = k)), for K binomial."""

    tie_share = 0.5

    def __init__(self, errors: Floats, sizes: Floats) -> None:
        self.errors, self.sizes = errors, sizes
        self._log_peak_mass = binomial.log_peak_mass(errors, sizes)

    def tangent(self, p: Floats) -> Tangent:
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
    """−ln P(K ≤ k), which Clopper and Pearson invert."""

    tie_share = 1.0


class KlSurprise:
    """n × kl(k/n ‖ p) for p > k/n. It needs losses in [0, 1], not whole errors."""

    def __init__(self, errors: Floats, sizes: Floats) -> None:
        self.errors, self.sizes = errors, sizes

    def tangent(self, p: Floats) -> Tangent:
        k, n = self.errors, self.sizes
        excess = n * p - k
        slope = excess / (p * (1 - p))
        bend = n / excess - 1 / p + 1 / (1 - p)
        return Tangent(p, _lowered(binomial.divergence(k, n, p), n), slope, bend)


def _lowered(height: Floats, sizes: Floats) -> Floats:
    """Drop a line by well over the numerical error in its height and slope."""
    return height - 1e-11 * (1 + height) - 1e-15 * sizes
