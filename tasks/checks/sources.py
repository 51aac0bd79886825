"""The check `repeated-identifier`: a column that says which source a row came from.

Rows of one speaker, patient or query look alike. A model that was validated on sources that it
also trained on does worse on new ones.
"""

import shlex
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...configs.plan import Recipe
from ..data.cells import Cells, match_names
from ..data.features import Rows
from ..data.fingerprint import row_digests
from ..data.table import Table
from .check import Result, notice, objection, passed, warning
from .likeness import likeness
from .probe import (
    as_matrix,
    as_numbers,
    forest,
    held_out_mistakes,
    is_clearly_worse,
    probe_size,
    topics_of,
    units_of,
)
from .source_columns import FEWEST_VALUES, MANY_VALUES, Candidate, candidates_in

_LIKENESS_COLUMNS, _LIKENESS_TOPICS = 40, 10
_MANY_NAMES = 50
_MOST_PROBED = 2
_SOURCES_IN_SAMPLE = 40
_BY_CHANCE = 1e-4
_LEAST_LIKENESS, _BROAD_LIKENESS = 0.1, 0.3
_CLEAR_RISES = ((0.03, 1.1), (0.01, 3.0))
"""An error is clearly higher if it rises by so much and also so many times, in either pair."""
_LEAST_INFLATION = 1.5


class Sources(NamedTuple):
    """What the search for a column of sources found."""

    check: Result
    column: str | None = None
    """The column of sources, if one was found. It explains why rows look alike."""


def find_sources(
    table: Table, recipe: Recipe, cells: Cells, losses: NDArray | None, *, has_copies: bool
) -> Sources:
    """Look for a column of sources, whatever its name and whether or not it is a feature.

    `losses` are those of models that already exist, as `losses_of_choices` gives them.
    """
    candidates = list(candidates_in(table, cells))
    if has_copies:  # every measurement then repeats, and seems to name the case that was copied
        measured = table.schema.named("numeric")
        candidates = [
            candidate
            for candidate in candidates
            if candidate.name not in measured or candidate.is_named
        ]
    sliced = [
        *recipe.by,
        *(requirement.column for requirement in recipe.requirements if requirement.column),
    ]
    declared = set(match_names(sliced, [candidate.name for candidate in candidates]).values())
    answered = [candidate for candidate in candidates if candidate.name in declared]
    # --by answers for its column, and for any that only describes that column's sources.
    open_ones = [
        candidate for candidate in candidates if not any(map(candidate.is_fixed_by, answered))
    ]
    copies_are_real = has_copies and "repeated-rows" in recipe.accepted
    if table.timeline is None:  # in time order, the coming rows are from the sources of today
        for some in (open_ones, answered):
            found = (
                _by_splitting(table, some, copies_are_real=copies_are_real)
                if losses is None
                else _by_mistakes(table, some, losses)
            )
            for source, evidence in found:
                check = _outcome(source, evidence, recipe, is_declared=some is answered)
                return Sources(check, source.name)
    return Sources(_by_looks_alone(table, open_ones))


def _by_looks_alone(table: Table, candidates: list[Candidate]) -> Result:
    """Warn of a column that looks like an identifier, although it was not shown to do harm."""
    if table.schema.group is not None:
        return passed(f"Rows are split in whole groups of {table.schema.group!r}.")
    for candidate in candidates:
        is_many_names = candidate.is_text and candidate.values >= max(_MANY_NAMES, table.rows / 50)
        is_named = candidate.is_named and candidate.values >= 2 * FEWEST_VALUES
        if is_named or is_many_names:
            cure = f"without --group {shlex.quote(candidate.name)}"
            if table.timeline:
                cure = "unless the window has one row of each"
            return warning(
                f"Column {candidate.name!r} looks like an identifier, with {candidate.values:,} "
                f"values in {table.rows:,} rows. If rows that share one belong together, the bound "
                f"may be too low {cure}.",
            )
    return passed("No column seems to name a source of similar rows.")


def _outcome(source: Candidate, evidence: str, recipe: Recipe, *, is_declared: bool) -> Result:
    found = f"Column {source.name!r} names {source.values:,} sources of similar rows. {evidence}"
    quoted = shlex.quote(source.name)
    if is_declared:
        return notice(f"{found} With --by {quoted}, the claims are about these sources only.")
    instead = " in place of the present grouping" if recipe.grouped else ""
    cure = (
        f"If new rows will come from new sources, pass --group {quoted}{instead}. "
        f"If they will come from these, pass --by {quoted}."
    )
    flags = () if recipe.grouped else ("--group", source.name)
    return objection(found, cure, *flags)


