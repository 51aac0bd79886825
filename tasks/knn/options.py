"""The options of the learner `knn`."""

from collections.abc import Iterable
from typing import Literal

from ...configs.errors import InputError, shown
from ...configs.learner import NEIGHBOURS, LearnerSpec
from ...configs.limits import MAX_ROWS
from ...configs.record import Record

ORDER = 4
"""How many terms of the series route are used, after the first."""


class NeighbourOptions(Record, frozen=True):
    """The options of `knn`."""

    k: int = 1
    metric: Literal["euclidean", "manhattan", "cosine"] = "euclidean"
    scale: Literal["standard", "none"] = "standard"


def neighbour_options(learner: str) -> NeighbourOptions | None:
    """Return the options of a k-NN learner, or None for any other learner."""
    spec = LearnerSpec.parse(learner)
    if spec.name != NEIGHBOURS:
        return None
    written = {key: "none" if value is None else value for key, value in spec.options.items()}
    options = NeighbourOptions.checked(written, "knn option")
    if not 1 <= options.k <= MAX_ROWS:
        raise InputError(f"k must be at least 1 and at most the rows, not {shown(options.k)}.")
    return options


def k_of(learner: str) -> int:
    """Return a k-NN learner's k. It is 1 for any other, which k-NN's routes object to."""
    return options.k if (options := neighbour_options(learner)) else 1


def even_k(learners: Iterable[str]) -> int | None:
    """Return the least even k among these learners, if there is one. Its votes can tie."""
    return min((k for k in map(k_of, learners) if k % 2 == 0), default=None)
