"""Save the classifiers that we make of other libraries' models, with no class of ours."""

from dataclasses import fields
from typing import Any

from .booster_model import BoosterModel
from .pyfunc_model import PyfuncModel

# These names and the classes' fields are in stored bundles.
_ADAPTERS = {"booster": BoosterModel, "pyfunc": PyfuncModel}


def as_plain(estimator: Any) -> Any:
    """Return one of our adapters as its name and its fields, and any other estimator as it is."""
    for name, adapter in _ADAPTERS.items():
        if isinstance(estimator, adapter):
            return {name: {one.name: getattr(estimator, one.name) for one in fields(adapter)}}
    return estimator


def from_plain(stored: Any) -> Any:
    """Return the estimator that `as_plain` was given."""
    if type(stored) is not dict:
        return stored
    ((name, values),) = stored.items()
    return _ADAPTERS[name](**values)


def unadapted(estimator: Any) -> Any:
    """Return the library's own object within one of our adapters, or else the estimator."""
    return estimator.loaded if isinstance(estimator, BoosterModel | PyfuncModel) else estimator
