"""Compute binomial probabilities that neither underflow nor cancel.

Each function takes arrays of k errors in n rows at a true error p, with 0 ≤ k < n and 0 < p < 1.
"""

import math

import numpy as np
from scipy.special import betainc, gammaln, xlog1py

from .checks import Floats

# Below this log mass the continued fraction has converged to the last bit by its last term.
_DEEP_TAIL = -200.0
_FRACTION_TERMS = 12


def divergence(k: Floats, n: Floats, p: Floats) -> Floats:
    """Return n × kl(k/n ‖ p), where kl is the divergence between two coins."""
    excess = n * p - k
    # The floor only keeps the quotient finite where its factor k is next to nothing.
    wrong = xlog1py(k, excess / np.maximum(k, 1e-200))
    right = xlog1py(n - k, excess / (n * (1 - p)))
    return right - wrong


def log_peak_mass(k: Floats, n: Floats) -> Floats:
    """Return ln P(Bin(n, k/n) = k). Less the divergence, it is the log mass at any other p."""
    return _log_factorial_rest(n) - _log_factorial_rest(k) - _log_factorial_rest(n - k)


def tail_to_mass(k: Floats, n: Floats, p: Floats, log_mass: Floats) -> Floats:
    """Return P(Bin(n, p) ≤ k) / P(Bin(n, p) = k).

    `log_mass` is the log of the denominator. 1 − p must be exact in floating point.
    """
    ratio = betainc(n - k, k + 1, 1 - p) * np.exp(-np.maximum(log_mass, _DEEP_TAIL))
    deep = log_mass < _DEEP_TAIL
    if deep.any():
        ratio[deep] = _continued_fraction(k[deep], n[deep], p[deep])
    return ratio


def _log_factorial_rest(x: Floats) -> Floats:
    """Return ln x! − (x ln x − x). For large x, Stirling's series avoids the cancellation."""
    small, large = np.clip(x, 1, 30), np.maximum(x, 30)
    direct = gammaln(small + 1) - small * np.log(small) + small
    square = large**2
    series = (1 / 12 - (1 / 360 - (1 / 1260 - 1 / 1680 / square) / square) / square) / large
    stirling = np.log(2 * math.pi * large) / 2 + series
    return np.where(x >= 30, stirling, np.where(x > 0, direct, 0.0))


def _continued_fraction(k: Floats, n: Floats, p: Floats) -> Floats:
    """Sum Gauss's fraction for the ratio, which is 2F1(−k, 1; n − k + 1; 1 − 1/p), for p ≫ k/n."""
    odds = (1 - p) / p
    rest = np.ones_like(p)
    for term in reversed(range(_FRACTION_TERMS)):
        base = n - k + 2 * term
        even = odds * (term + 1) * (n + 1 + term) / ((base + 1) * (base + 2))
        odd = odds * np.maximum(k - term, 0) * (base - term) / (base * (base + 1))
        rest = 1 - odd / (1 + even / rest)
    return 1 / rest
