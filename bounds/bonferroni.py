"""A Bonferroni series for the full k-NN classifier, and a bound on its mean by betting.

A member's *corrected loss* at a point adds up the losses of the votes that are left when some of
its nearest rows are dropped, with weights of alternating sign. Cut off at an even order, its mean
over all members is at least the full classifier's loss. `docs/guarantee.md` has the proof.
"""

import math
from fractions import Fraction

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logsumexp

from . import checks
from .rounding import outward

_BETS = 12
_MOST_AT_STAKE = 0.95
_WIDEST_VARIANCE = 0.45  # that the smallest bet suits
_HALVINGS = 50
_SLACK = 1e-12  # of the size of a sum's terms


def pattern_weight(dropped: int, voters: int, withheld: int, pool: int) -> Fraction:
    """Return the weight of one vote in a corrected loss.

    The vote drops `dropped` rows of the pool, and has `voters` of its rows as voters. Each member
    withholds `withheld` of the `pool` rows.
    """
    rising = (-1) ** dropped * math.perm(withheld + dropped - 1, dropped)
    return Fraction(rising * math.perm(pool, voters), math.perm(pool - withheld, voters + dropped))


def loss_range(k: int, order: int, withheld: int, pool: int) -> tuple[Fraction, Fraction]:
    """Return the limits that no corrected loss is outside, for a series cut off at `order`.

    It needs pool − withheld ≥ k + order.
    """
    terms = [
        math.comb(k + dropped - 1, dropped) * pattern_weight(dropped, k, withheld, pool)
        for dropped in range(order + 1)
    ]
    return sum(terms[1::2], Fraction(0)), sum(terms[::2], Fraction(0))


def series_bound(
    losses: ArrayLike, counts: ArrayLike, draws: int, size: int, top: float, delta: float
) -> float:
    """Return a bound on the mean, over all subsets, of the members' true mean loss.

    P(that mean > bound) ≤ delta.

    Every row of the pool has had equally many of the `draws`, each of an independent member that
    withholds it among `size` rows. `counts` of them had these `losses`, and the rest had none. No
    possible loss is above `top`, which is at least 1. A loss may be negative.
    """
    losses, counts = np.asarray(losses, float), np.asarray(counts, float)
    if (losses > top).any() or -size * math.log1p(-_MOST_AT_STAKE) > draws:
        raise checks.refusal("draws", "over three times the size, with no loss above top", draws)
    level = -math.log(checks.delta(delta))
    largest_bet = _MOST_AT_STAKE / top
    smallest_bet = min(math.sqrt(2 * max(level, 1) / (size * _WIDEST_VARIANCE)), largest_bet / 2)
    bets = np.geomspace(smallest_bet, largest_bet, _BETS)
    factors = np.log1p(size / draws * np.log1p(-np.outer(bets, losses)))
    # Losses below zero can be lucky, but they never certify less than no loss at all would.
    wealth = np.minimum(factors @ counts - _SLACK * (np.abs(factors) @ counts + 1), 0)

    def is_refuted(error: float) -> bool:
        against = wealth - (1 - _SLACK) * size * np.log1p(-bets * error)
        return bool(np.asarray(logsumexp(against)) > level + math.log(_BETS) + _SLACK)

    low, high = 0.0, 1.0
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        if is_refuted(middle):
            high = middle
        else:
            low = middle
    return outward(high)
