"""Propose each query's nearest vectors quickly, up to rounding and in any order for ties."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import Any

import numpy as np
from joblib import cpu_count
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

Proposer = Callable[[Any, int], Any]
"""From queries and a count to a row of that many vectors' numbers for each query."""

_TREE_COLUMNS = 8  # past this, a tree is slower than brute force
_QUERIES, _TILE = 64, 20_000  # the scores of one block stay in the processor's cache
_GROUP = 16


def proposer(vectors_of: Callable[[slice], Any], size: int, power: int) -> Proposer:
    """The quickest way for `size` vectors, made as they are needed, and a distance's power."""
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
    """A query q scores v by |v|² − 2 q·v, which is their squared distance less |q|²."""
    squares = np.einsum("ij,ij->i", vectors, vectors)
    return np.column_stack([-2 * vectors, squares]).astype(_precision(vectors), copy=False)


def _by_products(tiles: list[NDArray], queries: NDArray, count: int) -> NDArray[np.intp]:
    queries = queries.astype(_precision(queries), copy=False)

    def nearest(start: int) -> NDArray[np.intp]:
        block = np.insert(queries[start : start + _QUERIES], queries.shape[1], 1, axis=1)
        places, scores = np.empty((len(block), 0), np.intp), np.empty((len(block), 0))
        for number, weights in enumerate(tiles):
            of_tile = block @ weights.T
            promising = _promising(of_tile, count)
            places = np.hstack([places, number * _TILE + promising])
            scores = np.hstack([scores, np.take_along_axis(of_tile, promising, 1)])
            best = _least(scores, min(count, scores.shape[1]))
            places = np.take_along_axis(places, best, 1)
            scores = np.take_along_axis(scores, best, 1)
        return places

    with _thread_pools().limit(limits=1), ThreadPoolExecutor(cpu_count()) as threads:
        return np.vstack(list(threads.map(nearest, range(0, len(queries), _QUERIES))))


def _precision(vectors: NDArray) -> type[np.floating]:
    """Single precision is twice as fast, and exact for scores of short vectors of halves.

    Those are counts and pixels less their median. Every partial sum is then a multiple of ¼
    below 2²². A product with a vector in double precision is taken in double.
    """
    are_halves = (np.rint(2 * vectors) == 2 * vectors).all()
    return np.float32 if are_halves and ((vectors**2).sum(axis=1) < 2**20).all() else np.float64


def _promising(scores: NDArray, count: int) -> NDArray[np.intp]:
    """Columns that include each row's `count` least: those of the groups with the least minima."""
    rows, columns = scores.shape
    groups = columns // _GROUP
    if groups <= count:
        return np.broadcast_to(np.arange(columns), scores.shape)
    minima = scores[:, : groups * _GROUP].reshape(rows, _GROUP, groups).min(axis=1)
    grouped = _least(minima, count)[:, :, None] + groups * np.arange(_GROUP)
    left_over = np.tile(np.arange(groups * _GROUP, columns), (rows, 1))
    return np.hstack([grouped.reshape(rows, -1), left_over])


def _least(scores: NDArray, count: int) -> NDArray[np.intp]:
    return np.argpartition(scores, count - 1, axis=1)[:, :count]


_thread_pools = cache(ThreadpoolController)
