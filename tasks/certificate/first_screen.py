"""The top of the report, which is also what a notebook shows."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from . import (
    advice,
    assumption_words,
    changed_answers_words,
    claim_words,
    leaderboard_words,
    period_words,
    route_words,
    slice_tables,
    wording,
)

if TYPE_CHECKING:
    from .document import Certificate


def templates_in(*folders: Path) -> Environment:
    """Return templates that escape all text, and know the certificate's words and formats."""
    templates = Environment(
        loader=FileSystemLoader([*folders, Path(__file__).parent]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals.update(
        words=wording,
        advice=advice,
        assumption_words=assumption_words,
        slice_tables=slice_tables,
        changed_answers_words=changed_answers_words,
        claim_words=claim_words,
        leaderboard_words=leaderboard_words,
        period_words=period_words,
        route_words=route_words,
    )
    templates.filters |= {
        "percent": wording.percent,
        "bound": wording.bound_percent,
        "count": lambda number: f"{number:,}" if isinstance(number, int) else number,
    }
    return templates


def summary_html(certificate: "Certificate", seal: Mapping[str, str] | None = None) -> str:
    """Return a fragment of HTML, with its own style.

    `seal` says when it was issued, and by whom.
    """
    page = templates_in(Path(__file__).parent).get_template("summary.html.jinja")
    return page.render(c=certificate, seal=seal or {})
