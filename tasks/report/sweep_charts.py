"""Draw a sweep as SVG text: what variety and selectivity cost, and the bounds that they give."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator, PercentFormatter

from ..certificate.document import Certificate, Sweep, SweepPoint
from ..certificate.sweep_words import by_selectivity, curve_name, curve_of
from ..claims.route_table import route_of
from .charts import COLOURS, chart, panels, short

_NAMED_COLOURS = COLOURS[:5]
_GREY, _INK = "#c3c8d0", "#1c2430"
_TERM_COLOURS = ("#8fb8e3", COLOURS[1], COLOURS[2])  # as in the report's bar of the bound's terms
_FAR_ABOVE = 1.5  # times the least bound; to show more would flatten the curves that matter
_MOST_BARS = 7


def sweep_charts(certificate: Certificate, sweep: Sweep) -> dict[str, str]:
    """Return, by name, the charts of those axes along which the sweep has several values."""
    by_rule = by_selectivity(sweep)
    by_count = curve_of(sweep, by_rule[0])
    drawn = {}
    if len(by_count) > 1 or len(by_rule) > 1:
        drawn["prices"] = _prices_chart(certificate, by_count, by_rule)
    if len(by_count) > 1:
        drawn["splits"] = _split_count_chart(sweep)
    if len(by_rule) > 1:
        drawn["selectivity"] = _selectivity_chart(by_rule)
    return drawn


def _prices_chart(
    certificate: Certificate, by_count: list[SweepPoint], by_rule: list[SweepPoint]
) -> str:
    """Return what the bound adds to the validation error, along each axis and on one scale."""
    route = route_of(certificate.plan)
    is_free = route.sweeps_for_free(certificate.plan)
    names = ("sampling margin", "price of selectivity", f"price of the {route.subject.title}")
    with panels(2.5, (len(by_count) > 1) + (len(by_rule) > 1)) as (row, svg):
        if len(by_count) > 1:
            points = _spaced(by_count)
            _draw_prices(row[0], points, [f"{point.splits:,}" for point in points], names)
            title = "more splits add no price" if is_free else "the price of each split count"
            row[0].set_title(f"Variety: {title}", loc="left", weight="bold")
            row[0].set_xlabel("splits")
        if len(by_rule) > 1:
            points = _spaced(by_rule)
            _draw_prices(row[-1], points, list(map(_kept, points)), names)
            row[-1].set_title("Selectivity: keeping fewer has a price", loc="left", weight="bold")
            row[-1].set_xlabel(f"members kept, of {points[0].hypotheses:,}")
        row[0].set_ylabel("bound − error")
        row[0].yaxis.set_major_formatter(PercentFormatter(1))
        bars = {bar.get_label(): bar for axes in row for bar in axes.containers}
        row[0].figure.legend(handles=list(bars.values()), loc="outside lower center", ncols=3)
        return svg()


def _draw_prices(
    axes: Axes, points: list[SweepPoint], ticks: list[str], names: Sequence[str]
) -> None:
    places, tops = np.arange(len(points)), np.zeros(len(points))
    terms = (point.terms for point in points)
    parts = np.array([(t.sampling_margin, t.selectivity_price, t.subject_price) for t in terms])
    for sizes, name, colour in zip(parts.T, names, _TERM_COLOURS, strict=True):
        if sizes.any():
            axes.bar(places, sizes, 0.6, bottom=tops, color=colour, label=name)
            tops = tops + sizes
    for place, top in enumerate(tops):
        axes.annotate(f"{top:.2%}", (place, top), (0, 2), textcoords="offset points", ha="center")
    axes.set_xticks(places, ticks)
    axes.set_ylim(0, max(axes.get_ylim()[1], 1.18 * tops.max()))
    axes.xaxis.grid(False)


def _split_count_chart(sweep: Sweep) -> str:
    """Return the bounds by split count. Only the best few curves have a colour and a name."""
    advised = sweep.recommended
    main = curve_of(sweep, advised)
    curves = [curve_of(sweep, point) for point in sweep.runs if point.splits == advised.splits]
    others = sorted((own for own in curves if own != main), key=lambda own: own[-1].bound)
    ceiling = max(_FAR_ABOVE * advised.bound, main[-1].bound, sweep.chosen.bound)
    in_view = [curve for curve in others if any(point.bound <= ceiling for point in curve)]
    named = [main, *in_view][: len(_NAMED_COLOURS)]
    spreads = {point.splits: point.spread for point in main if point.spread}
    shown = [point.bound for point in sweep.runs if point.bound <= ceiling]
    shown += [min(end, ceiling) for spread in spreads.values() for end in spread]
    room = 0.12 * (np.ptp(shown) or max(shown))
    top = max(shown) + room

    with chart(2.9) as (axes, svg):
        for curve, colour in zip(named, _NAMED_COLOURS, strict=False):
            name = ",\n".join(map(short, curve_name(sweep, curve[0]).split(", ")[:3]))
            label = name if len(name) > 40 else name.replace("\n", " ")
            _draw_curve(axes, curve, top, colour, label or "bound", 2.4 if curve is main else 1.2)
        unnamed = in_view[len(named) - 1 :]
        for place, curve in enumerate(unnamed):
            _draw_curve(axes, curve, top, _GREY, None if place else f"{len(unnamed)} more", 0.8)
        if spreads:
            low, high = zip(*spreads.values(), strict=True)
            shade = {"color": COLOURS[0], "alpha": 0.14, "lw": 0, "label": "spread"}
            axes.fill_between(list(spreads), low, high, **shade)
        _mark_points(axes, sweep)
        if above := [point.bound for point in sweep.runs if point.bound > top]:
            label = f"{len(above)} off the chart, up to {max(above):.1%}"
            axes.plot([], [], "^", color=COLOURS[5], label=label)
        counts = [point.splits for point in _spaced(main, 12)]
        axes.set(xscale="log", xlabel="splits", ylabel="bound")
        axes.set_ylim(max(0, min(shown) - room), top)
        axes.set_xticks(counts, [f"{count:,}" for count in counts])
        axes.xaxis.set_minor_locator(NullLocator())
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1), borderaxespad=0.2)
        return svg()


def _draw_curve(
    axes: Axes, curve: list[SweepPoint], top: float, colour: str, label: str | None, width: float
) -> None:
    splits, bounds = [point.splits for point in curve], [point.bound for point in curve]
    axes.plot(splits, bounds, "o-", color=colour, lw=width, ms=2 + width, label=label, zorder=width)
    if above := [point.splits for point in curve if point.bound > top]:
        axes.plot(above, [top] * len(above), "^", color=colour, clip_on=False)


def _mark_points(axes: Axes, sweep: Sweep) -> None:
    advised, chosen = sweep.recommended, sweep.chosen
    marks = [] if advised.meets_limit is False else [(advised, "o", "recommended")]
    if not marks or chosen.number != advised.number:
        marks.append((chosen, "s", "in the bundle"))
    for point, shape, meaning in marks:
        label = f"point {point.number}, {meaning}"
        axes.plot(point.splits, point.bound, shape, ms=11, mfc="none", mec=_INK, label=label)


def _selectivity_chart(by_rule: list[SweepPoint]) -> str:
    """Return the validation error and the bounds, as ever fewer of the members are kept."""
    points = _spaced(by_rule, 12)
    errors = [point.validation_error for point in points]
    alone = [point.uncertified.bound_alone for point in points]
    with chart(2.6) as (axes, svg):
        axes.plot([point.bound for point in points], "o-", color=COLOURS[0], lw=2.4, label="bound")
        if None not in alone:
            label = "alone, uncertified"
            axes.plot(np.array(alone), "o--", color=COLOURS[0], mfc="white", lw=1, label=label)
        axes.plot(errors, "o:", color=COLOURS[5], mfc="white", label="validation error")
        axes.set_xticks(range(len(points)), list(map(_kept, points)))
        axes.set_xlabel(f"members kept, of {points[0].hypotheses:,}")
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
        return svg()


def _kept(point: SweepPoint) -> str:
    kept = "all" if point.selected == point.hypotheses else f"{point.selected:,}"
    return f"{kept}\nbest learner" if point.select == "best-learner" else kept


def _spaced(points: list[SweepPoint], most: int = _MOST_BARS) -> list[SweepPoint]:
    """Return as many of the points as there is room to label, with the first and the last."""
    places = np.linspace(0, len(points) - 1, min(most, len(points))).round().astype(int)
    return [points[place] for place in places]
