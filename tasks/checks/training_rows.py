"""The check `training-rows`: whether an existing model has seen the rows that validate it."""

import warnings

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...configs.errors import InputError, counted
from ..data.cells import Cells
from ..data.column_kinds import guess_kind
from ..data.convert import features_of
from ..data.features import Features, take, texts_of
from ..data.fingerprint import row_digests
from ..data.schema import Schema
from ..data.spellings import category_of, spellings_of
from ..data.table import Table, Unlabeled
from ..producers.answered_rows import AnsweredRows
from ..producers.existing_model import ExistingModel
from .check import BeforeTraining, Result, notice, objection, passed, warning
from .freshness import require_fresh
from .probe import as_numbers, held_out_mistakes, linear

_GIVE_OTHERS = "Give only rows that played no part in making or choosing the model."
_SAMPLE_ROWS = 5_000
_SUSPICIOUS_SHARE, _FEWEST_EXPECTED = 1 / 3, 15
_NEXT_TO_NONE, _NEXT_TO_NONE_ON_TEXT = 0.05, 0.01  # of the mistakes of a new model


def training_rows_check(run: BeforeTraining) -> Result | None:
    """Look for the model's training rows if they were given, and else for signs of memorising."""
    producer, table = run.producer, run.table
    if not isinstance(producer, ExistingModel):
        return None
    if isinstance(producer, AnsweredRows):
        return notice("The rows are no table, so it is taken on trust that they are new.")
    if producer.training_cells and (known := producer.trained_on()):
        return _require_unseen_rows(table, run.cells, producer.training_cells, known)
    rows = np.arange(min(table.rows, _SAMPLE_ROWS))
    answers, scores = producer.ask(rows, scored=True)
    with warnings.catch_warnings(action="ignore"):
        return _looks_memorised(
            take(table.features, rows),
            table.labels[rows],
            answers,
            np.asarray(scores),
            has_chances=hasattr(producer.model.estimator, "predict_proba"),
        )


def _require_unseen_rows(table: Table, cells: Cells, training: Cells, known: Unlabeled) -> Result:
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
        return passed(message)
    # A new row is like a training row about as often as a training row is like another.
    by_chance = table.rows * (pd.Series(digests).duplicated(keep=False).sum() + 1) / known.rows
    message = (
        f"Of these rows, {alike:,} look like one that the model was trained on, where chance "
        f"explains about {by_chance:,.0f}. If they are those very rows, the bounds are too tight."
    )
    is_too_many = alike > by_chance + 4 * np.sqrt(by_chance * (1 + 2 * table.rows / known.rows))
    return objection(message, _GIVE_OTHERS) if is_too_many else notice(message)


def _with_known_identifiers(cells: Cells, training: Cells, schema: Schema) -> int:
    """Return how many rows have both the features and some identifier of a training row."""
    unused = set(schema.named("dropped")) & set(training.frame.columns)
    for name in sorted(unused):
        if guess_kind(name, pd.Series(training.frame[name]), training.decimal).kind == "identifier":
            own, known = (
                row_digests(
                    features_of(source, schema),
                    spellings_of(pd.Series(source.frame[name])).categories(category_of),
                )
                for source in (cells, training)
            )
            if again := int(np.isin(own, known).sum()):
                return again
    return 0


def _looks_memorised(
    features: Features, labels: NDArray, answers: NDArray, scores: NDArray, *, has_chances: bool
) -> Result:
    """Look for signs that these are the model's training rows.

    On training rows a model errs far less than a new one would, and than its own scores say. An
    honest model that learned from far more rows can do both. So that only warns, unless its scores
    are chances, or it makes next to no mistakes.
    """
    errors, limit = (answers != labels).sum(), _SUSPICIOUS_SHARE
    second, first = np.sort(scores, axis=1)[:, -2:].T
    foreseen = (second / np.maximum(first + second, 1e-300)).sum()
    is_always_sure = (second == 0).mean() > 0.95  # as a fully grown tree is, on any rows
    if (errors < limit * foreseen and foreseen >= _FEWEST_EXPECTED) or is_always_sure:
        afresh = _errors_of_a_new_model(features, labels)
        if errors < limit * afresh and afresh >= _FEWEST_EXPECTED:
            message = (
                f"The model errs on {errors / len(labels):.1%} of these rows, where a quick one "
                f"that has not seen them errs on {afresh / len(labels):.1%}. Its scores look like "
                "those on its training rows. If they are, the bounds are false."
            )
            cure = f"{_GIVE_OTHERS} To show that these did not, pass --trained-on."
            # No quick model reads free text, so being better than one shows little.
            has_text = any(2 * column.nunique() > len(column) for column in texts_of(features))
            is_telling = has_chances and not is_always_sure and not has_text
            if is_telling or errors <= afresh * (
                _NEXT_TO_NONE_ON_TEXT if has_text else _NEXT_TO_NONE
            ):
                return objection(message, cure)
            return warning(f"{message} {cure}")
    message = (
        "The scores do not look memorised. Only --trained-on can show that no row was trained on."
    )
    return passed(message)


def _errors_of_a_new_model(features: Features, labels: NDArray) -> int:
    """Return the fewer of a forest's and a linear model's errors on rows that it has not seen."""
    from sklearn.ensemble import RandomForestClassifier

    matrix = as_numbers(features) if isinstance(features, pd.DataFrame) else features.toarray()
    forest = RandomForestClassifier(60, oob_score=True, random_state=0).fit(matrix, labels)
    of_linear = held_out_mistakes(linear, matrix, labels, np.arange(len(labels))).sum()
    return min(round((1 - forest.oob_score_) * len(labels)), int(of_linear))
