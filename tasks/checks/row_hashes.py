"""Which rows a model has seen, as far as a short hash of each can tell."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtrc

from ...bounds import clopper_pearson
from ..data.fingerprint import Digests, row_digests
from ..data.profile import as_trained, profile_of
from ..data.table import Table, Unlabeled

Hashes = NDArray[np.uint32]
_HASHES = 2**32
_FALSE_ALARM = 1e-4


class SeenRows(NamedTuple):
    """The SHA-256 of each row's features. Anyone could test a guess on these: never store them."""

    table: Digests
    trained_on: Digests
    """Empty unless the model was trained elsewhere, and its training rows were given."""


def seen_rows(table: Table, trained_on: Unlabeled | None) -> SeenRows:
    """Return what a bundle needs to recognise the rows that made or validated its model."""
    own = row_digests(table.features)
    if trained_on is None:
        return SeenRows(own, own[:0])
    return SeenRows(own, row_digests(as_trained(trained_on.features, profile_of(table.features))))


def has_repeats(seen: Hashes) -> bool:
    """Whether more rows are alike than collisions of their sorted hashes explain."""
    return int((np.diff(seen) == 0).sum()) > 3 * len(seen) ** 2 / _HASHES


def seen_again(seen: Hashes, own: Hashes) -> int:
    """Return how many of the `own` rows were `seen`, or 0 if chance explains them."""
    if not len(seen):
        return 0
    own = np.sort(own)
    again = int(np.isin(own, seen).sum())
    is_chance = bdtrc(again - 1, len(own), _chance_of_a_match(seen)) > _FALSE_ALARM
    if np.array_equal(own, seen) or has_grown_from(seen, own):  # this tells even if most repeat
        return len(seen)
    return 0 if is_chance else again


def has_grown_from(earlier: NDArray, later: NDArray) -> bool:
    """Whether `later` has every copy of every value of `earlier`, as a new sample hardly would.

    Were both new, any division of all the values between them would be as likely. The counts of
    the values are then negatively associated, so the product of their chances is an upper bound.
    """
    _, places, totals = np.unique(
        np.concatenate([earlier, later]), return_inverse=True, return_counts=True
    )
    if (2 * np.bincount(places[: len(earlier)], minlength=len(totals)) > totals).any():
        return False
    from scipy.stats import hypergeom

    totals, times = np.unique(totals, return_counts=True)
    chances = hypergeom.cdf(totals // 2, len(places), totals, len(earlier))
    return bool(times @ np.log(chances) < np.log(_FALSE_ALARM))


def _chance_of_a_match(seen: Hashes) -> float:
    """A new row is like a seen one about as often as one of those is like another."""
    if not has_repeats(seen):
        return len(seen) / _HASHES
    copies = np.unique(seen, return_counts=True)[1]
    alike, pairs = ((count + 1) // 2 for count in (int(copies[copies > 1].sum()), len(seen)))
    return clopper_pearson(alike, pairs, _FALSE_ALARM)
