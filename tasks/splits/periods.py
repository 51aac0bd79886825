"""Cut time into periods of one length, counting back from where the labels end.

Only time stamps are looked at. No rate has a say in a period's length, or in how many there are.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...configs.plan_values import months_in, seconds_in
from ...configs.record import Record

Length = str | float
"""A duration such as 1w, calendar months such as 3mo, or a number in the time column's unit."""

DAY = 86_400
_LONGEST_MONTH = 31 * DAY
_ROUND_MOMENTS = (DAY, 3_600, 60)
_MOST_SLACK = 1 / 20  # of a period
_FEWEST_CYCLES, _MOST_CYCLES = 3, 5
_SMALL = 0.5  # of the usual rows
_MOST_DECIMALS = 6
_MOST_EMPTY_FOR_EACH = 100  # periods with no row, for each that is wanted


class Step(Record, frozen=True):
    """One past period. Its numbers are places among the labelled rows, in time order."""

    start: float
    end: float
    """The first moment after it."""
    trained: int
    """The rows before this place train the model that is tested on it."""
    first: int
    rows: int


class Periods(Record, frozen=True):
    """The past periods that a run walks through, and the next one, which it certifies."""

    length: Length
    lag: int
    """A model is tested on the period that ends so many after its training rows do."""
    steps: tuple[Step, ...]
    """Oldest first. A period with no row at all is left out."""
    labels_end: float
    start: float
    end: float
    slack: float
    """A period may be whole although its last row is this long before its end."""
    skipped: int
    """How many periods that never have rows, such as days of a weekend, come before the next."""
    expected_rows: int
    """In the next period: as at that place in the past weeks or days, or else the usual number."""
    unlabelled_share: float = 0.0
    """Of the rows in the latest periods."""

    @property
    def usual_rows(self) -> int:
        """The median number of rows in a past period."""
        return _median([step.rows for step in self.steps])

    @property
    def next_is_small(self) -> bool:
        """Whether the calendar says that the next period will have far fewer rows than most."""
        return self.expected_rows < _SMALL * self.usual_rows


def moved(moment: float, length: Length, periods: ArrayLike) -> NDArray[np.float64]:
    """Return the moments that are so many periods later.

    >>> (moved(0.0, "1mo", [1, 2]) / DAY).tolist()
    [31.0, 59.0]
    """
    periods = np.asarray(periods)
    if months := months_in(length):
        own = _months_of(moment)
        later = own + months * periods
        into_month = moment - _start_of_months(own)
        return np.minimum(_start_of_months(later) + into_month, _start_of_months(later + 1))
    # Rounded, or with times such as 0.1, 0.2, … a stamp would fall on the wrong side of an edge.
    return np.round(moment + periods * extent(length), _MOST_DECIMALS + 3)


def extent(length: Length) -> float:
    """Return a length in the clock's unit. A month counts as the longest one."""
    months = months_in(length)
    return float(months * _LONGEST_MONTH if months else seconds_in(length) or length)


def lag_for(length: Length, gap: float) -> int:
    """Return the lag, if a model can serve only `gap` after the end of its training rows.

    >>> lag_for("1w", 0), lag_for("1w", 7 * DAY), lag_for("1w", 8 * DAY)
    (1, 2, 3)
    """
    return 1 + math.ceil(round(gap / extent(length), 9))


