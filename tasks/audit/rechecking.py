"""Run a certificate's checks again, on the table that an auditor gives."""

from ..certificate.document import Certificate, failed_checks
from ..checks.signs import repeated_rows, run_checks
from ..table.arranged import Table
from ..table.cells import Cells
from .findings import Finding, judge


def check_gate(certificate: Certificate, cells: Cells, table: Table) -> list[Finding]:
    """Run the checks that the gate rests on. Some look at row order, so none proves a forgery."""
    if (check := repeated_rows(table, certificate.plan)).outcome == "stop":
        return judge("data", [f"The run should have stopped: {check.message}"], "")
    if not (plan := certificate.plan).fail_on:
        return []
    again = failed_checks(plan, run_checks(table, plan, cells))
    problems = (
        f"The check {name} warns of this file, and the run's did not. Audit the very file it read."
        for name in again
        if name not in failed_checks(plan, certificate.checks)
    )
    return judge("gate", problems, "The gate's checks find nothing new here.", "inconclusive")
