"""Exact nearest rows, ordered by distance and then by row number.

Proposals come with their own rounding and their own order for ties. We measure them again, and ask
for more until no row outside them can belong to the answer.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..data.features import Features, Rows, texts_of
from .distance import Distance, Points
from .proposals import proposer

_BLOCK_CELLS = 1_000_000
_DENSE_TEXT_COLUMNS = 400
_MEDIAN_POINTS = 50_000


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
        sample = self.points.numbers[:: 1 + len(self.points) // _MEDIAN_POINTS]
        self._centre = np.median(sample, axis=0)  # it lessens rounding, and changes no answer
        self._ever_missing = self.points.missing.any(axis=0)
        self._width = self._vectors(self.points[:1]).shape[1]
        self._propose = proposer(
            lambda part: self._vectors(self.points[part]), len(self.points), distance.power
        )

    def embed(self, features: Features) -> Points:
        return self.distance.points(features, self._vocabularies)

    def nearest_rows(self, queries: Points, depth: int) -> NDArray[np.int32]:
        """Each query's first `depth` rows, or all rows if there are fewer."""
        depth = min(depth, self.rows)
        nearest = np.empty((len(queries), depth), np.int32)
        pending, count = np.arange(len(queries)), depth + max(8, depth // 2)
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
        """About the nearest `count` distinct points, sorted by their exact distance."""
        found = self._propose(self._vectors(queries), count)
        distances = self.distance.distances(queries, self.points, found)
        order = np.argsort(distances, axis=1)
        return np.take_along_axis(found, order, 1), np.sort(distances, axis=1)

    def _covers(self, queries: Points, chosen: Rows, distances: NDArray, depth: int) -> NDArray:
        """Whether the last row wanted is nearer than any point that was not proposed."""
        if chosen.shape[1] == len(self.points):
            return np.ones(len(queries), bool)
        last = (np.cumsum(self._counts[chosen], axis=1) >= depth).argmax(axis=1)
        wanted, farthest = distances[np.arange(len(queries)), last], distances[:, -1]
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
        """Vectors whose plain distance is ours, less a constant for each query."""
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
