"""Run a certificate's checks again, on the table that an auditor gives."""

from ..certificate.document import Certificate
from ..certificate.verdict import failed_checks
from ..checks.check import as_accepted_by, objections_among
from ..checks.repeats import copies_check
from ..checks.table_checks import run_checks
from ..data.cells import Cells
from ..data.table import Table
from ..routes.route import scheme_of
from .findings import Finding, judge, note

_FIRST_FORMAT_WITH_A_VERDICT = 3


def check_gate(certificate: Certificate, cells: Cells, table: Table) -> list[Finding]:
    """Return what the table's checks find that the run did not record.

    Only copies prove a fault. The other checks also see the file's order and the columns that no
    fingerprint covers, so another export of the same rows may give them other results.
    """
    plan = certificate.plan
    if copies := objections_among(as_accepted_by(plan, [copies_check(table, plan)])):
        return judge("data", [f"The run should have stopped: {copies[0].message}"], "")

    # Nothing is loaded here, so the checks of an existing model's own mistakes are not repeated.
    no_mistakes = None if scheme_of(plan).trains else table.labels[:0] > 0
    again = run_checks(table, plan, cells, no_mistakes)
    unrecorded = objections_among(again)
    if certificate.format < _FIRST_FORMAT_WITH_A_VERDICT:
        findings = [
            note("checks", f"Today the check {one.name} would stop this run. {one.message}")
            for one in unrecorded
        ]
        again = [one for one in again if one not in unrecorded]
    else:
        problems = (
            f"The check {one.name} objects to this file. {one.message}" for one in unrecorded
        )
        all_well = "No check objects to this file, beyond what the author accepted."
        findings = judge("checks", problems, all_well, "inconclusive")
    if not plan.fail_on:
        return findings
    problems = (
        f"The check {name} warns of this file, and the run's did not. Audit the very file it read."
        for name in failed_checks(plan, again)
        if name not in failed_checks(plan, certificate.checks)
    )
    all_well = "The gate's checks find nothing new here."
    return findings + judge("gate", problems, all_well, "inconclusive")
