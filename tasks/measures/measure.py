"""A measure says which rows count, and each one's loss. A claim bounds the mean of that loss."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...bounds.rounding import complement
from ...configs.record import Record


class Outcomes(NamedTuple):
    """For some rows, the index of the true class and that of the model's answer."""

    truth: NDArray
    answer: NDArray


@dataclass(frozen=True)
class Measure:
    name: str
    base: Callable[[Outcomes, int | None], NDArray[np.bool_]]
    """Which rows count, given the class that the claim is about, if any."""
    loss: Callable[[Outcomes], NDArray]
    higher_is_better: bool = False

    def value(self, loss: float) -> float:
        """The measure at this mean loss."""
        return 1 - loss if self.higher_is_better else loss

    def bound(self, loss: float) -> float:
        """The same for an upper bound on the loss, rounded to the safe side."""
        return complement(loss) if self.higher_is_better else loss


def _of_class(rows: Outcomes, label: int | None) -> NDArray[np.bool_]:
    return np.ones(len(rows.truth), bool) if label is None else rows.truth == label


def _wrong(rows: Outcomes) -> NDArray[np.bool_]:
    return rows.answer != rows.truth


ERROR = Measure("error", _of_class, _wrong)
RECALL = Measure("recall", _of_class, _wrong, higher_is_better=True)
MEASURES = {one.name: one for one in (ERROR, RECALL)}


class Topic(Record, frozen=True):
    """What a claim is about: a measure, of one class or of all."""

    measure: str
    label: int | None = None


OVERALL = Topic(measure=ERROR.name)


def recalls(classes: int) -> list[Topic]:
    """One topic for each class."""
    return [Topic(measure=RECALL.name, label=label) for label in range(classes)]
