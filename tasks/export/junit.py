"""A certificate as JUnit XML: a case for the verdict, for each requirement and for each check."""

from collections.abc import Iterator
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from ..certificate import wording
from ..certificate.claim_words import claim_name, limit_text, value_text
from ..certificate.verdict import failed_checks
from .audited import Audited
from .escaping import printable


class _Case(NamedTuple):
    name: str
    """It holds no result, so that a CI server can follow the case from run to run."""
    fails: bool
    message: str
    details: tuple[str, ...] = ()


def as_junit(run: Audited) -> str:
    """Return the XML, in which some case fails unless the verdict is "passed"."""
    suites = {
        "gibbscert.certificate": [_verdict_case(run)],
        "gibbscert.requirements": list(_requirement_cases(run)),
        "gibbscert.checks": list(_check_cases(run)),
    }
    every_case = [case for cases in suites.values() for case in cases]
    root = Element("testsuites", _totals(every_case), name="gibbscert")
    root.extend(_suite(name, cases) for name, cases in suites.items() if cases)
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def _verdict_case(run: Audited) -> _Case:
    details = (
        run.headline,
        *run.warnings,
        *([wording.joint_note(run.certificate)] if run.refutation is None else []),
        *(f"{title}: {text}" for title, text in run.notes.items()),
        *(f"Taken on trust: {text}" for text in run.assumptions.values()),
        f"The SHA-256 of the bundle's manifest is {run.bundle.sha256}.",
    )
    return _Case("verdict", run.verdict != "passed", run.reason, details)


def _requirement_cases(run: Audited) -> Iterator[_Case]:
    for claim in run.certificate.required:
        if run.refutation is not None:
            found = f"The certificate is refuted. It had claimed: {run.certified(claim)}."
        elif run.certificate.is_withheld:
            found = "The certificate is withheld, so nothing is certified."
        elif not run.meets_limit(claim):
            found = f"Missed. All that is certified is {run.certified(claim)}."
        else:
            found = f"Certified: {run.certified(claim)}."
        message = (
            f"{found} The limit is {limit_text(claim)}, and the estimate is "
            f"{value_text(claim, claim.estimate)}."
        )
        yield _Case(claim_name(claim, run.certificate.plan), not run.meets_limit(claim), message)


def _check_cases(run: Audited) -> Iterator[_Case]:
    failed = failed_checks(run.certificate.plan, run.checks)
    for check in run.checks:
        title = wording.warning_title(check) if check.warns else check.outcome.capitalize()
        fails = check.outcome == "stop" or check.name in failed
        yield _Case(check.name, fails, f"{title}: {check.advice}")


def _suite(name: str, cases: list[_Case]) -> Element:
    suite = Element("testsuite", _totals(cases), name=name)
    for case in cases:
        element = SubElement(suite, "testcase", classname=name, name=printable(case.name), time="0")
        text = "\n".join(map(printable, (case.message, *case.details)))
        if case.fails:  # many servers show nothing of a failed case but this element
            SubElement(element, "failure", message=printable(case.message)).text = text
        SubElement(element, "system-out").text = text
    return suite


def _totals(cases: list[_Case]) -> dict[str, str]:
    failures = sum(case.fails for case in cases)
    return {"tests": str(len(cases)), "failures": str(failures), "errors": "0", "time": "0"}
