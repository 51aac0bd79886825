"""A comparison's report: the verdict, each difference against its limit, and the notices."""

import secrets
import time
from pathlib import Path

from ..report.framed_page import write_framed_page
from .contest import Contest, Difference
from .page_path import page_path

_MOST_DRAWN = 25
_LONGEST_LABEL = 44
_OUTCOMES = {
    "met": "met",
    "looks-worse": "looks worse",
    "too-few-rows": "too few rows",
    "no-rows": "no rows",
}


def report_path(out: Path | None) -> Path:
    """Return where the report will go. Ask before comparing, so that no alias moves first."""
    return page_path(out, "comparisons", f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(3)}")


def with_report(contest: Contest, path: Path) -> Contest:
    """Write the page, with all of the user's text escaped, and return the contest with its path."""
    write_framed_page(
        path,
        Path(__file__).with_name("compare.html.jinja"),
        c=contest,
        chart=_chart(contest, [contest.overall, *contest.slices[:_MOST_DRAWN]]),
        most_drawn=_MOST_DRAWN,
        outcomes=_OUTCOMES,
    )
    return contest.model_copy(update={"report": str(path)})


def _chart(contest: Contest, lines: list[Difference]) -> str:
    from matplotlib.ticker import PercentFormatter

    from ..report.charts import COLOURS, chart, legend_above

    with chart(1.1 + 0.26 * len(lines)) as (axes, svg):
        for is_met, label, colour in ((True, "met", COLOURS[0]), (False, "not met", COLOURS[4])):
            drawn = [
                (at, own.difference, own.bound)
                for at, own in enumerate(lines)
                if own.is_met == is_met and own.rows
            ]
            if drawn:
                places, estimates, bounds = zip(*drawn, strict=True)
                axes.hlines(places, estimates, bounds, color=colour)
                axes.plot(estimates, places, "o", ms=4.5, color=colour, label=label)
                axes.plot(bounds, places, "|", ms=8, color=colour)
        limits = [own.limit for own in lines for _ in range(2)]
        edges = [at + half for at in range(len(lines)) for half in (-0.5, 0.5)]
        axes.plot(limits, edges, "--", lw=1.2, color=COLOURS[5], label="limit")
        axes.set_yticks(range(len(lines)), list(map(_label, lines)))
        axes.set_ylim(len(lines) - 0.5, -0.5)
        better = "left" if contest.side == "upper" else "right"
        axes.set_xlabel(f"difference, from the estimate to the bound ({better} is better)")
        if contest.is_percentage:
            axes.xaxis.set_major_formatter(PercentFormatter(1))
        legend_above(axes, columns=3)
        return svg()


def _label(line: Difference) -> str:
    pairs = (f"{column}: {value or '(missing)'}" for column, value in line.slice.items())
    name = "".join(mark if mark.isprintable() else " " for mark in ", ".join(pairs)) or "overall"
    if len(name) > _LONGEST_LABEL:
        name = f"{name[: _LONGEST_LABEL // 2]}…{name[1 - _LONGEST_LABEL // 2 :]}"
    return f"{name} ({line.rows:,})"
