"""The paper's geometric schedule (Equation 11), and its closed form (Equation 8)."""

import math

from . import checks
from .design import Design
from .integers import portion
from .rounding import outward
from .schedule import Margin, Schedule

# The paper's candidates for c. Each step may miss exp(−c) times as many members as the one before.
DECAYS = tuple(tenths / 10 for tenths in range(1, 101))


def telescoping(design: Design) -> Margin:
    """Equation 11 at its best c."""
    epsilon, allowed, deltas = min(_geometric(design, decay) for decay in DECAYS)
    return Margin(Schedule((*allowed, 0), (*deltas, 0.0)), outward(epsilon))


def closed_form(design: Design) -> float:
    """Equation 8 at its best c."""
    if design.delta > 1 / math.e:
        raise checks.refusal("delta", "at most 1/e for the closed-form method", design.delta)
    if design.size == 0:
        return 1.0
    least = min(
        scale * math.sqrt(design.price) + offset for scale, offset in map(constants, DECAYS)
    )
    return outward(least / math.sqrt(2 * design.size))


def constants(decay: float) -> tuple[float, float]:
    """Equation 8 is (scale × sqrt(ln(m/s) + ln(1/δ)) + offset) / sqrt(2n)."""
    scale = -1 / math.expm1(-decay)
    return scale, scale**2 * math.sqrt(decay + 1) + 1


def _geometric(design: Design, decay: float) -> tuple[float, list[int], list[float]]:
    """Equation 11 for one c, with the allowed counts and deltas of its steps."""
    steps = math.ceil(math.log(2 * max(design.size, 1)) / (2 * decay))
    shares = [math.exp(-decay * step) for step in range(steps + 1)]
    allowed = [portion(share, design.selected) for share in shares[1:]]
    deltas = [(math.e - 1) * design.delta * math.exp(-step) for step in range(1, steps + 1)]
    margins = [*map(design.hoeffding, map(design.level, allowed, deltas)), 1.0]
    epsilon = math.fsum(share * margin for share, margin in zip(shares, margins, strict=True))
    return epsilon, allowed, deltas
