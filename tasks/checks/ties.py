"""Votes that k-NN settles by the classes' names."""

from collections.abc import Iterable

from ...configs.learner import neighbour_options
from .check import Check


def tie_checks(learners: Iterable[str]) -> list[Check]:
    """A warning if any of these is k-NN with an even k."""
    even = {one.k for one in map(neighbour_options, learners) if one and one.k % 2 == 0}
    message = (
        f"With k = {min(even, default=0)}, a tied vote goes to the class whose name sorts first. "
        "The bound holds, but renaming a class would change the model. Prefer an odd k."
    )
    return [Check(name="even-k", outcome="warning", message=message)] if even else []
