"""What a command does around a long run: show its progress, and connect it to the servers."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from datetime import timedelta
from time import monotonic
from typing import TYPE_CHECKING

from rich.console import Console
from rich.progress import BarColumn, SpinnerColumn, TextColumn, TimeElapsedColumn
from rich.progress import Progress as ProgressBar

from .output import complain, say

if TYPE_CHECKING:
    from ..configs.settings import JobSettings
    from ..flows.servers import Server
    from ..tasks.workspace import Progress

_SECONDS_BETWEEN_LINES = 30
_FEWEST_SECONDS = 2  # before a pace means anything


@dataclass
class _Step:
    name: str
    started: float

    def status(self, done: int, total: int | None, now: float) -> str:
        """Return the step's name and count, with the time left at the pace so far."""
        text = f"{self.name} {done:,}/{total:,}" if total else self.name
        spent = now - self.started
        if not total or not 0 < done < total or spent < _FEWEST_SECONDS:
            return text
        return f"{text}, about {timedelta(seconds=round(spent * (total - done) / done))} left"


@contextmanager
def watching() -> Iterator["Progress"]:
    """Yield a function that shows a run's progress on standard error.

    A terminal gets one live line. A log gets a line for each step, and more while a step is long.
    """
    console = Console(stderr=True)
    columns = (SpinnerColumn(), TextColumn("{task.description}"), BarColumn(), TimeElapsedColumn())
    live = ProgressBar(*columns, console=console, transient=True, redirect_stdout=False)
    line = live.add_task("")
    current = _Step("", 0)
    said: set[str] = set()
    last_said = monotonic()

    def watch(step: str, done: int = 0, total: int | None = None) -> None:
        nonlocal line, current, last_said
        now = monotonic()
        if step != current.name or not done:
            live.remove_task(line)
            line = live.add_task(step, total=total)
            current = _Step(step, now)
            text = f"{step} ({total:,}) …" if total and total > 1 else f"{step} …"
        else:
            is_due = now - last_said > _SECONDS_BETWEEN_LINES and done != total
            text = current.status(done, total, now) if is_due else None
        if text and text not in said and not console.is_terminal:
            said.add(text)
            complain(text, "")
            last_said = now
        live.update(line, completed=done, description=current.status(done, total, now))

    with live if console.is_terminal else nullcontext():
        yield watch


def head_start(*, untracked: bool) -> "AbstractContextManager[Server | None]":
    """Return a context that starts Prefect early, for `with_servers`, unless `untracked`."""
    if untracked:
        return nullcontext()
    from ..flows import session

    return session.head_start()


@contextmanager
def with_servers(
    flow_module: str,
    plan: "JobSettings",
    watch: "Progress",
    announced: list[str],
    started: "Server | None" = None,
) -> Iterator[None]:
    """Let the plan's flow run in this block, and add its changes to the registry to `announced`.

    `flow_module` is the module of `flows` to import while Prefect's server starts.
    """
    from ..flows.reporting import reporting_lost_servers
    from ..flows.session import session

    watch("Start Prefect and MLflow")
    with (
        reporting_lost_servers(plan, complain),
        session(preload=f".{flow_module}", started=started),
    ):
        from ..flows.handles import announcing, watched

        with watched(watch), announcing(announced):
            yield


def show_announced(lines: list[str], *, as_json: bool) -> None:
    """Print what became of a model in the registry, on standard error if `as_json`."""
    for line in lines:
        (complain if as_json else say)(line, "bold")
