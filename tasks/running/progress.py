"""How steps are run and watched. The plain runner calls them; flows make them Prefect tasks."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Protocol, TypeVar

Result = TypeVar("Result")


class Progress(Protocol):
    def __call__(self, step: str, done: int = 0, total: int | None = None) -> None: ...


def silent(step: str, done: int = 0, total: int | None = None) -> None:
    """The progress of a run that nobody watches."""


class Runner:
    def __init__(self, progress: Progress = silent) -> None:
        self.progress = progress

    def step(self, name: str, work: Callable[[], Result]) -> Result:
        self.progress(name)
        return self.call(name, work)

    def call(self, name: str, work: Callable[[], Result]) -> Result:
        return work()

    @contextmanager
    def dask_client(self, address: str, workers: int | None) -> Iterator[Any]:
        from ..training.pools import CONNECT_SECONDS, dask_errors, local_cluster_options

        with dask_errors(address):
            from distributed import Client

            where = local_cluster_options(workers) if address == "local" else {"address": address}
            client = Client(**where, timeout=CONNECT_SECONDS, set_as_default=False)  # pyright: ignore[reportArgumentType]
        with client:
            yield client
