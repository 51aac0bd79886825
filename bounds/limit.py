"""A yardstick for the pooled bound: how low any bound could be."""

from bisect import bisect_left

from scipy.special import betaincc

from . import checks

_HALVINGS = 70


def pooled_limit(errors: float, size: int, *, fraction: float = 1.0, delta: float = 0.05) -> float:
    """The p at which the lowest delta × fraction of Binomial(size, p) has mean `errors`.

    **This is not a bound, and guarantees nothing.** Dependent members can all fall in that tail at
    once, so among many members no valid bound that knows only the mean count lies below it.

    >>> round(pooled_limit(10, 1000), 4)
    0.0182
    """
    size = checks.size(size)
    errors = checks.between("errors", errors, 0, size)
    mass = checks.between(
        "delta × fraction", checks.delta(delta) * checks.fraction(fraction), 1e-200, 1
    )
    low, high = 0.0, 1.0
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        if _tail_mean(size, middle, mass) <= errors:
            low = middle
        else:
            high = middle
    return low


def _tail_mean(size: int, p: float, mass: float) -> float:
    """The mean of the lowest `mass` of Binomial(size, p)."""
    edge = bisect_left(range(size), mass, key=lambda count: _at_most(count, size, p))
    shortfall = edge * _at_most(edge - 1, size, p) - size * p * _at_most(edge - 2, size - 1, p)
    return edge - shortfall / mass


def _at_most(count: int, size: int, p: float) -> float:
    return float(betaincc(count + 1, size - count, p)) if count >= 0 else 0.0
