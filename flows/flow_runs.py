"""Name Prefect's flow runs, tie them to MLflow's runs, and leave none open with no process.

Each run in progress has a note in the workspace. If its command is killed, the next command finds
the note and closes the run in both stores.
"""

import json
import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple
from uuid import UUID

from prefect.client.orchestration import get_client
from prefect.client.schemas import filters
from prefect.client.schemas.objects import StateType
from prefect.events.worker import EventsWorker
from prefect.exceptions import ObjectNotFound
from prefect.logging.handlers import APILogWorker
from prefect.runtime import flow_run
from prefect.states import Crashed

from ..configs.errors import GibbscertError
from ..configs.record import digest
from ..configs.settings import JobSettings
from ..configs.source import source_name
from ..tasks.addresses import named_store
from ..tasks.tracking.job_notes import note_failure
from ..tasks.tracking.run_fields import OWNER, TARGET
from ..tasks.tracking.store import Store
from ..tasks.tracking.tracker import end_runs_of
from ..tasks.unattended.decision import Decision, failure
from ..tasks.unattended.timeline import Job
from ..tasks.workspace import Workspace
from .handles import announce, ended_task_runs, without_braces
from .reporting import reported

_KILLED = "The process was killed."
_SEND_SECONDS = 3
_STORE_SECONDS = 10


def run_name(verb: str, subject_of: Callable[[Any], object]) -> Callable[[], str]:
    """Return a `flow_run_name` that names a flow's runs as in "audit churn@live".

    The second word is the last part of `subject_of(plan)`, or of the plan's file if one was given.
    """

    def name() -> str:
        plan = flow_run.parameters["plan"]
        subject = plan if isinstance(plan, str) else subject_of(plan)
        return without_braces(f"{verb} {source_name(str(subject))}")

    return name


class Tracking(NamedTuple):
    """What a job needs to leave its record."""

    store: Store
    tags: dict[str, str]
    """They tie a run in MLflow to this job."""
    decisions: list[Decision]
    """The job adds its own, the main one last."""


@contextmanager
def tracked(plan: JobSettings, job: Job = "job") -> Iterator[Tracking]:
    """Track a job, and afterwards send word of what it decided. An error in the block is a failure.

    Runs that killed commands left open are closed before the block, and its own are after it.
    """
    workspace, experiment = Workspace(), plan.experiment
    owner = secrets.token_hex(8)
    tags = {OWNER: owner}
    if flow_run.id:
        tags["prefect.flow_run_id"] = flow_run.id
    if plan.model_name:
        tags[TARGET] = plan.model_name
    note = {"experiment": experiment, "store": digest(named_store()), "flow_run": flow_run.id}
    with reported(plan, announce) as decisions, workspace.lock(owner):
        note_file = workspace.folder("running") / f"{owner}.json"
        note_file.write_text(json.dumps(note))
        store = Store.open(workspace)
        _close_killed_runs(store, note["store"])
        try:
            yield Tracking(store, tags, decisions)
        except Exception as error:
            with suppress(GibbscertError):  # the store may be what failed
                note_failure(store, experiment, job, tags, failure(error).summary)
            raise
        finally:
            # If the store went away, its run is still open: the note stays for the next command.
            with suppress(Exception):
                end_runs_of(store, experiment, owner)
                note_file.unlink()
                Path(workspace.lock(owner).lock_file).unlink()


def _close_killed_runs(store: Store, store_digest: str) -> None:
    for note_file in store.workspace.folder("running").glob("*.json"):
        owner = note_file.stem
        if store.workspace.is_held(owner):
            continue
        with suppress(FileNotFoundError):  # another command is tidying too
            note = json.loads(note_file.read_text() or "{}")
            if note.get("flow_run"):
                _crash(UUID(note["flow_run"]))
            if note.get("store", store_digest) == store_digest:
                end_runs_of(store, note.get("experiment", ""), owner)
                note_file.unlink()


def _crash(flow_run_id: UUID) -> None:
    """Mark a flow run and its tasks as crashed, if they are still open."""
    with suppress(ObjectNotFound), get_client(sync_client=True) as client:
        state = client.read_flow_run(flow_run_id).state
        if state and not state.is_final():
            client.set_flow_run_state(flow_run_id, Crashed(message=_KILLED), force=True)
        this_run = filters.FlowRunFilter(id=filters.FlowRunFilterId(any_=[flow_run_id]))
        for task_run in client.read_task_runs(flow_run_filter=this_run):
            if task_run.state and not task_run.state.is_final():
                client.set_task_run_state(task_run.id, Crashed(message=_KILLED), force=True)


def crash_all_open() -> None:
    """Mark every open flow run as crashed. Call it only if nobody else is using the server."""
    kinds = [StateType.PENDING, StateType.RUNNING, StateType.CANCELLING]
    unfinished = filters.FlowRunFilterState(type=filters.FlowRunFilterStateType(any_=kinds))
    with get_client(sync_client=True) as client:
        stranded = client.read_flow_runs(flow_run_filter=filters.FlowRunFilter(state=unfinished))
    for run in stranded:
        _crash(run.id)


def send_all() -> None:
    """Send the task states and logs that Prefect still has queued in the background."""
    EventsWorker.drain_all(timeout=_SEND_SECONDS)
    APILogWorker.drain_all(timeout=_SEND_SECONDS)


def wait_until_stored() -> None:
    """Wait until the server has stored the last task's state, which it does with a delay."""
    deadline = time.monotonic() + _STORE_SECONDS
    with get_client(sync_client=True) as client:
        while ended_task_runs and time.monotonic() < deadline:
            with suppress(ObjectNotFound):
                if (state := client.read_task_run(ended_task_runs[-1]).state) and state.is_final():
                    return
            time.sleep(0.1)
