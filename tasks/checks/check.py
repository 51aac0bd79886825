"""The outcome of one check, as a certificate records it, and the error that stops a run."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from ...configs.errors import InputError
from ...configs.plan import Recipe
from ...configs.record import Record


class Check(Record, frozen=True):
    """What one check found.

    The outcome "stop" is an objection: the rows contradict an assumption of the certificate. It
    becomes "allowed" if the plan accepts that check.
    """

    name: str
    outcome: Literal["passed", "notice", "warning", "allowed", "stop"]
    message: str
    """The cause, and how much it matters."""
    cure: str | None = Field(default=None, exclude_if=lambda cure: cure is None)
    """What to do about an objection."""
    flags: tuple[str, ...] = Field(default=(), exclude_if=lambda flags: not flags)
    """The arguments to add to the command, if the cure is as simple as that."""

    @property
    def warns(self) -> bool:
        """Whether it must be shown with the verdict."""
        return self.outcome in ("warning", "allowed", "stop")

    @property
    def advice(self) -> str:
        """The message and, for an objection, its cure and how to overrule it."""
        if self.outcome != "stop" or self.cure is None:
            return self.message
        return (
            f"{self.message} {self.cure} If you know that all is well, pass --accept {self.name}."
        )


class Objection(InputError):
    """Checks found evidence that the certificate would be false."""

    def __init__(self, checks: Sequence[Check]) -> None:
        super().__init__(checks)
        self.checks = checks

    def __str__(self) -> str:
        return "\n\n".join(f"The check {one.name} objects. {one.advice}" for one in self.checks)


def passed(name: str, message: str) -> Check:
    """Return the outcome of a check that found nothing."""
    return Check(name=name, outcome="passed", message=message)


def notice(name: str, message: str) -> Check:
    """Return a finding that is worth knowing, and casts no doubt on the certificate."""
    return Check(name=name, outcome="notice", message=message)


def warning(name: str, message: str) -> Check:
    """Return a doubt that the rows cannot settle. It stands beside the verdict."""
    return Check(name=name, outcome="warning", message=message)


def objection(name: str, message: str, cure: str, *flags: str) -> Check:
    """Return evidence against an assumption. No certificate is issued unless it is accepted."""
    return Check(name=name, outcome="stop", message=message, cure=cure, flags=flags)


def as_accepted_by(recipe: Recipe, checks: Sequence[Check]) -> tuple[Check, ...]:
    """Return the checks, with each objection allowed just if the plan accepts it."""
    return tuple(
        one.model_copy(update={"outcome": "allowed" if one.name in recipe.accepted else "stop"})
        if one.outcome in ("stop", "allowed")
        else one
        for one in checks
    )


def objections_among(checks: Sequence[Check]) -> list[Check]:
    """Return the checks that object, and were not accepted."""
    return [one for one in checks if one.outcome == "stop"]


def require_no_objection(checks: Sequence[Check]) -> None:
    """Raise Objection if any of these checks objects."""
    if objections := objections_among(checks):
        raise Objection(objections)
