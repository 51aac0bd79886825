"""Fit one member, with all of its preprocessing, on its training rows alone."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ...configs.errors import listed
from ..data.features import Features, Labels, Rows, for_learner, take, texts_of
from ..data.profile import common_values
from ..data.schema import Schema
from ..data.table import Table
from ..models.feeding import Fed, Form, categories_in, documents_of
from ..models.scoring import class_values
from .estimators import counts_classes_from_zero, name_categories, seeded_copy
from .learners import Learner, is_built_in
from .text_features import every_word, keywords, with_small_weights

_RARE = 5  # rows of a class; scikit-learn's inner cross-validation wants five
_MOST_CATEGORIES = 200


def fit_member(learner: Learner, table: Table, rows: Rows, seed: int) -> Fed:
    """Fit the learner on these rows.

    A member that cannot be fitted for want of a class's rows still counts as a member, and always
    answers with the commonest class.
    """
    from sklearn.dummy import DummyClassifier

    if learner.parts:
        return _blend([fit_member(part, table, rows, seed) for part in learner.parts])
    schema = table.schema
    features = take(table.features, rows)
    labels = table.labels[rows]
    counts = np.bincount(labels, minlength=len(schema.classes))
    if np.count_nonzero(counts) > 1:
        common = _common_categories(table, rows) if learner.hides_rare_values else None
        try:
            return _in_a_form_that_fits(learner, schema, features, labels, common, seed)
        except ValueError as error:
            if counts.min() >= _RARE or "class" not in str(error).replace("Classifier", ""):
                raise
    guesser = DummyClassifier(strategy="most_frequent")
    return Fed(guesser.fit(for_learner(features, schema.container), class_values(schema)[labels]))


def _blend(parts: list[Fed]) -> Fed:
    """Return one member that takes the mean of these members' probabilities."""
    from sklearn.preprocessing import LabelEncoder

    from .soft_vote import soft_vote

    classes = LabelEncoder().fit(parts[0].estimator.classes_)
    # A part that only guesses has no list of the common categories, which the others need.
    known = next((part.categories for part in parts if part.categories), None)
    return Fed(soft_vote([part.estimator for part in parts], classes), categories=known)


def untrained_member(
    learner: Learner, schema: Schema, seed: int, text_steps: dict[str, Any] | None = None
) -> Any:
    """Return a seeded copy of the learner, behind its preparation of the columns.

    `text_steps` has the step that turns each column of free text into numbers.
    """
    from sklearn.pipeline import make_pipeline

    estimator = seeded_copy(learner.estimator, seed)
    if learner.prepare == "none" or _is_coded(learner, schema) or schema.container == "sparse":
        return estimator
    return make_pipeline(_preparation(learner, schema, text_steps or {}), estimator)


def _is_coded(learner: Learner, schema: Schema) -> bool:
    """Return whether it gets pandas's categories, which cannot stand beside a text's features."""
    return learner.prepare == "categories" and not schema.free_text


def _reads_every_word(learner: Learner) -> bool:
    """Return whether it takes a wide sparse matrix well. Trees do not, though some accept one."""
    tags = getattr(learner.estimator, "__sklearn_tags__", None)
    return learner.prepare in ("scaled", "one-hot") and bool(tags and tags().input_tags.sparse)


def _text_steps(
    learner: Learner, schema: Schema, features: Features, labels: Labels
) -> dict[str, Any]:
    if learner.prepare == "none" or not isinstance(features, pd.DataFrame):
        return {}
    texts = {name: documents_of(features, name) for name in schema.free_text}
    return {
        name: every_word(own, schema) if _reads_every_word(learner) else keywords(own, labels)
        for name, own in texts.items()
    }


def _common_categories(table: Table, rows: Rows) -> dict[str, list[str]]:
    """Return the categories that many training rows have. A bootstrap's repeats count once."""
    distinct = np.flatnonzero(np.bincount(rows))  # many times sooner than np.unique
    return {
        str(column.name): common_values(column.take(distinct))
        for column in texts_of(table.features)
        if column.name not in table.schema.free_text
    }


