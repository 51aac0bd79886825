"""What a job decided, in words that start with the decision."""

import secrets
from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from ...configs.environment import redacted
from ...configs.errors import GibbscertError
from ...configs.record import Record
from ..audit.result import Audit, summary_of
from ..certificate.document import Certificate
from ..certificate.wording import headline, in_brief, verdict_reason

Word = Literal[
    "Certified",
    "Promoted",
    "Kept",
    "Completed",
    "Unchanged",
    "Expired",
    "Skipped",
    "Missed",
    "Withheld",
    "Alarm",
    "Failed",
]
BAD_NEWS: tuple[Word, ...] = ("Missed", "Withheld", "Alarm", "Failed")
_MOST_AUDITS_NAMED = 10


class Decision(Record, frozen=True):
    """The outcome of a job, as a firing prints it and as word of it is sent."""

    word: Word
    summary: str
    details: tuple[str, ...] = ()
    key: str = Field(default_factory=lambda: secrets.token_hex(16))
    """Word is sent only once for each key."""

    @property
    def is_news(self) -> bool:
        """Whether people should be told of it."""
        return self.word in (*BAD_NEWS, "Promoted")


def failure(error: Exception) -> Decision:
    """Return the decision for a job that could not finish."""
    # Another library's message may quote anything, so it stays in Prefect's log.
    unexpected = f"It ended in a {type(error).__name__}. Prefect's page has the details."
    explained = isinstance(error, GibbscertError | OSError)
    return Decision(word="Failed", summary=redacted(error) if explained else unexpected)


def alarm(bundle_sha256: str, summary: str, details: Sequence[str] = ()) -> Decision:
    """Return the decision that a certificate is refuted, which is news only the first time."""
    key = f"alarm {bundle_sha256}"
    return Decision(word="Alarm", summary=summary, details=tuple(details), key=key)


def not_passed(bundle_sha256: str, verdict: str, reason: str, details: Sequence[str]) -> Decision:
    """Return the decision that a certificate is missed or withheld, which is news only once."""
    word = "Withheld" if verdict == "withheld" else "Missed"
    return Decision(word=word, summary=reason, details=tuple(details), key=f"gate {bundle_sha256}")


def on_certificate(
    certificate: Certificate, bundle_sha256: str, of_alias: tuple[Word, str] | None
) -> Decision:
    """Return the decision on a run. `of_alias` says what became of an alias that it aimed at."""
    brief = in_brief(certificate)
    if certificate.verdict != "passed":
        reason = str(verdict_reason(certificate))
        others = [line for line in brief if reason not in line]
        return not_passed(bundle_sha256, certificate.verdict, reason, others)
    word, summary = of_alias or ("Certified", "")
    names = ", ".join(check.name for check in certificate.warnings)
    parts = filter(None, [summary, headline(certificate), names and f"It has warnings: {names}."])
    return Decision(word=word, summary=" ".join(parts), details=tuple(brief[1:]))


def on_audits(audits: Sequence[Audit]) -> list[Decision]:
    """Return an alarm for each refuted model, and last the decision on any other audits."""
    decisions = [
        alarm(str(audit.bundle_sha256), f"{audit.title}: {audit.objections[-1]}")
        for audit in audits
        if audit.is_only_refuted
    ]
    faulty = [audit for audit in audits if audit.objections and not audit.is_only_refuted]
    if decisions and not faulty:
        return decisions
    summary = audits[0].conclusion if len(audits) == 1 else summary_of(audits, "audits")
    if not faulty:
        noted = (f"{audit.title}: {audit.reservations}" for audit in audits if audit.reservations)
        return [Decision(word="Completed", summary=summary, details=tuple(noted))]
    first, *others = (f"{own.title}: {own.objections[0]}" for own in faulty[:_MOST_AUDITS_NAMED])
    return [
        *decisions,
        Decision(word="Failed", summary=f"{first} {summary}", details=tuple(others)),
    ]
