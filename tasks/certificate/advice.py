"""What the requirements' estimates suggest: the closest call, and what a miss would need.

None of this is certified.
"""

import math

from scipy.special import rel_entr

from ...configs.limits import MAX_ROWS
from ..claims.claim import Claim
from .claim_words import claim_name, limit_text, slice_name, value_text
from .document import Certificate
from .slice_tables import flagged_class

_MOST_ADVISED = 3


def advice_lines(certificate: Certificate) -> list[str]:
    """Return the share flagged, the slice closest to a miss, and what would cure each miss."""
    lines = [flagged_note(certificate)]
    # More rows do not narrow the bound on a period, and a withheld run has no bounds.
    if not certificate.next_period and not certificate.is_withheld:
        hardest = sorted(certificate.required, key=lambda claim: _room(claim, certificate))
        missed = [claim for claim in hardest if claim.meets_limit is False]
        if certificate.limits_chose_the_rule:
            missed = missed[:1]  # They all miss together, so only the hardest is at fault.
        lines += (_cure(claim, certificate) for claim in missed[:_MOST_ADVISED])
        if not missed and len(hardest) > 1 and hardest[0].slice and not hardest[0].kind.of_slices:
            lines.append(
                "The slice that came closest to missing its limit is where "
                f"{slice_name(hardest[0])}."
            )
    return [line for line in lines if line]


def flagged_note(certificate: Certificate) -> str | None:
    """Say how many rows the model flags, unless the plan has no interest in any one class."""
    plan, label = certificate.plan, flagged_class(certificate)
    if label is None or not certificate.flagged or not (plan.require or plan.by or plan.positive):
        return None
    domain = certificate.data.domain
    place = domain.classes.index(label)
    return (
        f"It flags about {certificate.flagged[place]:.1%} of the rows as {label!r}, and "
        f"{domain.mix(plan.prevalence)[place]:.1%} are."
    )


def _cure(claim: Claim, certificate: Certificate) -> str:
    name = claim_name(claim, certificate.plan)
    if claim.estimate is None:
        return f"Too few rows: none of those that validate counts for the {name}."
    estimate = value_text(claim, claim.estimate)
    seen, allowed = (_loss(claim, certificate, own) for own in (claim.estimate, claim.limit))
    if claim.kind.of_slices and 0 <= seen - allowed < _luck_in_gap(claim, certificate):
        return (
            f"Too few rows to tell: the {name} is {estimate}, against a limit of "
            f"{limit_text(claim)}. The slices may well differ, but luck could explain the part "
            "beyond the limit. More rows in the smallest slices would help to settle it."
        )
    if seen >= allowed:
        surest = (
            f" even at the surest --{certificate.plan.searched}"
            if certificate.limits_chose_the_rule
            else ""
        )
        fault = "treats the slices unequally" if claim.kind.of_slices else "is too weak"
        return (
            f"The model {fault}: its {name} is {estimate}{surest}, against a limit of "
            f"{limit_text(claim)}. More rows to validate on are unlikely to change that."
        )
    if certificate.limits_chose_the_rule and not claim.rows:
        return f"Too few rows: the {name} is {estimate}, which meets the limit by too little."
    rows = certificate.data.rows * (_times_the_rows(claim, certificate) - 1)
    more = f"about {float(f'{max(rows, 1):.2g}'):,.0f}" if rows < MAX_ROWS else f"over {MAX_ROWS:,}"
    return (
        f"Too few rows: the {name} is {estimate}, which meets the limit, but its bound does not. "
        f"If that stays as it is, {more} more rows like the table's would do."
    )


def _luck_in_gap(claim: Claim, certificate: Certificate) -> float:
    """Estimate by how much the estimate may overstate a gap, as the worst of all pairs."""
    slices = len(certificate.data.slices[str(claim.slicing)])
    seen, bound = (_loss(claim, certificate, own) for own in (claim.estimate, claim.bound))
    return (bound - seen) * math.sqrt(1 + math.log(slices * (slices - 1)) / -math.log(claim.delta))


def _times_the_rows(claim: Claim, certificate: Certificate) -> float:
    """Estimate how many times the rows would bring the claim's bound to its limit."""
    values = (claim.estimate, claim.bound, claim.limit)
    seen, bound, allowed = (_loss(claim, certificate, own) for own in values)
    if claim.kind.of_slices:
        return ((bound - seen) / (allowed - seen)) ** 2
    if claim.rows and (certificate.limits_chose_the_rule or bound == 1):  # The bound tells nothing.
        return max(1.1, -math.log(claim.delta) / _divergence(seen, allowed) / claim.rows)
    # A bound lies where the rows times this divergence reach a level that δ fixes.
    return _divergence(seen, min(bound, 1 - 1e-3)) / _divergence(seen, allowed)


def _room(claim: Claim, certificate: Certificate) -> float:
    """Return the evidence that the claim's limit is met, which is negative if it seems missed."""
    if claim.estimate is None:
        return 0.0
    seen, allowed = (_loss(claim, certificate, own) for own in (claim.estimate, claim.limit))
    rows = claim.rows or certificate.data.rows
    return math.copysign(rows * _divergence(seen, allowed), allowed - seen)


def _loss(claim: Claim, certificate: Certificate, value: float | None) -> float:
    top = certificate.data.domain.highest_cost(certificate.plan.cost)
    return min(1.0, claim.kind.loss_at(value or 0.0, top))


def _divergence(rate: float, other: float) -> float:
    return max(float(rel_entr(rate, other) + rel_entr(1 - rate, 1 - other)), 1e-300)
