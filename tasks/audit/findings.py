"""What an audit reports."""

import math
from collections.abc import Iterable, Iterator
from typing import Annotated, Any, Literal

from pydantic import Field

from ...configs.record import Record
from ..certificate.document import Certificate
from ..certificate.wording import headline, verdict_reason
from ..checks.check import Check
from ..claims.claim import Claim, ClassClaim

Outcome = Literal["passed", "note", "inconclusive", "failed"]


class Finding(Record, frozen=True):
    """What one part of an audit found."""

    name: str
    outcome: Outcome
    message: str


class Audit(Record, frozen=True):
    """The result of auditing one bundle."""

    audited: str
    verdict: Literal["passed", "inconclusive", "failed"]
    claim: str | None
    """The certificate in words, if it could be read."""
    bundle_sha256: str | None
    findings: tuple[Finding, ...]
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
        """Return the audit whose verdict is the worst of the findings.

        `run` is None if unreadable.
        """
        outcomes = {finding.outcome for finding in findings}
        doubt = "inconclusive" if "inconclusive" in outcomes else "passed"
        return cls(
            audited=audited,
            verdict="failed" if "failed" in outcomes else doubt,
            claim=run and headline(run),
            bundle_sha256=sha256,
            findings=tuple(findings),
            meets_limit=run and run.meets_limit,
            limits=run and verdict_reason(run),
            claims=run.claims if run and not run.is_withheld else (),
            classes=run.classes if run and not run.is_withheld else (),
            certificate=run,
            warnings=tuple(run.warnings) if run else (),
        )

    @property
    def reservations(self) -> str:
        """What a reader of the verdict alone must not miss."""
        names = ", ".join(check.name for check in self.warnings)
        verdict = self.certificate and self.certificate.verdict
        said = {
            "The run does not pass its own gate.": verdict == "missed",
            "The run's certificate is withheld.": verdict == "withheld",
            f"The run has warnings: {names}.": bool(names),
            "Later rows have refuted the run.": any(
                finding.name == "refuted" for finding in self.findings
            ),
        }
        return " ".join(text for text, applies in said.items() if applies)

    @property
    def objections(self) -> list[str]:
        """The messages of the findings that kept it from passing."""
        return [
            finding.message
            for finding in self.findings
            if finding.outcome in ("failed", "inconclusive")
        ]


def judge(
    name: str, problems: Iterable[str], all_well: str, outcome: Outcome = "failed"
) -> list[Finding]:
    """Return a finding for each problem, or one that says there is none."""
    found = [Finding(name=name, outcome=outcome, message=problem) for problem in problems]
    return found or [Finding(name=name, outcome="passed", message=all_well)]


def note(name: str, message: str) -> Finding:
    """Return a finding that does not affect the verdict."""
    return Finding(name=name, outcome="note", message=message)


def differences(stated: Any, found: Any, path: str = "") -> Iterator[tuple[str, Any, Any]]:
    """Yield where two JSON values differ, by more than another machine's rounding could explain."""
    if isinstance(stated, dict) and isinstance(found, dict):
        for key in dict.fromkeys([*stated, *found]):
            yield from differences(stated.get(key), found.get(key), f"{path}.{key}".lstrip("."))
    elif isinstance(stated, list | tuple) and isinstance(found, list | tuple):
        if len(stated) != len(found):
            yield f"the length of {path}", len(stated), len(found)
            return
        for place, pair in enumerate(zip(stated, found, strict=True)):
            yield from differences(*pair, f"{path}[{place}]")
    elif isinstance(stated, float) and isinstance(found, float):
        if not math.isclose(stated, found, rel_tol=1e-8, abs_tol=1e-10):
            yield path, stated, found
    elif stated != found:
        yield path, stated, found


def first_few(problems: Iterable[str], most: int = 10) -> list[str]:
    """Return the first few problems, and a sentence that counts the rest."""
    listed = list(problems)
    if len(listed) <= most:
        return listed
    return [*listed[:most], f"There are {len(listed) - most:,} more such differences."]
