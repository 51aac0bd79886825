"""Count the ways to keep some of a row's neighbours, so that its own class wins their vote.

For each row and class, `optional` counts the neighbours that may go, and `certain` those that stay.

The exact error of k-NN, averaged over every way to withhold n of the unreserved rows.

Given that a row is withheld, let its k-th kept neighbour be at some place in its list. Every
pattern of kept and withheld neighbours that ends there has the same hypergeometric probability, so
it is enough to count the patterns in which the row's own class wins. The count factors by class.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.special import comb

from ..data.features import Labels, Rows
from ..splits.splits import Splits
from .graph import Graph, depth_for


def others_nearest(graph: Graph, rows: Rows, depth: int) -> NDArray:
    """Return the `depth` − 1 nearest rows of each, itself aside."""
    nearest = graph.neighbours(rows, depth)
    others_first = np.argsort(nearest == rows[:, None], axis=1, kind="stable")
    return np.take_along_axis(nearest, others_first[:, :-1], axis=1)


def winning_patterns(
    own: Labels, optional: NDArray, certain: NDArray, k: int, choose: NDArray
) -> NDArray:
    """Count the ways to keep k neighbours, with all the certain ones, so that `own` wins."""
    rows = np.arange(len(own))
    own_optional, own_certain = optional[rows, own], certain[rows, own]
    rival_optional = optional.sum(axis=1) - own_optional
    rival_certain = certain.sum(axis=1) - own_certain
    patterns = np.zeros(len(own))
    for votes in range(1, k + 1):
        own_ways = choose[own_optional, (votes - own_certain).clip(-1)]
        rival_ways = choose[rival_optional, (k - votes - rival_certain).clip(-1)]
        if 2 * votes <= k:  # no majority, so it matters how the other votes divide
            close = np.flatnonzero(own_ways * rival_ways)
            rival_ways[close] = _ways_to_lose(
                own[close], optional[close], certain[close], votes, k - votes, choose
            )
        patterns += own_ways * rival_ways
    return patterns


def _ways_to_lose(
    own: Labels, optional: NDArray, certain: NDArray, votes: int, total: int, choose: NDArray
) -> NDArray:
    """Count the ways for the other classes to share `total` votes with none beating `votes`."""
    rivals = np.arange(optional.shape[1]) != own[:, None]
    most = votes - (np.arange(optional.shape[1]) < own[:, None])  # an earlier class wins a tie
    optional, certain = optional * rivals, certain * rivals
    threats = optional + certain > most
    shares = np.arange(total + 1)
    # Classes that are too few to win can be counted as one.
    harmless_optional, harmless_certain = (
        (counts * ~threats).sum(axis=1) for counts in (optional, certain)
    )
    ways = choose[harmless_optional[:, None], (shares - harmless_certain[:, None]).clip(-1)]
    while len(rows := np.flatnonzero(threats.any(axis=1))):
        rival = rows, threats[rows].argmax(axis=1)
        threats[rival], counts = False, shares[: votes + 1]
        picks = choose[optional[rival][:, None], (counts - certain[rival][:, None]).clip(-1)]
        picks *= counts <= most[rival][:, None]
        before, after = ways[rows], np.zeros((len(rows), total + 1))
        for count in counts:
            after[:, count:] += picks[:, count, None] * before[:, : total + 1 - count]
        ways[rows] = after
    return ways[:, total]


def binomials(depth: int, k: int) -> NDArray:
    """Return a table with C(n, r) at [n, r], and a last column of zeros for r = −1."""
    return np.asarray(comb(np.arange(depth + 1)[:, None], np.append(np.arange(k + 1), -1)))


_BLOCK_CELLS = 1_000_000
_UNEXPLORED = 1e-9  # probability left at the end of a list, which counts as error
_ROUNDING = 1e-12


def walk_depth(k: int, splits: Splits) -> int:
    """Return how many neighbours the walk looks at."""
    return depth_for(k, splits.withheld / splits.pool, _UNEXPLORED, splits.units)


def error_probabilities(graph: Graph, labels: Labels, splits: Splits, k: int) -> NDArray:
    """Return, for each unreserved row, at least the chance that a member without it errs on it."""
    depth = min(walk_depth(k, splits), splits.units)
    classes = int(labels.max()) + 1
    step = max(1, _BLOCK_CELLS // (depth + classes + k))
    correct = []
    for start in range(splits.reserved, splits.units, step):
        rows = np.arange(start, min(start + step, splits.units))
        nearest = others_nearest(graph, rows, depth)
        unreserved = nearest >= splits.reserved
        correct.append(_chance_correct(labels[rows], labels[nearest], unreserved, splits, k))
    # A count that overflowed must become an error, and never a certainty.
    return (1 - np.nan_to_num(np.concatenate(correct), nan=0, posinf=0) + _ROUNDING).clip(0, 1)


def _chance_correct(
    own: Labels, near: Labels, unreserved: NDArray, splits: Splits, k: int
) -> NDArray:
    rows = np.arange(len(own))
    shape = (len(own), int(max(own.max(), near.max())) + 1)
    optional = np.zeros(shape, np.int32)
    certain = np.zeros(shape, np.int32)
    choose = binomials(near.shape[1], k)
    chance = np.zeros(len(own))
    for place in range(near.shape[1]):
        label, may_go = near[:, place], unreserved[:, place]
        certain[rows, label] += 1  # the pattern ends here, so this neighbour is kept
        if place + 1 >= k:
            withheld = place + 1 - k
            kept = optional.sum(axis=1) + may_go - withheld
            winning = winning_patterns(own, optional, certain, k, choose)
            chance += winning * _pattern_probabilities(splits, withheld, k)[kept.clip(0, k)]
        certain[rows, label] -= may_go
        optional[rows, label] += may_go
    return chance


def _pattern_probabilities(splits: Splits, withheld: int, k: int) -> NDArray:
    """Return the chance that given rows are withheld and 0, 1, …, k other given rows are kept."""
    to_withhold = splits.withheld - 1
    to_keep = splits.pool - splits.withheld
    if withheld > to_withhold:
        return np.zeros(k + 1)
    gone, kept = np.arange(withheld), np.arange(k)
    all_withheld = np.prod((to_withhold - gone) / (splits.pool - 1 - gone))
    each_kept = (to_keep - kept).clip(0) / (splits.pool - 1 - withheld - kept).clip(1)
    return all_withheld * np.cumprod(np.append(1.0, each_kept))
