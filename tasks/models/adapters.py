"""Save other libraries' models in a form that lasts, and with no class of ours."""

from dataclasses import fields
from typing import Any

from .booster_model import BoosterModel
from .pyfunc_model import PyfuncModel

# These names and the classes' fields are in stored bundles.
_ADAPTERS = {"booster": BoosterModel, "pyfunc": PyfuncModel}
_XGBOOST = "xgboost"


def as_plain(estimator: Any) -> Any:
    """Return an adapter of ours or an XGBClassifier as plain values, and any other as it is."""
    if (
        f"{type(estimator).__module__}.{type(estimator).__name__}"
        == "xgboost.sklearn.XGBClassifier"
    ):
        # It would save a snapshot of its memory, which only the same version promises to read.
        trees = bytes(estimator.get_booster().save_raw("ubj"))
        return {_XGBOOST: {"trees": trees, "settings": estimator.get_params()}}
    for name, adapter in _ADAPTERS.items():
        if isinstance(estimator, adapter):
            return {name: {one.name: getattr(estimator, one.name) for one in fields(adapter)}}
    return estimator


def from_plain(stored: Any) -> Any:
    """Return the estimator that `as_plain` was given."""
    if type(stored) is not dict:
        return stored
    ((name, values),) = stored.items()
    if name != _XGBOOST:
        return _ADAPTERS[name](**values)
    from xgboost import XGBClassifier

    classifier = XGBClassifier(**values["settings"])
    classifier.load_model(bytearray(values["trees"]))
    return classifier


def unadapted(estimator: Any) -> Any:
    """Return the library's own object within one of our adapters, or else the estimator."""
    return estimator.loaded if isinstance(estimator, BoosterModel | PyfuncModel) else estimator
