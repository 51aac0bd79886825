"""Learners by short name or import path. scikit-learn is imported only when one is built."""

import importlib
import inspect
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, get_args

from ...configs.errors import InputError, unknown
from ...configs.learner import AUTO, GIVEN, NEIGHBOURS, LearnerSpec, blended, is_blend
from .estimators import LIBRARIES, fresh_copy, library_of, options_of, parts_of, passes_on

Preparation = Literal["none", "ordinal", "one-hot", "scaled", "keywords", "categories"]
_DISPLAY = ("display", "print_changed_only")


@dataclass(frozen=True)
class BuiltIn:
    """What a short name stands for: a class, how its columns are prepared, and our defaults."""

    path: str
    prepare: str
    options: dict[str, Any] = field(default_factory=dict)
    keeps_rows: bool = False


BUILT_IN = {
    "logistic": BuiltIn("sklearn.linear_model.LogisticRegression", "scaled", {"max_iter": 500}),
    "linear-svm": BuiltIn("sklearn.svm.LinearSVC", "scaled"),
    "tree": BuiltIn("sklearn.tree.DecisionTreeClassifier", "ordinal"),
    "random-forest": BuiltIn(
        "sklearn.ensemble.RandomForestClassifier", "ordinal", {"n_estimators": 50}
    ),
    "extra-trees": BuiltIn(
        "sklearn.ensemble.ExtraTreesClassifier", "ordinal", {"n_estimators": 50}
    ),
    "gradient-boosting": BuiltIn(
        "sklearn.ensemble.HistGradientBoostingClassifier",
        "ordinal",
        # Early stopping makes a stratified split of its own, which a rare class breaks.
        {"early_stopping": False, "l2_regularization": 1.0},
    ),
    "fourier": BuiltIn("gibbscert.tasks.training.fourier.FourierClassifier", "scaled"),
    "svm": BuiltIn("sklearn.svm.SVC", "scaled", {"C": 10.0}, keeps_rows=True),
    "naive-bayes": BuiltIn("sklearn.naive_bayes.GaussianNB", "scaled", {"var_smoothing": 1e-2}),
    "lightgbm": BuiltIn("lightgbm.sklearn.LGBMClassifier", "categories", {"verbose": -1}),
    "xgboost": BuiltIn("xgboost.sklearn.XGBClassifier", "categories", {"enable_categorical": True}),
    "catboost": BuiltIn("catboost.core.CatBoostClassifier", "categories", {"verbose": False}),
}


@dataclass(frozen=True)
class Learner:
    """An untrained classifier, and how each member prepares the columns for it."""

    name: str
    estimator: Any
    prepare: Preparation
    configuration: dict[str, Any] = field(default_factory=dict)
    """scikit-learn's. Only a user's own learner has one."""
    hides_rare_values: bool = False
    """Where we prepare its columns, a category that few training rows have is missing to it."""
    parts: tuple["Learner", ...] = ()
    """A blend's. Each is fitted as it would be alone."""

    @property
    def may_take_given_columns(self) -> bool:
        """It is the user's own, and they did not ask us to prepare its columns."""
        is_told = "prepare" in LearnerSpec.parse(self.name).options
        return not is_built_in(self.name) and (self.prepare == "none" or not is_told)


def current_configuration() -> dict[str, Any]:
    """Return scikit-learn's configuration, so that it can be applied again.

    scikit-learn keeps it for each thread, so neither a worker nor a later caller has it.
    """
    from sklearn import get_config

    return {key: value for key, value in get_config().items() if key not in _DISPLAY}


def build_learner(name: str, estimator: Any = None, meaning: BuiltIn | None = None) -> Learner:
    """Return the learner that a plan names. One that was given as an object comes as `estimator`.

    A replay gives the `meaning` that the name had then, which overrides today's defaults.
    """
    if is_blend(name):
        for part in blended(name):
            if is_blend(part) or not is_built_in(part):
                raise _not_for_a_blend(part)
        return build_blend(name, [build_learner(part) for part in blended(name)])
    spec = LearnerSpec.parse(name)
    options = dict(spec.options)
    if spec.name in BUILT_IN:
        meaning = meaning or BUILT_IN[spec.name]
        estimator = _import(meaning.path)()
    elif estimator is None:
        estimator = _instance(spec.name, options)
    _require_classifier(name, estimator)

    default = meaning.prepare if meaning else "none" if _is_pipeline(estimator) else "one-hot"
    prepare = options.pop("prepare", default) or "none"
    if prepare not in get_args(Preparation):
        raise unknown("value of prepare", str(prepare), get_args(Preparation))
    valid = options_of(estimator).union(
        BUILT_IN[spec.name].options if spec.name in BUILT_IN else ()
    )
    if wrong := [key for key in options if key not in valid and not passes_on(estimator, key)]:
        raise unknown(f"{spec.name} option", wrong[0], [*sorted(valid), "prepare"])
    if meaning:
        options = {key: value for key, value in meaning.options.items() if key in valid} | options
    estimator = fresh_copy(estimator)
    estimator.set_params(**options)
    _require_valid_options(name, estimator)
    configuration = {} if spec.name in BUILT_IN else current_configuration()
    hides = spec.name in BUILT_IN or prepare != "none"
    return Learner(name, estimator, prepare, configuration=configuration, hides_rare_values=hides)


