"""Draw a walk forward: each past period's rate, the bound that it would have had, and the next."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter
from numpy.typing import ArrayLike, NDArray

from ...bounds import next_period_bound
from ...configs.measures import Measure
from ..certificate.claim_words import as_title, bound_text, claim_name
from ..certificate.document import Certificate
from ..certificate.period_words import hardest_first, says_nothing
from ..claims.agenda import topic_of
from ..claims.claim import Claim
from ..claims.evidence import Evidence
from ..routes.next_period import PastPeriods
from ..routes.period_series import Series
from .charts import COLOURS, chart, label_dates, legend_above

_MOST_REQUIREMENTS = 3
_MOST_PERIODS = 400


def period_charts(certificate: Certificate, evidence: Evidence) -> dict[str, str]:
    """Return charts by title: of the error, and of the requirements that were hardest to meet."""
    first = certificate.claims[0]
    hardest = [claim for claim, _ in hardest_first(certificate) if claim != first]
    past = PastPeriods(certificate.plan, evidence)
    charts = {}
    for claim in (first, *hardest[:_MOST_REQUIREMENTS]):
        name = claim_name(claim, certificate.plan)
        charts[as_title(name)] = _chart_of(claim, certificate, past)
    return charts


def _chart_of(claim: Claim, certificate: Certificate, past: PastPeriods) -> str:
    plan, data, periods = certificate.plan, certificate.data, certificate.data.periods
    assert periods is not None and data.period is not None
    topic = topic_of(claim, plan, data.domain)
    top = data.domain.highest_cost(plan.cost)
    losses, steps = past.losses(topic), periods.steps[-_MOST_PERIODS:]
    is_calendar = data.period.is_calendar

    def on_axis(times: ArrayLike) -> NDArray:
        return np.asarray(times).astype("datetime64[s]") if is_calendar else np.asarray(times)

    starts, ends = (on_axis([getattr(step, key) for step in steps]) for key in ("start", "end"))
    middles = starts + (ends - starts) / 2
    shown = losses[-len(steps) :]
    rates = _values(topic.kind, shown, top)
    with chart(3.0) as (axes, svg):
        axes.plot(middles, rates, "o-", ms=3.5, lw=1, color=COLOURS[0], label="in each period")
        if not claim.together and not says_nothing(claim, certificate):
            bounds = _earlier_bounds(losses, claim.delta, len(steps))
            if not np.isnan(bounds).all():
                heights = _values(topic.kind, bounds, top)
                axes.hlines(heights, starts, ends, COLOURS[5], label="its bound from those before")
            if (broken := shown > bounds).any():
                style = {"ms": 7, "color": COLOURS[4], "label": "beyond that bound"}
                axes.plot(middles[broken], rates[broken], "o", **style)  # pyright: ignore[reportArgumentType]
        if claim.limit is not None:
            axes.axhline(claim.limit, color="#1c2430", linestyle="--", lw=1, label="limit")
        start, end = on_axis([periods.start, periods.end])
        axes.axvspan(start, end, color=COLOURS[2], alpha=0.12, lw=0)
        if not certificate.is_withheld and not says_nothing(claim, certificate):
            label = f"next period: {bound_text(claim)}"
            axes.plot([start, end], [claim.bound] * 2, color=COLOURS[2], lw=4, label=label)
        _label_axes(axes, topic.kind, is_calendar=is_calendar)
        axes.set_xlabel(str(data.columns.time))
        return svg()


def _earlier_bounds(losses: Series, delta: float, latest: int) -> Series:
    """Return the bound that each of the latest periods would have had, or NaN for too few."""
    bounds = []
    for place in range(len(losses) - latest, len(losses)):
        known = losses[:place][~np.isnan(losses[:place])]
        bound = next_period_bound(known, delta=delta) if len(known) else 1.0
        bounds.append(bound if bound < 1 else np.nan)
    return np.array(bounds)


def _values(measure: Measure, losses: Series, top: float) -> Series:
    return np.array([measure.estimate(loss, top) for loss in losses.tolist()])


def _label_axes(axes: Axes, measure: Measure, *, is_calendar: bool) -> None:
    if is_calendar:
        label_dates(axes)
    if measure.is_percentage:
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    if not measure.higher_is_better:
        axes.set_ylim(0, 1.05 * axes.get_ylim()[1])
    legend_above(axes, columns=4)
