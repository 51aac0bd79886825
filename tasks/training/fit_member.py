"""Fit one member, with all of its preprocessing, on its training rows alone."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from ..data.features import Features, Labels, Rows, for_learner, take, texts_of
from ..data.profile import common_values
from ..data.schema import Schema
from ..data.table import Table
from ..models.feeding import Fed, Form, categories_in
from ..models.scoring import class_values
from .estimators import counts_classes_from_zero, name_categories, seeded_copy
from .learners import Learner

_RARE = 5  # rows of a class; scikit-learn's inner cross-validation wants five
_MOST_CATEGORIES = 200


def fit_member(learner: Learner, table: Table, rows: Rows, seed: int) -> Fed:
    """Fit the learner on these rows.

    A member that cannot be fitted for want of a class's rows still counts as a member, and always
    answers with the commonest class.
    """
    from sklearn.dummy import DummyClassifier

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


def untrained_member(learner: Learner, schema: Schema, seed: int) -> Any:
    """Return a seeded copy of the learner, behind its preparation of the columns."""
    from sklearn.pipeline import make_pipeline

    estimator = seeded_copy(learner.estimator, seed)
    if learner.prepare in ("none", "categories") or schema.container == "sparse":
        return estimator
    return make_pipeline(_preparation(learner, schema), estimator)


def _common_categories(table: Table, rows: Rows) -> dict[str, list[str]]:
    """Return the categories that many training rows have. A bootstrap's repeats count once."""
    distinct = np.unique(rows)
    return {
        str(column.name): common_values(column.take(distinct))
        for column in texts_of(table.features)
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
        bare = form == "given"
        estimator = (
            seeded_copy(learner.estimator, seed)
            if bare
            else untrained_member(learner, schema, seed)
        )
        classes, targets = None, class_values(schema)[labels]
        if counts_classes_from_zero(learner.estimator):
            present, targets = np.unique(labels, return_inverse=True)
            classes = present.tolist()
        listed = categories_in(features, schema, form) if bare or common is None else common
        member = Fed(estimator, form, listed, classes, learner.configuration)
        with member.configured():
            rows = member.rows(features, schema)
            if form == "coded":
                name_categories(estimator, rows)
            estimator.fit(rows, targets)
        return replace(member, estimator=without_our_classes(estimator))

    usual: Form = "coded" if learner.prepare == "categories" else "plain"
    if not schema.as_given or not learner.may_take_given_columns:
        return fit(usual)
    if learner.prepare == "none":
        return fit("given")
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


def _takes_any_row(estimator: Any, schema: Schema) -> bool:
    """Return whether it can predict rows with gaps and new texts, given the user's columns."""
    natives = schema.natives
    return (
        hasattr(estimator, "__sklearn_tags__")
        and estimator.__sklearn_tags__().input_tags.allow_nan
        and all(
            name in natives and natives[name].categories for name in schema.named("categorical")
        )
    )


def _preparation(learner: Learner, schema: Schema) -> Any:
    from sklearn.compose import ColumnTransformer
    from sklearn.impute import SimpleImputer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler

    numbers: Any = SimpleImputer(add_indicator=True, keep_empty_features=True)
    if learner.prepare == "scaled":
        numbers = make_pipeline(numbers, StandardScaler())
    texts: Any = OneHotEncoder(
        handle_unknown="ignore", max_categories=_MOST_CATEGORIES, sparse_output=False
    )
    if learner.prepare == "ordinal":
        texts = OrdinalEncoder(
            handle_unknown="use_encoded_value", unknown_value=-1, encoded_missing_value=-1
        )
    is_text = np.isin(schema.features, schema.named("categorical"))
    parts = [
        ("numbers", numbers, np.flatnonzero(~is_text)),
        ("texts", texts, np.flatnonzero(is_text)),
    ]
    return ColumnTransformer([part for part in parts if len(part[2])])
