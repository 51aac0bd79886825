"""The one verdict on a run. It alone decides the exit status, a registration and a promotion."""

from collections.abc import Sequence
from typing import Any, Literal

from ...configs.plan import ResolvedPlan
from ..checks.check import Check, as_accepted_by, objections_among
from ..claims.claim import Conclusions

Verdict = Literal["passed", "missed", "withheld"]


def decide(found: Conclusions, plan: ResolvedPlan, checks: Sequence[Check]) -> dict[str, Any]:
    """Return the certificate's fields that say how the run ends.

    It is withheld if a check objects and the plan does not accept that. Its bounds are then not
    certified, so they meet no limit. Otherwise it is missed if a bound is on the wrong side of its
    limit, or a check of `fail_on` warns.
    """
    checks = as_accepted_by(plan, checks)
    if objections_among(checks):
        claims = tuple(claim.model_copy(update={"meets_limit": None}) for claim in found.claims)
        return {"verdict": "withheld", "meets_limit": False, "checks": checks, "claims": claims}
    meets_limit = passes_gate(found, plan, checks)
    verdict = "missed" if meets_limit is False else "passed"
    return {"verdict": verdict, "meets_limit": meets_limit, "checks": checks}


def passes_gate(found: Conclusions, plan: ResolvedPlan, checks: Sequence[Check]) -> bool | None:
    """Return whether every limit is met and no check of `fail_on` warns, or None with neither."""
    if not plan.fail_on:
        return found.meets_limit
    return found.meets_limit is not False and not failed_checks(plan, checks)


def failed_checks(plan: ResolvedPlan, checks: Sequence[Check]) -> list[str]:
    """Return the checks of `fail_on` that warn. `rare-classes` never does, so its notice counts."""
    return [
        check.name
        for check in checks
        if check.name in plan.fail_on
        and (check.warns or (check.name, check.outcome) == ("rare-classes", "notice"))
    ]
