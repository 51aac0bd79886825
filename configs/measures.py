"""The measures that a plan can require, and the table that lists them.

A measure says which rows count, and each one's loss. A claim bounds the mean of that loss. A route
accepts or refuses a measure by these properties and never by its name, so a new measure needs only
its value here and its entry in `MEASURES`.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from .record import Record

_ROUNDING = 8 * sys.float_info.epsilon


class Outcomes(NamedTuple):
    """For some rows, indices of classes. −1 is no answer, or a class that the model lacks."""

    truth: NDArray
    answer: NDArray


def _of_class(rows: Outcomes, label: int | None) -> NDArray[np.bool_]:
    return np.ones(len(rows.truth), bool) if label is None else rows.truth == label


def _missed(rows: Outcomes, label: int | None = None) -> NDArray[np.bool_]:
    return (rows.answer != rows.truth) | (rows.answer < 0)


def _flagged(rows: Outcomes, label: int | None) -> NDArray[np.bool_]:
    return rows.answer == label


def _same(loss: float) -> float:
    return loss


def _one_less(loss: float) -> float:
    return 1 - loss


@dataclass(frozen=True)
class Measure:
    """One way to score a model. With only a name, it is the share of rows that the model misses.

    >>> RECALL.higher_is_better, RECALL.estimate(0.25, top=1)
    (True, 0.75)
    """

    name: str
    title: str | None = None
    """What people call it, if that is not its name."""
    is_percentage: bool = True
    """It is printed as a percentage, and otherwise as a plain number."""
    base: Callable[[Outcomes, int | None], NDArray[np.bool_]] = _of_class
    """Which rows count, given the class that the claim is about, if any."""
    loss: Callable[[Outcomes, int | None], NDArray[np.bool_]] = _missed
    value: Callable[[float], float] = _same
    """The measure at a mean loss. It is its own inverse."""
    of_group: Callable[[Any], Any] = _same
    """A group's loss, from the mean loss of its rows."""
    needs_class: bool = False
    """It is always about one class. A requirement that names none is about each."""
    takes_class: bool = True
    """A requirement may name a class."""
    is_costed: bool = False
    """Its loss is the cost of the answer for the row's class, as a share of the highest cost."""
    averages_classes: bool = False
    """It is the mean, over the classes, of the loss on each."""
    ranks: bool = False
    """It is about pairs of rows and their scores, and not about answers."""
    of_slices: "Measure | None" = None
    """The measure whose values in a column's slices it compares. It has no rows of its own."""

    @cached_property
    def model_decides_base(self) -> bool:
        """Whether the answers have a say in which rows count, as they do for precision.

        Most routes cannot prove such a claim. So this is found by trying every kind of row, and
        is no flag that a new measure could forget.
        """
        truth, answer = np.mgrid[-1:3, -1:3]
        rows = Outcomes(truth.ravel(), answer.ravel())
        bases = (self.base(rows, label).reshape(truth.shape) for label in (None, 0, 1, 2))
        return any((base != base[:, :1]).any() for base in bases)

    @property
    def higher_is_better(self) -> bool:
        """Its bound is then a lower one."""
        return self.value(0) > self.value(1)

    @property
    def is_misclassification(self) -> bool:
        """A wrong class costs 1, on a base that no model affects."""
        return self.loss is _missed and not (
            self.model_decides_base or self.is_costed or self.ranks
        )

    def estimate(self, loss: float | None, top: float) -> float | None:
        """Return the measure at a mean loss, if there is one. `top` is the highest cost."""
        return None if loss is None else self.value(loss) * (top if self.is_costed else 1)

    def loss_at(self, value: float, top: float) -> float:
        """Return the mean loss at which the measure has this value. `top` is the highest cost."""
        return self.value(value) / (top if self.is_costed else 1)

    def bound(self, loss: float, top: float) -> float:
        """Return the measure at an upper bound on the loss, rounded to the safe side."""
        if self.higher_is_better:
            return self.value(loss) * (1 - _ROUNDING)
        return min(top, loss * top * (1 + _ROUNDING)) if self.is_costed else loss


