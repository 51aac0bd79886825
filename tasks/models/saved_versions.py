"""Learn which version of scikit-learn saved a model, and say so in our own words."""

import threading
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

_CATCHING = threading.RLock()  # the filters for warnings are shared by all threads


class Versions(NamedTuple):
    """The versions of one library that saved a model, and that asks it."""

    saved: str
    asked: str


@contextmanager
def other_versions() -> Iterator[set[str]]:
    """Yield a set that ends up with the other versions that saved what this block loads.

    scikit-learn's warnings about them, one for each step of a model, are kept back.
    """
    found: set[str] = set()
    raised: list[warnings.WarningMessage] = []
    try:
        with _CATCHING, warnings.catch_warnings(record=True, action="always") as raised:
            yield found
    finally:
        for one in raised:
            if version := getattr(one.message, "original_sklearn_version", None):
                found.add(str(version))
            else:
                warnings.warn_explicit(one.message, one.category, one.filename, one.lineno)


def version_notices(versions: Mapping[str, Versions]) -> list[str]:
    """Return one notice for the libraries whose two versions differ, or none if all agree."""
    # A build such as 2.1+cpu is the version 2.1.
    pairs = [
        (name, own)
        for name, own in sorted(versions.items())
        if own.saved.partition("+")[0] != own.asked.partition("+")[0]
    ]
    if not pairs:
        return []
    saved = ", ".join(f"{name} {own.saved}" for name, own in pairs)
    asked = ", ".join(f"{name} {own.asked}" for name, own in pairs)
    pins = " ".join(f"{name}=={own.saved}" for name, own in pairs)
    return [
        f"The model was saved with {saved}, and is asked with {asked}, so it may answer "
        f"otherwise. To ask it as it was saved, install {pins}."
    ]
