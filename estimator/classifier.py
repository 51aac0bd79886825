"""The scikit-learn face of a certification."""

import warnings
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    check_is_fitted,
    validate_data,
)

from ..configs.errors import InputError
from ..configs.learner import AUTO, GIVEN, NEIGHBOURS
from ..configs.plan import Plan
from ..configs.record import as_tuple
from ..tasks.bundle.folder import Bundle
from ..tasks.data.cells import cells_from_frame
from ..tasks.data.convert import groups_of, keys_of, labels_of
from ..tasks.data.profile import as_trained, profile_of
from ..tasks.data.table import Table, Unlabeled
from ..tasks.models.scoring import Answers
from ..tasks.models.served import Model, draws
from ..tasks.pipeline.bundles import load_bundled_model, write_bundle
from ..tasks.pipeline.prepare import prepare_rows
from ..tasks.pipeline.run import certify_in_memory
from ..tasks.producers.labelled import FEWEST_UNITS
from ..tasks.producers.training import Training, build_learners
from .in_memory import plan_in_memory, warn_of
from .inputs import (
    as_table,
    cells_like,
    changes_in,
    extras_of,
    features_like,
    frame_of,
    in_fitted_order,
    is_one_text_column,
    labelled_of,
    look_like_weights,
    vector_of,
)

_NO_WEIGHTS = (
    "The third argument of fit is groups, and these look like weights. Rows with one value are "
    "split together, and no row is weighted. To weigh classes, pass cost or the learner's "
    "class_weight."
)
_PLAN_KEYS = (
    "subject",
    "scheme",
    "splits",
    "validation",
    "select",
    "confidence",
    "max_error",
    "require",
    "by",
    "cost",
    "positive",
    "threshold",
    "abstain",
)


