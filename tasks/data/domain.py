"""The classes and slices of a table, which are what claims can be made about.

The code that prices claims imports this file, so it must not import pandas.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Slicing(NamedTuple):
    """A division of the rows by one column. Row i is in the slice `values[codes[i]]`."""

    codes: NDArray
    values: tuple[str, ...]


@dataclass(frozen=True)
class Domain:
    """A table's classes, with the number of rows in each, and its slices."""

    class_counts: Mapping[str, int]
    slices: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The values of each column that the plan makes claims by."""

    @cached_property
    def classes(self) -> list[str]:
        """Return the class names, in the order of their indices."""
        return list(self.class_counts)

    def costs(self, named: Mapping[str, float] | None) -> NDArray[np.float64]:
        """Return the cost of missing a row of each class. It is 1 for a class not named."""
        return np.array([(named or {}).get(label, 1.0) for label in self.classes])

    def guessing(self, named: Mapping[str, float] | None = None) -> float:
        """Return the mean cost, on these rows, of always giving the cheapest answer.

        >>> Domain({"no": 80, "yes": 20}).guessing()
        0.2
        """
        at_stake = self.costs(named) * list(self.class_counts.values())
        return float((at_stake.sum() - at_stake.max()) / sum(self.class_counts.values()))
