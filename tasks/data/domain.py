"""What a table offers to make claims about."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Slicing(NamedTuple):
    """Row i is in the slice `values[codes[i]]`."""

    codes: NDArray
    values: tuple[str, ...]


@dataclass(frozen=True)
class Domain:
    class_counts: Mapping[str, int]
    slices: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The values of each column that the plan makes claims by."""

    @cached_property
    def classes(self) -> list[str]:
        """In the order of their indices."""
        return list(self.class_counts)

    def costs(self, named: Mapping[str, float] | None) -> NDArray[np.float64]:
        """Of missing a row of each class. It is 1 for a class that is not named."""
        return np.array([(named or {}).get(label, 1.0) for label in self.classes])

    def guessing(self, named: Mapping[str, float] | None = None) -> float:
        """The mean cost, on these rows, of always giving the one answer that costs least."""
        at_stake = self.costs(named) * list(self.class_counts.values())
        return float((at_stake.sum() - at_stake.max()) / sum(self.class_counts.values()))
