"""Steps as Prefect tasks, which pass each other handles."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any, Generic, TypeVar
from uuid import UUID

import httpx
from prefect import State, Task, get_run_logger
from prefect.cache_policies import NO_CACHE
from prefect.exceptions import MissingContextError
from prefect.runtime import task_run

from ..configs.errors import ServerLost, StoreFailed
from ..tasks.workspace import Progress, silent

Value = TypeVar("Value")

_RETRY_SECONDS = [1.0, 3.0]

# Not a parameter of the flows, because those must be plain data.
progress: ContextVar[Progress] = ContextVar("progress", default=silent)
_announced: ContextVar[list[str] | None] = ContextVar("announced", default=None)
ended_task_runs: list[UUID] = []


class Handle(Generic[Value]):
    """Prefect draws an edge for it, and never walks through the table or the arrays behind it."""

    def __init__(self, value: Value) -> None:
        self.value = value


def step(
    name: str, work: Callable[..., Value], *, talks_to_server: bool = False
) -> Callable[..., Handle[Value]]:
    """Return `work` as a task that takes handles for its arguments, and gives one as its result."""

    def run(*inputs: Any) -> Handle[Value]:
        progress.get()(name)
        try:
            return Handle(
                work(*(value.value if isinstance(value, Handle) else value for value in inputs))
            )
        finally:
            ended_task_runs[:] = [UUID(task_run.id)]

    return Task(
        run,
        name=name,
        description=work.__doc__,
        task_run_name=name,
        cache_policy=NO_CACHE,
        persist_result=False,
        retries=len(_RETRY_SECONDS) if talks_to_server else 0,
        retry_delay_seconds=_RETRY_SECONDS,
        retry_condition_fn=_store_failed,
    )


class TaskRunner:
    """Runs steps as tasks on plain values. Prefect still sees which task made each input."""

    def __init__(self) -> None:
        self._results: list[Handle[Any]] = []

    def __call__(
        self, name: str, work: Callable[..., Value], *inputs: Any, talks_to_server: bool = False
    ) -> Value:
        made = {id(result.value): result for result in self._results if result.value is not None}
        handles = (made.get(id(value)) or Handle(value) for value in inputs)
        self._results.append(step(name, work, talks_to_server=talks_to_server)(*handles))
        return self._results[-1].value


@contextmanager
def watched(watcher: Progress) -> Iterator[None]:
    """Show the progress of the flows in this block, and explain a server that goes away."""
    token = progress.set(watcher)
    try:
        yield
    except (httpx.HTTPError, RuntimeError) as error:
        if not isinstance(error, httpx.HTTPError) and "API" not in str(error):
            raise
        cause = (str(error) or type(error).__name__).splitlines()[0]
        raise ServerLost(
            f"Prefect's server refused us or went away: {cause}. "
            "Check PREFECT_API_URL and PREFECT_API_AUTH_STRING. A bundle that was finished is "
            "kept, at --out or in the workspace's bundles folder."
        ) from None
    finally:
        progress.reset(token)


def announce(line: str) -> None:
    """Say what became of a model in the registry: in Prefect's log, and to any listener."""
    with suppress(MissingContextError):  # the hook of a crashed firing has no run to log to
        get_run_logger().info("%s", line)
    if (lines := _announced.get()) is not None:
        lines.append(line)


@contextmanager
def announcing(lines: list[str]) -> Iterator[None]:
    """Add to `lines` what the flows in this block announce."""
    token = _announced.set(lines)
    try:
        yield
    finally:
        _announced.reset(token)


def without_braces(name: str) -> str:
    """Return a run's name with no braces, which Prefect would read as a template."""
    return name.replace("{", "(").replace("}", ")")


def _store_failed(task: Any, task_run: Any, state: State[Any]) -> bool:
    return isinstance(state.data, StoreFailed)
