"""The outcome of one check, as a certificate records it."""

from typing import Literal

from ...configs.record import Record


class Check(Record, frozen=True):
    name: str
    outcome: Literal["passed", "notice", "warning", "allowed", "stop"]
    message: str

    @property
    def warns(self) -> bool:
        """Whether it must be shown with the verdict."""
        return self.outcome in ("warning", "allowed")
