"""A learner's full settings and its libraries, as a certificate records them."""

import inspect
import re
import sys
from collections.abc import Iterable
from functools import cache
from importlib import metadata
from typing import Any

from ..data.schema import Container
from ..models.adapters import unadapted
from ..models.packing import own_modules
from ..models.pyfunc_model import PyfuncModel
from .estimators import library_of, parts_of

_ADDRESS = re.compile(r" at 0x[0-9A-Fa-f]+")
_ALWAYS_RECORDED = {"gibbscert", "sklearn", "numpy", "scipy", "pandas", *sys.stdlib_module_names}


def kind_of(value: Any) -> str:
    """Return the import path of a class or function, or else of the value's class."""
    named = value if hasattr(value, "__qualname__") else type(value)
    module = re.sub(r"^(sklearn\.\w+)\._.*", r"\1", str(named.__module__))  # where it is public
    return f"{module}.{named.__qualname__}"


def settings_of(estimator: Any) -> dict[str, str]:
    """Return the estimator's settings as text that is the same in every process."""
    return {key: _written(value) for key, value in estimator.get_params(deep=False).items()}


def libraries_of(estimators: Iterable[Any], container: Container) -> set[str]:
    """Return the installed distributions that these estimators and their rows need, beyond our own.

    For a part from the user's own code, those are what that code imports.
    """
    parts = [part for estimator in estimators for part in parts_of(estimator)]
    required = {name for part in parts if isinstance(part, PyfuncModel) for name in part.libraries}
    modules = {library_of(unadapted(part)) for part in parts if not isinstance(part, PyfuncModel)}
    if container == "polars":
        modules.add("polars")
    for module in [loaded for name in modules for loaded in own_modules(name)]:
        modules |= {_source_of(value) for value in vars(module).values()}
    installed = frozenset(name for name in modules - _ALWAYS_RECORDED if not own_modules(name))
    return required | _providers_of(installed)


@cache
def _providers_of(modules: frozenset[str]) -> frozenset[str]:
    """Return the modules' distributions, which are slow to find.

    The cache goes by the modules, since one may be installed while Python runs.
    """
    providers = metadata.packages_distributions() if modules else {}
    return frozenset(name for module in modules for name in providers.get(module, ()))


def _source_of(value: Any) -> str:
    return value.__name__.partition(".")[0] if inspect.ismodule(value) else library_of(value)


def _written(value: Any) -> str:
    if hasattr(value, "__qualname__"):
        return kind_of(value)
    if hasattr(value, "get_params"):
        return f"{kind_of(value)}({', '.join(map('='.join, settings_of(value).items()))})"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key!r}: {_written(own)}" for key, own in value.items()) + "}"
    if isinstance(value, list | tuple):
        items = "".join(f"{_written(item)}, " for item in value)
        return f"[{items}]" if isinstance(value, list) else f"({items})"
    return _ADDRESS.sub("", repr(value))
