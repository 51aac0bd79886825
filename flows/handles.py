"""Steps as Prefect tasks."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import Any, ClassVar
from uuid import UUID

import httpx
from prefect import Task
from prefect.cache_policies import NO_CACHE
from prefect.runtime import task_run

from ..configs.errors import ServerLost
from ..tasks.running.progress import Progress, Result, Runner, silent

# Not a parameter of the flows, because those must be plain data.
_progress: ContextVar[Progress] = ContextVar("progress", default=silent)


@contextmanager
def watched(progress: Progress) -> Iterator[None]:
    """Show the progress of the flows in this block, and explain a server that goes away."""
    token = _progress.set(progress)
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
        _progress.reset(token)


def without_braces(name: str) -> str:
    """Prefect reads a run's name as a template."""
    return name.replace("{", "(").replace("}", ")")


class PrefectRunner(Runner):
    last_task_run: ClassVar[UUID | None] = None
    """The task run that this process ended last."""

    def __init__(self) -> None:
        super().__init__(_progress.get())

    def call(self, name: str, work: Callable[[], Result]) -> Result:
        results: list[Result] = []

        # No arguments and no result, or Prefect would walk through every table and array.
        def step() -> None:
            try:
                results.append(work())
            finally:
                PrefectRunner.last_task_run = UUID(task_run.id)

        Task(step, name=name, task_run_name=name, cache_policy=NO_CACHE, persist_result=False)()
        return results[0]

    @contextmanager
    def dask_client(self, address: str, workers: int | None) -> Iterator[Any]:
        """Workers get plain functions, so they need neither Prefect's server nor its secret."""
        from ..tasks.training.pools import CONNECT_SECONDS, dask_errors, local_cluster_options

        with ExitStack() as stack:
            with dask_errors(address):
                from prefect_dask.task_runners import DaskTaskRunner

                options = {"timeout": CONNECT_SECONDS, "set_as_default": False}
                where: dict[str, Any] = {"address": address}
                if address == "local":
                    where = {"cluster_kwargs": local_cluster_options(workers)}
                client = stack.enter_context(DaskTaskRunner(**where, client_kwargs=options)).client
            yield client
