"""Estimate how often a Gibbs ensemble gives one row two different answers in two calls."""

import math
from collections.abc import Sequence

import numpy as np

from .held_out import HeldOut, Member

_MOST_MEMBERS, _MOST_ROWS = 100, 20_000


def changed_share(held_out: HeldOut, members: Sequence[Member]) -> float | None:
    """Return the chance that two of these members, drawn independently, answer a new row apart.

    Two members are compared only on rows that neither has seen, since members agree more on their
    training rows. Returns None if no two of them withheld the same row.
    """
    stride = math.ceil(len(held_out.truth.labels) / _MOST_ROWS)
    kinds = held_out.truth.classes + 1  # no answer is one more kind of answer
    cells = np.concatenate(
        [
            (rows.astype(np.int64) * kinds + answers % kinds)[rows % stride == 0]
            for rows, answers, _ in map(held_out.answers, members[:_MOST_MEMBERS])
        ]
    )
    if not (pairs := _equal_pairs(cells // kinds)):
        return None
    same_member_twice = 1 / len(members)
    return (1 - same_member_twice) * (1 - _equal_pairs(cells) / pairs)


def _equal_pairs(values: np.ndarray) -> int:
    counts = np.unique(values, return_counts=True)[1]
    return int((counts * (counts - 1) // 2).sum())
