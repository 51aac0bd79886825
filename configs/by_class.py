"""How a plan gives numbers to classes: costs, as `Yes=5,No=1`, and shares, as `Yes=0.02`."""

import re
from collections.abc import Mapping
from numbers import Real
from typing import Any

from .errors import InputError, shown

Costs = Mapping[str, float | Mapping[str, float]]
"""By a row's true class: the cost of any wrong answer, or the cost of each answer."""

ANSWERED_AS = "->"
"""Between the true class and the answer, as in `cat->dog=2`."""

_PAIR = re.compile(r"(.+?)= *(\d*\.?\d+(?:e-?\d+)?) *(%?) *(?:,|$)", re.DOTALL)
_LEAST, _MOST_COST = 1e-9, 1e15


def costs_of(written: Any) -> Costs | None:
    """Return the costs that a text or a mapping names.

    >>> costs_of("Yes=5,No=1"), costs_of({"cat": {"dog": 2}})
    ({'No': 1.0, 'Yes': 5.0}, {'cat': {'dog': 2}})
    """

    def is_cost(cost: Any) -> bool:
        return isinstance(cost, Real) and (cost == 0 or _LEAST <= float(cost) <= _MOST_COST)

    if written is None:
        return None
    costs = _by_name(written)
    rows = {label: _by_name(own) for label, own in costs.items() if isinstance(own, Mapping)}
    each = [
        cost for label, own in costs.items() for cost in (rows.get(label) or {"": own}).values()
    ]
    if not each or not all(map(is_cost, each)):
        raise InputError(
            f"Cannot read the costs {shown(written)}. Name each class once, with the cost of "
            f"missing one of its rows, from 0 to {_MOST_COST:g}: --cost Yes=5,No=1. For one answer "
            f"to one class, write 'cat{ANSWERED_AS}dog=2'."
        )
    return costs | rows


def shares_of(written: Any) -> dict[str, float] | None:
    """Return the share of each class that a text or a mapping names.

    >>> shares_of("Yes=2%")
    {'Yes': 0.02}
    """
    if written is None:
        return None
    shares = _by_name(written)
    if not shares or not all(
        isinstance(own, Real) and _LEAST <= float(own) < 1 for own in shares.values()
    ):
        raise InputError(
            f"Cannot read the prevalence {shown(written)}. Name each class once, with its real "
            "share, which is above 0 and under 1: --prevalence Yes=0.02."
        )
    return shares


def _by_name(written: Any) -> dict[str, Any]:
    """Return the values by name, or none at all if they cannot be read or a name comes twice."""
    pairs = list(written.items()) if isinstance(written, Mapping) else []
    if isinstance(written, str) and not _PAIR.sub("", written).strip():
        pairs = [
            (name.strip(), float(number) / (100 if percent else 1))
            for name, number, percent in _PAIR.findall(written)
        ]
    named = {str(name): value for name, value in pairs}
    return dict(sorted(named.items())) if len(named) == len(pairs) else {}
