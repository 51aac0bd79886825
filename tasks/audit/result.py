"""The result of an audit: its verdict, the level that it reached, and what it left unchecked."""

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import Field

from ...configs.record import Record
from ..certificate.document import Certificate
from ..certificate.wording import headline, verdict_reason
from ..checks.check import Check
from ..claims.claim import Claim, ClassClaim
from .findings import Finding

REFUTED = "refuted"
"""The name of the finding that later rows had refuted the certificate before this audit."""

_SAMPLE = "sample"
_FINDINGS_OF_LEVEL = {
    2: ("data", "splits", "categories", "seen", "checks", "gate"),
    3: ("replay", "replay-model", "disagreement"),
    4: ("fresh", REFUTED),
}
"""The first of each must pass for its level to be reached. Any other finding is of level 1."""
_CHECKED = {
    1: "the files and the claims",
    2: "the files, the claims and the rows",
    3: "the files, the claims, the rows and the counts",
    4: "the files, the claims, the rows, the counts and new rows",
}
_LEFT_UNCHECKED = {
    "signature": "who made it (--key)",
    "data": "the rows (--data)",
    "replay": "the counts (--replay)",
    "fresh": "enough new rows (--fresh)",
}


class Audit(Record, frozen=True):
    """The result of auditing one bundle. One that failed repeats none of the bundle's claims."""

    audited: str
    """A bundle's folder, or a run's id."""
    title: str
    """The same, as people know it."""
    verdict: Literal["passed", "inconclusive", "failed"]
    level: int
    """The highest of the four levels that passed, with all those below it, or else 0."""
    unchecked: tuple[str, ...]
    refuted: bool
    bundle_sha256: str | None
    findings: tuple[Finding, ...]
    name: str | None = None
    version: int | None = None
    aliases: tuple[str, ...] = ()
    """With `name` and `version`, its place in the registry, if it was asked for by that."""
    claim: str | None = None
    """The certificate in words."""
    meets_limit: bool | None = None
    limits: str | None = None
    """The run's own verdict in words. An audit passes an honest run that missed its limits."""
    claims: tuple[Claim, ...] = ()
    classes: tuple[ClassClaim, ...] = ()
    warnings: tuple[Check, ...] = ()
    certificate: Annotated[Certificate | None, Field(exclude=True, repr=False)] = None

    @classmethod
    def of(
        cls, audited: str, run: Certificate | None, sha256: str | None, findings: list[Finding]
    ) -> "Audit":
        """Return the audit whose verdict is the worst of the findings. `run` may be unreadable."""
        failed = {finding.name for finding in findings if finding.outcome == "failed"}
        is_doubtful = any(finding.outcome == "inconclusive" for finding in findings)
        audit = cls(
            audited=audited,
            title=audited,
            verdict="failed" if failed else "inconclusive" if is_doubtful else "passed",
            level=_level_reached(findings),
            unchecked=_unchecked(findings),
            refuted=bool(failed & set(_FINDINGS_OF_LEVEL[4])),
            bundle_sha256=sha256,
            findings=tuple(findings),
        )
        if run is None or failed:
            return audit
        claimed = {
            "claim": headline(run),
            "meets_limit": run.meets_limit,
            "limits": verdict_reason(run),
            "claims": () if run.is_withheld else run.claims,
            "classes": () if run.is_withheld else run.classes,
            "warnings": tuple(run.warnings),
            "certificate": run,
        }
        return audit.model_copy(update=claimed)

    @property
    def standing(self) -> str:
        """The verdict, as a sentence with no full stop."""
        return f"The audit {'is ' if self.verdict == 'inconclusive' else ''}{self.verdict}"

    @property
    def conclusion(self) -> str:
        """The verdict, with the level that was reached and what was not checked."""
        reached = "It reached no level"
        if self.level:
            reached = f"It reached level {self.level} of 4: {_CHECKED[self.level]}"
        left = f" Not checked: {', '.join(self.unchecked)}." if self.unchecked else ""
        return f"{self.standing}. {reached}.{left}"

    @property
    def reservations(self) -> str:
        """What a reader of the verdict alone must not miss."""
        names = ", ".join(check.name for check in self.warnings)
        verdict = self.certificate and self.certificate.verdict
        said = {
            "The run does not pass its own gate.": verdict == "missed",
            "The run's certificate is withheld.": verdict == "withheld",
            f"The run has warnings: {names}.": bool(names),
            "Later rows have refuted the run.": self.refuted,
        }
        return " ".join(text for text, applies in said.items() if applies)

    @property
    def objections(self) -> list[str]:
        """The messages of the findings that kept it from passing, the failures first."""
        return [
            finding.message
            for outcome in ("failed", "inconclusive")
            for finding in self.findings
            if finding.outcome == outcome
        ]

    @property
    def is_only_refuted(self) -> bool:
        """Whether the record is sound, and all that is against it is that new rows refute it."""
        return self.refuted and all(
            _level_of(finding) == 4 for finding in self.findings if finding.objects
        )


def summary_of(audits: Sequence[Audit], noun: str) -> str:
    """Return how many of several audits passed, and how far all of those went."""
    passed = [audit for audit in audits if audit.verdict == "passed"]
    said = [f"{len(passed):,} of {len(audits):,} {noun} passed."]
    if refuted := sum(audit.refuted for audit in audits):
        said.append(f"Refuted: {refuted:,}.")
    if passed:
        level = min(audit.level for audit in passed)
        said.append(f"Each that passed reached at least level {level} of 4: {_CHECKED[level]}.")
    if left := dict.fromkeys(part for audit in passed for part in audit.unchecked):
        said.append(f"Not checked in some or all of them: {', '.join(left)}.")
    return " ".join(said)


def _level_of(finding: Finding) -> int:
    return next((level for level, own in _FINDINGS_OF_LEVEL.items() if finding.name in own), 1)


def _level_reached(findings: Sequence[Finding]) -> int:
    passed = {finding.name for finding in findings if finding.outcome == "passed"}
    stops = {_level_of(finding) for finding in findings if finding.objects}
    stops |= {level for level, (first, *_) in _FINDINGS_OF_LEVEL.items() if first not in passed}
    stops |= {3 for finding in findings if finding.name == _SAMPLE}
    return min(stops, default=5) - 1


def _unchecked(findings: Sequence[Finding]) -> tuple[str, ...]:
    checked = {finding.name for finding in findings if finding.outcome != "note"}
    left = [words for name, words in _LEFT_UNCHECKED.items() if name not in checked]
    if any(finding.name == _SAMPLE for finding in findings):
        left.append("the counts outside the --sample")
    return tuple(left)
