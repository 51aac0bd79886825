"""Load the files that LightGBM, XGBoost and CatBoost save by themselves. They hold no code."""

import json
import re
from dataclasses import replace
from typing import Any, NamedTuple

from ...configs.errors import InputError
from ..models.booster_model import BoosterModel
from ..training.estimators import library_of
from .regressors import IsRegressor

_BEGINNINGS = {
    "lightgbm": re.compile(rb"tree\r?\nversion=v\d"),
    "xgboost": re.compile(rb'\s*\{\s*"learner"|\{.{2,9}learner\{', re.DOTALL),
    "catboost": re.compile(rb"CBM1"),
}
_LIGHTGBM_CLASSIFIERS = {"binary", "multiclass", "multiclassova", "cross_entropy"}
_XGBOOST_CLASSIFIERS = {"binary:logistic", "binary:hinge", "multi:softprob", "multi:softmax"}
_XGBOOST_VERSION = re.compile(
    rb'"version":\s*\[\s*(\d+),\s*(\d+),\s*(\d+)|version\[#L\0{7}\x03[iU](.)[iU](.)[iU](.)',
    re.DOTALL,
)
_SAVED_BY_A_CLASSIFIER = re.compile(rb'_estimator_type\\?":\s*\\?"classifier')


class Booster(NamedTuple):
    """A booster as a classifier, with what its file tells."""

    estimator: Any
    version: str | None = None
    """Of the library that saved it."""
    notices: tuple[str, ...] = ()


def booster_library(content: bytes) -> str | None:
    """Return the library whose own model file this is, or None."""
    return next((name for name, start in _BEGINNINGS.items() if start.match(content)), None)


def load_booster(library: str, content: bytes) -> Booster:
    """Return the model in a library's file. Raises InputError unless it gives each row a class."""
    return {"lightgbm": _lightgbm, "xgboost": _xgboost, "catboost": _catboost}[library](content)


def bare_booster(model: Any) -> Booster | None:
    """Return what a library's `train` made as a classifier, or None for any other model."""
    kind = library_of(model), type(model).__name__
    if kind == ("lightgbm", "Booster"):
        return _lightgbm(model.model_to_string().encode())
    if kind == ("xgboost", "Booster"):
        return _xgboost(bytes(model.save_raw("ubj")))._replace(version=None)
    if kind == ("catboost", "CatBoost"):
        return _catboost(model._serialize_model())
    return None


def _lightgbm(content: bytes) -> Booster:
    # LightGBM finds its trees by their sizes in bytes, and ends the process if they are not there.
    content = content.replace(b"\r\n", b"\n")
    if b"\nend of parameters" not in content:
        raise InputError("The model's file is cut short. Copy it again.")
    header = content.partition(b"\nTree=")[0].decode(errors="replace")
    settings = dict(re.findall(r"^(\w+)=(\S+)", header, re.MULTILINE))
    if (objective := settings.get("objective", "custom")) == "custom":
        raise _no_chances("an objective of its own")
    if objective not in _LIGHTGBM_CLASSIFIERS:
        raise IsRegressor.shown_by(f"LightGBM trained it with the objective {objective!r}")
    model = BoosterModel("lightgbm", content, max(2, int(settings["num_class"])))
    _ = model.loaded  # so that a damaged file fails here
    return Booster(model)


def _xgboost(content: bytes) -> Booster:
    model = BoosterModel("xgboost", content)
    learner = json.loads(model.loaded.save_config())["learner"]
    objective, shape = learner["objective"]["name"], learner["learner_model_param"]
    of_classifier = bool(_SAVED_BY_A_CLASSIFIER.search(content))
    if objective not in _XGBOOST_CLASSIFIERS and not (
        of_classifier and objective == "reg:logistic"
    ):
        if of_classifier or objective.startswith("binary:"):
            raise _no_chances(f"the objective {objective!r}")
        raise IsRegressor.shown_by(f"XGBoost trained it with the objective {objective!r}")
    if int(shape["num_target"]) > 1:
        raise _several_targets()
    rounds, notices = 0, ()
    best, trained = model.loaded.attr("best_iteration"), model.loaded.num_boosted_rounds()
    if best is not None and int(best) + 1 < trained:
        # After early stopping, XGBClassifier predicts from the best round, Booster the last.
        rounds = int(best) + 1 if of_classifier else trained
        saver = "XGBClassifier" if of_classifier else "Booster"
        notices = (
            f"The model stopped early. It is asked with {rounds} of its {trained} rounds, as by "
            f"the {saver} that saved it.",
        )
    model = replace(
        model,
        class_count=max(2, int(shape["num_class"])),
        rounds=rounds,
        from_margins=objective == "multi:softmax",
    )
    return Booster(model, _xgboost_version(content), notices)


def _xgboost_version(content: bytes) -> str | None:
    if not (found := _XGBOOST_VERSION.search(content[-200:])):
        return None
    numbers = map(int, found.groups()[:3]) if found[1] else map(ord, found.groups()[3:])
    return ".".join(map(str, numbers))


def _catboost(content: bytes) -> Booster:
    from catboost import CatBoostClassifier

    model: Any = CatBoostClassifier().load_model(blob=content)
    about = dict(model.get_metadata())
    loss = json.loads(about.get("params", "{}")).get("loss_function", {}).get("type", "unknown")
    if loss in ("MultiLogloss", "MultiCrossEntropy"):
        raise _several_targets()
    if not len(model.classes_):
        raise IsRegressor.shown_by(f"CatBoost trained it with the loss {loss!r}")
    version = re.search(r"tags/v(\d[\d.]*)", about.get("catboost_version_info", ""))
    return Booster(model, version[1] if version else None)


def _no_chances(objective: str) -> InputError:
    return InputError(
        f"The model was trained with {objective}, so its file does not say how its output becomes "
        "a class. Put its answers in a column of the table, and pass --predictions COL."
    )


def _several_targets() -> InputError:
    return InputError(
        "The model predicts several targets at once, and a certificate is about one. Put its "
        "answers for one in a column of the table, and pass --predictions COL."
    )
