"""Draw a monitor: each claim's rate over the data's own dates, and the evidence at each look."""

from collections.abc import Sequence

import numpy as np
from matplotlib.ticker import PercentFormatter

from ..certificate.claim_words import as_title, bound_text, claim_name
from ..certificate.document import Certificate
from ..claims.claim import Claim
from ..report.charts import COLOURS, chart, label_dates, legend_above
from .monitor_memory import Stretch, Watch
from .stretches import joined

_MOST_CHARTS = 8
_FEWEST_UNITS = 50  # in a point, or else chance would hide the trend


def rate_charts(certificate: Certificate, watch: Watch, claims: Sequence[Claim]) -> dict[str, str]:
    """Return charts by title, for the first few of these claims that have any rows."""
    charts = {}
    for claim in claims:
        if len(charts) == _MOST_CHARTS:
            break
        place = certificate.claims.index(claim)
        if points := _points(watch.stretches, place):
            name = claim_name(claim, certificate.plan)
            charts[as_title(name)] = _rate_chart(certificate, watch, place, points)
    return charts


def evidence_chart(watch: Watch, highest_power: int) -> str:
    """Return a chart of the evidence against the weakest claim, at each look."""
    rows = [look.rows for look in watch.looks]
    heights = [10 ** min(look.evidence, highest_power) for look in watch.looks]
    with chart(2.4) as (axes, svg):
        axes.plot(rows, heights, "o-", ms=4, color=COLOURS[0], label="against the weakest claim")
        axes.axhline(1 / watch.level, color=COLOURS[4], linestyle="--", label="alarm")
        axes.set(yscale="log", xlabel="rows counted", ylabel="evidence", xlim=(0, 1.03 * rows[-1]))
        axes.yaxis.set_major_formatter(lambda value, _: f"{value:,.10g}")
        axes.yaxis.set_minor_formatter("")
        legend_above(axes, columns=2)
        return svg()


def _points(stretches: Sequence[Stretch], place: int) -> list[Stretch]:
    """Return the claim's stretches, with neighbours joined until each has enough units."""
    points: list[Stretch] = []
    for stretch in stretches:
        if not stretch.totals.get(place, (0,))[0]:
            continue
        own = stretch.model_copy(update={"totals": {place: stretch.totals[place]}})
        if points and points[-1].totals[place][0] < _FEWEST_UNITS:
            own = joined([points.pop(), own])
        points.append(own)
    if len(points) > 1 and points[-1].totals[place][0] < _FEWEST_UNITS / 2:
        points[-2:] = [joined(points[-2:])]
    return points


def _rate_chart(certificate: Certificate, watch: Watch, place: int, points: list[Stretch]) -> str:
    claim, period = certificate.claims[place], certificate.data.period
    top = certificate.data.domain.highest_cost(certificate.plan.cost)
    losses = np.array([loss / units for units, loss in (own.totals[place] for own in points)])
    rates = np.array([claim.kind.estimate(loss, top) for loss in losses.tolist()])
    is_beyond = losses > claim.kind.loss_at(claim.bound, top)
    middles = np.array([(own.start + own.end) / 2 for own in points])
    # All of the page's charts share one span, so that they can be read against each other.
    span = np.array([watch.stretches[0].start, max(own.end for own in watch.stretches)])
    with chart(1.9) as (axes, svg):
        if watch.has_times and period and period.is_calendar:
            middles, span = middles.astype("datetime64[s]"), span.astype("datetime64[s]")
            label_dates(axes)
        label = f"certified: {bound_text(claim)}"
        axes.plot(span, [claim.bound] * 2, "--", color=COLOURS[4], lw=1.2, label=label)
        axes.plot(middles, rates, "o-", ms=3.5, lw=1, color=COLOURS[0], clip_on=False)
        if is_beyond.any():
            style = {"ms": 5, "color": COLOURS[4], "clip_on": False, "label": "beyond that"}
            axes.plot(middles[is_beyond], rates[is_beyond], "o", **style)  # pyright: ignore[reportArgumentType]
        axes.set_xlabel(str(certificate.data.columns.time) if watch.has_times else "rows counted")
        highest = 1 if claim.kind.higher_is_better else 1.1 * max(claim.bound, *rates)
        axes.set_ylim(0, highest or 1)
        if claim.kind.is_percentage:
            axes.yaxis.set_major_formatter(PercentFormatter(1))
        legend_above(axes, columns=2)
        return svg()
