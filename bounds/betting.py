"""Bets against a mean, which stay valid however often someone looks (Ville's inequality)."""

import math

import numpy as np
from scipy.special import logsumexp

from .checks import Floats

STAKES = 10
_TYPICAL_START = 100  # steps
_BISECTIONS = 60


def waiting(steps: Floats | int) -> Floats:
    """Return the weight of the bets that start after so many steps. It falls from 1 to 0."""
    return (1 + np.asarray(steps) / _TYPICAL_START) ** -0.5


def bet_above(
    bound: float, losses: Floats, steps: int = 0, held: Floats | None = None
) -> tuple[Floats, Floats]:
    """Return the log of the fortune after each loss, and of what each stake holds at the end.

    While each loss is at least 0, and has a mean of at most `bound` given the earlier ones, P(the
    fortune ever reaches 1/α) ≤ α. `steps` and `held` go on from an earlier call.
    """
    # As shares of the most that can be staked. The best for a true mean p is (p − B)/(1 − B).
    shares = np.geomspace(min(bound, 0.5) / 16, 0.75, STAKES)[:, None]
    held = np.full(STAKES, -np.inf) if held is None else held
    factors = np.log1p(shares * (losses / bound - 1))
    grown = factors.cumsum(axis=1)
    left = waiting(steps + np.arange(len(losses) + 1.0))
    started = np.column_stack([held, np.log(-np.diff(left)) - (grown - factors)])
    holding = np.logaddexp.accumulate(started, axis=1)
    holding[:, 1:] += grown
    mixed = np.logaddexp.reduce(holding[:, 1:], axis=0) - math.log(STAKES)
    return np.logaddexp(mixed, np.log(left[1:])), holding[:, -1]


def bound_at_every_look(values: Floats, counts: Floats, delta: float) -> float:
    """Return a bound on the mean of `values` from −1 to 1, each seen as often as `counts` says.

    P(true mean > bound, at any size of one growing i.i.d. sample) ≤ delta.
    """
    shares = np.geomspace(0.005, 0.9, STAKES)[:, None]
    low, high = -1.0, 1.0
    for _ in range(_BISECTIONS):
        if (mean := (low + high) / 2) == 1:
            break
        fortunes = np.log1p(shares * (mean - values) / (1 - mean)) @ counts
        is_refuted = logsumexp(fortunes) > math.log(STAKES / delta) + 1e-9  # pyright: ignore[reportOperatorIssue]
        if is_refuted:
            high = mean
        else:
            low = mean
    return high
