"""A Dask cluster, held by prefect-dask."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from ..tasks.training.pools import CLIENT_OPTIONS, OWN_CLUSTER, dask_errors, local_cluster_options


@contextmanager
def prefect_dask_client(address: str, workers: int | None) -> Iterator[Any]:
    """Workers get plain functions, so they need neither Prefect's server nor its secret."""
    with ExitStack() as stack:
        with dask_errors(address):
            from prefect_dask.task_runners import DaskTaskRunner

            where: dict[str, Any] = {"address": address}
            if address == OWN_CLUSTER:
                where = {"cluster_kwargs": local_cluster_options(workers)}
            runner = DaskTaskRunner(**where, client_kwargs=dict(CLIENT_OPTIONS))
            client = stack.enter_context(runner).client
        yield client
