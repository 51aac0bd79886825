"""What a certificate records of the period that its claims are about."""

import numpy as np
from pydantic import Field

from ...configs.plan import ResolvedPlan
from ...configs.record import Record
from ..claims.agenda import agenda, allowed_losses
from ..claims.evidence import Evidence
from ..predictions.counts import Count, Rate
from ..producers.records import Data
from ..routes.next_period import PastPeriods
from ..routes.period_series import shortfalls


class NextPeriod(Record, frozen=True):
    """Its times are text in UTC, or numbers in the time column's own unit."""

    start: str | float
    end: str | float
    """The first moment after it."""
    rows: Count
    """About how many it will have."""
    rates: tuple[Rate | None, ...]
    """The error in each past period, oldest first. None where the model answered no row."""
    times_missed: tuple[Count, ...] = Field(default=(), exclude_if=lambda times: not times)
    """For each claim that has a limit, the number of past periods that missed it."""
    times_tested: tuple[Count, ...] = Field(default=(), exclude_if=lambda times: not times)
    """Likewise, the number that had a row which it is about."""


def next_period_of(plan: ResolvedPlan, data: Data, evidence: Evidence) -> NextPeriod | None:
    """Return the record of a walk forward, or None if the run was none."""
    if (periods := data.periods) is None or (window := data.period) is None:
        return None
    past, allowed = PastPeriods(plan, evidence), allowed_losses(plan, data.domain)
    items = agenda(plan, data.domain)
    start, end = (
        window.text(moment) if window.is_calendar else moment
        for moment in (periods.start, periods.end)
    )
    required = [item.topic for item in items if item.limit is not None]
    return NextPeriod(
        start=start,
        end=end,
        rows=periods.expected_rows,
        rates=tuple(None if np.isnan(loss) else loss for loss in past.losses(items[0].topic)),
        times_missed=tuple(
            int((shortfalls(topic, past.losses(topic), allowed.get(topic, 1.0)) > 0).sum())
            for topic in required
        ),
        times_tested=tuple(int(np.isfinite(past.losses(topic)).sum()) for topic in required),
    )
