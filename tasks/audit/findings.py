"""What each part of an audit reports."""

import math
from collections.abc import Iterable, Iterator
from typing import Any, Literal

from ...configs.record import Record

Outcome = Literal["passed", "note", "inconclusive", "failed"]


class Finding(Record, frozen=True):
    """What one part of an audit found."""

    name: str
    outcome: Outcome
    message: str

    @property
    def objects(self) -> bool:
        """Whether it keeps the audit from passing."""
        return self.outcome in ("failed", "inconclusive")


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
