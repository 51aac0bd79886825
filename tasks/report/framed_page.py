"""Write a page that is no certificate's report, in the frame and the style that all pages share."""

from pathlib import Path
from typing import Any

from ..certificate.first_screen import templates_in


def write_framed_page(path: Path, template: Path, **values: Any) -> None:
    """Fill in a template that extends `frame.html.jinja`, with all of the user's text escaped."""
    templates = templates_in(template.parent, Path(__file__).parent)
    page = templates.get_template(template.name).render(**values)
    path.write_text(page + "\n", encoding="utf-8")
