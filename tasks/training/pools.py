"""Where jobs run: in this process, or on this machine's cores."""

import os
import signal
import threading
import time
import warnings
from collections.abc import Callable, Generator, Sequence
from typing import Any

from ...configs.errors import GibbscertError
from .fitting import Job, Outcome, Workload, run_job

Pool = Callable[[Sequence[Job]], Generator[list[Outcome]]]
"""Yields the jobs' outcomes in order, and holds only a few at a time."""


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


def end_workers() -> None:
    """Idle ones wait five minutes for more, and a child process cannot end before they do."""
    from joblib.externals.loky import get_reusable_executor

    get_reusable_executor().shutdown()


def _follow_parent(parent: int) -> None:
    """End this worker when the command is killed, which gives it no chance to tell us."""

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches us too; the command acts on it

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
