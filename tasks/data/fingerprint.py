"""The fingerprint of a table: a SHA-256 of its values.

It ignores the order of rows and columns, the column names and the file format. Bundles store it and
the seed comes from it, so no change here may alter a digest.
"""

import hashlib
from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...configs.record import digest
from .features import Features, numbers_of, shape_of, take, texts_of

Digests = NDArray[np.bytes_]
_BLOCK_CELLS = 1_000_000
_MOST_RANKS = 2**62


def row_digests(features: Features, *texts: pd.Series) -> Digests:
    """Return each row's SHA-256, of its numbers followed by the SHA-256 of each text cell.

    `texts` are further category columns, such as the labels, which come after the features.
    """
    columns = [_cell_digests(column) for column in (*texts_of(features), *texts)]
    digests = bytearray()
    for rows in _blocks(shape_of(features)):
        numbers = numbers_of(take(features, rows)) + 0.0  # -0.0 + 0.0 is 0.0
        numbers[np.isnan(numbers)] = np.nan  # one bit pattern for all missing cells
        parts = [np.ascontiguousarray(numbers, "<f8").view(np.uint8)]
        parts += [table[codes[rows]] for table, codes in columns]
        block = np.ascontiguousarray(np.hstack(parts))
        # As bytes, which are handed to the hash much sooner than the rows of an array.
        written = (
            block.view(f"V{block.shape[1]}").ravel().tolist() if block.size else [b""] * len(block)
        )
        digests += b"".join([hashlib.sha256(row).digest() for row in written])
    return np.frombuffer(digests, "S32")


def content_order(features: Features) -> NDArray[np.intp]:
    """Return the columns' indices sorted by content, so that moving one gives no new seed."""
    if isinstance(features, pd.DataFrame):
        keys = [_column_key(column) for _, column in features.items()]
    else:
        by_column = features.tocsc()
        keys = [_numbers_key(part) for part in np.split(by_column.data, by_column.indptr[1:-1])]
    return np.argsort(keys, kind="stable")


def table_sha256(digests: Digests) -> str:
    """Return the SHA-256 of the rows' digests, which is the same in whatever order they come."""
    return hashlib.sha256(np.sort(digests).tobytes()).hexdigest()


def row_ranks(columns: Iterable[pd.Series]) -> NDArray[np.int64]:
    """Return numbers that sort rows by their values, column by column. Equal rows get equal ones.

    Each category column must have its categories in sorted order.

    >>> letters, numbers = pd.Series(["b", "a", "b"], dtype="category"), pd.Series([0.5, 0.9, 0.1])
    >>> row_ranks([letters, numbers]).argsort().tolist()
    [1, 2, 0]
    """
    ranks, size = np.zeros(1, np.int64), 1
    for column in columns:
        if column.dtype == "category":
            codes, count = column.cat.codes.to_numpy(), len(column.cat.categories) + 1
        else:
            values, codes = np.unique(column.to_numpy(), return_inverse=True)
            count = len(values)
        if size * count >= _MOST_RANKS:
            distinct, ranks = np.unique(ranks, return_inverse=True)
            size = len(distinct)
        ranks, size = ranks * count + codes, size * count
    return ranks


def sorted_sha256(columns: Iterable[pd.Series], order: NDArray[np.intp]) -> str:
    """Return the SHA-256 of these columns, with their rows in an order that `row_ranks` gave.

    This is the fingerprint of a table of answers. Its many short cells would take ten times as long
    to hash row by row.
    """
    digests = []
    for column in columns:
        if column.dtype == "category":
            codes, seen = pd.factorize(column.cat.codes.to_numpy()[order])
            texts = [None if code < 0 else column.cat.categories[code] for code in seen]
            cells = codes.astype("<u1" if len(seen) <= 256 else "<u4")
        else:
            texts, cells = [], np.nan_to_num(column.to_numpy()[order], nan=np.inf).astype("<f8")
        digests.append((texts, hashlib.sha256(cells.data).hexdigest()))
    return digest(digests)


def _column_key(column: pd.Series) -> str:
    if column.dtype != "category":
        return _numbers_key(column.to_numpy())
    return digest(sorted(pair for pair in column.value_counts().items() if pair[1]))


def _numbers_key(numbers: NDArray) -> str:
    present = numbers[np.abs(numbers) > 0]  # neither zero nor missing, as a sparse matrix has them
    return hashlib.sha256(np.sort(present).astype("<f8").tobytes()).hexdigest()


def _cell_digests(column: pd.Series) -> tuple[NDArray[np.uint8], NDArray[np.integer]]:
    digests = [hashlib.sha256(text.encode()).digest() for text in column.cat.categories]
    missing = bytes(32)  # last, where the code -1 finds it
    table = np.frombuffer(b"".join([*digests, missing]), np.uint8).reshape(-1, 32)
    return table, column.cat.codes.to_numpy()


def _blocks(shape: tuple[int, ...]) -> Iterator[NDArray[np.intp]]:
    step = max(1, _BLOCK_CELLS // max(1, shape[1]))
    return (np.arange(start, min(start + step, shape[0])) for start in range(0, shape[0], step))
