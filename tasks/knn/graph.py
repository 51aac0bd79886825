"""The neighbour graph: found once, it answers every split, every k and the full classifier."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtr

from ..data.features import Features, Labels, Rows
from ..splits.splits import Copies
from .search import Search

_BLOCK_CELLS = 2_000_000
_DEEPEST_STORED = 256


class Graph:
    """The nearest stored rows of some queries, which by default are the stored rows themselves."""

    def __init__(
        self, search: Search, labels: Labels, depth: int, queries: Features | None = None
    ) -> None:
        self._search, self._labels = search, labels
        if queries is None:
            self._points, self._point_of_query = search.points, search.point_of_row
        else:
            self._points, self._point_of_query = search.embed(queries).distinct()
        self._nearest = search.nearest_rows(self._points, min(depth, _DEEPEST_STORED))

    def neighbours(self, queries: Rows, depth: int) -> NDArray[np.int32]:
        """Return each query's `depth` nearest stored rows, searching further if need be."""
        points = self._point_of_query[queries]
        if min(depth, self._search.rows) <= self._nearest.shape[1]:
            return self._nearest.take(points, axis=0)[:, :depth]
        if depth <= _DEEPEST_STORED and len(queries) > len(self._points) / 50:
            # Many queries ran short, as whole groups do, and would again on the next split.
            self._nearest = self._search.nearest_rows(self._points, depth)
            return self._nearest[points]
        distinct, which = np.unique(points, return_inverse=True)
        return self._search.nearest_rows(self._points[distinct], depth)[which]

    def vote(self, queries: Rows, copies: Copies, k: int, votes: NDArray | None = None) -> Labels:
        """Return the k-NN predictions of the member that trains on `copies` of each stored row.

        A tie goes to the first class. If `votes` is given, it is filled with each class's votes.
        """
        predicted = np.empty(len(queries), np.int16)
        pending = np.arange(len(queries))
        if k == 1 and votes is None:
            predicted, pending = self._first_kept(queries, copies)
        depth = min(k + 2, self._nearest.shape[1])
        while len(pending):
            short = []
            step = max(1, _BLOCK_CELLS // depth)
            for start in range(0, len(pending), step):
                block = pending[start : start + step]
                nearest = self.neighbours(queries[block], depth)
                by_class, enough = self._tally(nearest, copies.take(nearest), k)
                predicted[block] = by_class.argmax(axis=1)
                if votes is not None:
                    votes[block, : by_class.shape[1]] = by_class
                short.append(block[~enough])
            if depth >= self._search.rows:
                break
            pending, depth = np.concatenate(short), max(self._nearest.shape[1], 2 * depth)
        return predicted

    def _first_kept(self, queries: Rows, copies: Copies) -> tuple[Labels, Rows]:
        """Return 1-NN's answers quickly, and the queries that keep no neighbour on hand."""
        points = self._point_of_query[queries]
        nearest = np.empty(len(queries), np.int32)
        pending = np.arange(len(queries))
        for of_points in self._nearest.T:
            nearest[pending] = rows = of_points[points]
            withheld = np.flatnonzero(copies.take(rows) == 0)
            pending, points = pending[withheld], points[withheld]
            if not len(pending):
                break
        return self._labels.take(nearest), pending

    def _tally(self, nearest: NDArray, kept: Copies, k: int) -> tuple[NDArray, NDArray[np.bool_]]:
        """Return each class's votes among the first k rows kept, and whether there were k."""
        so_far = np.cumsum(kept, axis=1, dtype=np.int32)
        votes = (k - (so_far - kept)).clip(0, kept)
        labels = self._labels[nearest]
        rows, classes = len(labels), int(labels.max()) + 1
        cells = np.arange(rows)[:, None] * classes + labels
        by_class = np.bincount(cells.ravel(), votes.ravel(), rows * classes).reshape(rows, -1)
        return by_class, so_far[:, -1] >= k


def depth_for(k: int, withheld_share: float, risk: float, rows: int) -> int:
    """Return how many neighbours hold k kept ones, but for a chance of about `risk`."""
    depth = k
    while depth < rows and bdtr(k - 1, depth, 1 - withheld_share) > risk:
        depth += 1
    return depth + 1  # a stored row is its own neighbour
