"""A sweep in plain words."""

import math

from ...bounds.rounding import bound_percent
from ...configs.errors import counted
from ...configs.plan_values import Selection
from ..claims.agenda import paid_choices
from ..claims.route_table import route_of
from .document import Certificate, Sweep, SweepPoint

_STEADY = 0.05  # of the bound, either way
_SIZES = (("kB", 1e3), ("MB", 1e6), ("GB", 1e9))

SWEEP_LESSON = (
    "More splits do not shrink the margin. They add no price either, and they take the luck of "
    "one split out of the result. Selecting few members has a price, and gives a better model "
    "only when the learners really differ."
)


def sweep_note(certificate: Certificate) -> str | None:
    """Say what choosing among the points cost. Return None if the run was no sweep."""
    plan = certificate.plan
    if plan.sweep is None:
        return None
    choices = paid_choices(plan)
    note = "The confidence holds whichever point is chosen."
    if route_of(plan).sweeps_for_free(plan):
        note += " Choosing the split count was free."
    if plan.sweep.ship is None and plan.splits < max(plan.sweep.splits, default=0):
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


def curve_of(sweep: Sweep, point: SweepPoint) -> list[SweepPoint]:
    """Return the points that differ from this one in their split count alone, fewest first."""
    setting = (point.learner, point.validation, point.select)
    curve = (own for own in sweep.runs if (own.learner, own.validation, own.select) == setting)
    return sorted(curve, key=lambda own: own.splits)


def by_selectivity(sweep: Sweep) -> list[SweepPoint]:
    """Return a point for each rule of selection, with the one that keeps the most members first.

    They have the most splits, and the recommended point's learners and validation share.
    """
    advised = sweep.recommended
    setting = (advised.learner, advised.validation, max(point.splits for point in sweep.runs))
    points = (own for own in sweep.runs if (own.learner, own.validation, own.splits) == setting)
    return sorted(points, key=lambda own: -own.selected)


def size_text(size: int) -> str:
    """Return a number of bytes to two or three digits.

    >>> size_text(8_412), size_text(31_400_000), size_text(999_900)
    ('8.4 kB', '31 MB', '1.0 MB')
    """
    unit, scale = next((own for own in _SIZES if size < 999.5 * own[1]), _SIZES[-1])
    return f"{size / scale:,.{0 if size >= 9.95 * scale else 1}f} {unit}"


def recommendation(certificate: Certificate, sweep: Sweep) -> str | None:
    """Say in a sentence which point to ship, and why. Return None if no bound is certified."""
    if certificate.is_withheld:
        return None
    point = sweep.recommended
    name = f"point {point.number} ({_described(sweep, point)})"
    least = "the least bound on the cost" if certificate.plan.cost else "the least bound"
    if point.meets_limit is False:
        return f"No point meets the requirements, so ship none: {name} has {least}."
    rivals = [own for own in sweep.runs if own.meets_limit is not False]
    among = " of those that meet the requirements" if len(rivals) < len(sweep.runs) else ""
    best = min(rivals, key=lambda own: own.bound)
    if certificate.plan.cost:
        return f"Ship {name}: it has {least}{among}."
    if point.bound == best.bound:
        close = any(own.spread for own in rivals) and len(rivals) > 1
        rest = ", and no smaller model is within the spread of that" if close else ""
        return f"Ship {name}: it has {least}{among}, {bound_percent(point.bound)}{rest}."
    return (
        f"Ship {name}: its bound of {bound_percent(point.bound)} is within the spread "
        f"(±{100 * max(point.luck, best.luck):.2f} percentage points) of point {best.number}'s "
        f"{bound_percent(best.bound)}, the least{among}, and its model is smaller: "
        f"{_model_size(point)}, against {_model_size(best)}."
    )


def shipping_note(sweep: Sweep) -> str:
    """Say which point the bundle holds, and how to get the recommended one if that is another."""
    chosen, advised = sweep.chosen, sweep.recommended
    if chosen.number == advised.number:
        return f"The bundle holds point {chosen.number}, and the certificate below is for it."
    return (
        f"The bundle and the certificate below are for point {chosen.number}, and not for point "
        f"{advised.number}. To get that, repeat this sweep with --ship {advised.number}. It trains "
        "again, but costs no confidence: the sweep's bounds hold together."
    )


def selectivity_note(sweep: Sweep) -> str | None:
    """Say what the best rule of selection gains against keeping the most, and at what price."""
    widest, *others = by_selectivity(sweep)
    if not (narrower := [point for point in others if point.selected < widest.selected]):
        return None
    point = min(narrower, key=lambda own: own.bound)
    kept = f"{'all ' if widest.selected == widest.hypotheses else ''}{widest.selected:,}"
    note = (
        f"Against keeping {kept}, keeping {point.selected:,} of {point.hypotheses:,} members "
        f"{_moves('the validation error', point.validation_error, widest.validation_error)} "
        "percentage points, and "
        f"{_moves('the bound', point.bound, widest.bound)}."
    )
    if (alone := widest.uncertified.bound_alone) is None:
        return note
    return (
        f"{note} Against {kept} with no sweep to pay for ({bound_percent(alone)}, uncertified), it "
        f"{_moves('the bound', point.bound, alone)}."
    )


def enough_note(sweep: Sweep) -> str | None:
    """Say how many splits take the luck out of the recommended bound, if that can be told.

    A count is enough only if every larger one is, since a small count's spread is itself rough.
    """
    advised = sweep.recommended
    curve = curve_of(sweep, advised)
    swings = {own.splits: 2 * own.luck / sum(own.spread) for own in curve if own.spread}
    if not swings:
        return None

    def luck(splits: int) -> str:
        return f"±{100 * swings[splits]:.2g}%"

    fewest, most = min(swings), max(swings)
    unsteady = max((splits for splits in swings if swings[splits] > _STEADY), default=0)
    which = f" ({name})" if (name := curve_name(sweep, advised)) else ""
    if unsteady == most:
        needed = most * math.ceil((swings[most] / _STEADY) ** 2)
        return (
            f"With {counted(most, 'split')}{which}, the luck of the draw still moves the bound by "
            f"{luck(most)} of itself. About {needed:,} splits would be enough to hold that to "
            f"±{_STEADY:.0%}."
        )
    enough = min(splits for splits in swings if splits > unsteady)
    subject = "1 split is" if enough == 1 else f"{enough:,} splits are"
    against = f", against {luck(unsteady)} with {unsteady:,}" if enough > fewest else ""
    note = (
        f"{subject} enough{which}: the luck of the draw then moves the bound by {luck(enough)} of "
        f"itself{against}."
    )
    if advised.splits < enough:
        note += f" Point {advised.number} has fewer: its bound holds, but is partly luck."
    return note


def _described(sweep: Sweep, point: SweepPoint) -> str:
    return ", ".join(filter(None, (counted(point.splits, "split"), curve_name(sweep, point))))


def _model_size(point: SweepPoint) -> str:
    assert point.footprint is not None
    members, size = point.footprint.members, point.footprint.model_bytes
    return f"{counted(members, 'member')} in {size_text(size)}"


def _moves(what: str, new: float, old: float) -> str:
    return f"{'raises' if new > old else 'lowers'} {what} by {100 * abs(new - old):.2f}"
