"""The classes and slices of a table, which are what claims can be made about.

The code that prices claims imports this file, so it must not import pandas.
"""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...configs.by_class import Costs


class Slicing(NamedTuple):
    """A division of the rows by one column. Row i is in the slice `values[codes[i]]`."""

    codes: NDArray
    values: tuple[str, ...]

    def of(self, rows: NDArray) -> "Slicing":
        """Return the division of these rows, in this order."""
        return Slicing(self.codes[rows], self.values)


def joined(values: Sequence[str]) -> str:
    """Return the name of a slice that has these values, one in each of its columns."""
    return values[0] if len(values) == 1 else json.dumps(list(values), ensure_ascii=False)


@dataclass(frozen=True)
class Domain:
    """A table's classes, with the number of rows in each, and its slices."""

    class_counts: Mapping[str, int]
    slices: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The values of each column, pair of columns or set of bands that the plan makes claims by."""
    columns_of: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The columns of each of those that is not simply one column."""

    @cached_property
    def classes(self) -> list[str]:
        """Return the class names, in the order of their indices."""
        return list(self.class_counts)

    def described(self, name: str, value: str | None) -> dict[str, str | None]:
        """Return one slice as a value for each of its columns. With no `value`, each is None.

        >>> Domain({}, columns_of={"sex*town": ["sex", "town"]}).described("sex*town", joined("FX"))
        {'sex': 'F', 'town': 'X'}
        """
        columns = self.columns_of.get(name, [name])
        if value is None:
            return dict.fromkeys(columns)
        return dict(zip(columns, json.loads(value) if len(columns) > 1 else [value], strict=True))

    def mix(self, prevalence: Mapping[str, float] | None = None) -> NDArray[np.float64]:
        """Return each class's share: in the table, or as named, with the rest for any other."""
        if prevalence is None:
            return np.array(list(self.class_counts.values())) / sum(self.class_counts.values())
        rest = 1 - math.fsum(prevalence.values())
        return np.array([prevalence.get(label, rest) for label in self.classes])

    def cost_matrix(self, named: Costs | None) -> NDArray[np.float64]:
        """Return the cost of each answer (column) to a row of each class (row).

        Unless it is named, a wrong answer costs 1, and a right one nothing.
        """
        matrix = 1 - np.eye(len(self.classes))
        for label, own in (named or {}).items():
            row = matrix[self.classes.index(label)]
            if isinstance(own, Mapping):
                row[[self.classes.index(answer) for answer in own]] = list(own.values())
            else:
                row *= own
        return matrix

    def costs(self, named: Costs | None) -> NDArray[np.float64]:
        """Return the highest cost that a row of each class can have."""
        return self.cost_matrix(named).max(axis=1) if named else np.ones(len(self.classes))

    def highest_cost(self, named: Costs | None) -> float:
        """Return the highest cost of any row. A loss is a cost as a share of this."""
        return float(self.costs(named).max())

    def guessing(
        self, named: Costs | None = None, prevalence: Mapping[str, float] | None = None
    ) -> float:
        """Return the mean cost of always giving the cheapest answer.

        >>> Domain({"no": 80, "yes": 20}).guessing()
        0.2
        """
        return float((self.mix(prevalence) @ self.cost_matrix(named)).min())
