"""A checked request for an upper bound, as every method receives it."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .checks import Floats
from .design import Design
from .schedule import Schedule


@dataclass(frozen=True)
class Problem:
    """The arguments of `gibbs_bound`. Weights sum to 1, and `least_size` is None if unknown."""

    errors: Floats
    sizes: Floats
    hypotheses: int
    delta: float
    tail: str
    schedule: Schedule | None
    fraction: float | None
    weights: Floats | None
    least_size: int | None
    grouped: bool

    @property
    def selected(self) -> int:
        return len(self.errors)

    @property
    def rates(self) -> Floats:
        """Each member's validation error; 0 for one with no rows."""
        return self.errors / np.maximum(self.sizes, 1)

    @property
    def mean_rate(self) -> float:
        return math.fsum(self.rates) / self.selected

    @property
    def design(self) -> Design:
        if self.least_size is None:
            raise ValueError(
                "least_size must be given to this method when sizes differ and not all members"
                " are selected (it is the least size over all hypotheses), got None"
            )
        return Design(self.hypotheses, self.selected, self.least_size, self.delta)


class Solution(NamedTuple):
    """An upper bound, already rounded outward, and the schedule behind it if there is one."""

    bound: float
    schedule: Schedule | None = None
