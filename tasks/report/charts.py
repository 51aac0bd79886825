"""The report's charts, as SVG text."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import groupby
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, PercentFormatter

from ..certificate.document import Certificate, Sweep, SweepPoint
from ..certificate.sweep_words import curve_name
from ..claims.evidence import Evidence
from ..routes.selection import counted_members

COLOURS = ("#1f5fa8", "#d1691f", "#2c8a5b", "#8a4fa8", "#b03a48", "#6b7280")
_MOST_DOTS = 300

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
    """A dot for each member's validation error."""
    counted = counted_members(certificate.plan, evidence.race)
    learners = (evidence.race.winner,) if evidence.race else certificate.plan.learner
    rate, selected = evidence.members.of(counted).rates, np.isin(counted, evidence.selected)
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
        axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, borderaxespad=0)
        return svg()


def split_count_chart(sweep: Sweep) -> str:
    """A curve of bounds over the split counts, with their spread, for each other setting."""

    def curve(point: SweepPoint) -> str:
        return curve_name(sweep, point)

    with chart(3.8) as (axes, svg):
        for place, (name, points) in enumerate(groupby(sorted(sweep.runs, key=curve), curve)):
            own = sorted(points, key=lambda point: point.splits)
            _draw(axes, [point.splits for point in own], own, short(name) or "bound", place)
            if spreads := {point.splits: point.spread for point in own if point.spread}:
                low, high = zip(*spreads.values(), strict=True)
                shade: dict[str, Any] = {
                    "color": COLOURS[place % len(COLOURS)],
                    "alpha": 0.16,
                    "lw": 0,
                }
                axes.fill_between(list(spreads), low, high, **shade)
        counts = sorted({point.splits for point in sweep.runs})
        _finish(axes, "splits", counts, [f"{count:,}" for count in counts])
        return svg()


def selectivity_chart(sweep: Sweep) -> str:
    """At the largest split count, for the chosen validation share and learners."""
    best = next(point for point in sweep.runs if point.chosen)
    key = (max(point.splits for point in sweep.runs), best.validation, best.learner)
    points = [one for one in sweep.runs if (one.splits, one.validation, one.learner) == key]
    with chart(3.2) as (axes, svg):
        for place, name in enumerate(("lowest errors", "best learner")):
            own = [one for one in points if (one.select == "best-learner") == bool(place)]
            own.sort(key=lambda point: point.selected)
            if own:
                _draw(axes, [one.selected / one.hypotheses for one in own], own, name, place)
        shares = sorted({point.selected / point.hypotheses for point in points})
        label = f"share of the members that is selected, at {key[0]:,} splits"
        _finish(axes, label, shares, [f"{100 * share:.3g}%" for share in shares])
        return svg()


def _draw(axes: Axes, places: list, points: list[SweepPoint], label: str, index: int) -> None:
    colour = COLOURS[index % len(COLOURS)]
    axes.plot(places, [point.bound for point in points], "o-", color=colour, label=label)
    errors = [point.validation_error for point in points]
    axes.plot(places, errors, "o:", color=colour, mfc="white", ms=4)


def _finish(axes: Axes, label: str, ticks: list, names: list[str]) -> None:
    axes.set_xscale("log")
    axes.set_xticks(ticks, names)
    axes.xaxis.set_minor_locator(NullLocator())
    axes.set_xlabel(label)
    axes.set_ylabel("bound (solid), validation error (dotted)")
    axes.set_ylim(bottom=0)
    axes.set_ylim(top=axes.get_ylim()[1] * 1.05)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1))


def short(name: str) -> str:
    """For a label, which must leave room for the data."""
    return name if len(name) <= 40 else f"{name[:19]}…{name[-20:]}"


@contextmanager
def chart(height: float) -> Iterator[tuple[Axes, Callable[[], str]]]:
    """Axes in the report's style, and a function that gives them as SVG."""
    with rc_context(STYLE):
        figure = Figure(figsize=(8, height), layout="constrained")

        def svg() -> str:
            text = io.StringIO()
            unsigned = dict.fromkeys(("Creator", "Date", "Format", "Type"))
            figure.savefig(text, format="svg", metadata=unsigned)
            return text.getvalue()[text.getvalue().index("<svg") :]

        yield figure.subplots(), svg
