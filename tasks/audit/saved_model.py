"""Whether a bundle's model is the one that training again gives."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from scipy import sparse

from ..bundle.folder import Bundle
from ..data.features import Features, row_count, shape_of, take, texts_of
from ..data.profile import common_values
from ..data.table import Table
from ..knn.members import NeighbourMembers
from ..knn.near_duplicates import scrambled
from ..models.served import Members
from ..predictions.held_out import Member
from ..splits.splits import FULL
from .findings import Finding, judge

_PROBE_ROWS = 1_000


def check_spellings(bundle: Bundle, table: Table) -> list[Finding]:
    """Check that the categories which the model lists are the table's.

    The model respells new rows by them. It may leave out the rare ones, and no others.
    """
    if bundle.certificate.plan.is_of_predictions:
        return []
    listed = {name: known.words for name, known in bundle.model_card.profile.items() if known.words}
    columns = {column.name: column for column in texts_of(table.features)}
    problems = (
        f"The saved model lists other categories of {name!r} than the table has."
        for name, words in listed.items()
        if name not in columns
        or not set(common_values(columns[name])) <= set(words) <= set(columns[name].dropna())
    )
    return judge("categories", problems, "The saved model lists the table's categories.")


def other_models(
    saved: dict[str, Members],
    retrained: dict[str, Members],
    members: Sequence[Member],
    features: Features,
    *,
    scored: bool,
) -> Iterator[str]:
    """Yield a sentence for each of these members that the saved model does not have."""
    probe = _probe(features)
    rows = np.arange(row_count(probe))
    for learner in dict(members):
        splits = [member.split for member in members if member.learner == learner]
        theirs, ours = saved[learner], retrained[learner]
        if isinstance(ours, NeighbourMembers):
            # Stronger than comparing predictions, which a few changed rows would seldom move.
            if not ours.is_same_as(theirs):
                yield f"The saved model's rows or metric are not those of {learner} on this data."
            continue
        for split in splits:
            where = "all rows" if split == FULL else f"split {split + 1}"
            try:
                stored, again = (
                    own.answer(probe, scored=scored)(split, rows) for own in (theirs, ours)
                )
                same = np.array_equal(stored.labels, again.labels) and (
                    not scored or np.allclose(np.asarray(stored.scores), np.asarray(again.scores))
                )
            except Exception:  # a file from another model can fail in any way
                same = False
            if not same:
                yield f"The saved model does not predict as {learner} retrained on {where} does."


def _probe(features: Features) -> Features:
    """Return rows of the table and made-up ones, since any model may have memorised the former."""
    real = take(features, np.arange(min(_PROBE_ROWS, row_count(features))))
    if not isinstance(real, pd.DataFrame):
        shifted = real[:, np.roll(np.arange(shape_of(real)[1]), 1)]
        return sparse.csr_array(sparse.vstack([real, shifted]))
    return pd.concat([real, scrambled(real, seed=None)], ignore_index=True)
