"""Appendix A: the schedule that minimises Inequality 7.

The paper's dynamic program runs over the allowed count and the delta that is left. Putting a price
on delta removes the second dimension and its grid, and leaves a shortest path from s down to 0.
Every schedule is valid, so the search bears only on tightness.
"""

import math
from collections.abc import Iterator

import numpy as np

from .checks import Floats
from .problem import Design, Margin, Schedule, margin_of
from .rounding import portion
from .telescoping import nearly_uniform, telescoping

_GRID_POINTS = 256
_LEAST_SHARE = 1e-10  # Of the selected members. To count fewer as always wrong costs nothing.
_PRICE_FACTORS = (0.5, 0.7, 0.85, 1.0, 1.2)


def optimal_schedule(hypotheses: int, selected: int, size: int, delta: float = 0.05) -> Margin:
    """Return the best telescoping schedule found, and its ε.

    P(Gibbs error > mean validation error + ε) ≤ delta. Assumes that `selected` is fixed in advance,
    and that every hypothesis had at least `size` i.i.d. rows that did not shape it.

    >>> schedule, epsilon = optimal_schedule(100, 10, 1000)
    >>> round(epsilon, 4)
    0.06
    """
    return optimal(Design.checked(hypotheses, selected, size, delta))


def optimal(design: Design) -> Margin:
    """Return the least margin among the search's schedules and the paper's. It uses no data."""
    schedules = [nearly_uniform(design).schedule, telescoping(design).schedule]
    if design.size:
        schedules.extend(_search(design))
    margins = (margin_of(schedule, design) for schedule in schedules)
    return min(margins, key=lambda margin: margin.epsilon)


def _search(design: Design) -> Iterator[Schedule]:
    counts = _grid(design.selected)
    shares = np.array([count / design.selected for count in counts])
    levels = np.array([design.level(count, design.delta) for count in counts])
    # What all of delta is worth to the ideal bound. The best schedule's price is a little lower.
    ideal_price = 1 / math.sqrt(8 * design.size * design.price)
    for factor in _PRICE_FACTORS:
        path = _shortest_path(_step_costs(shares, levels, design.size, factor * ideal_price))
        widths = -np.diff(shares[path], prepend=1.0)
        allowed = tuple(counts[index] for index in path)
        for parts in _divisions(widths, levels[path]):
            yield Schedule(allowed, tuple((parts * design.delta).tolist()))


def _grid(selected: int) -> list[int]:
    """Return allowed counts from 0 to s: all of them for small s, else geometrically spaced."""
    if selected <= _GRID_POINTS:
        return list(range(selected + 1))
    shares = np.geomspace(max(1 / selected, _LEAST_SHARE), 1, _GRID_POINTS).tolist()
    return sorted({0, 1, selected, *(portion(share, selected) for share in shares)})


def _step_costs(shares: Floats, levels: Floats, size: int, price: float) -> Floats:
    """Return costs[a, b], for b < a: a step's margin from a to b, plus its delta's price."""
    widths = np.maximum(shares[:, None] - shares, 1e-300)
    parts = np.ones_like(widths)
    for _ in range(3):
        parts = np.minimum(widths / (price * np.sqrt(8 * size * (levels - np.log(parts)))), 1.0)
    costs = widths * np.sqrt((levels - np.log(parts)) / (2 * size)) + price * parts
    return np.minimum(costs, widths)  # The trivial bound is free.


def _shortest_path(costs: Floats) -> list[int]:
    """Return the cheapest way down from the last index to 0, without its start."""
    totals = np.zeros(len(costs))
    following = [0]
    for index in range(1, len(costs)):
        options = costs[index, :index] + totals[:index]
        following.append(int(options.argmin()))
        totals[index] = options[following[index]]
    path = [following[-1]]
    while path[-1]:
        path.append(following[path[-1]])
    return path


def _divisions(widths: Floats, levels: Floats) -> Iterator[Floats]:
    """Yield the best parts of delta for a path: with a paid last step, and with a trivial one."""
    yield _balance(widths, levels)
    if len(widths) > 1:
        yield np.append(_balance(widths[:-1], levels[:-1]), 0.0)


def _balance(widths: Floats, levels: Floats) -> Floats:
    """Return parts of delta at which every step would gain as much from a little more."""
    parts = widths
    for _ in range(12):
        parts = widths / np.sqrt(levels - np.log(parts))
        parts /= parts.sum()
    return parts * (1 - 1e-14)  # So that rounding cannot overspend.