ERROR = Measure("error")
RECALL = Measure("recall", value=_one_less, needs_class=True)
COST = Measure("cost", "cost per row", is_percentage=False, is_costed=True)
AUC = Measure("auc", "AUC", is_percentage=False, value=_one_less, needs_class=True, ranks=True)
ANSWERED = Measure(
    "answered", "share answered", loss=lambda rows, label: rows.answer < 0, value=_one_less
)
PRECISION = replace(RECALL, name="precision", base=_flagged)
ACCURACY = Measure("accuracy", value=_one_less, takes_class=False)
FLAGGED = Measure(
    "flagged",
    "share flagged",
    base=lambda rows, label: _of_class(rows, None),
    loss=_flagged,
    needs_class=True,
)
FALSE_ALARMS = replace(
    FLAGGED,
    name="false-alarms",
    title="false-alarm rate",
    base=lambda rows, label: rows.truth != label,
)
F1 = replace(
    PRECISION,
    name="f1",
    title="F1",
    is_percentage=False,
    base=lambda rows, label: (rows.answer == label) | (rows.truth == label),
    value=lambda loss: 2 * (1 - loss) / (2 - loss),
)
BALANCED_ERROR = Measure(
    "balanced-error", "balanced error", takes_class=False, averages_classes=True
)
ERROR_IF_ANSWERED = Measure(
    "error",
    base=lambda rows, label: _of_class(rows, label) & (rows.answer >= 0),
)
"""What `error` means for a model that may abstain. Everywhere else, no answer is a miss."""

F1_OF_GROUPS = replace(F1, value=_one_less, of_group=lambda loss: loss / (2 - loss))
"""F1 is concave in the loss, so at the groups' mean loss it would exceed their mean F1."""

IF_ANSWERED, OF_GROUPS = "error-if-answered", "f1-of-groups"
MEASURES = {
    measure.name: measure
    for measure in (
        *(ERROR, ACCURACY, RECALL, PRECISION, FALSE_ALARMS, FLAGGED),
        *(F1, BALANCED_ERROR, AUC, COST, ANSWERED),
    )
}


class Synonym(NamedTuple):
    """What a diagnostic study calls a measure."""

    measure: Measure
    is_of_negatives: bool = False
    """It is that measure of the class that is not the positive one."""


SYNONYMS = {
    "sensitivity": Synonym(RECALL),
    "specificity": Synonym(RECALL, is_of_negatives=True),
    "ppv": Synonym(PRECISION),
    "npv": Synonym(PRECISION, is_of_negatives=True),
}

GAP, RATIO = "gap", "ratio"
COMPARED = (ERROR, ACCURACY, RECALL, PRECISION, FALSE_ALARMS, FLAGGED)
"""The measures that have a gap and a ratio."""
ACROSS_SLICES = {
    name: Measure(name, value=value, needs_class=measure.needs_class, of_slices=measure)
    for measure in COMPARED
    for name, value in ((f"{GAP}({measure.name})", _same), (f"{RATIO}({measure.name})", _one_less))
}
_KINDS = MEASURES | ACROSS_SLICES | {IF_ANSWERED: ERROR_IF_ANSWERED, OF_GROUPS: F1_OF_GROUPS}


def measure_of(name: str) -> Measure:
    """Return the measure that a claim or a topic names."""
    return _KINDS[name]


class Topic(Record, frozen=True):
    """What a claim is about: a measure, of one class or of all, on a slice or on all rows."""

    measure: str
    label: int | None = None
    slice: tuple[str, str | None] | None = None
    """A column and one of its values, or None for a gap or a ratio across them all."""
    given: int | None = Field(default=None, exclude_if=lambda given: given is None)
    """Only rows of this class count. Another mix of classes is worked out from such topics."""

    @property
    def kind(self) -> Measure:
        """The measure that its name stands for."""
        return measure_of(self.measure)


OVERALL = Topic(measure=ERROR.name)


def recalls(classes: int) -> list[Topic]:
    """Return the topic of each class's recall."""
    return [Topic(measure=RECALL.name, label=label) for label in range(classes)]
