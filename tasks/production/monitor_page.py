"""monitor.html: the evidence over time, and the same in words."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...configs.measures import Topic
from ..certificate.claim_words import claim_name, value_text
from ..certificate.document import Certificate
from ..pipeline.period_outcome import deciding_claims
from ..report.framed_page import write_framed_page
from .alarm_words import standing, worst_first
from .monitor_memory import Bet, Watch
from .period_monitor import is_judged, outcomes_so_far, period_standing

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
    from .monitor_charts import evidence_chart, rate_charts  # Matplotlib is slow to import

    top = certificate.data.domain.highest_cost(certificate.plan.cost)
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
    alarms = list(worst_first(certificate, watch))
    rank = {name: place for place, name in enumerate(alarms)}
    claims.sort(key=lambda row: (rank.get(row[1], len(rank)), -row[0]))
    return _write(
        folder,
        "monitor.html.jinja",
        model=model,
        c=certificate,
        watch=watch,
        standing=standing(certificate, watch, refutation),
        is_refuted=is_refuted,
        meaning=MEANING[is_refuted] if watch.looks or is_refuted else "",
        evidence_text=evidence_text,
        claims=claims,
        rate_charts=rate_charts(certificate, watch, [claim for _, _, claim, _, _ in claims]),
        evidence_chart=watch.looks and evidence_chart(watch, _HIGHEST_SHOWN),
    )


def write_period_page(
    folder: Path, model: str, certificate: Certificate, watch: Watch, refutation: str | None
) -> Path:
    """Write the page of a monitor of one period, with all of the user's text escaped."""
    from .monitor_charts import rate_charts

    deciding = deciding_claims(certificate)
    outcomes = outcomes_so_far(certificate, watch)
    outcomes.sort(key=lambda own: (own.claim not in deciding, own.holds))
    return _write(
        folder,
        "period_monitor.html.jinja",
        model=model,
        c=certificate,
        watch=watch,
        standing=period_standing(certificate, watch, refutation),
        is_refuted=bool(watch.alarms or refutation),
        outcomes=outcomes,
        rate_charts=rate_charts(certificate, watch, [own.claim for own in outcomes]),
        deciding=deciding,
        has_held=is_judged(certificate, watch) and not watch.alarms,
    )


def _write(folder: Path, template: str, **values: Any) -> Path:
    write_framed_page(folder / PAGE, Path(__file__).with_name(template), **values)
    return folder / PAGE
