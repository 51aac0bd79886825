"""One line of a timeline, and how several are put into a table."""

import math
from collections.abc import Sequence
from datetime import datetime
from itertools import groupby
from typing import Literal

from ...bounds.rounding import bound_percent
from ...configs.errors import counted
from ...configs.record import Record
from ..certificate.wording import history_note, percent

Job = Literal["certify", "sweep", "compare", "monitor", "audit", "job"]
"""The last is for a firing that was killed, or whose plan could not be read."""
_QUIET = ("no alarm", "passed")
_FIRST_SPARED = ("verdict", "job", "learner", "run", "data")


class Event(Record, frozen=True):
    """One thing that happened to a model or in an experiment. What does not apply is None."""

    at: datetime
    experiment: str
    run_id: str
    job: Job
    outcome: str
    """Such as promoted, kept, certified, missed, withheld, unchanged, no alarm, alarm or failed."""
    note: str = ""
    data: str | None = None
    data_from: str | None = None
    data_until: str | None = None
    rows: int | None = None
    learner: str | None = None
    verdict: str | None = None
    confidence: float | None = None
    bound: float | None = None
    """On the error. A look has that of the certificate which it watches."""
    error: float | None = None
    """On the new rows of a look, or in a certified period once that is over."""
    versions: tuple[str, ...] = ()
    """Each as NAME/VERSION."""
    aliases: tuple[str, ...] = ()
    """Those that the versions have now."""
    warnings: tuple[str, ...] = ()

    @property
    def when(self) -> str:
        """Its time, on this machine's clock."""
        return f"{self.at.astimezone():%Y-%m-%d %H:%M}"

    @property
    def is_bad_news(self) -> bool:
        """Whether somebody should look into it."""
        return self.outcome in ("missed", "withheld", "alarm", "failed")


def folded(events: Sequence[Event]) -> list[Event]:
    """Return the events, with each run of like ones in which nothing happened as one."""

    def likeness(event: Event) -> object:
        if event.job == "monitor" and (event.outcome in _QUIET or not event.note):
            return event.run_id, event.outcome, bool(event.note)
        return (event.job, event.experiment) if event.outcome in _QUIET else id(event)

    return [_as_one(list(alike)) for _, alike in groupby(events, likeness)]


def table_of(events: Sequence[Event], width: float = math.inf) -> tuple[list[str], list[list[str]]]:
    """Return the titles and the cells of a table, without the columns that would tell nothing.

    Those that tell the least are left out too, if a line would have over `width` characters.
    """
    has_several = len({event.experiment for event in events}) > 1
    rows = [
        {
            "time": event.when,
            "experiment": event.experiment if has_several else "",
            "run": event.run_id[:8],
            "job": event.job,
            "outcome": event.outcome,
            "version": " @".join([", ".join(event.versions), *event.aliases]),
            "data": _data_text(event),
            "learner": event.learner or "",
            "verdict": event.verdict or "",
            "bound": "" if event.bound is None else bound_percent(event.bound),
            "error": "" if event.error is None else percent(event.error),
            "remarks": ", ".join(event.warnings),
        }
        for event in events
    ]
    titles = [title for title in rows[0] if any(row[title] for row in rows)]
    widths = {title: 2 + max(len(title), *(len(row[title]) for row in rows)) for title in titles}
    for spared in _FIRST_SPARED:
        if sum(widths[title] for title in titles) > width and spared in titles:
            titles.remove(spared)
    return titles, [[row[title] for title in titles] for row in rows]


def confidence_note(events: Sequence[Event]) -> str | None:
    """Say how many of the timeline's certificates may be false, if it has any."""
    confidences = [event.confidence for event in events if event.confidence is not None]
    return history_note(confidences) if confidences else None


def _data_text(event: Event) -> str:
    if event.data_from is None or event.data_until is None:
        return event.data or ("" if event.rows is None else counted(event.rows, "row"))
    # A time of day would crowd the table, and --json has it.
    return " to ".join(time.partition(" ")[0] for time in (event.data_from, event.data_until))


def _as_one(alike: list[Event]) -> Event:
    first, last = alike[0], alike[-1]
    if len(alike) == 1:
        return last
    if last.job != "monitor":
        all_of = {"warnings": (counted(len(alike), last.job),), "versions": (), "aliases": ()}
        return last.model_copy(update=all_of | {"run_id": "", "note": ""})
    rated = [(look.error, look.rows or 0) for look in alike if look.error is not None]
    rows = sum(rows for _, rows in rated)
    together = {
        "data_from": first.data_from,
        "rows": sum(look.rows or 0 for look in alike),
        "error": sum(error * own for error, own in rated) / rows if rows else None,
        "warnings": (counted(len(alike), "look"),),
    }
    return last.model_copy(update=together)
