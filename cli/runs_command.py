"""The command `runs`: the timeline of a model or an experiment, or two runs side by side."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..configs.errors import InputError
from .options import Json
from .output import plain, print_json, print_table, say, table_width

if TYPE_CHECKING:
    from ..tasks.tracking.history import PastRun
    from ..tasks.unattended.timeline import Event

_MOST_LINES = 40
_MOST_REASONS = 8
_STYLES = {
    "promoted": "green",
    "missed": "yellow",
    "withheld": "yellow",
    "alarm": "red",
    "failed": "red",
}
_COMPARED_METRICS = (
    "bound",
    "validation_error",
    "sampling_margin",
    "selectivity_price",
    "subject_price",
)


def runs(
    names: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[MODEL | RUN RUN]", help="A registered model, or two runs to compare."
        ),
    ] = None,
    experiment: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only this MLflow experiment.")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The timeline's page; by default, one in the workspace."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Show one timeline of certificates, promotions, looks, audits and failures."""
    names = names or []
    if len(names) > 2:
        raise InputError("Name one model for its timeline, or two runs to compare them.")
    from ..tasks.production.page_path import page_path
    from ..tasks.tracking.events import history_of
    from ..tasks.tracking.history import PastRun, find_run
    from ..tasks.tracking.store import Store
    from ..tasks.unattended.timeline_page import write_timeline
    from ..tasks.workspace import Workspace

    store = Store.open(Workspace())
    if len(names) == 2:
        pair = [PastRun.of(find_run(store, name, experiment)[0]) for name in names]
        if as_json:
            print_json({"runs": [run.model_dump(mode="json") for run in pair]})
        else:
            _compare(*pair)
        return
    model = names[0] if names else None
    past, events = history_of(store, experiment, model)
    subject = model or experiment or "all experiments"
    page = page_path(out, "timelines", subject)
    write_timeline(page, subject, events)
    if as_json:
        print_json(
            {
                "runs": [run.model_dump(mode="json") for run in past],
                "timeline": [event.model_dump(mode="json") for event in events],
                "report": str(page),
            }
        )
    elif events:
        _show(events)
        say(f"\nReport: {page}")
    else:
        say(f"There is no run yet in {subject}.")


def _show(events: list["Event"]) -> None:
    """Print the latest events as a table, and then why those that went wrong did."""
    from ..tasks.unattended.timeline import confidence_note, folded, table_of

    lines = folded(events)
    if (hidden := len(lines) - _MOST_LINES) > 0:
        say(f"  … after {hidden:,} earlier ones, which are in the report and in --json.", "dim")
    lines = lines[-_MOST_LINES:]
    titles, rows = table_of(lines, table_width())
    at = titles.index("outcome")
    styled = ([*row[:at], plain(row[at], _STYLES.get(row[at], "")), *row[at + 1 :]] for row in rows)
    print_table(styled, "<" * len(titles), titles)
    for event in [event for event in lines if event.is_bad_news and event.note][-_MOST_REASONS:]:
        say(f"\n{event.when} {event.outcome.capitalize()}: {event.note}", _STYLES[event.outcome])
    if note := confidence_note(events):
        say(f"\n{note}", "dim")


def _compare(first: "PastRun", second: "PastRun") -> None:
    from ..bounds.rounding import bound_percent
    from ..tasks.certificate.wording import percent

    pair = (first, second)
    rows = []
    for key in _COMPARED_METRICS:
        as_text = bound_percent if key == "bound" else percent
        values = [as_text(run.metrics[key]) if key in run.metrics else "" for run in pair]
        rows.append((key.replace("_", " "), *values))
    for key in sorted(first.params.keys() | second.params.keys()):
        values = [run.params.get(key, "") for run in pair]
        if values[0] != values[1] or key == "subject":
            rows.append((key.replace("_", " "), *(value[:40] for value in values)))
    rows.append(("warnings", *(", ".join(run.warnings) or "none" for run in pair)))
    print_table(rows, "<<<", ("", first.run_id[:8], second.run_id[:8]))
    say(
        "\nA lower bound need not mean a better model, and preferring it is another attempt.", "dim"
    )
