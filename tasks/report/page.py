"""report.html: one self-contained page, with no script and no link to anything outside."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ..certificate import wording
from ..certificate.document import Certificate, Sweep
from ..certificate.evidence import Evidence

_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).parent),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {
    "percent": wording.percent,
    "bound": wording.bound_percent,
    "count": lambda number: f"{number:,}" if isinstance(number, int) else number,
}


def report_html(certificate: Certificate, evidence: Evidence, sweep: Sweep | None) -> str:
    from . import charts

    drawn = {"members": charts.members_chart(certificate, evidence)}
    if sweep and len({point.splits for point in sweep.runs}) > 1:
        drawn["splits"] = charts.split_count_chart(sweep, certificate, evidence)
    if sweep and len({point.select for point in sweep.runs}) > 1:
        drawn["selectivity"] = charts.selectivity_chart(sweep)
    template = _TEMPLATES.get_template("report.html.jinja")
    return template.render(**_summary(certificate), evidence=evidence, sweep=sweep, charts=drawn)


def summary_html(certificate: Certificate) -> str:
    """The report's first screen, which is also what a notebook shows."""
    return _TEMPLATES.get_template("summary.html.jinja").render(**_summary(certificate))


def _summary(certificate: Certificate) -> dict[str, Any]:
    limit = certificate.plan.max_error
    return {
        "c": certificate,
        "words": wording,
        "terms": wording.named_terms(certificate.terms, certificate.subject),
        "limit": limit,
        "axis": max(certificate.bound, limit or 0) * (1.08 if limit else 1),
    }
