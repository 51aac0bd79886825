"""Where jobs run: in this process, on this machine's cores, or on a Dask cluster.

Workers get plain functions, and need neither Prefect nor MLflow.
"""

import gc
import logging
import os
import signal
import sys
import threading
import time
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from importlib import import_module
from itertools import islice
from multiprocessing import resource_tracker
from typing import Any

import joblib
from joblib.externals.loky import get_reusable_executor
from joblib.externals.loky.process_executor import TerminatedWorkerError

from ...configs.errors import GibbscertError, InputError
from ..models.packing import Packed, pickled
from .jobs import Job, TrainedMember, Workload, run_job

Pool = Callable[[Sequence[Job]], Generator[list[TrainedMember]]]
"""Yields the jobs' outcomes in order, and holds only a few at a time."""


def local_pool(workload: Workload, workers: int | None) -> Pool:
    """Return a pool with one process for each core, unless `workers` says otherwise."""

    def run(jobs: Sequence[Job]) -> Generator[list[TrainedMember]]:
        count = min(workers or joblib.cpu_count(), len(jobs))
        if count <= 1:
            yield from (run_job(workload, job) for job in jobs)
            return
        with _in_workers(count, (joblib.delayed(run_job)(workload, job) for job in jobs)) as done:
            for outcome in done:  # noqa: UP028 (`yield from` would close it with a warning)
                yield outcome

    return run


@contextmanager
def starting_workers(workers: int | None, members: int) -> Iterator[None]:
    """Start the workers for this many members during the block, as their imports take seconds."""
    count = min(workers or joblib.cpu_count(), members)
    if count <= 1:
        yield
        return
    with _in_workers(count, [joblib.delayed(_import_libraries)()] * count) as done:
        yield
        list(done)


@contextmanager
def _in_workers(count: int, calls: Iterable[Any]) -> Iterator[Iterator[Any]]:
    """Start the calls, and yield their results in order. Leaving early cancels the rest."""
    # Processes, because boosting holds the interpreter lock and libsvm shares one generator.
    # A fixed number of threads lets joblib keep its workers when `count` changes.
    with joblib.parallel_config(
        "loky", inner_max_num_threads=1, initializer=_set_up_worker, initargs=(os.getpid(),)
    ):
        parallel = joblib.Parallel(count, return_as="generator", batch_size=1)  # pyright: ignore[reportArgumentType]
    results: Any = None
    try:
        with _ctrl_c_held_back():
            results = parallel(calls)
        yield results
    except TerminatedWorkerError:
        raise GibbscertError(
            "A training process died, most often for lack of memory. Try fewer --workers."
        ) from None
    finally:
        if results is not None:
            with warnings.catch_warnings(action="ignore"):
                results.close()


@contextmanager
def _ctrl_c_held_back() -> Iterator[None]:
    """Have the processes that start in this block inherit a mask against Ctrl-C.

    A worker can only ignore it once Python is up, and until then it would print a traceback.
    """
    if sys.platform == "win32":  # it has no masks
        yield
        return
    resource_tracker.ensure_running()  # which lifts the mask if it starts later
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _import_libraries() -> None:
    import_module("skops.io")  # which imports all of scikit-learn


def end_workers() -> None:
    """End this machine's worker processes now.

    Idle ones wait five minutes for more, and a child process cannot end before they do.
    """
    get_reusable_executor().shutdown()


def _set_up_worker(parent: int) -> None:
    """Ready a new worker, and have it end if the command is killed with no chance to tell it."""
    gc.set_threshold(100_000)  # imports and saving make millions of objects, and little garbage
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches us too; the command acts on it

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


_OWN_CLUSTER = "local"


@contextmanager
def dask_pool(workload: Workload, address: str, workers: int | None) -> Iterator[Pool]:
    """Yield a pool on the Dask cluster at `address`. The workload goes to each worker once."""
    with ExitStack() as stack:
        client = _connect(address, workers, stack)
        _require_package(client, address)
        # A task and not `scatter`, whose data is lost for good with the worker that holds it.
        with warnings.catch_warnings(action="ignore"):
            shared = client.submit(Packed.load, pickled(workload), pure=False)

        def run(jobs: Sequence[Job]) -> Generator[list[TrainedMember]]:
            futures = (client.submit(run_job, shared, job, pure=False) for job in jobs)
            running = deque(islice(futures, 4 * max(2, sum(client.nthreads().values()))))
            try:
                while running:
                    running.extend(islice(futures, 1))
                    yield running.popleft().result()
            finally:
                client.cancel(list(running))

        yield run


def _connect(address: str, workers: int | None, stack: ExitStack) -> Any:
    """Return a client of our own. Prefect's task runner would take any default one."""
    try:
        from distributed import Client, LocalCluster

        where: Any = address
        if address == _OWN_CLUSTER:
            loopback: Any = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
            count = workers or joblib.cpu_count()
            # Silenced, since a worker whose heartbeat meets the closing scheduler logs a traceback.
            cluster = LocalCluster(
                n_workers=count, threads_per_worker=1, silence_logs=logging.CRITICAL, **loopback
            )
            where = stack.enter_context(cluster)
        return stack.enter_context(Client(where, timeout=10, set_as_default=False))
    except ImportError:
        raise InputError(
            'Dask is not installed. In the project\'s folder run: pip install ".[dask]"'
        ) from None
    except (OSError, ValueError) as error:
        raise GibbscertError(
            f"Cannot reach the Dask scheduler at {address}: {error}. Start it, or use --dask local."
        ) from None


def _require_package(client: Any, address: str) -> None:
    """Raise unless the workers have gibbscert, and the scheduler too, which unpickles each task."""

    def has_package() -> bool:  # nested, so that it travels as code and not as a name to import
        from importlib.util import find_spec

        return bool(find_spec("gibbscert") and find_spec("gibbscert.tasks"))

    found = {"the scheduler": client.run_on_scheduler(has_package)}
    found |= {f"the worker {name}": has for name, has in client.run(has_package).items()}
    if lacking := [name for name, has in found.items() if not has]:
        raise GibbscertError(
            f"In the Dask cluster at {address}, {lacking[0]} lacks gibbscert. Install the same "
            "version on the scheduler and on every worker, or use --dask local."
        )