def build_blend(name: str, parts: Sequence[Learner]) -> Learner:
    """Return the blend of these learners. Raises InputError for one that cannot be a part."""
    from sklearn.ensemble import VotingClassifier

    for part in parts:
        # One form of the rows is handed to all the parts, and the boosters' libraries need others.
        is_fed_alike = part.prepare not in ("none", "categories")
        is_ours = library_of(part.estimator) not in LIBRARIES
        if not (is_fed_alike and is_ours and hasattr(part.estimator, "predict_proba")):
            raise _not_for_a_blend(part.name)
    vote = VotingClassifier([(part.name, part.estimator) for part in parts], voting="soft")
    return Learner(name, vote, "none", hides_rare_values=True, parts=tuple(parts))


def _not_for_a_blend(part: str) -> InputError:
    return InputError(
        f"A blend cannot have {part!r}. Its parts must give probabilities, and be among logistic, "
        "tree, random-forest, extra-trees, gradient-boosting, fourier and naive-bayes."
    )


def is_built_in(name: str) -> bool:
    """Return whether the learner is one of `BUILT_IN` with any options, or a blend of those."""
    return all(LearnerSpec.parse(part).name in BUILT_IN for part in blended(name))


def keeps_rows(name: str) -> bool | None:
    """Return whether the saved model holds training rows, or None for a learner we do not know."""
    if is_built_in(name):
        return any(BUILT_IN[LearnerSpec.parse(part).name].keeps_rows for part in blended(name))
    return True if LearnerSpec.parse(name).name == NEIGHBOURS else None


def is_on_allow_list(name: str) -> bool:
    """Return whether building this learner runs only our code and a known library's."""
    path = LearnerSpec.parse(name).name
    known = (NEIGHBOURS, *BUILT_IN, *(built_in.path for built_in in BUILT_IN.values()))
    if path in known or path.startswith(GIVEN) or is_built_in(name):
        return True
    from sklearn.utils import all_estimators

    return any(
        path == f"{'.'.join(kind.__module__.split('.')[:2])}.{short}"
        for short, kind in all_estimators("classifier")
    )


def _instance(path: str, options: dict[str, Any]) -> Any:
    """Return an estimator, or what a class or function makes of the options that it accepts."""
    if "." not in path:
        raise unknown("learner", path, [AUTO, NEIGHBOURS, *BUILT_IN])
    found = _import(path)
    if not callable(found):
        return found
    try:
        accepted = inspect.signature(found).parameters
        return found(**{key: options.pop(key) for key in list(options) if key in accepted})
    except (TypeError, ValueError) as error:
        raise InputError(f"Cannot make the learner {path}: {error}.") from None


def _import(path: str) -> Any:
    module_name, _, attribute = path.rpartition(".")
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))  # where a user's own module most often is
    try:
        module = importlib.import_module(module_name)
    except Exception as error:
        if (library := path.partition(".")[0]) in LIBRARIES and isinstance(error, ImportError):
            raise InputError(
                f"{library} is not installed ({error}). In the project's folder run: "
                f'pip install ".[{library}]"'
            ) from None
        raise InputError(
            f"Cannot import {module_name!r} for the learner {path}: {error}. "
            "Install it, or run from the folder that holds it."
        ) from None
    if not hasattr(module, attribute):
        raise unknown(f"name in {module_name}", attribute, dir(module))
    return getattr(module, attribute)


def _require_classifier(name: str, estimator: Any) -> None:
    from sklearn.base import is_regressor
    from sklearn.frozen import FrozenEstimator

    complete = all(hasattr(estimator, method) for method in ("fit", "predict", "get_params"))
    if not complete or (hasattr(estimator, "__sklearn_tags__") and is_regressor(estimator)):
        raise InputError(
            f"The learner {name} is not a scikit-learn classifier: "
            "it needs fit, predict and get_params, and must predict classes."
        )
    if any(isinstance(part, FrozenEstimator) for part in parts_of(estimator)):
        raise InputError(
            f"The learner {name} has a frozen part, which may have seen the validation rows. "
            "Unfreeze it, or certify the fitted model on new rows with certify_holdout."
        )


def _require_valid_options(name: str, estimator: Any) -> None:
    try:
        if hasattr(estimator, "_parameter_constraints"):
            estimator._validate_params()
    except ValueError as error:
        raise InputError(f"In the learner {name}: {error}") from None


def _is_pipeline(estimator: Any) -> bool:
    """Return whether it has steps, and so is taken to prepare the columns itself."""
    return any(hasattr(part, "steps") for part in parts_of(estimator))
