"""Whether the periods that a certificate records can have come from its plan."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from ...configs.limits import MAX_ROWS
from ..certificate.document import Certificate
from ..claims.agenda import allowed_losses
from ..claims.evidence import Evidence
from ..routes.next_period import PastPeriods
from ..routes.period_series import worst_shortfalls
from ..splits.periods import DAY, Periods, extent, lag_for, moved


def period_misfits(certificate: Certificate) -> Iterator[str]:
    """Yield a sentence if the past periods, or the certified one, are not the plan's."""
    plan, data, periods = certificate.plan, certificate.data, certificate.data.periods
    if {periods is not None, certificate.next_period is not None} != {plan.is_of_next_period}:
        yield "The plan and the certificate do not agree on whether the run walked forward."
    if periods is None or data.period is None or plan.period is None:
        return
    lag, steps = lag_for(plan.period, extent(plan.gap or 0.0)), periods.steps
    start, end = moved(
        periods.labels_end, plan.period, lag * (periods.skipped + 1) + np.array([-1, 0])
    )
    stated = (periods.length, periods.lag, periods.start, periods.end)
    is_near = periods.skipped * extent(plan.period) < 7 * DAY and periods.slack <= extent(
        plan.period
    )
    if stated != (plan.period, lag, start, end) or not is_near:
        yield "The certified period is not the one that the plan puts after the labels' end."
    elif (
        len(steps) != plan.splits
        or not steps[-1].start <= data.period.window_until < steps[-1].end == periods.labels_end
        or (steps[0].first, steps[-1].first + steps[-1].rows) != (plan.reserved, data.rows)
        or not _follow_each_other(periods)
    ):
        yield "The past periods do not follow each other up to the labels' end."


def rule_misfits(certificate: Certificate, evidence: Evidence) -> Iterator[str]:
    """Yield a sentence if a searched rule is said to pass in a period whose counts it misses."""
    if (choice := evidence.choice) is None or not choice.by_period:
        return
    past = PastPeriods(certificate.plan, evidence)
    allowed = allowed_losses(certificate.plan, certificate.data.domain)
    is_said_to_pass = np.array(choice.by_period) >= max(choice.passed, 1)
    losses = {topic: past.losses(topic) for topic in allowed}
    if not allowed or (worst_shortfalls(losses, allowed)[is_said_to_pass] > 0).any():
        yield "The kept rule is said to meet the limits in a period whose counts miss them."


def _follow_each_other(periods: Periods) -> bool:
    """Return whether each has the right length, and ends a whole number of lags before the last."""
    steps, length, lag = periods.steps, periods.length, periods.lag
    most = 2 * (periods.labels_end - steps[0].end) / (lag * extent(length))
    back = -lag * np.arange(int(np.clip(most, 0, MAX_ROWS)) + 1)
    starts, ends = (moved(periods.labels_end, length, back - by).tolist() for by in (1, 0))
    return (
        {(step.start, step.end) for step in steps} <= set(zip(starts, ends, strict=True))
        and all(step.trained <= step.first for step in steps)
        and all(
            one.end < later.end and one.first + one.rows <= later.trained
            for one, later in pairwise(steps)
        )
    )
