"""The splits of a walk forward in time: each trains on earlier rows, and tests on one period."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from .periods import Periods, Step
from .splits import FULL, Copies, Peeks, Splits

if TYPE_CHECKING:
    from ...configs.plan import ResolvedPlan


class Walk(Splits, frozen=True):
    """Its units are rows in time order. The reserved ones are from before the first period."""

    steps: tuple[Step, ...]

    def copies(self, split: int) -> Copies:
        trained = self.units if split == FULL else self.steps[split].trained
        return (np.arange(self.units) < trained).astype(np.uint8)

    def withholds(self, split: int, copies: Copies) -> NDArray[np.bool_]:
        withheld = np.zeros(self.units, bool)
        if split != FULL:
            step = self.steps[split]
            withheld[step.first : step.first + step.rows] = True
        return withheld

    def validation_sizes(self, count: int) -> list[int]:
        return [step.rows for step in self.steps[:count]]

    def training_folds(self) -> Peeks:
        return Splits(**self.model_dump(exclude={"steps"})).training_folds()


def splits_for(plan: "ResolvedPlan", periods: Periods | None, units: int, seed: int) -> Splits:
    """Return the plan's splits, which walk through the table's periods if it has any."""
    splits = Splits.of(plan, units, seed)
    return splits if periods is None else Walk(**dict(splits), steps=periods.steps)
