"""The commands `audit` and `keygen`, with which a reviewer checks a run and its signature."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from . import options
from .options import Json, with_flags
from .output import Exit, plain, print_json, print_table, say
from .watching import show_announced, watching, with_servers

if TYPE_CHECKING:
    from ..configs.job_plans import AuditPlan
    from ..tasks.audit.findings import Audit

_STYLES = {"passed": "green", "note": "dim", "inconclusive": "yellow", "failed": "red"}


@with_flags(options.AUDIT, options.OPERATION, options.FILE)
def audit(
    source: Annotated[
        str | None,
        typer.Argument(metavar="BUNDLE|RUN_ID|NAME", help="A folder, a run or a registered model."),
    ] = None,
    as_json: Json = False,
    **flags: Any,
) -> None:
    """Check a certified run without trusting its author. Exits with status 4 unless it passes."""
    from ..configs.loading import load_audit_plan

    plan = load_audit_plan(source, **flags)
    announced: list[str] = []
    audits = _run(plan, announced)
    passed = sum(result.verdict == "passed" for result in audits)
    if as_json:
        records = [result.model_dump(mode="json") for result in audits]
        print_json({"audits": records} if plan.all else records[0])
    else:
        for result in audits:
            _show(result)
        if plan.all:
            say(f"\n{passed:,} of {len(audits):,} runs passed.", "bold")
    show_announced(announced, as_json=as_json)
    if passed < len(audits):
        raise typer.Exit(Exit.AUDIT_FAILED)


def keygen(
    path: Annotated[Path, typer.Argument(metavar="KEY", help="Where to write the private key.")],
) -> None:
    """Make an Ed25519 key pair for signing bundles."""
    from ..tasks.bundle.signing import make_key

    public = make_key(path)
    say(f"Keep {path} secret, and sign with `certify --sign`.")
    say(f"Give {public} to auditors, for `audit --key`.")


def _run(plan: "AuditPlan", announced: list[str]) -> list["Audit"]:
    from ..tasks.audit.levels import audit_bundle, check_audit_plan
    from ..tasks.bundle.folder import Bundle, names_a_folder
    from ..tasks.production.refutations import local_refutation, noting_refutation
    from ..tasks.workspace import Workspace

    check_audit_plan(plan)
    name = plan.audit or ""
    bundle = Bundle.open(name) if name and names_a_folder(name) else None
    with watching() as watch:
        if plan.untracked and bundle:
            refuted = local_refutation(bundle)
            return [noting_refutation(audit_bundle(bundle, name, plan, watch), refuted)]
        if plan.untracked:  # a run can only be fetched with MLflow, but nothing is logged
            from ..tasks.tracking.audits import audits_of
            from ..tasks.tracking.store import Store

            return [result for result, _ in audits_of(Store.open(Workspace()), plan, watch)]

        with with_servers("auditing", watch, announced):
            from .. import flows

            try:
                return flows.audit(plan)
            except flows.AuditFailed as failed:
                return failed.audits


def _show(audit: "Audit") -> None:
    from .showing import show_claims, show_verdict

    say(f"\n{audit.audited}", "bold")
    if audit.certificate:
        say(f"It claims: {audit.claim}")
        show_verdict(audit.certificate)
        show_claims(audit.certificate)
    say()
    rows = (
        (plain(found.outcome, _STYLES[found.outcome]), found.name, found.message)
        for found in audit.findings
    )
    print_table(rows, "<<<")
    ending = "is inconclusive" if audit.verdict == "inconclusive" else audit.verdict
    say(f"\nThe audit {ending}.", f"bold {_STYLES[audit.verdict]}")
    if audit.reservations:
        say(audit.reservations, "bold yellow")
