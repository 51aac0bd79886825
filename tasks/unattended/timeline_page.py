"""The page that draws a timeline."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ..report.framed_page import write_framed_page
from .timeline import Event, confidence_note, folded, table_of

_MOST_DRAWN = 150
_MOST_CHARTS = 6
_MOST_TICKS = 5


def write_timeline(path: Path, subject: str, events: Sequence[Event]) -> None:
    """Write the page, with all of the user's text escaped."""
    lines = folded(events)[::-1]
    titles, rows = table_of(lines) if lines else ([], [])
    drawn: dict[str, list[Event]] = {}
    for event in events:
        if event.bound is not None or event.is_bad_news:
            drawn.setdefault(event.experiment, []).append(event)
    latest = sorted(drawn, key=lambda name: drawn[name][-1].at, reverse=True)[:_MOST_CHARTS]
    write_framed_page(
        path,
        Path(__file__).with_name("timeline.html.jinja"),
        subject=subject,
        in_service=[event for event in lines if event.aliases and event.verdict],
        charts={name: _chart(drawn[name][-_MOST_DRAWN:]) for name in latest},
        titles=titles,
        lines=list(zip(lines, rows, strict=True)),
        confidence_note=confidence_note(events),
    )


def _chart(events: Sequence[Event]) -> str:
    """Return a chart with a place for each event, since a burst of them would hide in true time."""
    from matplotlib.ticker import PercentFormatter

    from ..report.charts import COLOURS, chart, legend_above

    blue, orange, green, _, red, grey = COLOURS
    bounds = {
        "promoted": (green, green),
        "certified": (blue, blue),
        "kept": (grey, "white"),
        "missed": (orange, "white"),
    }
    top = 1.2 * max(max(event.bound or 0, event.error or 0) for event in events) or 1
    with chart(3.3) as (axes, svg):

        def mark(label: str, points: Mapping[int, float | None], **style: Any) -> None:
            if known := {at: height for at, height in points.items() if height is not None}:
                axes.plot(
                    list(known), list(known.values()), ls="", label=label, clip_on=False, **style
                )

        def where(*outcomes: str) -> dict[int, Event]:
            return {at: event for at, event in enumerate(events) if event.outcome in outcomes}

        for outcome, (edge, fill) in bounds.items():
            points = {at: event.bound for at, event in where(outcome).items()}
            mark(f"bound, {outcome}", points, marker="s", ms=7, mec=edge, mfc=fill, mew=1.5)
        if looks := where("no alarm", "alarm"):
            watched = {at: look.bound for at, look in looks.items()}
            mark("bound that is watched", watched, marker="_", ms=11, mew=1.5, color=grey)
        errors = {at: event.error for at, event in enumerate(events) if event.outcome != "alarm"}
        mark("error on new rows", errors, marker="o", ms=4, color=blue)
        alarms = {at: event.error or 0 for at, event in where("alarm").items()}
        mark("the same, with an alarm", alarms, marker="o", ms=7, color=red)
        mark("withheld", dict.fromkeys(where("withheld"), 0), marker="x", ms=7, mew=2, color=orange)
        mark("failed", dict.fromkeys(where("failed"), 0), marker="x", ms=7, mew=2, color=red)
        for at, event in where("promoted").items():
            if event.versions and event.bound is not None:
                number = event.versions[0].rpartition("/")[2]
                above = {"xytext": (0, 7), "textcoords": "offset points", "ha": "center"}
                axes.annotate(f"v{number}", (at, event.bound), color=green, **above)
        ticks = range(0, len(events), -(-len(events) // _MOST_TICKS))
        axes.set_xticks(ticks, [_tick(events[at]) for at in ticks])
        axes.set(xlim=(-0.7, len(events) - 0.3), ylim=(0, top), ylabel="error")
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        legend_above(axes, columns=4)
        return svg()


def _tick(event: Event) -> str:
    data = f"\ndata to {event.data_until.partition(' ')[0]}" if event.data_until else ""
    return f"{event.when}{data}"
