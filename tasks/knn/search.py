"""Exact nearest rows, ordered by distance and then by row number.

A quick method proposes rows, with its own rounding and its own order for ties. We measure them
again, and ask for more until no row outside them can belong to the answer.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import Any

import numpy as np
from joblib import cpu_count
from numpy.typing import NDArray
from scipy import sparse
from threadpoolctl import ThreadpoolController

from ..data.features import Features, Rows, texts_of
from .distance import Distance, Points

_BLOCK_CELLS = 1_000_000
_DENSE_TEXT_COLUMNS = 400
_MEDIAN_POINTS = 50_000
Proposer = Callable[[Any, int], Any]
"""From queries and a count to a row of that many vectors' numbers for each query."""
_TREE_COLUMNS = 8  # past this, a tree is slower than brute force
_QUERIES, _TILE = 64, 20_000  # the scores of one block stay in the processor's cache
_GROUP = 16


class Search:
    """Stores each distinct point once, so repeated rows cost no time and little memory."""

    def __init__(self, distance: Distance, features: Features) -> None:
        self.distance = distance
        self._vocabularies = [text.cat.categories for text in texts_of(features)]
        self.points, self.point_of_row = self.embed(features).distinct()
        self.rows = len(self.point_of_row)
        self._rows_by_point = np.argsort(self.point_of_row, kind="stable")
        self._counts = np.bincount(self.point_of_row)
        self._starts = np.cumsum(self._counts) - self._counts
        self.first_row = self._rows_by_point[self._starts]
        self.last_row = self._rows_by_point[self._starts + self._counts - 1]
        sample = self.points.numbers[:: 1 + len(self.points) // _MEDIAN_POINTS]
        self._centre = np.median(sample, axis=0)  # it lessens rounding, and changes no answer
        self._ever_missing = self.points.missing.any(axis=0)
        self._width = self._vectors(self.points[:1]).shape[1]
        self._propose = proposer(
            lambda part: self._vectors(self.points[part]), len(self.points), distance.power
        )

    def embed(self, features: Features) -> Points:
        """Return other rows as points that can be compared with the stored ones."""
        return self.distance.points(features, self._vocabularies)

    def nearest_rows(self, queries: Points, depth: int) -> NDArray[np.int32]:
        """Return each query's first `depth` rows, or all rows if there are fewer."""
        depth = min(depth, self.rows)
        nearest = np.empty((len(queries), depth), np.int32)
        pending = np.arange(len(queries))
        count = depth + max(8, depth // 2)
        while len(pending):
            count = min(count, len(self.points))
            step = max(1, _BLOCK_CELLS // count)
            unsure = []
            for block in np.split(pending, range(step, len(pending), step)):
                chosen, distances = self.candidates(queries[block], count)
                sure = self._covers(queries[block], chosen, distances, depth)
                nearest[block[sure]] = self._first_rows(chosen[sure], distances[sure], depth)
                unsure.append(block[~sure])
            pending, count = np.concatenate(unsure), count * 4
        return nearest

    def candidates(self, queries: Points, count: int) -> tuple[Rows, NDArray[np.float64]]:
        """Return about the nearest `count` distinct points, sorted, and their exact distances."""
        found = self._propose(self._vectors(queries), count)
        distances = self.distance.distances(queries, self.points, found)
        order = np.argsort(distances, axis=1)
        return np.take_along_axis(found, order, 1), np.sort(distances, axis=1)

    def _covers(self, queries: Points, chosen: Rows, distances: NDArray, depth: int) -> NDArray:
        """Return whether the last row wanted is nearer than any point that was not proposed."""
        if chosen.shape[1] == len(self.points):
            return np.ones(len(queries), bool)
        last = (np.cumsum(self._counts[chosen], axis=1) >= depth).argmax(axis=1)
        wanted = distances[np.arange(len(queries)), last]
        farthest = distances[:, -1]
        size = (np.abs(queries.numbers - self._centre) ** self.distance.power).sum(axis=1)
        rounding = 1e-14 * (self._width + 10) * (size + farthest + self._width)
        return wanted < farthest - rounding

    def _first_rows(self, chosen: Rows, distances: NDArray, depth: int) -> Rows:
        """Expand points into rows, taking from each point only those that could be wanted."""
        queries, count = chosen.shape
        starts_tie = np.ones(chosen.shape, bool)
        starts_tie[:, 1:] = distances[:, 1:] != distances[:, :-1]
        counts = self._counts[chosen]
        nearer = np.maximum.accumulate((np.cumsum(counts, axis=1) - counts) * starts_tie, axis=1)
        taken = (depth - nearer).clip(0, counts)
        candidate = np.repeat(np.arange(queries * count), taken.ravel())
        within = np.arange(len(candidate)) - (np.cumsum(taken) - taken.ravel())[candidate]
        rows = self._rows_by_point[self._starts[chosen.ravel()[candidate]] + within]
        ordered = np.sort(np.cumsum(starts_tie)[candidate] * self.rows + rows) % self.rows
        per_query = taken.sum(axis=1)
        return ordered[(np.cumsum(per_query) - per_query)[:, None] + np.arange(depth)]

    def _vectors(self, points: Points) -> Any:
        """Return vectors whose plain distance is ours, less a constant for each query."""
        numbers = points.numbers - self._centre
        if self._ever_missing.any():
            numbers = np.hstack([numbers, points.missing[:, self._ever_missing]])
        if not self._vocabularies:
            return numbers
        widths = np.array([len(known) + 2 for known in self._vocabularies])
        columns = (points.codes + (np.cumsum(widths) - widths)).ravel()
        half = np.full(len(columns), 0.5 ** (1 / self.distance.power))
        starts = np.arange(len(points) + 1) * len(widths)
        one_hot = sparse.csr_matrix((half, columns, starts), shape=(len(points), widths.sum()))
        if widths.sum() <= _DENSE_TEXT_COLUMNS:
            return np.hstack([numbers, one_hot.toarray()])
        return sparse.hstack([sparse.csr_matrix(numbers), one_hot], format="csr")


def proposer(vectors_of: Callable[[slice], Any], size: int, power: int) -> Proposer:
    """Return the quickest proposer for `size` vectors, which are made as they are needed."""
    first = vectors_of(slice(1))
    narrow = first.shape[1] <= _TREE_COLUMNS
    if power == 2 and isinstance(first, np.ndarray) and not narrow:
        # The usual case, which whole-array steps do sooner than scikit-learn's heaps.
        tiles = (vectors_of(slice(start, start + _TILE)) for start in range(0, size, _TILE))
        return partial(_by_products, list(map(_weights, tiles)))

    from sklearn.neighbors import NearestNeighbors

    finder = NearestNeighbors(algorithm="kd_tree" if narrow else "brute", p=power)
    return partial(finder.fit(vectors_of(slice(size))).kneighbors, return_distance=False)


def _weights(vectors: NDArray) -> NDArray:
    """Return the matrix whose product with a query scores each vector.

    A query q scores v by |v|² − 2 q·v, which is their squared distance less |q|².
    """
    squares = np.einsum("ij,ij->i", vectors, vectors)
    return np.column_stack([-2 * vectors, squares]).astype(_precision(vectors), copy=False)


def _by_products(tiles: list[NDArray], queries: NDArray, count: int) -> NDArray[np.intp]:
    queries = queries.astype(_precision(queries), copy=False)

    def nearest(start: int) -> NDArray[np.intp]:
        block = np.insert(queries[start : start + _QUERIES], queries.shape[1], 1, axis=1)
        places = np.empty((len(block), 0), np.intp)
        scores = np.empty((len(block), 0))
        for number, weights in enumerate(tiles):
            of_tile = block @ weights.T
            if scores.shape[1] < count:
                columns = _promising(of_tile, count)
                new_scores = np.take_along_axis(of_tile, columns, 1)
            else:  # after the first tiles, few vectors beat those that are kept
                columns, new_scores = _below(of_tile, scores.max(axis=1))
            places = np.hstack([places, number * _TILE + columns])
            scores = np.hstack([scores, new_scores])
            best = _least(scores, min(count, scores.shape[1]))
            places = np.take_along_axis(places, best, 1)
            scores = np.take_along_axis(scores, best, 1)
        return places

    with _thread_pools().limit(limits=1), ThreadPoolExecutor(cpu_count()) as threads:
        return np.vstack(list(threads.map(nearest, range(0, len(queries), _QUERIES))))


def _precision(vectors: NDArray) -> type[np.floating]:
    """Return the type in which to multiply these vectors.

    Single precision is twice as fast, and exact for scores of short vectors of halves. Those are
    counts and pixels less their median. Every partial sum is then a multiple of ¼ below 2²². A
    product with a vector in double precision is taken in double.
    """
    are_halves = (np.rint(2 * vectors) == 2 * vectors).all()
    return np.float32 if are_halves and ((vectors**2).sum(axis=1) < 2**20).all() else np.float64


def _promising(scores: NDArray, count: int) -> NDArray[np.intp]:
    """Return columns that include each row's `count` least: the groups with the least minima."""
    rows, columns = scores.shape
    groups = columns // _GROUP
    if groups <= count:
        return np.broadcast_to(np.arange(columns), scores.shape)
    minima = scores[:, : groups * _GROUP].reshape(rows, _GROUP, groups).min(axis=1)
    grouped = _least(minima, count)[:, :, None] + groups * np.arange(_GROUP)
    left_over = np.tile(np.arange(groups * _GROUP, columns), (rows, 1))
    return np.hstack([grouped.reshape(rows, -1), left_over])


def _below(scores: NDArray, limits: NDArray) -> tuple[NDArray[np.intp], NDArray]:
    """Return the columns and values of each row's scores below its limit, padded with infinity."""
    rows, columns = np.divmod(np.flatnonzero(scores < limits[:, None]), scores.shape[1])
    within_row = np.arange(len(rows)) - np.searchsorted(rows, rows)
    shape = (len(scores), within_row.max(initial=0) + 1)
    found, values = np.zeros(shape, np.intp), np.full(shape, np.inf)
    found[rows, within_row], values[rows, within_row] = columns, scores[rows, columns]
    return found, values


def _least(scores: NDArray, count: int) -> NDArray[np.intp]:
    return np.argpartition(scores, count - 1, axis=1)[:, :count]


_thread_pools = cache(ThreadpoolController)
