"""Where jobs run: in this process, on this machine's cores, or on a Dask cluster."""

import os
import signal
import threading
import time
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from itertools import islice
from typing import Any

from ...configs.errors import GibbscertError, InputError
from ..model.packing import Packed, pickled
from .fitting import Job, Outcome, Workload, run_job

Pool = Callable[[Sequence[Job]], Generator[list[Outcome]]]
"""Yields the jobs' outcomes in order, and holds only a few at a time."""

Connect = Callable[[str, int | None], AbstractContextManager[Any]]
"""From a scheduler's address, or `local` and a number of workers, to a Dask client."""

OWN_CLUSTER = "local"
CLIENT_OPTIONS: dict[str, Any] = {"timeout": 10, "set_as_default": False}


def local_pool(workload: Workload, workers: int | None) -> Pool:
    """One process for each core, unless `workers` says otherwise."""

    def run(jobs: Sequence[Job]) -> Generator[list[Outcome]]:
        import joblib
        from joblib.externals.loky.process_executor import TerminatedWorkerError

        count = min(workers or joblib.cpu_count(), len(jobs))
        if count <= 1:
            yield from (run_job(workload, job) for job in jobs)
            return
        # Processes, because boosting holds the interpreter lock and libsvm shares one generator.
        with joblib.parallel_config("loky", initializer=_follow_parent, initargs=(os.getpid(),)):
            parallel = joblib.Parallel(count, return_as="generator", batch_size=1)  # pyright: ignore[reportArgumentType]
        outcomes: Any = parallel(joblib.delayed(run_job)(workload, job) for job in jobs)
        try:
            for outcome in outcomes:  # noqa: UP028 (`yield from` would close it with a warning)
                yield outcome
        except TerminatedWorkerError:
            raise GibbscertError(
                "A training process died, most often for lack of memory. Try fewer --workers."
            ) from None
        finally:
            with warnings.catch_warnings(action="ignore"):
                outcomes.close()

    return run


def _follow_parent(parent: int) -> None:
    """End this worker when the command is killed, which gives it no chance to tell us."""

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches us too; the command acts on it

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def dask_pool(workload: Workload, client: Any) -> Pool:
    """The workload goes to each worker once."""
    # A task and not `scatter`, whose data is lost for good with the worker that holds it.
    with warnings.catch_warnings(action="ignore"):
        shared = client.submit(Packed.load, pickled(workload), pure=False)

    def run(jobs: Sequence[Job]) -> Generator[list[Outcome]]:
        futures = (client.submit(run_job, shared, job, pure=False) for job in jobs)
        running = deque(islice(futures, 4 * max(2, sum(client.nthreads().values()))))
        try:
            while running:
                running.extend(islice(futures, 1))
                yield running.popleft().result()
        finally:
            client.cancel(list(running))

    return run


def dask_client(address: str, workers: int | None) -> AbstractContextManager[Any]:
    """A `Connect` that needs no Prefect."""
    with dask_errors(address):
        from distributed import Client

        where: Any = (
            local_cluster_options(workers) if address == OWN_CLUSTER else {"address": address}
        )
        return Client(**where, **CLIENT_OPTIONS)


def local_cluster_options(workers: int | None) -> dict[str, Any]:
    """On loopback only."""
    import joblib

    return {
        "n_workers": workers or joblib.cpu_count(),
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }


@contextmanager
def dask_errors(address: str) -> Iterator[None]:
    """Around connecting only: an OSError later on is something else."""
    try:
        yield
    except ImportError:
        raise InputError(
            'Dask is not installed. In the project\'s folder run: pip install ".[dask]"'
        ) from None
    except (OSError, ValueError) as error:
        raise GibbscertError(
            f"Cannot reach the Dask scheduler at {address}: {error}. Start it, or use --dask local."
        ) from None
