"""Whether a model that was trained elsewhere has seen the rows that are to validate it."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...configs.errors import InputError
from ...configs.phrases import counted
from ..table.arranged import Table
from ..table.cells import Cells
from ..table.convert import features_of
from ..table.features import Features
from ..table.fingerprint import row_digests
from ..table.kinds import guess_kind
from ..table.schema import Schema
from ..table.spellings import category_of, spellings_of
from ..table.unlabeled import Unlabeled
from .check import Check, notice, objection, passed
from .freshness import require_fresh

_NAME = "training-rows"
_GIVE_OTHERS = "Give only rows that played no part in making or choosing the model."
_SUSPICIOUS_SHARE, _FEWEST_EXPECTED = 1 / 3, 15


def require_unseen(table: Table, cells: Cells, training: Cells, known: Unlabeled) -> Check:
    """Raise InputError if the holdout has training rows, beyond any that chance explains."""
    schema = table.schema
    digests = row_digests(known.features)
    again = alike = int(np.isin(row_digests(table.features), digests).sum())
    # Where no two training rows are alike, chance does not make a new one like them either.
    if len(np.unique(digests)) < len(digests):
        again = alike and _with_known_identifiers(cells, training, schema)
    if again:
        raise InputError(
            f"The model was trained on {counted(again, 'row')} of this table, so its bound would "
            f"be too low. {_GIVE_OTHERS}"
        )
    require_fresh(
        Unlabeled(table.features, table.groups, table.group_names, table.sha256), known, "holdout"
    )
    message = f"These rows are not among the {known.rows:,} that the model was trained on."
    if not alike:
        return passed(_NAME, message)
    # A new row is like a training row about as often as a training row is like another.
    by_chance = table.rows * (pd.Series(digests).duplicated(keep=False).sum() + 1) / known.rows
    message = (
        f"Of these rows, {alike:,} look like one that the model was trained on, where chance "
        f"explains about {by_chance:,.0f}. If they are those very rows, the bounds are too tight."
    )
    is_too_many = alike > by_chance + 4 * np.sqrt(by_chance * (1 + 2 * table.rows / known.rows))
    return objection(_NAME, message, _GIVE_OTHERS) if is_too_many else notice(_NAME, message)


def _with_known_identifiers(cells: Cells, training: Cells, schema: Schema) -> int:
    """How many rows have both the features and some identifier of a training row."""
    unused = set(schema.named("dropped")) & set(training.frame.columns)
    for name in sorted(unused):
        if guess_kind(name, pd.Series(training.frame[name]), training.decimal).kind == "identifier":
            own, known = (
                row_digests(
                    features_of(one, schema),
                    spellings_of(pd.Series(one.frame[name])).categories(category_of),
                )
                for one in (cells, training)
            )
            if again := int(np.isin(own, known).sum()):
                return again
    return 0


def memorised_check(
    features: Features, labels: NDArray, answers: NDArray, scores: NDArray
) -> Check:
    """On training rows a model errs far less than a new one would, and than its own scores say."""
    errors, limit = (answers != labels).sum(), _SUSPICIOUS_SHARE
    second, first = np.sort(scores, axis=1)[:, -2:].T
    foreseen = (second / np.maximum(first + second, 1e-300)).sum()
    is_always_sure = (second == 0).mean() > 0.95  # as a fully grown tree is, on any rows
    if (errors < limit * foreseen and foreseen >= _FEWEST_EXPECTED) or is_always_sure:
        afresh = _errors_of_a_new_forest(features, labels)
        if errors < limit * afresh and afresh >= _FEWEST_EXPECTED:
            message = (
                f"The model errs on {errors / len(labels):.1%} of these rows, where a forest that "
                f"has not seen them errs on {afresh / len(labels):.1%}. Its scores look like those "
                "on its training rows. If they are, the bounds are false."
            )
            return objection(
                _NAME, message, f"{_GIVE_OTHERS} To show that these did not, pass --trained-on."
            )
    message = (
        "The scores do not look memorised. Only --trained-on can show that no row was trained on."
    )
    return passed(_NAME, message)


def _errors_of_a_new_forest(features: Features, labels: NDArray) -> int:
    from sklearn.ensemble import RandomForestClassifier

    if isinstance(features, pd.DataFrame):
        features = features.apply(lambda own: own.cat.codes if own.dtype == "category" else own)  # pyright: ignore[reportAssignmentType]
        features = features.clip(-1e30, 1e30).to_numpy(np.float32)  # pyright: ignore
    forest = RandomForestClassifier(60, oob_score=True, random_state=0).fit(features, labels)
    return round((1 - forest.oob_score_) * len(labels))
