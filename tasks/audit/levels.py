"""The order of an audit's steps. The deeper levels import their heavy libraries when asked for."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ...configs.errors import InputError
from ...configs.job_plans import AuditPlan
from ...configs.reading import FileOptions
from ...configs.source import Source, source_of
from ..bundle.folder import Bundle
from ..bundle.signing import public_key
from ..certificate.document import Certificate
from ..certificate.wording import refuted_text
from ..workspace import Progress
from .findings import Finding, judge, note
from .offline import check_claims, check_seal
from .result import REFUTED, Audit

if TYPE_CHECKING:
    from ..data.cells import Cells
    from ..data.table import Table

_NOT_FOUND = (
    "Its rows were not found: the source on record is gone, has changed, or is a database's "
    "server that --data does not name."
)


def check_audit_plan(plan: AuditPlan) -> None:
    """Raise InputError for flags that do not go together, or a key that cannot be read."""
    if plan.all == (plan.registry or plan.audit is not None):
        raise InputError(
            "Name one bundle, run id or registered model to audit, or pass either --all or "
            "--registry."
        )
    for key in plan.key:  # here, or among many audits it would look like a fault of each
        public_key(key)
    if plan.replay and plan.data is None and not plan.registry:
        raise InputError("--replay trains again, so it needs the table. Pass --data FILE.")
    if not plan.replay and (plan.sample or plan.unlabeled):
        raise InputError("--sample and --unlabeled are for a replay. Pass --replay too.")


def audit_bundle(
    bundle: Bundle,
    name: str,
    plan: AuditPlan,
    progress: Progress,
    *,
    refutation: str | None = None,
    of_store: Sequence[Finding] = (),
    sources: Sequence[Source] = (),
) -> Audit:
    """Audit the bundle as deeply as the plan asks. A `refutation` by later rows fails it.

    `of_store` is what was found about the MLflow run that the bundle came from. An audit of the
    registry looks for the table in `sources`.
    """
    progress("Check the files, and recompute the claims")
    findings = check_seal(bundle, plan.key)
    known = [*of_store, *(judge(REFUTED, [refuted_text(refutation)], "") if refutation else [])]
    try:
        findings += check_claims(bundle)
    except InputError as unreadable:
        findings += judge("claims", [str(unreadable)], "")
        return Audit.of(name, None, bundle.sha256, [*findings, *known])
    findings += known
    certificate = bundle.certificate
    rows = _rows_for(certificate, plan, sources, progress)
    if rows or plan.fresh is not None:
        failed = {finding.name for finding in findings if finding.outcome == "failed"}
        findings += _deeper(bundle, plan, rows, progress, failed)
    if plan.registry and rows is None:
        findings.append(note("data", _NOT_FOUND))
    if rows is None and certificate.plan.fail_on:
        message = "The checks that the gate rests on are the author's word. --data FILE runs them."
        findings.append(note("gate", message))
    if rows is None or not _replays(bundle, plan):
        flags = "--data FILE" if certificate.plan.is_of_predictions else "--data FILE --replay"
        message = f"The error counts are the author's word. {flags} tests them."
        findings.append(note("replay", message))
    return Audit.of(name, certificate, bundle.sha256, findings)


def _rows_for(
    certificate: Certificate, plan: AuditPlan, sources: Sequence[Source], progress: Progress
) -> "tuple[Cells, Table] | None":
    """Return the table to hold against the certificate, if there is one."""
    if not (sources if plan.registry else plan.data):
        return None
    from .tables import find_table, read_table

    progress("Compare the rows and the splits")
    options = FileOptions(**plan.model_dump(include=set(FileOptions.model_fields)))
    if plan.registry:
        return find_table(certificate, sources, options)
    return read_table(certificate, plan.source, options)


def _replays(bundle: Bundle, plan: AuditPlan) -> bool:
    """Return whether to count again, given the table. One of predictions needs no training."""
    return plan.replay or bundle.certificate.plan.is_of_predictions


def _deeper(
    bundle: Bundle,
    plan: AuditPlan,
    rows: "tuple[Cells, Table] | None",
    progress: Progress,
    failed: set[str],
) -> list[Finding]:
    from ..models.scoring import DependsOnBatch
    from .fresh import check_fresh
    from .replay import replay
    from .saved_model import check_spellings
    from .with_data import check_gate, check_row_hashes, check_rows, check_splits

    findings, table = [], None
    # A model is loaded only from files that the manifest, and any signature, vouch for.
    loadable = not failed & {"signature", "files", "evidence", "model", "claims"}
    if rows:
        cells, read = rows
        findings += check_rows(bundle.certificate, read)
        if findings[0].outcome == "passed" and "evidence" not in failed:
            table = read.in_time_order() if read.periods else read
            findings += check_splits(bundle, table) + check_spellings(bundle, table)
            findings += [] if "files" in failed else check_row_hashes(bundle, table)
            findings += check_gate(bundle, cells, read)
    if _replays(bundle, plan) and table is not None and loadable:
        try:
            findings += replay(bundle, table, plan, progress)
        except DependsOnBatch as error:
            findings += judge("replay", [str(error)], "")
    elif _replays(bundle, plan) and rows:
        findings.append(note("replay", "Not replayed, because of the failures above."))
    if plan.fresh is not None and bundle.certificate.is_withheld:
        findings.append(note("fresh", "The certificate is withheld, so there is no claim to test."))
    elif plan.fresh is not None and loadable:
        progress("Predict fresh rows")
        findings += check_fresh(bundle, source_of(plan.fresh, plan.query), table, plan.allow_pickle)
    elif plan.fresh is not None:
        findings.append(note("fresh", "Fresh rows were not tried, because of the failures above."))
    return findings
