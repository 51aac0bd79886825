"""Note in MLflow how a job ended, where its own runs would not show that."""

from collections.abc import Mapping
from datetime import UTC, datetime

from ..unattended.timeline import Job
from .failures import explained
from .run_fields import (
    DECISION,
    FAILURE,
    JOB,
    KIND,
    MAX_TAG_CHARACTERS,
    NOTE,
    OWNER,
    UNCHANGED,
    as_note,
)
from .store import Store


def note_failure(
    store: Store, experiment: str, job: Job, tags: Mapping[str, str], reason: str
) -> None:
    """Put the reason on the job's failed run, or on a new one if it never got that far."""
    client = store.client
    with explained("Cannot log the failure to MLflow"):
        own = store.runs(experiment, f"tags.`{OWNER}` = '{tags[OWNER]}'")
        failed = (run for run in own if run.info.status == "FAILED")
        run = next((run for run in failed if run.data.tags[KIND] in ("certificate", "sweep")), None)
        if run is None:
            new_tags = {**tags, KIND: "failure", JOB: job, NOTE: as_note(reason)}
            run = client.create_run(
                store.experiment_id(experiment), tags=new_tags, run_name="failure"
            )
            client.set_terminated(run.info.run_id, "FAILED")
        client.set_tag(run.info.run_id, FAILURE, reason[:MAX_TAG_CHARACTERS])


def note_decision(store: Store, run_id: str, word: str) -> None:
    """Tag a certificate's run with what became of the alias that it aimed at."""
    with explained("Cannot log the decision to MLflow"):
        store.client.set_tag(run_id, DECISION, word)


def note_unchanged(store: Store, run_id: str) -> None:
    """Tag the run with the time of a firing that found nothing to add to it."""
    with explained("Cannot log the firing to MLflow"):
        store.client.set_tag(run_id, UNCHANGED, datetime.now(UTC).isoformat())
