"""Telescoping schedules, and the margin that Inequality 7 gives each."""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from . import checks
from .design import Design
from .integers import brief
from .rounding import outward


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
    """The surprise that each step of the schedule tolerates."""
    return list(map(design.level, schedule.allowed, schedule.deltas))


def margin_of(schedule: Schedule, design: Design) -> Margin:
    """Inequality 7: each member is charged the margin of the first step that does not miss it."""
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