def _by_splitting(
    table: Table, candidates: list[Candidate], *, copies_are_real: bool
) -> Iterator[tuple[Candidate, str]]:
    """Yield the columns by which a split gives a clearly higher error than the plan's split."""
    if not isinstance(features := table.features, pd.DataFrame):
        return
    samples = {
        candidate.name: _whole_sources(candidate, probe_size(table)) for candidate in candidates
    }
    scores = {
        candidate.name: _likeness_of_rows(table, features, candidate, samples[candidate.name])
        for candidate in candidates
    }
    likeliest = sorted(
        (candidate for candidate in candidates if scores[candidate.name] >= _LEAST_LIKENESS),
        # A measurement that is constant in each source serves as well, but makes a worse cure.
        key=lambda column: (not column.is_text, -scores[column.name], column.name),
    )
    for candidate in likeliest[:_MOST_PROBED]:
        rows = samples[candidate.name]
        matrix = as_matrix(features.take(rows), table.schema)
        labels = table.labels[rows]
        units = units_of(table, rows)
        if copies_are_real and table.groups is None:  # what they add is no evidence of sources
            units = np.unique(row_digests(features.take(rows)), return_inverse=True)[1]
        planned = held_out_mistakes(forest, matrix, labels, units)
        by_source = held_out_mistakes(forest, matrix, labels, candidate.codes[rows])
        least = min(
            max(planned.mean() + rise, planned.mean() * times) for rise, times in _CLEAR_RISES
        )
        if (
            by_source.mean() >= least
            and is_clearly_worse(by_source, planned, rows, 3)
            and is_clearly_worse(by_source, planned, candidate.codes[rows], 2)
        ):
            evidence = (
                f"A quick model errs on {planned.mean():.1%} of the rows when it has seen their "
                f"source, and on {by_source.mean():.1%} when it has not."
            )
            yield candidate, evidence


def _whole_sources(candidate: Candidate, most: int) -> Rows:
    """Return a sample with many rows of some sources. A plain sample may have one row of each."""
    by_appearance = pd.factorize(candidate.codes)[0]
    place = pd.Series(by_appearance).groupby(by_appearance).cumcount().to_numpy()
    rows = np.flatnonzero(place < most // min(candidate.values, _SOURCES_IN_SAMPLE))
    return np.sort(rows[np.argsort(by_appearance[rows], kind="stable")[:most]])


def _likeness_of_rows(
    table: Table, features: pd.DataFrame, candidate: Candidate, rows: Rows
) -> float:
    """Return the largest share of another feature's variance that lies between the sources.

    A category that merely predicts the label leaves the other features alone. So the label counts
    only where the column is marked as one of sources.
    """
    codes = candidate.codes[rows]
    if not 1 < len(np.unique(codes)) < len(rows):
        return 0.0
    others = features.iloc[rows, :_LIKENESS_COLUMNS].drop(columns=candidate.name, errors="ignore")
    others = others.drop(columns=table.schema.free_text, errors="ignore")
    # An ordinary category, such as a product, goes with what people write about.
    if candidate.is_marked or candidate.name not in features or candidate.values >= _MANY_NAMES:
        for name in table.schema.free_text:
            topics = topics_of(features.take(rows), name, _LIKENESS_TOPICS)
            others = pd.concat([others, pd.DataFrame(topics, others.index)], axis="columns")
    if candidate.is_named or (candidate.is_even and candidate.values >= MANY_VALUES):
        others = pd.concat([others, pd.Series(table.labels[rows], others.index)], axis="columns")
    if others.empty:
        return 0.0
    found = likeness(codes, as_numbers(others))
    # Sources can be numbered in the order of one feature, but a measurement has trends in many.
    is_real = (found.chance < _BY_CHANCE) & (found.share >= _LEAST_LIKENESS)
    if not candidate.is_text and (is_real & found.is_trend).sum() > is_real.sum() / 2:
        return 0.0
    if candidate.name in features and not candidate.is_marked:
        # An ordinary category may well go with one other feature, as a product does with its price.
        if is_real.sum() < min(2, len(is_real)):
            return 0.0
        of_measurements = found.share[(others.dtypes != "category").to_numpy()]
        shifts_most = len(of_measurements) >= 3 and np.median(of_measurements) >= _BROAD_LIKENESS
        if candidate.values < MANY_VALUES and not shifts_most:
            return 0.0
    return float(found.share[is_real].max(initial=0))


def _by_mistakes(
    table: Table, candidates: list[Candidate], losses: NDArray
) -> Iterator[tuple[Candidate, str]]:
    """Yield the unused or identifier-like columns by which a model's mistakes cluster."""
    rows = np.arange(len(losses))
    if table.groups is not None:  # the plan already allows for mistakes that cluster in a group
        rows = np.unique(table.groups[rows], return_index=True)[1]
    for candidate in sorted(
        candidates, key=lambda candidate: (not candidate.is_text, candidate.values, candidate.name)
    ):
        codes = candidate.codes[rows]
        # A pipeline may be given an identifier, and drop it.
        is_ordinary = (
            candidate.name in table.schema.features or candidate.values < 2 * FEWEST_VALUES
        )
        if (is_ordinary and not candidate.is_named) or not 1 < len(np.unique(codes)) < len(rows):
            continue
        found = likeness(codes, losses[rows])
        sizes = np.bincount(candidate.codes) * table.units / table.rows
        inflation = 1 + (sizes @ sizes / table.units - 1) * found.share
        clusters = (found.chance < _BY_CHANCE / losses.shape[1]) & (inflation >= _LEAST_INFLATION)
        if not candidate.is_text and not candidate.is_marked:
            clusters &= ~found.is_trend  # which they may follow along a measurement
        if clusters.any():
            worth = table.units / inflation[clusters][0]
            evidence = (
                f"The model's mistakes cluster by it, so the {table.rows:,} rows are worth about "
                f"{worth:,.0f} independent ones, and the bounds are too tight."
            )
            yield candidate, evidence
