"""The commands `audit` and `keygen`, with which a reviewer checks a run and its signature."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from . import options
from .options import Json, with_flags
from .output import Exit, plain, print_json, print_table, say
from .watching import show_announced, watching, with_servers

if TYPE_CHECKING:
    from ..configs.job_plans import AuditPlan
    from ..tasks.audit.findings import Finding
    from ..tasks.audit.result import Audit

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
    show_announced(announced, as_json=as_json)
    of_many = plan.all or plan.registry
    if as_json:
        records = [result.model_dump(mode="json") for result in audits]
        print_json({"audits": records} if of_many else records[0])
    elif of_many:
        _show_many(audits, of_registry=plan.registry)
    else:
        _show(audits[0])
    if any(result.verdict != "passed" for result in audits):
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
    from ..tasks.production.refutations import local_refutation
    from ..tasks.workspace import Workspace

    check_audit_plan(plan)
    name = plan.audit or ""
    bundle = Bundle.open(name) if name and not plan.registry and names_a_folder(name) else None
    with watching() as watch:
        if plan.untracked and bundle:
            return [audit_bundle(bundle, name, plan, watch, refutation=local_refutation(bundle))]
        if plan.untracked:  # a run can only be fetched with MLflow, but nothing is logged
            from ..tasks.tracking.audits import audits_of
            from ..tasks.tracking.store import Store

            return [result for result, _ in audits_of(Store.open(Workspace()), plan, watch)]

        with with_servers("auditing", plan, watch, announced):
            from .. import flows

            try:
                return flows.audit(plan)
            except flows.AuditFailed as failed:
                return failed.audits


def _show(audit: "Audit") -> None:
    """Print the verdict first and last. Claims are shown only if they stand."""
    from .showing import show_claims, show_verdict

    style = f"bold {_STYLES[audit.verdict]}"
    say(f"\n{audit.standing}: {audit.title}", style)
    if audit.verdict != "passed":
        say(audit.objections[0], _STYLES[audit.verdict])
        say("Rely on none of its claims.")
    elif audit.certificate:
        say(f"It claims: {audit.claim}")
        show_verdict(audit.certificate)
        show_claims(audit.certificate)
    say()
    _show_findings(audit.findings)
    say()
    if audit.reservations:
        say(audit.reservations, "bold yellow")
    say(audit.conclusion, style)


def _show_many(audits: list["Audit"], *, of_registry: bool) -> None:
    """Print what is against each audit that did not pass, and then a line for every audit."""
    from ..tasks.audit.result import summary_of

    for audit in audits:
        if audit.verdict != "passed":
            say(f"\n{audit.standing}: {audit.title}", f"bold {_STYLES[audit.verdict]}")
            _show_findings(found for found in audit.findings if found.objects)

    def place(audit: "Audit") -> tuple[object, ...]:
        return (
            (audit.name, audit.version, ", ".join(audit.aliases)) if of_registry else (audit.title,)
        )

    rows = (
        (
            *place(audit),
            audit.level,
            plain(audit.verdict, _STYLES[audit.verdict]),
            plain("yes", "red") if audit.refuted else "no",
            plain("" if audit.refuted else audit.reservations, "yellow"),
        )
        for audit in audits
    )
    first, align = (("name", "version", "alias"), "<><") if of_registry else (("run",), "<")
    say()
    print_table(rows, f"{align}><<<", (*first, "level", "verdict", "refuted", ""))
    say(f"\n{summary_of(audits, 'versions' if of_registry else 'runs')}", "bold")


def _show_findings(findings: Iterable["Finding"]) -> None:
    rows = ((plain(own.outcome, _STYLES[own.outcome]), own.name, own.message) for own in findings)
    print_table(rows, "<<<")
