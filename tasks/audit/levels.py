"""The order of an audit's steps. The deeper levels import their heavy libraries when asked for."""

from collections.abc import Sequence

from ...configs.errors import InputError
from ...configs.job_plans import AuditPlan
from ...configs.reading import FileOptions
from ...configs.source import source_of
from ..bundle.folder import Bundle
from ..workspace import Progress
from .findings import Audit, Finding, judge, note
from .offline import check_claims, check_seal


def check_audit_plan(plan: AuditPlan) -> None:
    """Raise InputError for flags that do not go together."""
    if (plan.audit is None) != plan.all:
        raise InputError("Name one bundle, run id or registered model to audit, or pass --all.")
    if plan.replay and plan.data is None:
        raise InputError("--replay trains again, so it needs the table. Pass --data FILE.")
    if not plan.replay and (plan.sample or plan.unlabeled):
        raise InputError("--sample and --unlabeled are for a replay. Pass --replay too.")


def audit_bundle(
    bundle: Bundle, name: str, plan: AuditPlan, progress: Progress, of_store: Sequence[Finding] = ()
) -> Audit:
    """Audit the bundle as deeply as the plan asks.

    `of_store` is what was found about the MLflow run that the bundle came from.
    """
    progress("Check the files, and recompute the claims")
    findings = check_seal(bundle, plan.key)
    try:
        findings += check_claims(bundle)
    except InputError as unreadable:
        findings += judge("claims", [str(unreadable)], "")
        return Audit.of(name, None, bundle.sha256, [*findings, *of_store])
    findings += of_store
    if plan.data is not None or plan.fresh is not None:
        failed = {finding.name for finding in findings if finding.outcome == "failed"}
        findings += _deeper(bundle, plan, progress, failed)
    if plan.data is None and bundle.certificate.plan.fail_on:
        message = "The checks that the gate rests on are the author's word. --data FILE runs them."
        findings.append(note("gate", message))
    if not _replays(bundle, plan):
        flags = (
            "--data FILE" if bundle.certificate.plan.is_of_predictions else "--data FILE --replay"
        )
        message = f"The error counts are the author's word. {flags} tests them."
        findings.append(note("replay", message))
    return Audit.of(name, bundle.certificate, bundle.sha256, findings)


def _replays(bundle: Bundle, plan: AuditPlan) -> bool:
    """Return whether to count again. A table of predictions needs no training for that."""
    return plan.replay or (plan.data is not None and bundle.certificate.plan.is_of_predictions)


def _deeper(bundle: Bundle, plan: AuditPlan, progress: Progress, failed: set[str]) -> list[Finding]:
    from ..models.scoring import DependsOnBatch
    from .fresh import check_fresh
    from .replay import replay
    from .saved_model import check_spellings
    from .with_data import check_gate, check_row_hashes, check_rows, check_splits, read_table

    findings, table = [], None
    # A model is loaded only from files that the manifest, and any signature, vouch for.
    loadable = not failed & {"signature", "files", "evidence", "model", "claims"}
    if plan.data is not None:
        progress("Compare the rows and the splits")
        options = FileOptions(**plan.model_dump(include=set(FileOptions.model_fields)))
        cells, read = read_table(bundle.certificate, plan.source, options)
        findings += check_rows(bundle.certificate, read)
        if findings[0].outcome == "passed" and "evidence" not in failed:
            table = read
            findings += check_splits(bundle, table) + check_spellings(bundle, table)
            findings += [] if "files" in failed else check_row_hashes(bundle, table)
            findings += check_gate(bundle, cells, table)
    if _replays(bundle, plan) and table is not None and loadable:
        try:
            findings += replay(bundle, table, plan, progress)
        except DependsOnBatch as error:
            findings += judge("replay", [str(error)], "")
    elif _replays(bundle, plan):
        findings.append(note("replay", "Not replayed, because of the failures above."))
    if plan.fresh is not None and bundle.certificate.is_withheld:
        findings.append(note("fresh", "The certificate is withheld, so there is no claim to test."))
    elif plan.fresh is not None and loadable:
        progress("Predict fresh rows")
        findings += check_fresh(bundle, source_of(plan.fresh, plan.query), table, plan.allow_pickle)
    elif plan.fresh is not None:
        findings.append(note("fresh", "Fresh rows were not tried, because of the failures above."))
    return findings
