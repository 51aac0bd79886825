"""The records that every method shares: the `Problem` it is given and the `Solution` it returns.

A `Design` is the part of a problem that is fixed before any error is counted. A `Schedule` is a
plan for spending δ, and Inequality 7 gives each schedule its `Margin`.
"""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from . import checks
from .checks import Floats, brief
from .rounding import log_ratio, outward


@dataclass(frozen=True)
class Design:
    """The paper's m, s, n and δ. A choice made from these alone costs no confidence."""

    hypotheses: int
    selected: int
    size: int
    delta: float

    @classmethod
    def checked(cls, hypotheses: int, selected: int, size: int, delta: float) -> "Design":
        """Return the design. Raises ValueError if an argument is out of its range."""
        selected = checks.whole("selected", selected, least=1)
        hypotheses = checks.hypotheses(hypotheses, selected)
        return cls(hypotheses, selected, checks.size(size), checks.delta(delta))

    @property
    def price(self) -> float:
        """Return ln(m/s) + ln(1/δ), which is what selectivity and confidence cost together."""
        return log_ratio(self.hypotheses, self.selected) - math.log(self.delta)

    def level(self, allowed: float, delta: float) -> float:
        """Return the surprise that over `allowed` members exceed with chance at most `delta`."""
        if delta == 0:
            return math.inf
        too_many = min(math.floor(allowed) + 1, self.hypotheses)
        return log_ratio(self.hypotheses, too_many) - math.log(delta)

    def hoeffding(self, level: float) -> float:
        """Return the margin that one member exceeds with probability at most exp(−level)."""
        return min(1.0, math.sqrt(level / (2 * self.size))) if self.size else 1.0


@dataclass(frozen=True, repr=False)
class Schedule:
    """Nested bounds: the l-th may miss `allowed[l]` members, and fails with chance `deltas[l]`.

    `allowed` is the paper's J, and falls to 0. A step with a delta of 0 is the trivial bound.
    A schedule must be chosen before the errors are seen.

    >>> Schedule(allowed=[5, 0], deltas=[0.04, 0.01])
    Schedule(allowed=(5, 0), deltas=(0.04, 0.01))
    """

    allowed: tuple[float, ...]
    deltas: tuple[float, ...]

    def __post_init__(self) -> None:
        object.__setattr__(self, "allowed", tuple(self.allowed))
        object.__setattr__(self, "deltas", tuple(self.deltas))
        if len(self.deltas) != len(self.allowed):
            raise checks.refusal("schedule", "one delta for each allowed count", self)
        falls = all(more >= fewer for more, fewer in pairwise(self.allowed))
        if not (falls and self.allowed[-1:] == (0,)):
            raise checks.refusal("schedule", "allowed counts that fall to 0", self)
        for index, delta in enumerate(self.deltas):
            checks.between(f"schedule.deltas[{index}]", delta, 0, 1)

    def __repr__(self) -> str:
        allowed = ", ".join(map(brief, self.allowed)) + ("," if len(self.allowed) == 1 else "")
        return f"Schedule(allowed=({allowed}), deltas={self.deltas})"


class Margin(NamedTuple):
    """A schedule, and the ε that it adds to the mean validation error."""

    schedule: Schedule
    epsilon: float


def levels(schedule: Schedule, design: Design) -> list[float]:
    """Return the surprise that each step of the schedule tolerates."""
    return list(map(design.level, schedule.allowed, schedule.deltas))


def margin_of(schedule: Schedule, design: Design) -> Margin:
    """Return the schedule with its margin by Inequality 7.

    Each member is charged the margin of the first step that does not miss it. Raises ValueError if
    the schedule allows more members than were selected, or spends more than delta.
    """
    if schedule.allowed[0] > design.selected:
        rule = f"at most the number selected, {brief(design.selected)}"
        raise checks.refusal("schedule.allowed[0]", rule, schedule.allowed[0])
    spent = math.fsum(schedule.deltas)
    # Decimal shares of delta may add up to a rounding error more than it, which `outward` covers.
    if spent > design.delta + 2 * math.ulp(design.delta):
        raise checks.refusal("sum(schedule.deltas)", f"at most delta, {design.delta}", spent)
    steps = zip(
        pairwise((design.selected, *schedule.allowed)), levels(schedule, design), strict=True
    )
    charges = (
        (more - fewer) / design.selected * design.hoeffding(level) for (more, fewer), level in steps
    )
    return Margin(schedule, outward(math.fsum(charges)))


@dataclass(frozen=True)
class Problem:
    """The checked arguments of `gibbs_bound`. Weights sum to 1; `least_size` may be unknown."""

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
        """Return the number of selected members."""
        return len(self.errors)

    @property
    def rates(self) -> Floats:
        """Return each member's validation error, which is 0 for one with no rows."""
        return self.errors / np.maximum(self.sizes, 1)

    @property
    def mean_rate(self) -> float:
        """Return the members' unweighted mean validation error."""
        return math.fsum(self.rates) / self.selected

    @property
    def design(self) -> Design:
        """Return the numbers fixed in advance. Raises ValueError if `least_size` is None."""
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
