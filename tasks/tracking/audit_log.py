"""Log an audit to MLflow, as a run of its own."""

from collections.abc import Mapping
from pathlib import Path

from mlflow.entities import Run

from ..audit.result import Audit
from .failures import explained
from .registry import mark_refuted
from .run_fields import AUDITED, KIND, MAX_TAG_CHARACTERS, NOTE, PARENT, REASON, VERDICT, as_note
from .store import Store


def log_audit(
    store: Store, audit: Audit, audited: Run | None, experiment: str, tags: Mapping[str, str]
) -> list[str]:
    """Log the audit as a run of its own, under the audited run if there is one.

    If fresh rows refuted the model, it is tagged, and the sentences that say so are returned.
    """
    client = store.client
    lines = [f"{found.outcome}, {found.name}: {found.message}" for found in audit.findings]
    note = as_note(*filter(None, [audit.conclusion, audit.reservations, *lines]))
    run_tags = {**tags, KIND: "audit", VERDICT: audit.verdict, NOTE: note}
    run_tags[REASON] = [*audit.objections, audit.conclusion][0][:MAX_TAG_CHARACTERS]
    if audited:
        run_tags |= {AUDITED: audited.info.run_id, PARENT: audited.info.run_id}
    name = audited.info.run_name if audited else Path(audit.audited).name
    passed = audit.verdict == "passed"
    metrics = {
        "audit_passed": float(passed),
        "audit_level": audit.level,
        "audit_objections": len(audit.objections),
    }
    with explained("Cannot log the audit to MLflow"):
        home = audited.info.experiment_id if audited else store.experiment_id(experiment)
        run = client.create_run(home, tags=run_tags, run_name=f"audit of {name}: {audit.verdict}")
        store.log_values(run.info.run_id, {"bundle_sha256": str(audit.bundle_sha256)}, metrics)
        client.log_text(run.info.run_id, audit.model_dump_json(indent=1), "audit.json")
        client.set_terminated(run.info.run_id, "FINISHED" if passed else "FAILED")
    for found in audit.findings:
        if found.name == "fresh" and found.outcome == "failed":
            return mark_refuted(store, str(audit.bundle_sha256), audited, found.message)
    return []
