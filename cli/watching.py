"""What a long run is doing, and how long that will take, on standard error."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from time import monotonic
from typing import TYPE_CHECKING

from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

from .output import complain

if TYPE_CHECKING:
    from ..tasks.running.progress import Progress as Watcher

_SECONDS_BETWEEN_LINES = 30
_FEWEST_SECONDS = 2  # before a pace means anything


@dataclass
class Step:
    name: str
    started: float

    def status(self, done: int, total: int | None, now: float) -> str:
        """With the time left at the pace so far."""
        text, spent = f"{self.name} {done:,}/{total:,}" if total else self.name, now - self.started
        if not total or not 0 < done < total or spent < _FEWEST_SECONDS:
            return text
        return f"{text}, about {timedelta(seconds=round(spent * (total - done) / done))} left"


@contextmanager
def watching() -> Iterator["Watcher"]:
    """A live line in a terminal. A log gets a line for each step, and more while one is long."""
    console = Console(stderr=True)
    columns = (SpinnerColumn(), TextColumn("{task.description}"), BarColumn(), TimeElapsedColumn())
    live = Progress(*columns, console=console, transient=True, redirect_stdout=False)
    line, current, said, last_said = live.add_task(""), Step("", 0), set(), monotonic()

    def watch(step: str, done: int = 0, total: int | None = None) -> None:
        nonlocal line, current, last_said
        now = monotonic()
        if step != current.name or not done:
            live.remove_task(line)
            line, current = live.add_task(step, total=total), Step(step, now)
            text = f"{step} ({total:,}) …" if total and total > 1 else f"{step} …"
        else:
            is_due = now - last_said > _SECONDS_BETWEEN_LINES and done != total
            text = current.status(done, total, now) if is_due else None
        if text and text not in said and not console.is_terminal:
            said.add(text)
            complain(text, "")
            last_said = now
        live.update(line, completed=done, description=current.status(done, total, now))

    if console.is_terminal:
        with live:
            yield watch
    else:
        yield watch
