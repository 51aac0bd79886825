"""Draw the report's charts as SVG text: members, backtests and claims by slice."""

import io
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator, PercentFormatter

from ...configs.errors import counted
from ..certificate.claim_words import as_title, bound_text, measure_name, slice_rows, slice_values
from ..certificate.document import Certificate
from ..certificate.leaderboard_words import ranking_claim
from ..claims.claim import Claim
from ..claims.evidence import Evidence
from ..routes.selection import counted_members
from .study import PrecisionCurve

COLOURS = ("#1f5fa8", "#d1691f", "#2c8a5b", "#8a4fa8", "#b03a48", "#6b7280")
_MET = COLOURS[0]
_MISSED = COLOURS[4]
_MOST_MODELS = 40
_MOST_DOTS = 300
_MOST_SLICE_CHARTS = 6
_MOST_SLICES = 25

STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "gibbscert",
    "text.parse_math": False,  # a learner's name may hold a dollar sign
    "font.size": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e5e7eb",
    "legend.frameon": False,
}


def members_chart(certificate: Certificate, evidence: Evidence) -> str:
    """Return a chart with a dot for each member's validation error."""
    members = counted_members(certificate.plan, evidence.race)
    learners = (evidence.race.winner,) if evidence.race else certificate.plan.learner
    rate = evidence.members.of(members).rates
    selected = np.isin(members, evidence.selected)
    shown = np.arange(min(len(rate), _MOST_DOTS * len(learners)))
    height = shown % len(learners) + np.random.default_rng(0).uniform(-0.2, 0.2, len(shown))
    with chart(1.2 + 0.45 * len(learners)) as (axes, svg):
        for chosen, label, fill, edge in (
            (False, "not selected", "none", COLOURS[5]),
            (True, "selected", COLOURS[0], COLOURS[0]),
        ):
            if len(dots := shown[selected[shown] == chosen]):
                axes.plot(
                    rate[dots],
                    height[dots],
                    "o",
                    ms=4.5,
                    mfc=fill,
                    mec=edge,
                    alpha=0.7,
                    label=label,
                )
        axes.set_yticks(range(len(learners)), [short(name) for name in learners])
        axes.set_ylim(len(learners) - 0.5, -0.5)
        if np.ptp(rate) == 0:  # or the axis would zoom in on one value
            axes.set_xlim(0, min(1.0, 2 * rate[0] + 0.01))
        axes.set_xlabel("validation error")
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        legend_above(axes, columns=2)
        return svg()


def leaderboard_chart(certificate: Certificate) -> str:
    """Return a chart with a line from each of the best models' estimates to its bound."""
    standings = certificate.leaderboard[:_MOST_MODELS]
    with chart(1.1 + 0.22 * len(standings)) as (axes, svg):
        for may_be_best, label, colour in (
            (True, "may be the best", COLOURS[0]),
            (False, "shown not to be", COLOURS[5]),
        ):
            places = [at for at, model in enumerate(standings) if model.may_be_best == may_be_best]
            estimates = [standings[at].estimate or 0 for at in places]
            bounds = [standings[at].bound for at in places]
            if places:
                axes.hlines(places, estimates, bounds, color=colour)
                axes.plot(estimates, places, "o", ms=4.5, color=colour, label=label)
                axes.plot(bounds, places, "|", ms=8, color=colour)
        axes.set_yticks(range(len(standings)), [short(model.name) for model in standings])
        axes.set_ylim(len(standings) - 0.5, -0.5)
        axes.set_xlabel(f"{ranking_claim(certificate).measure}, from the estimate to the bound")
        if certificate.plan.cost is None:
            axes.xaxis.set_major_formatter(PercentFormatter(1))
        legend_above(axes, columns=2)
        return svg()


def legend_above(axes: Axes, columns: int) -> None:
    """Put the legend above the axes, where it covers no data."""
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=columns, borderaxespad=0)


def label_dates(axes: Axes) -> None:
    """Label the horizontal axis with dates, in a form that is short enough not to overlap."""
    axes.xaxis.set_major_locator(locator := AutoDateLocator())
    axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))


def short(name: str) -> str:
    """Return the name in at most 40 characters, so that a label leaves room for the data."""
    return name if len(name) <= 40 else f"{name[:19]}…{name[-20:]}"


@contextmanager
def chart(height: float) -> Iterator[tuple[Axes, Callable[[], str]]]:
    """Yield axes in the report's style, and a function that returns them as SVG text."""
    with panels(height, 1) as ((axes,), svg):
        yield axes, svg


@contextmanager
def panels(height: float, count: int) -> Iterator[tuple[list[Axes], Callable[[], str]]]:
    """Yield a row of axes that share their vertical scale, and otherwise as `chart` does."""
    with rc_context(STYLE):
        figure = Figure(figsize=(8, height), layout="constrained")

        def svg() -> str:
            text = io.StringIO()
            unsigned = dict.fromkeys(("Creator", "Date", "Format", "Type"))
            figure.savefig(text, format="svg", metadata=unsigned)
            return text.getvalue()[text.getvalue().index("<svg") :]

        yield list(figure.subplots(1, count, sharey=True, squeeze=False)[0]), svg


