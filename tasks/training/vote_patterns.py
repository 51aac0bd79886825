"""Count the ways to keep some of a row's neighbours, so that its own class wins their vote.

For each row and class, `optional` counts the neighbours that may go, and `certain` those that stay.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.special import comb

from ..model.graph import Graph
from ..table.features import Labels, Rows


def others_nearest(graph: Graph, rows: Rows, depth: int) -> NDArray:
    """The `depth` − 1 nearest rows of each, itself aside."""
    nearest = graph.neighbours(rows, depth)
    others_first = np.argsort(nearest == rows[:, None], axis=1, kind="stable")
    return np.take_along_axis(nearest, others_first[:, :-1], axis=1)


def winning_patterns(
    own: Labels, optional: NDArray, certain: NDArray, k: int, choose: NDArray
) -> NDArray:
    """The ways to keep k neighbours, all the certain ones among them, so that `own` wins."""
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
    """The ways for the other classes to share `total` votes with none of them beating `votes`."""
    rivals = np.arange(optional.shape[1]) != own[:, None]
    most = votes - (np.arange(optional.shape[1]) < own[:, None])  # an earlier class wins a tie
    optional, certain = optional * rivals, certain * rivals
    threats, shares = optional + certain > most, np.arange(total + 1)
    # Classes that are too few to win can be counted as one.
    harmless_optional, harmless_certain = (
        (one * ~threats).sum(axis=1) for one in (optional, certain)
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
    """C(n, r) at [n, r], with a last column of zeros for r = −1."""
    return np.asarray(comb(np.arange(depth + 1)[:, None], np.append(np.arange(k + 1), -1)))
