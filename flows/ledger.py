"""A note of each run in progress, so that the next command can close one that was killed."""

import json
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import UUID

from prefect.runtime import flow_run

from ..configs.record import digest
from ..tasks.running.workspace import Workspace
from ..tasks.tracking.address import named_store
from ..tasks.tracking.store import Store
from ..tasks.tracking.summary import OWNER
from ..tasks.tracking.tracker import end_runs_of
from .upkeep import crash


@contextmanager
def tracked(experiment: str) -> Iterator[tuple[Store, dict[str, str]]]:
    """MLflow's store, tidied, and the tags that tie a run there to this flow run."""
    workspace, owner = Workspace(), secrets.token_hex(8)
    entry = workspace.folder("running") / f"{owner}.json"
    own = {"experiment": experiment, "store": digest(named_store()), "flow_run": flow_run.id}
    with workspace.lock(owner):
        entry.write_text(json.dumps(own))
        store = Store.open(workspace)
        _tidy(workspace, store, own["store"])
        try:
            yield (
                store,
                {OWNER: owner} | ({"prefect.flow_run_id": flow_run.id} if flow_run.id else {}),
            )
        finally:
            # If the store went away, its run is still open: the note stays for the next command.
            with suppress(Exception):
                end_runs_of(store, experiment, owner)
                entry.unlink()
                Path(workspace.lock(owner).lock_file).unlink()


def _tidy(workspace: Workspace, store: Store, store_digest: str) -> None:
    for entry in workspace.folder("running").glob("*.json"):
        if workspace.is_held(entry.stem):
            continue
        with suppress(FileNotFoundError):  # another command is tidying too
            left = json.loads(entry.read_text() or "{}")
            if left.get("flow_run"):
                crash(UUID(left["flow_run"]))
            if left.get("store", store_digest) == store_digest:
                end_runs_of(store, left.get("experiment", ""), entry.stem)
                entry.unlink()
