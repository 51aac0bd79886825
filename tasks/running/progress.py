"""How a run says what it is doing."""

from typing import Protocol


class Progress(Protocol):
    def __call__(self, step: str, done: int = 0, total: int | None = None) -> None: ...


def silent(step: str, done: int = 0, total: int | None = None) -> None:
    """The progress of a run that nobody watches."""
