"""Whether a bundle's model is the one that training again gives."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import sparse

from ..bundle.folder import Bundle
from ..checks.near_duplicates import scrambled
from ..data.features import Features, row_count, shape_of, take, texts_of
from ..data.fingerprint import row_digests
from ..data.profile import common_values
from ..data.table import Table
from ..models.members import Members, NeighbourMembers
from ..producers.training import Trainer
from ..splits.splits import FULL
from .findings import Finding, differences, judge

_PROBE_ROWS = 1_000


def check_spellings(bundle: Bundle, table: Table) -> list[Finding]:
    """The model respells new rows by the categories that it lists, so those must be the table's.

    It may leave out the rare ones, and no others.
    """
    listed = {name: one.words for name, one in bundle.model_card.profile.items() if one.words}
    columns = {column.name: column for column in texts_of(table.features)}
    problems = (
        f"The saved model lists other categories of {name!r} than the table has."
        for name, words in listed.items()
        if name not in columns
        or not set(common_values(columns[name])) <= set(words) <= set(columns[name].dropna())
    )
    return judge("categories", problems, "The saved model lists the table's categories.")


def other_models(
    saved: dict[str, Members], trainer: Trainer, choices: list[tuple[str, int]], *, scored: bool
) -> Iterator[str]:
    """A sentence for each of these members that the saved model does not have."""
    probe = _probe(trainer.table.features)
    rows = np.arange(row_count(probe))
    for learner in dict(choices):
        splits = [split for own, split in choices if own == learner]
        theirs, ours = saved[learner], trainer.members(learner, splits)
        if isinstance(ours, NeighbourMembers):
            if not _same_neighbours(theirs, ours):
                yield f"The saved model's rows or metric are not those of {learner} on this data."
            continue
        for split in splits:
            where = "all rows" if split == FULL else f"split {split + 1}"
            try:
                one, other = (
                    own.answer(probe, scored=scored)(split, rows) for own in (theirs, ours)
                )
                same = np.array_equal(one.labels, other.labels) and (
                    not scored or np.allclose(np.asarray(one.scores), np.asarray(other.scores))
                )
            except Exception:  # a file from another model can fail in any way
                same = False
            if not same:
                yield f"The saved model does not predict as {learner} retrained on {where} does."


def _same_neighbours(theirs: Members, ours: NeighbourMembers) -> bool:
    """Stronger than comparing predictions, which a few changed rows would seldom move."""
    if not isinstance(theirs, NeighbourMembers):
        return False
    saved, own = theirs.rows, ours.rows
    return (
        not any(differences(theirs.distance.model_dump(), ours.distance.model_dump()))
        and np.array_equal(row_digests(saved.features), row_digests(own.features))
        and np.array_equal(saved.labels, own.labels)
        and np.array_equal(np.asarray(saved.groups), np.asarray(own.groups))
    )


def _probe(features: Features) -> Features:
    """Rows of the table, and made-up ones, since any model may have memorised the former."""
    real = take(features, np.arange(min(_PROBE_ROWS, row_count(features))))
    if not isinstance(real, pd.DataFrame):
        shifted = real[:, np.roll(np.arange(shape_of(real)[1]), 1)]
        return sparse.csr_array(sparse.vstack([real, shifted]))
    return pd.concat([real, scrambled(real, seed=None)], ignore_index=True)
