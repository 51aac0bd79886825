"""A fitted estimator's answers and scores, in terms of a schema's classes.

A bound counts each row's error on its own, so an answer must also depend on its own row alone.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import softmax

from ...configs.errors import GibbscertError, InputError
from ..data.answers import classes_meant
from ..data.features import Features, Labels, row_count, take
from ..data.schema import Schema
from ..data.spellings import meaning_of, text_of
from .feeding import Fed

_BLOCK_ROWS = 10_000  # a learner may turn each row into thousands of numbers
MANY_ROWS, FEW_ROWS = 64, 4
_ROUNDING = 1e-4  # of a score in single precision, after many steps
_CURE = (
    "The bound would not hold for rows that arrive singly, or in other batches. Make each step "
    "learn what it needs in fit, as StandardScaler does, and not from the rows being predicted."
)


class Answers(NamedTuple):
    """A model's class for each row, and its scores."""

    labels: Labels
    scores: NDArray[np.float64] | None
    """A column for each class, from 0 to 1. None unless they were asked for."""


class NotAClass(GibbscertError):
    """A model gave answers that are none of the classes."""

    answers: NDArray


def class_values(schema: Schema) -> NDArray:
    """Return the classes as a learner sees them, so that class_weight={1: 5} works."""
    if set(schema.classes) <= {"False", "True"}:
        return np.array([name == "True" for name in schema.classes])
    try:
        numbers = np.array([int(name) for name in schema.classes], np.int64)
    except (ValueError, OverflowError):
        return np.array(schema.classes)
    return numbers if tuple(map(str, numbers)) == schema.classes else np.array(schema.classes)


def answers_of(member: Fed, features: Features, schema: Schema, *, scored: bool = False) -> Answers:
    """Return the member's answers to these features.

    Raises GibbscertError for an answer that is no class, or a score that is no number.
    """
    if not row_count(features):
        return Answers(
            np.empty(0, np.int16), np.empty((0, len(schema.classes))) if scored else None
        )
    rows = np.arange(row_count(features))
    with member.configured():
        blocks = [
            answers_to(member, member.rows(take(features, block), schema), schema, scored=scored)
            for block in np.split(rows, rows[_BLOCK_ROWS::_BLOCK_ROWS])
        ]
    labels, scores = zip(*blocks, strict=True)
    return Answers(np.concatenate(labels), np.vstack(scores) if scored else None)


def answers_to(member: Fed, rows: Any, schema: Schema, *, scored: bool) -> Answers:
    """Return the member's answers to rows that are in its own form. Raises as `answers_of` does."""
    answered = np.ravel(member.estimator.predict(rows))
    labels = _places(member, answered, schema)
    if (labels < 0).any():
        error = NotAClass(f"it predicted {answered[labels.argmin()]!r}, which is not a class")
        error.answers = answered
        raise error
    return Answers(labels, _scores(member, rows, labels, schema) if scored else None)


def class_indices(values: NDArray, schema: Schema) -> Labels:
    """Return each value's place among the classes, or −1 if it is no class.

    A model that was trained elsewhere may spell +1 as 1.0.
    """
    codes, distinct = pd.factorize(values, use_na_sentinel=False)
    classes = schema.classes
    places = {meaning_of(name): place for place, name in enumerate(classes)}
    written = list(map(text_of, distinct))
    meant = classes_meant(written, schema)
    texts = (meant.get(text, text) for text in written)
    found = [
        classes.index(text) if text in classes else places.get(meaning_of(text), -1)
        for text in texts
    ]
    return np.array(found, np.int16)[codes]


def _places(member: Fed, values: NDArray, schema: Schema) -> Labels:
    if member.classes is None:
        return class_indices(values, schema)
    return np.array(member.classes, np.int16)[values.astype(int)]


def _scores(member: Fed, rows: Any, labels: Labels, schema: Schema) -> NDArray[np.float64]:
    """Return its probabilities, or else its margins squeezed into 0 to 1, or else its answers."""
    estimator = member.estimator
    scores = np.zeros((len(labels), len(schema.classes)))
    own = np.ravel(getattr(estimator, "classes_", class_values(schema)))
    known = _places(member, own, schema)
    # With a map and no `classes_`, nothing says which of its scores is for which class.
    has_order = hasattr(estimator, "classes_") or not schema.answer_map
    if has_order and hasattr(estimator, "predict_proba"):
        _add_by_class(scores, known, estimator.predict_proba(rows))
    elif has_order and hasattr(estimator, "decision_function"):
        margins = np.reshape(estimator.decision_function(rows), (len(labels), -1))
        padded = np.column_stack([0 * margins, margins]) if margins.shape[1] == 1 else margins
        _add_by_class(scores, known, softmax(padded, axis=1))
    else:
        scores[np.arange(len(labels)), labels] = 1
    if not np.isfinite(scores).all():
        raise GibbscertError("it gave a score that is not a number")
    return scores


def _add_by_class(scores: NDArray[np.float64], places: Labels, own: Any) -> None:
    """Enter the model's `own` scores. A class that several answers are mapped to gets their sum."""
    if len(set(places.tolist())) == len(places):
        scores[:, places] = own
        return
    for place, column in zip(places, np.asarray(own).T, strict=True):
        scores[:, place] += column
    np.minimum(scores, 1, out=scores)  # rounding can take a sum beyond


class DependsOnBatch(InputError):
    """A model answered a row otherwise on its own than among others."""


def require_row_by_row(
    name: str, in_batch: Answers, predict_one: Callable[[int], Answers], most: int
) -> None:
    """Raise DependsOnBatch unless `most` of the rows get the same answers singly."""
    answers = pd.Series(pd.factorize(in_batch.labels)[0])
    # Each answer in turn, so that a rare class is tried too.
    rows = np.argsort(answers.groupby(answers).cumcount().to_numpy(), kind="stable")[:most]
    try:
        singly = [predict_one(row) for row in rows.tolist()]
    except Exception as error:
        cause = str(error).partition("\n")[0].rstrip(".") + "."
        raise DependsOnBatch(
            f"The predictions of {name} depend on the batch: on one row alone it fails with "
            f"{type(error).__name__}: {cause} {_CURE}"
        ) from None
    pairs = zip(singly, rows, strict=True)
    if differing := sum(not _alike(alone, in_batch, row) for alone, row in pairs):
        raise DependsOnBatch(
            f"The predictions of {name} depend on the batch: {differing} of {len(rows)} rows get "
            f"another answer one at a time. {_CURE}"
        )


def _alike(alone: Answers, in_batch: Answers, row: int) -> bool:
    drift = 0.0
    if alone.scores is not None and in_batch.scores is not None:
        drift = np.abs(alone.scores[0] - in_batch.scores[row]).max()
    return drift <= _ROUNDING and str(alone.labels[0]) == str(in_batch.labels[row])