class CertifiedClassifier(ClassifierMixin, BaseEstimator):
    """Fit a classifier together with a proven upper bound on its error on new rows.

    Args:
        learner: A classifier or pipeline, a name such as "knn:k=3", a grid such as
            "svm:C=1|10", or a list of them to compete.
        subject, scheme, splits, validation, select, confidence, max_error: As in a plan.
        require, by, cost, positive, threshold, abstain: Likewise.
        options: Any other keys of a plan, such as {"accept": "label-leak"}.
        n_jobs: Training processes; -1 is one for each core. It does not change the result.

    There is no `random_state`: the seed comes from the rows, so that none can be shopped for.

    >>> from sklearn.datasets import load_wine
    >>> classifier = CertifiedClassifier("logistic").fit(*load_wine(return_X_y=True))
    >>> classifier.certificate_.subject, classifier.certificate_.bound < 0.1
    ('gibbs', True)
    """

    def __init__(
        self,
        learner: Any = None,
        *,
        subject: str | None = None,
        scheme: str | None = None,
        splits: int | None = None,
        validation: float | None = None,
        select: str | float = "best-learner",
        confidence: float = 0.95,
        max_error: float | None = None,
        require: str | list[str] | None = None,
        by: str | list[str] | None = None,
        cost: dict[Any, float] | None = None,
        positive: Any = None,
        threshold: float | str | None = None,
        abstain: float | str | None = None,
        options: dict[str, Any] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.learner = learner
        self.subject = subject
        self.scheme = scheme
        self.splits = splits
        self.validation = validation
        self.select = select
        self.confidence = confidence
        self.max_error = max_error
        self.require = require
        self.by = by
        self.cost = cost
        self.positive = positive
        self.threshold = threshold
        self.abstain = abstain
        self.options = options
        self.n_jobs = n_jobs

    def fit(
        self,
        X: Any,
        y: Any,
        groups: Any = None,
        *,
        unlabeled: Any = None,
        transductive: Any = None,
        unlabeled_groups: Any = None,
    ) -> Self:
        """Train on X and y, certify the model, and set `certificate_`.

        Rows that share a value of `groups` are split together, and groups are counted. Fresh
        `unlabeled` rows, or the `transductive` rows that will be predicted, certify the classifier
        trained on all rows. With `groups`, either needs `unlabeled_groups`.
        """
        if y is None:
            raise InputError("fit requires y to be passed, but the target y is None.")
        as_given, X = X, self._checked(X, reset=True)
        labels = vector_of(y)
        extras = extras_of(X, pd.Series(labels, name=getattr(y, "name", None)), groups)
        if groups is not None and look_like_weights(vector_of(groups, "groups")):
            warnings.warn(_NO_WEIGHTS, stacklevel=2)
        learners = self._named_learners()
        given = {name: learner for name, learner in learners.items() if name.startswith(GIVEN)}
        plan = self._plan(tuple(learners), *extras.columns)
        built = build_learners(plan.learner, given)
        labelled = labelled_of(X, as_given, extras, plan, built)
        schema = labelled.table.schema
        for change in changes_in(X, schema):
            warnings.warn(change, stacklevel=2)

        if unlabeled is not None and transductive is not None:
            raise InputError("unlabeled and transductive are different claims. Pass one of them.")
        route, rows = (
            ("transductive", transductive) if unlabeled is None else ("unlabeled", unlabeled)
        )
        extra = None if rows is None else self._unlabeled(rows, unlabeled_groups, labelled.table)
        producer = Training(labelled, built, extra_rows=extra, extra_key=extra and route)
        prepared = prepare_rows(plan, producer)
        del labelled, producer  # They hold the cells, which training does not need.
        self._certified = certify_in_memory(prepared)
        self.certificate_ = self._certified.certificate
        self.classes_ = np.unique(labels)
        written = labels_of(cells_from_frame(pd.DataFrame({schema.target: self.classes_})), schema)
        self._class_of_label = [written.tolist().index(name) for name in schema.classes]
        warn_of(self.certificate_)
        return self

    def predict(self, X: Any, *, key: Any = None) -> np.ndarray:
        """Return the certified model's classes, with None where it abstains.

        A Gibbs ensemble draws a member anew for each row, or by the row's identifier in `key`.
        """
        labels = self._answers(X, key, scored=False).labels
        classes = self.classes_[self._class_of_label]
        abstains = self.certificate_.rule.abstain is not None
        return (np.append(classes.astype(object), [None]) if abstains else classes)[labels]  # pyright: ignore[reportArgumentType, reportCallIssue]

    def predict_proba(self, X: Any, *, key: Any = None) -> np.ndarray:
        """Return a score for each row and each of `classes_`. Scores are not certified.

        A Gibbs ensemble gives those of the member that it draws, and a vote its shares.
        """
        return np.asarray(self._answers(X, key, scored=True).scores)[
            :, np.argsort(self._class_of_label)
        ]

    def save(
        self, path: str | Path, *, sign: str | Path | None = None, allow_pickle: bool = False
    ) -> Path:
        """Write the bundle that `gibbscert predict`, `audit` and `log` take."""
        check_is_fitted(self)
        key = None if sign is None else Path(sign)
        return write_bundle(self._certified, Path(path), sign=key, allow_pickle=allow_pickle).path

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        inputs = tags.input_tags
        inputs.sparse = inputs.allow_nan = inputs.string = True
        tags.non_deterministic = self._draws_members()
        return tags

    def _draws_members(self) -> bool:
        """Return whether two calls may answer a row differently. Before `fit`, if they might."""
        if hasattr(self, "_certified"):
            return draws(self._certified.model.subject)
        if self.subject is not None:
            return draws(self.subject)
        return str(self.learner).partition(":")[0] != NEIGHBOURS  # k-NN is trained on all rows

    def _answers(self, X: Any, key: Any, *, scored: bool) -> Answers:
        check_is_fitted(self)
        model, keys = self._certified.model, None
        X = self._checked(X, reset=False)
        features = features_like(X, model.schema)
        slicing = model.slicing_in(cells_like(X, model.schema)) if model.rule.by else None
        if key is not None:
            check_consistent_length(features, key)
            keys = keys_of(pd.Series(vector_of(key, "key"), name="key"))
        return model.answer_watchfully(features, keys, slicing, scored=scored)

    def _checked(self, X: Any, *, reset: bool) -> Any:
        is_one_column, X = is_one_text_column(X), as_table(X)
        if not isinstance(X, pd.DataFrame):
            lenient: dict[str, Any] = {
                "accept_sparse": "csr",
                "dtype": None,
                "ensure_all_finite": False,
            }
            X = check_array(X, ensure_min_samples=FEWEST_UNITS if reset else 1, **lenient)
        # scikit-learn compares only names that are text.
        if reset:
            self._names = getattr(X, "columns", None)
        elif is_one_column and self._names is not None and len(self._names) == 1:
            X = frame_of(X).set_axis(self._names, axis="columns")
        elif isinstance(X, pd.DataFrame) and self._names is not None:
            X = in_fitted_order(X, self._names)
        is_mixed = isinstance(X, pd.DataFrame) and X.columns.inferred_type.startswith("mixed")
        named: Any = X.rename(columns=str) if is_mixed else X
        validate_data(self, named, reset=reset, skip_check_array=True)
        return X

    def _named_learners(self) -> dict[str, Any]:
        learners = as_tuple(AUTO if self.learner is None else self.learner)
        named = {}
        for place, learner in enumerate(learners, 1):
            number = f" {place}" if len(learners) > 1 else ""
            name = (
                learner if isinstance(learner, str) else f"{GIVEN}{type(learner).__name__}{number}"
            )
            named[name] = learner
        return named

    def _plan(self, learners: tuple[str, ...], target: str, group: str | None = None) -> Plan:
        settings = {key: own for key in _PLAN_KEYS if (own := getattr(self, key)) is not None}
        settings |= self.options or {}
        if group is not None and settings.get("threshold_by") == group:
            raise InputError("`predict` is given no groups. Make threshold_by a column of X.")
        if group is None and settings.get("group") is not None:
            raise InputError("The option 'group' has no effect here. Pass `groups` to fit.")
        workers = None if self.n_jobs and self.n_jobs < 0 else self.n_jobs or 1
        own = {"group": group, "workers": workers, "learner": learners}
        return plan_in_memory(settings | own, target)

    def _unlabeled(self, rows: Any, groups: Any, table: Table) -> Unlabeled:
        schema = table.schema
        if (groups is None) != (schema.group is None):
            raise InputError("Pass unlabeled_groups exactly when you pass groups.")
        named = None
        if groups is not None:
            named = groups_of(
                cells_from_frame(pd.DataFrame({schema.group: vector_of(groups, "groups")})), schema
            )
        features = features_like(self._checked(rows, reset=False), schema)
        return Unlabeled.of(as_trained(features, profile_of(table.features)), named)


def load(bundle: str | Path, *, allow_pickle: bool = False) -> Model:
    """Return a bundle's model.

    Its `predict` and `predict_proba` take a DataFrame; labels are text.
    """
    if (opened := Bundle.open(bundle)).certificate.is_withheld:
        warnings.warn(str(opened.certificate), stacklevel=2)
    return load_bundled_model(opened, allow_pickle=allow_pickle)
