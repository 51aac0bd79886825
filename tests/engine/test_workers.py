"""Workers that are started ahead of their jobs."""

import multiprocessing
import os
import signal
import subprocess
import sys

import joblib
import pytest

from gibbscert.tasks.training.workers import _in_workers, end_workers, starting_workers


def worker_ids():
    return {child.pid for child in multiprocessing.active_children()}


@pytest.fixture(autouse=True)
def no_workers():
    end_workers()
    yield
    end_workers()


def test_later_jobs_go_to_the_workers_that_were_started_ahead():
    with starting_workers(2, members=20):
        started = worker_ids()
    asked = joblib.delayed(lambda: (os.getpid(), "sklearn.ensemble" in sys.modules))()
    with _in_workers(2, [asked] * 20) as answers:
        ready = dict(answers)
    assert len(started) == 2 and ready.keys() <= started and any(ready.values())


def test_a_failure_meanwhile_leaves_no_worker():
    with pytest.raises(LookupError), starting_workers(2, members=20):
        raise LookupError
    assert not worker_ids()


@pytest.mark.parametrize(("workers", "members"), [(1, 20), (2, 1)])
def test_none_starts_for_work_that_stays_in_this_process(workers, members):
    with starting_workers(workers, members):
        assert not worker_ids()


def test_ctrl_c_does_not_reach_a_worker_that_is_still_starting():
    # In a new process, because the first start also starts the libraries' trackers.
    script = f"""
import multiprocessing, os, time
from gibbscert.tasks.training.workers import starting_workers

with starting_workers(2, members=20):
    for _ in range(50):
        for worker in multiprocessing.active_children():
            os.kill(worker.pid, {signal.SIGINT.value})
        time.sleep(0.01)
    print(len(multiprocessing.active_children()))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "2\n", "")
