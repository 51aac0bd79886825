"""The numbers that are fixed before any error is counted."""

import math
from dataclasses import dataclass

from . import checks
from .integers import log_ratio


@dataclass(frozen=True)
class Design:
    """The paper's m, s, n and δ. A choice made from these alone costs no confidence."""

    hypotheses: int
    selected: int
    size: int
    delta: float

    @classmethod
    def checked(cls, hypotheses: int, selected: int, size: int, delta: float) -> "Design":
        selected = checks.whole("selected", selected, least=1)
        hypotheses = checks.hypotheses(hypotheses, selected)
        return cls(hypotheses, selected, checks.size(size), checks.delta(delta))

    @property
    def price(self) -> float:
        """ln(m/s) + ln(1/δ): what selectivity and confidence cost together."""
        return log_ratio(self.hypotheses, self.selected) - math.log(self.delta)

    def level(self, allowed: float, delta: float) -> float:
        """The surprise that more than `allowed` members exceed with probability at most `delta`."""
        if delta == 0:
            return math.inf
        too_many = min(math.floor(allowed) + 1, self.hypotheses)
        return log_ratio(self.hypotheses, too_many) - math.log(delta)

    def hoeffding(self, level: float) -> float:
        """The margin that one member exceeds with probability at most exp(−level)."""
        return min(1.0, math.sqrt(level / (2 * self.size))) if self.size else 1.0
