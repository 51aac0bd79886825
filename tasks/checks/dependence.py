"""The checks `repeated-rows` and `repeated-identifier`: rows that are not independent cases.

They go together, because what one finds explains away some of what the other would.
"""

from .check import BeforeTraining, Result
from .repeats import clumps_check, copies_check, stacked_rows_check
from .sources import Sources, find_sources


def repeated_rows_check(run: BeforeTraining) -> Result:
    """Look for copies, and then for looser clumps unless a column of sources explains those."""
    if not run.has_features:
        return stacked_rows_check(run.table)
    copies = run.once(copies_check)
    if copies.objects or run.once(sources_of).column is not None:
        return copies
    return clumps_check(run.table, run.plan) or copies


def repeated_identifier_check(run: BeforeTraining) -> Result | None:
    """Look for a column that says which source each row came from."""
    return run.once(sources_of).check if run.has_features else None


def sources_of(run: BeforeTraining) -> Sources:
    """Return what the search for a column of sources finds."""
    has_copies = run.once(copies_check).objects
    return find_sources(run.table, run.plan, run.cells, run.mistakes, has_copies=has_copies)
