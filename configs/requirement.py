"""How a plan writes a requirement, `recall(Yes) by region>=0.75`, and costs, `Yes=5,No=1`."""

import math
import re
from dataclasses import dataclass
from numbers import Real
from typing import Any

from .errors import InputError, shown, unknown
from .measures import MEASURES

_REQUIREMENT = re.compile(
    r"([A-Za-z][\w-]*) *(?:\((.+?)\))?(?: +by +(.+?))? *(<=|>=) *(\d*\.?\d+(?:e-?\d+)?) *(%?)",
    re.DOTALL,
)
_COST = re.compile(r"(.+?)= *(\d*\.?\d+(?:e-?\d+)?) *(?:,|$)", re.DOTALL)
_COST_RANGE = (1e-9, 1e15)


@dataclass(frozen=True)
class Requirement:
    """A limit on one measure, for one class or all, and for each value of a column or none."""

    measure: str
    label: str | None
    column: str | None
    limit: float

    @classmethod
    def parse(cls, text: Any) -> "Requirement":
        """Return the requirement that the text states.

        Raises InputError unless it compares a measure the right way with a possible limit.

        >>> Requirement.parse("recall(Yes) by region >= 75%")
        Requirement(measure='recall', label='Yes', column='region', limit=0.75)
        """
        parts = isinstance(text, str) and _REQUIREMENT.fullmatch(text.strip())
        if not parts:
            raise InputError(
                f"Cannot read the requirement {shown(text)}. Write it in quotes, with <= or >=, as "
                "in 'recall(Yes)>=0.75' or 'error by region<=0.2'."
            )
        name, label, column, sign, number, percent = parts.groups()
        measure = measure_named(name)
        limit = float(number) / (100 if percent else 1)
        if sign != _sign_of(measure):
            raise InputError(f"A requirement on {measure} is written with {_sign_of(measure)}.")
        if not math.isfinite(limit) or (limit > 1 and not MEASURES[measure].is_costed):
            raise InputError(f"{measure} is between 0 and 1, not {number}. Write 75% as 0.75.")
        return cls(measure, label and label.strip(), column, float(f"{limit:.15g}"))

    def __str__(self) -> str:
        label = "" if self.label is None else f"({self.label})"
        column = "" if self.column is None else f" by {self.column}"
        return f"{self.measure}{label}{column}{_sign_of(self.measure)}{self.limit:.15g}"


def measure_named(name: str) -> str:
    """Return a measure's own name, from any case and with dashes or underscores.

    Raises InputError for an unknown one.
    """
    if (measure := name.lower().replace("_", "-")) in MEASURES:
        return measure
    if measure == "accuracy":
        raise InputError("For an accuracy of at least 0.9, require 'error<=0.1'.")
    raise unknown("measure", name, MEASURES)


def _sign_of(measure: str) -> str:
    return ">=" if MEASURES[measure].higher_is_better else "<="


def costs_of(written: Any) -> dict[str, float] | None:
    """Return the cost of missing a row of each class that is named, in a text or a mapping.

    >>> costs_of("Yes=5,No=1")
    {'No': 1.0, 'Yes': 5.0}
    """
    if written is None:
        return None
    pairs = list(written.items()) if isinstance(written, dict) else []
    if isinstance(written, str) and not _COST.sub("", written).strip():
        pairs = [(label.strip(), float(cost)) for label, cost in _COST.findall(written)]
    low, high = _COST_RANGE
    numbers = all(
        isinstance(cost, Real) and (cost == 0 or low <= float(cost) <= high) for _, cost in pairs
    )
    costs = {str(label): cost for label, cost in pairs}
    if not pairs or not numbers or len(costs) < len(pairs):
        raise InputError(
            f"Cannot read the costs {shown(written)}. Name each class once, with the cost of "
            f"missing one of its rows, from 0 to {high:g}: --cost Yes=5,No=1."
        )
    return dict(sorted(costs.items()))
