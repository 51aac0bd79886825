"""Draw members that withhold a row, and work out their corrected losses on it."""

import numpy as np
from numpy.typing import NDArray

from ...bounds.bonferroni import pattern_weight
from ..data.features import Labels
from ..splits.splits import Splits
from ..splits.streams import Stream, generator
from .all_subsets import binomials, others_nearest, winning_patterns
from .graph import Graph, depth_for

_BLOCK_ROWS = 512  # each block has a random stream, so a replay needs this very number
_BLOCK_CELLS = 2_000_000
_UNEXPLORED = 1e-7  # the chance that a draw runs out of known neighbours


def series_depth(kept: int, splits: Splits) -> int:
    """Return how many neighbours are looked at, for so many that a member keeps."""
    return depth_for(kept, splits.withheld / splits.pool, _UNEXPLORED, splits.units)


def drawn_losses(
    graph: Graph, labels: Labels, splits: Splits, k: int, order: int, draws: int
) -> NDArray[np.float64]:
    """Return so many draws of the corrected loss for each unreserved row.

    A draw that runs out of neighbours is infinite.
    """
    depth = min(series_depth(k + order, splits), splits.units)
    blocks = []
    for start in range(splits.reserved, splits.units, _BLOCK_ROWS):
        rows = np.arange(start, min(start + _BLOCK_ROWS, splits.units))
        nearest = others_nearest(graph, rows, depth)
        unreserved, rivals = nearest >= splits.reserved, labels[nearest] != labels[rows, None]
        kept = _kept(unreserved, splits, draws, generator(splits.seed, Stream.SERIES, start))
        losses = np.where(kept.sum(axis=2) < k + order, np.inf, 0.0)
        # With rivals for under half of the votes, every pattern is won.
        row, draw = np.nonzero((2 * rivals.sum(axis=1, keepdims=True) >= k) & (losses == 0))
        places = np.argsort(~kept[row, draw], axis=1, kind="stable")[:, : k + order]
        listed = nearest[row[:, None], places]
        losses[row, draw] = corrected_losses(
            labels[rows[row]], labels[listed], listed >= splits.reserved, splits, k
        )
        blocks.append(losses)
    return np.concatenate(blocks)


def corrected_losses(
    own: Labels, near: Labels, unreserved: NDArray, splits: Splits, k: int
) -> NDArray[np.float64]:
    """Return each member's loss, from its first k + order neighbours of a row of class `own`."""
    losses = np.zeros(len(own))
    open_to_loss = np.flatnonzero(2 * (near != own[:, None]).sum(axis=1) >= k)
    step = _BLOCK_CELLS // (int(near.max(initial=0)) + near.shape[1])
    for start in range(0, len(open_to_loss), step):
        some = open_to_loss[start : start + step]
        losses[some] = _summed(own[some], near[some], unreserved[some], splits, k)
    return losses


def _summed(own: Labels, near: Labels, unreserved: NDArray, splits: Splits, k: int) -> NDArray:
    """Return the sum of the lost patterns' weights.

    All patterns that end at one place have one weight, so the lost ones are only counted.
    """
    rows = np.arange(len(own))
    shape = (len(own), int(max(own.max(), near.max())) + 1)
    optional = np.zeros(shape, np.int32)
    certain = np.zeros(shape, np.int32)
    choose = binomials(near.shape[1], near.shape[1])
    losses = np.zeros(len(own))
    for place in range(near.shape[1]):
        label, may_go = near[:, place], unreserved[:, place]
        certain[rows, label] += 1
        if (dropped := place + 1 - k) >= 0:
            droppable = unreserved[:, :place].sum(axis=1)
            lost = choose[droppable, dropped] - winning_patterns(own, optional, certain, k, choose)
            weights = [
                float(pattern_weight(dropped, voters, splits.withheld, splits.pool))
                for voters in range(k + 1)
            ]
            losses += lost * np.take(weights, (droppable + may_go - dropped).clip(0))
        certain[rows, label] -= may_go
        optional[rows, label] += may_go
    return losses


def _kept(unreserved: NDArray, splits: Splits, draws: int, source: np.random.PCG64) -> NDArray:
    """Return which of each row's neighbours each draw keeps.

    Its other withheld rows are uniform.
    """
    shape = (len(unreserved), draws)
    to_withhold = np.full(shape, splits.withheld - 1, np.uint64)
    unseen = splits.pool - 1 - (np.cumsum(unreserved, axis=1) - unreserved)
    kept = np.empty((*shape, unreserved.shape[1]), bool)
    for place, (may_go, left) in enumerate(zip(unreserved.T, unseen.T, strict=True)):
        drawn = source.random_raw(shape) % left.clip(1).astype(np.uint64)[:, None]
        goes = (drawn < to_withhold) & may_go[:, None]
        to_withhold -= goes
        kept[:, :, place] = ~goes
    return kept
