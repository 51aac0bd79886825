"""Independent streams of one seed.

Only the raw output of PCG64 is used. NumPy promises to keep it, so a stored seed gives the same
splits in every later version, which it does not promise for `Generator`'s methods.
"""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray


class Stream(IntEnum):
    """What a stream is used for. The numbers are part of every format."""

    ROWS = 0
    GROUPS = 1
    SPLITS = 2
    LEARNERS = 3
    DRAWN_MEMBER = 4
    REHEARSAL = 5
    SERIES = 6
    PEEKS = 7


def seed_of(sha256: str) -> int:
    """Return a digest's first 52 bits, which JSON readers in every language keep exactly."""
    return int(sha256[:13], 16)


def generator(seed: int, stream: Stream, *key: int) -> np.random.PCG64:
    """Return a generator that is independent of that of every other stream and key."""
    return np.random.PCG64(np.random.SeedSequence(seed, spawn_key=(stream, *key)))


def permutation(seed: int, stream: Stream, count: int, *key: int) -> NDArray[np.intp]:
    """Return a uniform order of so many things."""
    return np.argsort(generator(seed, stream, *key).random_raw(count), kind="stable")


def below(limit: int, seed: int, stream: Stream, *key: int) -> int:
    """Return one whole number from 0 to `limit` − 1."""
    return generator(seed, stream, *key).random_raw() % limit


def draws_below(limit: int, source: np.random.PCG64, count: int) -> NDArray[np.int64]:
    """Return so many whole numbers from 0 to `limit` − 1, drawn with replacement."""
    return (source.random_raw(count) % np.uint64(limit)).view(np.int64)
