"""The numbers that a bound is made from."""

import math
from collections.abc import Sequence
from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from ...configs.record import Record

Count = Annotated[int, Field(ge=0)]
Loss = Annotated[float, Field(ge=0)]
"""A number of errors, or a sum of losses from 0 to 1."""
Rate = Annotated[float, Field(ge=0, le=1)]

GROUP_STEPS = 840
"""A group's loss is rounded up to so many steps, which is exact for groups of up to 8 rows."""


class Counts(Record, frozen=True):
    """Each member's loss, and the number of its validation units in the base."""

    errors: tuple[Loss, ...]
    sizes: tuple[Count, ...]
    losses: tuple[tuple[tuple[Rate, Count], ...], ...] | None = Field(
        default=None, exclude_if=lambda losses: losses is None
    )
    """For a loss with more than two values: each value that a member had, and how often."""

    def of(self, places: Sequence[int]) -> "Counts":
        """Return the counts of the members at these places."""
        parts = {key: own and tuple(own[at] for at in places) for key, own in self}
        return self.model_copy(update=parts)

    def among(self, places: Sequence[int], members: int) -> "Counts":
        """Return these counts at their places among so many members. The others have no rows."""
        of_place = dict(zip(places, range(len(self.sizes)), strict=True))
        padded = Counts(
            errors=(*self.errors, 0),
            sizes=(*self.sizes, 0),
            losses=self.losses and (*self.losses, ()),
        )
        return padded.of([of_place.get(place, -1) for place in range(members)])

    def complement(self, rounding: float) -> "Counts":
        """Return the counts of 1 less each loss, by which a loss is bounded from below.

        Each of `losses` may have been rounded up by as much as `rounding`.
        """
        return Counts(
            errors=tuple(max(0.0, n - k) for k, n in zip(self.errors, self.sizes, strict=True)),
            sizes=self.sizes,
            losses=self.losses
            and tuple(
                tuple((min(1.0, 1 - value + rounding), n) for value, n in histogram)
                for histogram in self.losses
            ),
        )

    def as_shares_of(self, top: float) -> "Counts":
        """Return the counts with each loss divided by `top`, which none truly exceeds."""
        assert self.losses is not None
        return Counts(
            errors=tuple(min(k / top, n) for k, n in zip(self.errors, self.sizes, strict=True)),
            sizes=self.sizes,
            losses=tuple(
                tuple((min(1.0, value / top), n) for value, n in own) for own in self.losses
            ),
        )

    @property
    def rates(self) -> NDArray[np.float64]:
        """A member with no validation rows counts as always wrong."""
        sizes = np.array(self.sizes)
        return np.divide(self.errors, sizes, out=np.ones(len(sizes)), where=sizes > 0)

    @property
    def mean_rate(self) -> float | None:
        """Over the members that have validation rows, if any has."""
        rates = [k / n for k, n in zip(self.errors, self.sizes, strict=True) if n]
        return math.fsum(rates) / len(rates) if rates else None

    @property
    def histograms(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Every value of `losses`, and a row of counts for each member."""
        assert self.losses is not None
        values = sorted({value for histogram in self.losses for value, _ in histogram})
        table = np.zeros((len(self.losses), len(values)))
        for row, own in zip(table, self.losses, strict=True):
            np.add.at(
                row, np.searchsorted(values, [value for value, _ in own]), [n for _, n in own]
            )
        return np.array(values), table

    def is_possible(self, members: int, *, whole: bool) -> bool:
        """Return whether so many members could have these counts."""
        if {len(own) for _, own in self if own is not None} != {members}:
            return False
        errors, sizes = np.array(self.errors), np.array(self.sizes)
        if self.losses is not None:
            values, table = self.histograms
            excess = (table @ values - errors) / np.maximum(sizes, 1)
            if (table.sum(axis=1) != sizes).any() or excess.min() < -1e-9:
                return False
        return bool((errors <= sizes).all() and not (whole and (errors % 1).any()))
