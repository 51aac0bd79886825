"""What a learner is made of."""

from collections.abc import Iterator
from typing import Any

import numpy as np


def parts_of(value: Any) -> Iterator[Any]:
    """A setting and all that is nested in it, down into a search's grid."""
    yield value
    if hasattr(value, "get_params") and not isinstance(value, type):
        value = value.get_params(deep=False)
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, np.ndarray) and value.dtype == object:
        value = value.tolist()
    if isinstance(value, list | tuple | set):
        for item in value:
            yield from parts_of(item)


def library_of(part: Any) -> str:
    """The top package of a class or function, or else of the value's class."""
    named = part if hasattr(part, "__qualname__") else type(part)
    return str(getattr(named, "__module__", "")).partition(".")[0]
