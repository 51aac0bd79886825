"""The check `period-over`: a certificate for a period that the table has passed already."""

from ..data.convert import clock_of
from .check import BeforeTraining, Result, notice, passed, warning


def period_over_check(run: BeforeTraining) -> Result | None:
    """Look for rows of the certified period, or later ones, among those that the run leaves out."""
    if (periods := run.table.periods) is None:
        return None
    clock = clock_of(run.cells, run.table.schema)
    if (newest := clock.times.max()) < periods.start + periods.slack:
        return passed("The certified period comes after the table's rows.")
    found = f"The table goes on until {clock.text(newest)}, so the certified period"
    cure = "If labels are late, say by how much with --gap, to certify one that is still to come."
    if newest + periods.slack >= periods.end:
        return warning(f"{found} is over already. {cure}")
    return notice(f"{found} has begun. {cure}")
