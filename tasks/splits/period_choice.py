"""Whether rows in time order get the next period's certificate, and with which periods.

Only the plan and the time stamps have a say, since nothing may be tuned on the periods' rates.
"""

import math
from collections.abc import Iterator

from ...bounds.next_period import periods_needed
from ...bounds.rounding import confidence_percent
from ...configs.errors import InputError, counted
from ...configs.plan import Plan, Recipe
from ...configs.plan_values import duration_text, months_in
from ...configs.settings import NEXT_PERIOD
from .periods import LabelledTimes, Length, Periods, extent

FEWEST_ROWS = 50
"""In a usual period, if the plan names no length. With fewer, the bound would be mostly luck."""

_LENGTHS = (
    *("1w", "2w", "4w", "1mo", "3mo", "6mo", "12mo"),  # whole weeks have no special days
    *("1d", "2d", "3d", "12h", "6h", "2h", "1h", "30m", "10m", "1m"),
)
_MOST_PER_NEEDED = 2  # Each period costs a fit, and old ones say less about the next.
_LEAST_FILLED = 2 / 3  # of the periods, which daily ones are if weekends have no rows
_MANY_TICKS = 10
_FEWEST_TO_TRAIN = 5
_LEAST_WARM_UP, _USUAL_WARM_UP = 0.1, 0.25  # of the rows, which come before the first period

_KEYS_OF_THE_WINDOW = {
    "window": None,
    "block": None,
    "promote": None,
    "sweep": None,
    "splits": None,
    "select": "best-learner",
    "scheme": None,
    "validation": None,
    "reserved": None,
    "unlabeled": None,
    "transductive": None,
    "prevalence": None,
    "subject": "single",
    "route": NEXT_PERIOD,
}
"""Any other value of these, if it is set, asks for the window's certificate."""


class NoPeriods(Exception):
    """The run gets the window's certificate. The text says why, to follow "because"."""


def choose_periods(recipe: Recipe, labelled: LabelledTimes, gap: float, *, trains: bool) -> Periods:
    """Return the periods to walk through. Raises NoPeriods if there are too few.

    If nothing `trains`, and no rule is searched for, no rows are needed before the first one.
    """
    needed, rows = periods_needed(recipe.risk), len(labelled.times)
    needs_earlier = trains or recipe.searched is not None
    is_open = recipe.period is None
    if recipe.period is not None:
        _require_even_periods(recipe.period, labelled)

    def with_earlier_rows(periods: Periods, fewest: float) -> int:
        return sum(step.trained >= fewest * needs_earlier for step in periods.steps)

    available = 0
    for length in _round_lengths(labelled) if recipe.period is None else [recipe.period]:
        periods = labelled.cut(length, gap, _MOST_PER_NEEDED * needed)
        available = with_earlier_rows(
            periods, max(_FEWEST_TO_TRAIN, _LEAST_WARM_UP * rows * is_open)
        )
        if available >= needed and periods.steps[-1].end == periods.labels_end:
            # Models of very few rows err much, which would only widen the bound.
            count = max(needed, with_earlier_rows(periods, _USUAL_WARM_UP * rows))
            periods = periods.model_copy(update={"steps": periods.steps[-count:]})
            if not is_open or _are_well_filled(periods):
                return periods

    need = (
        f"{confidence_percent(1 - recipe.risk)} confidence takes {counted(needed, 'past period')}"
    )
    need += ", each a --gap from the next" if gap else ""
    need += ", after some rows to train on" if needs_earlier else ""
    if is_open:
        raise NoPeriods(
            f"{need}, and no round length gives so many with {FEWEST_ROWS} rows in each. For "
            "periods with fewer rows, pass --period"
        )
    raise NoPeriods(f"{need}, and the table has {available:,}. Pass a shorter --period")


def require_no_setting_of_the_window(recipe: Recipe | Plan) -> None:
    """Raise NoPeriods if the plan asks for something that only the window's certificate has."""
    for key, harmless in _KEYS_OF_THE_WINDOW.items():
        if getattr(recipe, key, None) not in (None, harmless):
            raise NoPeriods("it is a sweep" if key == "sweep" else f"the plan has --{key}")
    if recipe.combines_rates:
        raise NoPeriods("no gap or ratio is proved for that")


def _require_even_periods(length: Length, labelled: LabelledTimes) -> None:
    """Raise InputError if periods of this length would differ much in their numbers of ticks."""
    tick = labelled.tick
    if labelled.fits(length) or (
        extent(length) >= _MANY_TICKS * extent(tick) and not months_in(tick)
    ):
        return
    if labelled.is_calendar and isinstance(tick, float):
        tick = duration_text(tick)
    raise InputError(
        f"The times come in steps of {tick}, so periods of {length} would be uneven. Give a "
        "--period that is a whole number of those steps."
    )


def _round_lengths(labelled: LabelledTimes) -> Iterator[Length]:
    """Yield the lengths that suit these times, from the most wanted."""
    if labelled.is_calendar:
        yield from filter(labelled.fits, _LENGTHS)
        return
    tick = extent(labelled.tick)
    ticks = (labelled.times[-1] - labelled.times[0]) / tick
    for power in range(math.ceil(math.log10(max(ticks, 1))), -1, -1):
        yield from (float(f"{digit * 10**power * tick:.12g}") for digit in (5, 2, 1))


def _are_well_filled(periods: Periods) -> bool:
    """Return whether the next period is likely to have enough rows."""
    span = periods.labels_end - periods.steps[0].start
    filled = len(periods.steps) * periods.lag * extent(periods.length) / span
    is_large = periods.usual_rows >= FEWEST_ROWS and not periods.next_is_small
    return is_large and filled >= _LEAST_FILLED
