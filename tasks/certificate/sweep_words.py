"""A sweep in plain words."""

import math

from ...configs.plan_values import Selection
from ..claims.agenda import paid_choices
from ..claims.route_table import route_of
from .document import Certificate, Sweep, SweepPoint

_STEADY = 0.05  # of the bound, either way

SWEEP_LESSON = (
    "More splits do not shrink the margin. They add no price either, and they take the luck of "
    "one split out of the result. Selecting few members has a price, and gives a better model "
    "only when the learners really differ."
)


def sweep_note(certificate: Certificate) -> str | None:
    """Say what choosing the best point cost. Return None if the run was no sweep."""
    plan = certificate.plan
    if plan.sweep is None:
        return None
    choices = paid_choices(plan)
    note = "The confidence holds after choosing the best point."
    if route_of(plan).sweeps_for_free(plan):
        note += " Choosing the split count was free."
    if plan.splits < max(plan.sweep.splits, default=0):
        note += " Fewer splits won by the luck of their draw, which the bound allows for."
    if choices > 1:
        note += f" The risk was divided among {choices} choices, which widens the margin."
    return note


def selection_name(select: Selection) -> str:
    """Return a rule for selecting members in a few words."""
    if select == "best-learner":
        return "best learner"
    return "all" if select == 1 else f"best {100 * select:g}%"


def curve_name(sweep: Sweep, point: SweepPoint) -> str:
    """Return what sets a point's curve over split counts apart from the sweep's other curves."""
    names = {
        "learner": " + ".join(point.learner),
        "select": f"select {selection_name(point.select)}",
        "validation": f"validation {100 * point.validation:.3g}%",
    }
    varied = (axis for axis in names if len({getattr(run, axis) for run in sweep.runs}) > 1)
    return ", ".join(names[axis] for axis in varied)


def enough_note(sweep: Sweep) -> str | None:
    """Say how many splits take the luck out of the chosen bound, if that can be told."""
    chosen = curve_name(sweep, next(point for point in sweep.runs if point.chosen))
    swings = {
        point.splits: (point.spread[1] - point.spread[0]) / sum(point.spread)
        for point in sweep.runs
        if point.spread and curve_name(sweep, point) == chosen
    }
    if not swings:
        return None

    def luck(splits: int) -> str:
        return f"±{100 * swings[splits]:.2g}%"

    fewest, most = min(swings), max(swings)
    enough = min((splits for splits in swings if swings[splits] <= _STEADY), default=None)
    if enough is None:
        needed = most * math.ceil((swings[most] / _STEADY) ** 2)
        return (
            f"With {most:,} splits, the luck of the draw still moves the bound by {luck(most)} of "
            f"itself. About {needed:,} splits would be enough to hold that to ±{_STEADY:.0%}."
        )
    subject = "1 split is" if enough == 1 else f"{enough:,} splits are"
    against = f", against {luck(fewest)} with {fewest:,}" if enough > fewest else ""
    moves = f"moves the bound by {luck(enough)} of itself{against}"
    return f"{subject} enough: the luck of the draw then {moves}."
