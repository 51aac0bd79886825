"""Learn which version of scikit-learn saved a model, and say so in our own words."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def other_versions() -> Iterator[set[str]]:
    """Yield a set that ends up with the other versions that saved what this block loads.

    scikit-learn's warnings about them, one for each step of a model, are kept back.
    """
    found: set[str] = set()
    raised: list[warnings.WarningMessage] = []
    try:
        with warnings.catch_warnings(record=True, action="always") as raised:
            yield found
    finally:
        for one in raised:
            if version := getattr(one.message, "original_sklearn_version", None):
                found.add(str(version))
            else:
                warnings.warn_explicit(one.message, one.category, one.filename, one.lineno)


def version_notice(library: str, saved: str, asked: str) -> str:
    """Return the sentences for a model that one version saved and another is asking."""
    return (
        f"The model was saved with {library} {saved}, and is asked with {asked}, which may answer "
        f"otherwise. To ask it as it was saved, install {library}=={saved}."
    )