def _in_a_form_that_fits(
    learner: Learner,
    schema: Schema,
    features: Features,
    labels: Labels,
    common: dict[str, list[str]] | None,
    seed: int,
) -> Fed:
    """Fit the learner on the form of the columns that it can take.

    A bare classifier may need the user's columns as they are, or may need them prepared.
    """
    from .fourier import without_our_classes

    def fit(form: Form) -> Fed:
        bare = form in ("given", "documents")
        text_steps = {} if bare else _text_steps(learner, schema, features, labels)
        estimator = (
            seeded_copy(learner.estimator, seed)
            if bare
            else untrained_member(learner, schema, seed, text_steps)
        )
        classes, targets = None, class_values(schema)[labels]
        if counts_classes_from_zero(learner.estimator):
            present, targets = np.unique(labels, return_inverse=True)
            classes = present.tolist()
        known = categories_in(features, schema, form) if bare or common is None else common
        member = Fed(estimator, form, known, classes, learner.configuration)
        with member.configured():
            rows = member.rows(features, schema)
            if form == "coded":
                name_categories(estimator, rows)
            estimator.fit(rows, targets)
        if text_steps and is_built_in(learner.name):
            estimator = with_small_weights(estimator)
        return replace(member, estimator=without_our_classes(estimator))

    usual: Form = "coded" if _is_coded(learner, schema) else "plain"
    is_given = schema.as_given and learner.may_take_given_columns
    if learner.prepare == "none":
        return _as_a_table_or_as_documents(fit, "given" if is_given else usual, learner, schema)
    if not is_given:
        return fit(usual)
    tries_given_first = _takes_any_row(learner.estimator, schema)
    if tries_given_first:
        with suppress(Exception):
            return fit("given")
    try:
        return fit(usual)
    except Exception:
        if not tries_given_first:
            with suppress(Exception):
                return fit("given")
        raise


def _as_a_table_or_as_documents(
    fit: Callable[[Form], Fed], table_form: Form, learner: Learner, schema: Schema
) -> Fed:
    """Fit a learner that prepares its own columns. It may want the one column of text alone."""
    if not schema.free_text or schema.container == "column":
        return fit(table_form)
    has_only_text = len(schema.features) == 1
    if _starts_with_a_vectoriser(learner.estimator):
        if not has_only_text:
            raise ValueError(
                f"it takes one column of text, and the table has {listed(schema.features)}. Leave "
                "the others out with --drop, or choose the column with a ColumnTransformer."
            )
        return fit("documents")
    try:
        return fit(table_form)
    except Exception:
        if has_only_text:  # A step of the user's own does not say which it takes.
            with suppress(Exception):
                return fit("documents")
        raise


def _starts_with_a_vectoriser(estimator: Any) -> bool:
    from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer

    if steps := getattr(estimator, "steps", None) or getattr(estimator, "transformer_list", None):
        return _starts_with_a_vectoriser(steps[0][1])
    if (inner := getattr(estimator, "estimator", None)) is not None:
        return _starts_with_a_vectoriser(inner)
    return isinstance(estimator, CountVectorizer | HashingVectorizer)


def _takes_any_row(estimator: Any, schema: Schema) -> bool:
    """Return whether it can predict rows with gaps and new texts, given the user's columns."""
    natives = schema.natives
    return (
        not schema.free_text
        and hasattr(estimator, "__sklearn_tags__")
        and estimator.__sklearn_tags__().input_tags.allow_nan
        and all(
            name in natives and natives[name].categories for name in schema.named("categorical")
        )
    )


def _preparation(learner: Learner, schema: Schema, text_steps: dict[str, Any]) -> Any:
    from sklearn.compose import ColumnTransformer
    from sklearn.impute import SimpleImputer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler

    numbers: Any = SimpleImputer(add_indicator=True, keep_empty_features=True)
    if learner.prepare in ("scaled", "keywords"):
        numbers = make_pipeline(numbers, StandardScaler())
    texts: Any = OneHotEncoder(
        handle_unknown="ignore", max_categories=_MOST_CATEGORIES, sparse_output=False
    )
    if learner.prepare in ("ordinal", "categories"):
        texts = OrdinalEncoder(
            handle_unknown="use_encoded_value", unknown_value=-1, encoded_missing_value=-1
        )
    parts: list[tuple[str, Any, Any]] = [
        ("numbers", numbers, np.flatnonzero(np.isin(schema.features, schema.named("numeric")))),
        ("texts", texts, np.flatnonzero(np.isin(schema.features, schema.named("categorical")))),
    ]
    parts = [part for part in parts if len(part[2])]
    if not text_steps:
        return ColumnTransformer(parts)
    for name, step in text_steps.items():
        place = schema.features.index(name)
        parts.append((f"free text {place}", step, place))
    return ColumnTransformer(parts, sparse_threshold=float(_reads_every_word(learner)))
