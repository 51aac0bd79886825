"""monitor.html: the evidence over time, and the same in words."""

import math
from collections.abc import Mapping
from pathlib import Path

from ...configs.measures import Topic
from ..certificate.claim_words import claim_name, value_text
from ..certificate.document import Certificate
from ..certificate.first_screen import templates_in
from .monitor_memory import Bet, Watch, standing

PAGE = "monitor.html"
MEANING = {
    True: (
        "At some time the model did worse than its bound: the source has drifted, its rows depend "
        "on each other, or the certificate was false. Certify again on recent rows."
    ),
    False: "That proves nothing: a small or a recent change takes more rows to show.",
}
_HIGHEST_SHOWN = 9  # powers of ten


def evidence_text(power: float) -> str:
    """Return evidence, given as a power of ten, as a plain number."""
    if power >= _HIGHEST_SHOWN:
        return f"over {10**_HIGHEST_SHOWN:,}"
    return f"{10**power:,.0f}" if power >= 1 else f"{10**power:.2g}"


def write_page(
    folder: Path,
    model: str,
    certificate: Certificate,
    watch: Watch,
    watched: Mapping[int, tuple[Topic, float, float]],
    refutation: str | None,
) -> Path:
    """Write the monitor's page into the folder, with all of the user's text escaped."""
    top = float(certificate.data.domain.costs(certificate.plan.cost).max())
    claims = []
    for place, (topic, _, share) in watched.items():
        claim = certificate.claims[place]
        bet = watch.bets.get(place, Bet(evidence=math.log10(share)))
        value = topic.kind.estimate(bet.total_loss / bet.steps if bet.steps else None, top)
        claims.append(
            (
                bet.evidence,
                claim_name(claim, certificate.plan),
                claim,
                value_text(claim, value),
                bet.steps,
            )
        )
    is_refuted = bool(watch.alarms or refutation)
    templates = templates_in(Path(__file__).parent, Path(__file__).parents[1] / "report")
    page = templates.get_template("monitor.html.jinja").render(
        model=model,
        c=certificate,
        watch=watch,
        standing=standing(watch, refutation),
        is_refuted=is_refuted,
        meaning=MEANING[is_refuted] if watch.looks or is_refuted else "",
        evidence_text=evidence_text,
        claims=sorted(claims, key=lambda row: (row[1] not in watch.alarms, -row[0])),
        charts=[_evidence_chart(watch), _error_chart(watch, certificate)] if watch.looks else [],
    )
    (folder / PAGE).write_text(page + "\n", encoding="utf-8")
    return folder / PAGE


def _evidence_chart(watch: Watch) -> str:
    from ..report.charts import COLOURS, chart

    rows = [look.rows for look in watch.looks]
    heights = [10 ** min(look.evidence, _HIGHEST_SHOWN) for look in watch.looks]
    with chart(2.8) as (axes, svg):
        axes.plot(rows, heights, "o-", ms=4, color=COLOURS[0], label="against the weakest claim")
        axes.axhline(1 / watch.level, color=COLOURS[4], linestyle="--", label="alarm")
        axes.set(yscale="log", xlabel="rows counted", ylabel="evidence", xlim=(0, 1.03 * rows[-1]))
        axes.yaxis.set_major_formatter(lambda value, _: f"{value:,.10g}")
        axes.yaxis.set_minor_formatter("")
        axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, borderaxespad=0)
        return svg()


def _error_chart(watch: Watch, certificate: Certificate) -> str:
    from matplotlib.ticker import PercentFormatter

    from ..report.charts import COLOURS, chart

    looks = [look for look in watch.looks if look.error is not None]
    with chart(2.4) as (axes, svg):
        rows = [look.rows for look in looks]
        errors = [look.error or 0 for look in looks]
        axes.plot(rows, errors, "o-", ms=4, color=COLOURS[0], label="on each look's new rows")
        axes.axhline(certificate.bound, color=COLOURS[4], linestyle="--", label="bound")
        axes.set(xlabel="rows counted", ylabel="error", xlim=(0, 1.03 * watch.rows))
        axes.set_ylim(0, 1.1 * max(certificate.bound, *errors, 0))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, borderaxespad=0)
        return svg()
