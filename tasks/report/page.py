"""Render report.html: one self-contained page, with no script and no link to outside."""

from collections.abc import Mapping
from pathlib import Path

from ..certificate import race_words, sweep_tables, sweep_words
from ..certificate.document import Certificate, Sweep
from ..certificate.first_screen import summary_html, templates_in
from ..claims.evidence import Evidence
from ..claims.route_table import route_of
from ..splits.schemes import scheme_of
from . import study


def report_html(
    certificate: Certificate,
    evidence: Evidence,
    sweep: Sweep | None,
    seal: Mapping[str, str] | None = None,
) -> str:
    """Return the page for a reviewer. All of the user's text in it is escaped."""
    from . import charts  # Matplotlib is slow to import, and not every importer draws
    from .period_charts import period_charts
    from .sweep_charts import sweep_charts

    drawn = {}
    # A sweep, the members and the slices are all drawn against their bounds.
    shows_bounds = not certificate.is_withheld
    sweep = sweep if shows_bounds else None
    if certificate.backtest:
        drawn["backtest"] = charts.backtest_chart(certificate)
    if certificate.leaderboard and shows_bounds:
        drawn["leaderboard"] = charts.leaderboard_chart(certificate)
    elif certificate.hypotheses != 1 and shows_bounds:
        drawn["members"] = charts.members_chart(certificate, evidence)
    if sweep:
        drawn |= sweep_charts(certificate, sweep)
    if curve := study.precision_curve(certificate, evidence):
        drawn["prevalence"] = charts.prevalence_chart(curve)
    page = templates_in(Path(__file__).parent).get_template("report.html.jinja")
    return page.render(
        c=certificate,
        race_words=race_words,
        sweep_tables=sweep_tables,
        sweep_words=sweep_words,
        summary=summary_html(certificate, seal),
        route=route_of(certificate.plan),
        scheme=scheme_of(certificate.plan),
        evidence=evidence,
        sweep=sweep,
        charts=drawn,
        intervals=study.intervals(certificate, evidence),
        methods=study.methods_paragraph(certificate, evidence),
        period_charts=period_charts(certificate, evidence) if certificate.next_period else {},
        slice_charts=charts.slice_charts(certificate) if shows_bounds else {},
    )
