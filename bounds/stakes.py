"""Bets against a mean, which stay valid however often someone looks (Ville's inequality)."""

import math

import numpy as np
from scipy.special import logsumexp

from .checks import Floats

STAKES = 10
_TYPICAL_START = 100  # steps
_BISECTIONS = 60


def waiting(steps: Floats | int) -> Floats:
    """The weight of the bets that start after so many steps. It falls slowly from 1 towards 0."""
    return (1 + np.asarray(steps) / _TYPICAL_START) ** -0.5


def bet_above(
    bound: float, losses: Floats, steps: int = 0, held: Floats | None = None
) -> tuple[Floats, Floats]:
    """The log of the whole fortune after each loss, and of what each stake's bets then hold.

    While each loss is at least 0, and has a mean of at most `bound` given the earlier ones,
    P(the fortune ever reaches 1/α) ≤ α. `steps` and `held` go on from an earlier call.
    """
    # As shares of the most that can be staked. The best for a true mean p is (p − B)/(1 − B).
    shares = np.geomspace(min(bound, 0.5) / 16, 0.75, STAKES)[:, None]
    held = np.full(STAKES, -np.inf) if held is None else held
    factors = np.log1p(shares * (losses / bound - 1))
    grown, left = factors.cumsum(axis=1), waiting(steps + np.arange(len(losses) + 1.0))
    started = np.column_stack([held, np.log(-np.diff(left)) - (grown - factors)])
    holding = np.logaddexp.accumulate(started, axis=1)
    holding[:, 1:] += grown
    mixed = np.logaddexp.reduce(holding[:, 1:], axis=0) - math.log(STAKES)
    return np.logaddexp(mixed, np.log(left[1:])), holding[:, -1]


def bound_at_every_look(values: Floats, counts: Floats, delta: float) -> float:
    """P(true mean > bound, at any size of one growing i.i.d. sample from −1 to 1) ≤ delta."""
    shares, (low, high) = np.geomspace(0.005, 0.9, STAKES)[:, None], (-1.0, 1.0)
    for _ in range(_BISECTIONS):
        if (mean := (low + high) / 2) == 1:
            break
        fortunes = np.log1p(shares * (mean - values) / (1 - mean)) @ counts
        is_refuted = logsumexp(fortunes) > math.log(STAKES / delta) + 1e-9  # pyright: ignore[reportOperatorIssue]
        low, high = (low, mean) if is_refuted else (mean, high)
    return high
