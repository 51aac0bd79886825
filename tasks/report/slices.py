"""The report's chart of claims by slice."""

from collections import defaultdict
from collections.abc import Mapping

from matplotlib.ticker import PercentFormatter

from ...configs.errors import counted
from ..certificate.claim_words import measure_name
from ..certificate.document import Certificate
from ..claims.claim import Claim
from .charts import COLOURS, chart, short

_MOST_CHARTS, _MOST_SLICES = 6, 25
_MET, _MISSED = COLOURS[0], COLOURS[4]


def slice_charts(certificate: Certificate) -> dict[str, str]:
    """By title, a chart for each column's requirements, and for its error and cost."""
    panels: dict[str, list[Claim]] = defaultdict(list)
    for claim in sorted(certificate.claims, key=lambda one: one.limit is None):
        if claim.slice and (claim.limit is not None or claim.label is None):
            name = measure_name(claim, certificate.plan)
            panels[f"{name[0].upper()}{name[1:]}, by {', '.join(claim.slice)}"].append(claim)
    sizes = certificate.data.slices
    return {title: _draw(claims, sizes) for title, claims in list(panels.items())[:_MOST_CHARTS]}


def _draw(claims: list[Claim], sizes: Mapping[str, Mapping[str, int]]) -> str:
    """The worst slices, each with its estimate and a line out to its bound."""
    is_lower = claims[0].side == "lower"
    shown = sorted(claims, key=lambda one: one.bound, reverse=not is_lower)[:_MOST_SLICES]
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
            f"{short(value or '(missing)')} ({counted(sizes[column][value], 'row')})"
            for one in shown
            for column, value in (one.slice or {}).items()
        ]
        axes.set_yticks(range(len(shown)), names)
        axes.set_ylim(len(shown) - 0.5, -0.5)
        axes.set_xlim(0, 1 if is_lower else None)
        if shown[0].measure != "cost":
            axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0 if is_lower else None))
        if len(shown) < len(claims):
            axes.set_xlabel(f"the worst {len(shown)} of {len(claims):,} slices")
        axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3, borderaxespad=0)
        return svg()
