"""The checks `repeated-rows` and `repeated-identifier`: rows that are not independent cases.

They go together, because what one finds explains away some of what the other would. The searches
themselves are in `sources.py`, `clumps.py`, `copied_texts.py` and `knn/near_duplicates.py`.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ...configs.plan import Recipe
from ..data.features import Labels, Rows
from ..data.fingerprint import row_ranks
from ..data.table import Table
from ..knn.near_duplicates import (
    Repeats,
    large_sets_of_twins,
    one_row_of_each_unit,
    repeats_among,
    search_in,
)
from ..knn.search import Search
from .check import BeforeTraining, Result, notice, objection, passed
from .clumps import find_clumps
from .copied_texts import copied_texts
from .losses import losses_of_choices
from .sources import Sources, find_sources

_FEWEST_OF_A_CLASS = 30
_FEWEST_KINDS = 12  # fewer counts can share a factor by chance, or by being round
_HARM = "Validation would count one case many times over, and the bound could be far too low."


def repeated_rows_check(run: BeforeTraining) -> Result:
    """Look for copies, and then for looser clumps unless a column of sources explains those."""
    if run.table.periods:
        return passed(
            "Periods are counted, and not rows. So rows may repeat or come from lasting customers, "
            "and need no --group."
        )
    if not run.has_features:
        return stacked_rows_check(run.table)
    copies = run.once(copies_check)
    if copies.objects or run.once(sources_of).column is not None:
        return copies
    return clumps_check(run) or copies


def repeated_identifier_check(run: BeforeTraining) -> Result | None:
    """Look for a column that says which source each row came from."""
    return None if run.has_external_splits or run.table.periods else run.once(sources_of).check


def sources_of(run: BeforeTraining) -> Sources:
    """Return what the search for a column of sources finds."""
    has_copies = run.has_features and run.once(copies_check).objects
    losses = run.held_out and losses_of_choices(run.plan, run.table, run.held_out)
    return find_sources(run.table, run.plan, run.cells, losses, has_copies=has_copies)


class Cases(NamedTuple):
    """One row of each unit, and a search for near ones among them, which is slow to make."""

    features: pd.DataFrame
    labels: Labels
    search: Search

    @classmethod
    def of(cls, features: pd.DataFrame, labels: Labels) -> "Cases":
        return cls(features, labels, search_in(features))


def cases_of(run: BeforeTraining) -> Cases | None:
    """Return the table's cases, or None if it has no column in which rows can be near."""
    features, labels = one_row_of_each_unit(run.table)
    return None if features.empty else Cases.of(features, labels)


def clumps_check(run: BeforeTraining) -> Result | None:
    """Return an objection to large sets of near copies, or to looser clumps, if there are any."""
    table, recipe = run.table, run.plan
    # In time order no clump is split, and the window's show as runs of mistakes.
    if table.timeline or (cases := run.once(cases_of)) is None:
        return None
    if found := _clumps_among(cases, table, recipe):
        return found
    # Oversampling repeats only a rare class, which hardly shows among all the rows.
    if (rows := _evened_out(cases.labels)) is None:
        return None
    even = Cases.of(cases.features.take(rows), cases.labels[rows])
    if not recipe.group_repeats and _repeats_in(even, table).suspicious:
        return _objection_to_copies(
            "The rows of a rare class repeat each other, as after oversampling", table
        )
    return _clumps_among(even, table, recipe)


def _repeats_in(cases: Cases, table: Table) -> Repeats:
    return repeats_among(cases.features, cases.labels, len(table.schema.classes), cases.search)


def _evened_out(labels: Labels) -> Rows | None:
    """Return a sample with the common classes cut down, or None if they are about even already."""
    counts = np.bincount(labels)
    rarest = counts[counts >= _FEWEST_OF_A_CLASS].min(initial=len(labels))
    if counts.max() < 2 * rarest:
        return None
    place_in_class = pd.Series(labels).groupby(labels).cumcount().to_numpy()
    rows = np.flatnonzero(place_in_class < rarest)
    return np.random.default_rng(0).permutation(rows)


def _clumps_among(cases: Cases, table: Table, recipe: Recipe) -> Result | None:
    (features, labels, search), classes = cases, len(table.schema.classes)
    if not recipe.group_repeats and (share := large_sets_of_twins(features, labels, classes)):
        return _objection_to_copies(f"In a sample, {share:.0%} of the rows have near copies", table)
    if clumps := find_clumps(features, labels, classes, search):
        return objection(
            "The rows come in clumps, as augmented or repeated measurements do. A row's label "
            f"differs from its nearest neighbours' {clumps.inside:.0%} of the time, and from those "
            f"just outside its clump {clumps.outside:.0%} of the time. {_HARM}",
            "Give the rows as they were before augmenting, or add a column that says which case "
            "each row stems from, and pass it as --group.",
        )
    return None


def copies_check(run: BeforeTraining) -> Result:
    """Look for copies, and for small sets of near copies. Every release has objected to those."""
    table = run.table
    if run.plan.group_repeats:
        return notice(f"Copies are split together, which leaves {table.units:,} groups to count.")
    share, what = 0.0, "features"
    if cases := run.once(cases_of):
        repeats = _repeats_in(cases, table)
        share = repeats.exact_share
        if repeats.suspicious:
            found = _repeating(share, "other features" if table.schema.free_text else what)
            if repeats.twin_share > 2 * share + 0.02:
                found = f"About {repeats.twin_share:.0%} of the rows have a near copy in the table"
            return _objection_to_copies(found, table)
    if table.schema.free_text:
        (share, suspicious), what = copied_texts(table), "text"
        if suspicious:
            return _objection_to_copies(_repeating(share, what), table)
    if share > 0:
        found = _repeating(share, what)
        return notice(f"{found}, which looks like chance and does not flatter the result.")
    return passed("No rows were found to repeat each other.")


def stacked_rows_check(table: Table) -> Result:
    """Look for the one sign of copies that predictions show, since honest ones repeat as well."""
    assert isinstance(table.features, pd.DataFrame)
    columns = [*(column for _, column in table.features.items()), pd.Series(table.labels)]
    counts = np.unique(row_ranks(columns), return_counts=True)[1]
    times = int(np.gcd.reduce(counts))
    if times == 1 or len(counts) < _FEWEST_KINDS or table.groups is not None:
        return passed("The rows were not all repeated. Other copies cannot be seen here.")
    found = f"Each kind of row comes a multiple of {times:,} times, as if every case were repeated."
    return objection(f"{found} {_HARM}", "Give each case once.")


def _repeating(share: float, what: str) -> str:
    shown = f"{share:.1%}" if share >= 5e-4 else "Under 0.1%"
    return f"{shown} of the rows repeat another row's {what}"


def _objection_to_copies(found: str, table: Table) -> Result:
    together, flags = "--group-repeats to keep copies together", ["--group-repeats"]
    if table.timeline:
        together, flags = "--block 1d or the like to count whole stretches of time", []
    elif table.groups is not None:
        together, flags = "a --group that keeps the copies together", []
    else:
        together += ", or --group COL if a column says which rows belong together"
    cure = f"Pass {together}, or --allow-repeats if new rows will repeat these ones just as often."
    return objection(f"{found}. {_HARM}", cure, *flags)