@dataclass(frozen=True)
class LabelledTimes:
    """The sorted times of the rows that have a label, up to the plan's `until`."""

    times: NDArray[np.float64]
    is_calendar: bool
    until: float | None = None
    """If the plan names a moment, and not a delay."""
    goes_on: bool = False
    """There are labelled rows from then on too."""

    @cached_property
    def tick(self) -> Length:
        """The longest step of which all times are multiples, such as a day for plain dates."""
        distinct = np.unique(self.times)
        months = np.diff(_months_of(distinct)) if self.is_calendar else np.zeros(0)
        if len(months) and months.all():
            return f"{np.gcd.reduce(months)}mo"
        since = distinct - distinct[0]
        for decimals in range(_MOST_DECIMALS):
            ticks = np.round(since * 10**decimals)
            if 0 < ticks[-1] < 2**62 and np.allclose(ticks / 10**decimals, since, 0, 1e-6):
                return float(np.gcd.reduce(ticks.astype(np.int64))) / 10**decimals
        return 10.0**-_MOST_DECIMALS

    def fits(self, length: Length) -> bool:
        """Return whether every period of this length has room for equally many ticks."""
        months, of_tick = months_in(length), months_in(self.tick)
        if of_tick:
            return months is not None and months % of_tick == 0
        ticks = (DAY if months else extent(length)) / extent(self.tick)
        return ticks >= 1 and math.isclose(ticks, round(ticks))

    def cut(self, length: Length, gap: float, most: int) -> Periods:
        """Return the latest periods that are whole and have rows, up to `most` of them."""
        slack, lag = self._slack(length), lag_for(length, gap)
        end = self._end(length, slack)
        in_table = 2 * (end - self.times[0]) / (lag * extent(length)) + 1  # at the very most
        back = -lag * np.arange(int(min(in_table, most * _MOST_EMPTY_FOR_EACH)))[::-1]
        starts, ends, trained_until = (moved(end, length, back - by) for by in (1, 0, lag))
        first, stop, trained = np.searchsorted(self.times, [starts, ends, trained_until])
        is_kept = (stop > first) & (starts + slack > self.times[0])
        steps = tuple(
            Step(
                start=float(starts[at]),
                end=float(ends[at]),
                trained=trained[at],
                first=first[at],
                rows=stop[at] - first[at],
            )
            for at in np.flatnonzero(is_kept)[-most:]
        )
        skipped, expected = self._next_with_rows(end, length, lag)
        start, next_end = moved(end, length, lag * (skipped + 1) + np.array([-1, 0]))
        return Periods(
            length=length,
            lag=lag,
            steps=steps,
            labels_end=end,
            start=start,
            end=next_end,
            slack=slack,
            skipped=skipped,
            expected_rows=expected or _median([step.rows for step in steps]),
        )

    def _next_with_rows(self, end: float, length: Length, lag: int) -> tuple[int, int | None]:
        """Return how many coming periods always lack rows, and how many the one after them has.

        It goes by the same place in the past weeks, or in a short table the past days.
        """
        size, span = extent(length), end - self.times[0]
        cycle = next((own for own in (7 * DAY, DAY) if span >= _FEWEST_CYCLES * own), 0)
        if not self.is_calendar or size >= cycle or cycle % size:
            return 0, None
        starts = end + size * (lag * np.arange(1, cycle // size + 1) - 1)
        latest = starts - cycle * ((starts - end) // cycle + 1)
        earlier = latest - cycle * np.arange(min(_MOST_CYCLES, span // cycle))[:, None]
        rows = np.searchsorted(self.times, earlier + size) - np.searchsorted(self.times, earlier)
        skipped = int(rows.any(axis=0).argmax())
        return skipped, _median(rows[:, skipped][rows[:, skipped] > 0])

    def _slack(self, length: Length) -> float:
        """Return the widest gap between the latest rows, but no large part of a period."""
        latest = self.times[self.times >= self.times[-1] - extent(length)]
        widest = min(np.diff(latest).max(initial=0), _MOST_SLACK * extent(length))
        return float(max(extent(self.tick), widest))

    def _end(self, length: Length, slack: float) -> float:
        """Return the first moment after the labels, which is a round one if that is near."""
        last = float(self.times[-1])
        if self.until is not None and self.until - last <= (
            extent(length) if self.goes_on else slack
        ):
            return self.until
        if months_in(self.tick):
            return float(moved(float(_start_of_months(_months_of(last))), self.tick, 1))
        end = max(float(moved(last, self.tick, 1)), math.nextafter(last, math.inf))
        rounded = (math.ceil(end / unit) * unit for unit in _ROUND_MOMENTS if self.is_calendar)
        return float(next((moment for moment in rounded if moment - last <= slack), end))


def _median(counts: ArrayLike) -> int:
    return round(float(np.median(counts))) if np.size(counts) else 0  # pyright: ignore[reportArgumentType, reportCallIssue]


def _months_of(moments: ArrayLike) -> NDArray[np.int64]:
    """Return the months since 1970."""
    return np.floor(moments).astype("datetime64[s]").astype("datetime64[M]").astype(np.int64)


def _start_of_months(months: ArrayLike) -> NDArray[np.float64]:
    return np.asarray(months).astype("datetime64[M]").astype("datetime64[s]").astype(np.float64)
