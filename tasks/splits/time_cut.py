"""Where rows in time order are cut: the earlier rows train, and the latest window validates."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from ...configs.errors import InputError
from ...configs.plan_values import moment_of, moment_text, seconds_in
from ...configs.record import Record
from .periods import LabelledTimes, extent

if TYPE_CHECKING:
    from ...configs.plan import Recipe

_USUAL_WINDOW = 0.2
_FIRST_MONDAY = 4 * 86_400


def time_text(time: float, *, is_calendar: bool) -> str:
    """Return a time as a plan would write it."""
    return moment_text(time) if is_calendar else f"{time:.15g}"


class Period(Record, frozen=True):
    """Where a table was cut. Each time is that of a row in use."""

    is_calendar: bool
    """Times are seconds since 1970. Otherwise they are the column's own numbers."""
    start: float
    trained_until: float
    window_from: float
    window_until: float
    window_rows: int

    def text(self, time: float) -> str:
        """Return a time as a plan would write it."""
        return time_text(time, is_calendar=self.is_calendar)

    @property
    def window(self) -> str:
        """Such as "2024-03-01 to 2024-03-30"."""
        return f"{self.text(self.window_from)} to {self.text(self.window_until)}"


@dataclass(frozen=True)
class Clock:
    """Each row's time."""

    times: NDArray[np.float64]
    is_calendar: bool

    def text(self, time: float) -> str:
        """Return a time as a plan would write it."""
        return time_text(time, is_calendar=self.is_calendar)

    def length(self, recipe: "Recipe", key: str) -> float:
        """Return one of the plan's spans in this clock's unit, or 0 if it is not set."""
        span = getattr(recipe, key) or 0.0
        if span and isinstance(span, float) == self.is_calendar:
            raise self._misfit(key)
        return extent(span)

    def steps(self, recipe: "Recipe") -> NDArray[np.float64]:
        """Return each row's block, or with no blocks its time.

        Days start at 0:00 UTC, weeks on Monday.
        """
        if recipe.block is None:
            return self.times
        return (self.times - _FIRST_MONDAY * self.is_calendar) // self.length(recipe, "block")

    def in_whole_blocks(self, recipe: "Recipe", rows: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Return these rows, less the newest block's, unless a later row shows that it is over."""
        if recipe.block is None or not rows.any():
            return rows
        steps = self.steps(recipe)
        later = self.times > self.times[rows].max()
        return rows & (steps < (steps[later].min() if later.any() else steps.max()))

    def cut(self, recipe: "Recipe", last: float) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """Return which rows are earlier, and which are in the window, by their times alone.

        `last` is the latest time that has a label.
        """
        in_reach = self.in_whole_blocks(recipe, self.before_until(recipe) & (self.times <= last))
        steps = self.steps(recipe)
        if len(np.unique(steps[in_reach])) < 2:
            raise InputError(
                "The rows have too few different times to be cut in two. Check --time, --until "
                "and --block."
            )
        window = in_reach & (steps >= self._first_step(recipe, steps[in_reach]))
        opening = self.times[window].min(initial=np.inf)
        return in_reach & (self.times < opening - self.length(recipe, "gap")), window

    def before_until(self, recipe: "Recipe") -> NDArray[np.bool_]:
        """Return which rows the plan's `until` leaves in."""
        if recipe.until is None:
            return np.ones(len(self.times), bool)
        if isinstance(recipe.until, float) == self.is_calendar:
            raise self._misfit("until")
        if seconds := seconds_in(recipe.until):
            return self.times <= self.times.max() - seconds
        moment = moment_of(recipe.until)
        return self.times < (float(recipe.until) if moment is None else moment)

    def labelled_times(self, recipe: "Recipe", is_labelled: NDArray[np.bool_]) -> LabelledTimes:
        """Return the times that periods are cut from. Raises InputError if there is none."""
        self.length(recipe, "period")  # only to refuse one in the wrong unit
        in_reach = self.before_until(recipe)
        if not (in_reach & is_labelled).any():
            raise InputError("No row before --until has a label. Give a later time.")
        until = recipe.until if isinstance(recipe.until, float) else moment_of(recipe.until)
        times = np.sort(self.times[in_reach & is_labelled])
        return LabelledTimes(times, self.is_calendar, until, bool(is_labelled[~in_reach].any()))

    def _first_step(self, recipe: "Recipe", steps: NDArray[np.float64]) -> float:
        window = recipe.window or _USUAL_WINDOW
        if isinstance(window, float) and window < 1:
            opening = np.sort(steps)[-max(1, round(window * len(steps)))]
            return max(opening, steps[steps > steps.min()].min())
        if (moment := moment_of(window)) is not None:
            if not self.is_calendar:
                raise self._misfit("window")
            return float(Clock(np.array([moment]), True).steps(recipe)[0])
        length = self.length(recipe, "window") / (self.length(recipe, "block") or 1)
        return math.nextafter(steps.max() - length, math.inf)

    def _misfit(self, key: str) -> InputError:
        if self.is_calendar:
            return InputError(f"The times are dates, so --{key} needs a unit, as in 7d.")
        return InputError(f"The times are plain numbers, so give --{key} as one, in their unit.")
