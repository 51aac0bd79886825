"""The top of the report, which is also what a notebook shows."""

from pathlib import Path
from typing import TYPE_CHECKING

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from . import wording

if TYPE_CHECKING:
    from .document import Certificate


def templates_in(folder: Path) -> Environment:
    """Templates that escape all text, and have the certificate's words and number formats."""
    templates = Environment(
        loader=FileSystemLoader(folder),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals["words"] = wording
    templates.filters |= {
        "percent": wording.percent,
        "bound": wording.bound_percent,
        "count": lambda number: f"{number:,}" if isinstance(number, int) else number,
    }
    return templates


def summary_html(certificate: "Certificate") -> str:
    """A fragment of HTML, with its own style."""
    page = templates_in(Path(__file__).parent).get_template("summary.html.jinja")
    limit = certificate.plan.max_error
    axis = max(certificate.bound, limit or 0) * (1.08 if limit else 1)
    return page.render(
        c=certificate, terms=wording.named_terms(certificate), limit=limit, axis=axis
    )