def backtest_chart(certificate: Certificate) -> str:
    """Return a chart of the bound at each cut in time, and the error in the window after it.

    The last cut is the certificate's own.
    """
    cuts = certificate.backtest
    period = certificate.data.period
    assert period is not None
    bounds = [*(cut.bound for cut in cuts), 0 if certificate.is_withheld else certificate.bound]
    with chart(3.0) as (axes, svg):
        axes.bar(range(len(bounds)), bounds, 0.5, color=COLOURS[0], alpha=0.25, label="bound")
        for is_refuted, label, colour in (
            (False, "error in the next window", COLOURS[0]),
            (True, "the same, where a claim was refuted", COLOURS[4]),
        ):
            if places := [at for at, cut in enumerate(cuts) if bool(cut.refuted) == is_refuted]:
                errors = [cuts[at].later_error or 0 for at in places]
                axes.plot(places, errors, "o", ms=8, color=colour, label=label, clip_on=False)
        periods = [*(cut.period for cut in cuts), period]
        ends = [span.text(span.window_until) for span in periods]
        last = "withheld" if certificate.is_withheld else "this certificate"
        axes.set_xticks(range(len(bounds)), [*ends[:-1], f"{ends[-1]}\n({last})"])
        axes.set_xlabel("end of the validation window")
        axes.set_ylim(bottom=0)
        axes.xaxis.grid(False)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        legend_above(axes, columns=3)
        return svg()


def slice_charts(certificate: Certificate) -> dict[str, str]:
    """Return charts by title: for each column, of its requirements and its error and cost."""
    panels: dict[str, list[Claim]] = defaultdict(list)
    for claim in sorted(certificate.claims, key=lambda claim: claim.limit is None):
        if (
            claim.slice
            and not claim.kind.of_slices
            and (claim.limit is not None or claim.label is None)
        ):
            name = measure_name(claim, certificate.plan)
            panels[f"{as_title(name)}, by {claim.slicing}"].append(claim)
    sizes = certificate.data.slices
    return {
        title: _slice_chart(claims, sizes)
        for title, claims in list(panels.items())[:_MOST_SLICE_CHARTS]
    }


def _slice_chart(claims: list[Claim], sizes: Mapping[str, Mapping[str, int]]) -> str:
    """Return a chart of the worst slices, each with its estimate and a line out to its bound."""
    is_lower = claims[0].side == "lower"
    shown = sorted(claims, key=lambda claim: claim.bound, reverse=not is_lower)[:_MOST_SLICES]
    with chart(1.0 + 0.28 * len(shown)) as (axes, svg):
        for place, claim in enumerate(shown):
            colour = _MISSED if claim.meets_limit is False else _MET
            axes.plot(claim.bound, place, "|", ms=13, mew=2.5, color=colour, clip_on=False)
            if claim.estimate is not None:
                axes.plot([claim.estimate, claim.bound], [place, place], color=colour)
                axes.plot(claim.estimate, place, "o", color=colour, mfc="white", clip_on=False)
        axes.plot([], [], "o", color=_MET, mfc="white", label="estimate")
        axes.plot(
            [], [], "|", ms=11, mew=2.5, color=_MET, label="at least" if is_lower else "at most"
        )
        if (limit := shown[0].limit) is not None:
            axes.axvline(limit, color="#1c2430", linestyle="--", linewidth=1, label="limit")
        names = [
            f"{short(slice_values(claim))} ({counted(slice_rows(claim, sizes), 'row')})"
            for claim in shown
        ]
        axes.set_yticks(range(len(shown)), names)
        axes.set_ylim(len(shown) - 0.5, -0.5)
        axes.set_xlim(0, 1 if is_lower else None)
        if shown[0].measure != "cost":
            axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0 if is_lower else None))
        if len(shown) < len(claims):
            axes.set_xlabel(f"the worst {len(shown)} of {len(claims):,} slices")
        legend_above(axes, columns=3)
        return svg()


def prevalence_chart(curve: PrecisionCurve) -> str:
    """Return a chart of a class's precision against its share, with the certified one marked."""
    claim, stated = curve.claim, curve.stated
    with chart(3.2) as (axes, svg):
        axes.plot(curve.shares, curve.estimates, ":", color=COLOURS[5], label="estimate")
        axes.plot(curve.shares, curve.bounds, color=COLOURS[0], label="at least")
        label = f"certified at {100 * stated:.3g}%: {bound_text(claim)}"
        axes.plot(stated, claim.bound, "o", ms=7, color=COLOURS[1], label=label, clip_on=False)
        axes.set(xscale="log", ylim=(0, 1), ylabel="precision")
        axes.set_xlabel(f"prevalence of {short(str(claim.label))!r}")
        axes.xaxis.set_major_formatter(lambda share, _: f"{100 * share:.10g}%")
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
        axes.xaxis.set_minor_locator(NullLocator())
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        legend_above(axes, columns=3)
        return svg()
