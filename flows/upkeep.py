"""Keep Prefect's records true: none left open with no process, and none lost on the way."""

import time
from contextlib import suppress
from uuid import UUID

from prefect.client.orchestration import get_client
from prefect.client.schemas import filters
from prefect.client.schemas.objects import StateType
from prefect.events.worker import EventsWorker
from prefect.exceptions import ObjectNotFound
from prefect.logging.handlers import APILogWorker
from prefect.states import Crashed

from .handles import ended_task_runs

_KILLED = "The process was killed."
_SEND_SECONDS = 3
_STORE_SECONDS = 10


def crash(flow_run_id: UUID) -> None:
    """End a flow run and its tasks, if they are still open."""
    with suppress(ObjectNotFound), get_client(sync_client=True) as client:
        state = client.read_flow_run(flow_run_id).state
        if state and not state.is_final():
            client.set_flow_run_state(flow_run_id, Crashed(message=_KILLED), force=True)
        own = filters.FlowRunFilter(id=filters.FlowRunFilterId(any_=[flow_run_id]))
        for task_run in client.read_task_runs(flow_run_filter=own):
            if task_run.state and not task_run.state.is_final():
                client.set_task_run_state(task_run.id, Crashed(message=_KILLED), force=True)


def crash_all_open() -> None:
    """For a server that nobody else is using: whatever is open there has no process."""
    kinds = [StateType.PENDING, StateType.RUNNING, StateType.CANCELLING]
    unfinished = filters.FlowRunFilterState(type=filters.FlowRunFilterStateType(any_=kinds))
    with get_client(sync_client=True) as client:
        stranded = client.read_flow_runs(flow_run_filter=filters.FlowRunFilter(state=unfinished))
    for run in stranded:
        crash(run.id)


def send_all() -> None:
    """Prefect sends task states and logs in the background."""
    EventsWorker.drain_all(timeout=_SEND_SECONDS)
    APILogWorker.drain_all(timeout=_SEND_SECONDS)


def wait_until_stored() -> None:
    """The server stores task states a moment after it gets them, so it must not stop at once."""
    deadline = time.monotonic() + _STORE_SECONDS
    with get_client(sync_client=True) as client:
        while ended_task_runs and time.monotonic() < deadline:
            with suppress(ObjectNotFound):
                if (state := client.read_task_run(ended_task_runs[-1]).state) and state.is_final():
                    return
            time.sleep(0.1)
