"""One claim in plain words, with its numbers rounded to the safe side."""

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction

from ...bounds.rounding import bound_percent, confidence_percent
from ...configs.measures import FLAGGED, Measure
from ...configs.plan import ResolvedPlan
from ..claims.claim import Claim
from ..data.domain import joined

_DIGITS = 4
_OVER_GROUPS = " Each rate is a mean of groups' own rates, over groups with a row that it is about."


def claim_name(claim: Claim, plan: ResolvedPlan) -> str:
    """Return what the claim is about, such as "recall of 'Yes' where region is 'north'"."""
    joint = " across " if claim.kind.of_slices else " where "
    return joint.join(filter(None, (measure_name(claim, plan), slice_name(claim))))


def measure_name(claim: Claim, plan: ResolvedPlan) -> str:
    """Return the name of the claim's measure, with its class if it has one."""
    measure = claim.kind.of_slices or claim.kind
    name = measure.title or measure.name
    if claim.measure == "error" and plan.abstain is not None:
        name = "error among the answered"
    if claim.label is not None:
        name += class_phrase(measure, claim.label)
    if claim.typed_as is not None:
        name = f"{claim.typed_as} ({name})"
    if claim.kind.of_slices:
        return f"{'ratio' if claim.side == 'lower' else 'gap'} in {name}"
    return name


def class_phrase(measure: Measure, label: str) -> str:
    """Return the words that name a class after the name of a measure, such as " of 'Yes'"."""
    return f" {'as' if measure is FLAGGED else 'of'} {label!r}"


def as_title(name: str) -> str:
    """Return the name with a capital first letter. Unlike `capitalize`, it keeps all the others."""
    return name[:1].upper() + name[1:]


def slice_name(claim: Claim) -> str:
    """Return the claim's slice in words, or nothing for a claim about all rows."""
    if claim.kind.of_slices:
        return str(claim.slicing)
    return slice_text(claim.slice or {})


def slice_text(values: Mapping[str, str | None]) -> str:
    """Return the slice that has these values in these columns, such as "region is 'north'"."""
    return " and ".join(
        f"{column} is {repr(value) if value else 'missing'}" for column, value in values.items()
    )


def slice_values(claim: Claim) -> str:
    """Return the claim's slice with no names of columns, such as "Female, north"."""
    return ", ".join(value or "(missing)" for value in (claim.slice or {}).values())


def slice_key(claim: Claim) -> str:
    """Return the name that the claim's slice has in the table's record and in a rule."""
    return joined(list(map(str, (claim.slice or {}).values())))


def slice_rows(claim: Claim, sizes: Mapping[str, Mapping[str, int]]) -> int:
    """Return how many of the table's rows are in the claim's slice."""
    return sizes[str(claim.slicing)][slice_key(claim)]


def value_text(claim: Claim, value: float | None) -> str:
    """Return an estimate of the claim's measure as text, or "not known" for None."""
    if value is None:
        return "not known"
    return f"{value:.{_DIGITS}g}" if _is_plain_number(claim) else f"{value:.2%}"


def counts_text(claim: Claim) -> str:
    """Return the counts behind the claim's estimate, such as "45 of 50", or nothing."""
    if claim.mistakes is None or claim.rows is None:
        return ""
    if not claim.kind.is_percentage:  # its estimate is no simple share of these
        return f"from {claim.rows:,.0f}"
    counted = claim.rows - claim.mistakes if claim.side == "lower" else claim.mistakes
    return " of ".join(f"{count:,.1f}".removesuffix(".0") for count in (counted, claim.rows))


def limit_text(claim: Claim) -> str:
    """Return the claim's limit exactly as the plan has it, or nothing if it has none."""
    if claim.limit is None:
        return ""
    return f"{claim.limit:.15g}" if _is_plain_number(claim) else f"{100 * claim.limit:.12g}%"


def bound_text(claim: Claim) -> str:
    """Return a phrase such as "at least 75.00%", which is never tighter than the bound."""
    exact = Fraction(repr(claim.bound))
    if claim.side == "lower":
        steps = math.floor(exact * 10**_DIGITS)
        shown = (
            f"{steps / 10**_DIGITS:.{_DIGITS}f}"
            if _is_plain_number(claim)
            else f"{steps / 100:.2f}%"
        )
        return f"at least {shown}"
    if not _is_plain_number(claim):
        return f"at most {bound_percent(claim.bound)}"
    digits = max(0, _DIGITS - 1 - math.floor(math.log10(claim.bound or 1)))
    return f"at most {math.ceil(exact * 10**digits) / 10**digits:,.{digits}f}"


def together_note(claims: Sequence[Claim], plan: ResolvedPlan, *, passes: bool) -> str:
    """Say which claims hold at once. `passes` is true if a gate shared its risk, and passed."""
    confidence = confidence_percent(plan.confidence)
    required = [claim for claim in claims if claim.limit is not None]
    opening, count = "Each claim", len(required)
    if count > 1 and passes and required[0].together:
        opening = f"With {confidence} confidence, the {count:,} requirements hold together."
        opening += " Each other claim"
    elif count > 1 and passes:
        opening = f"A pass means that all {count:,} requirements are met, at the same confidence."
        opening += " Each bound"
    grouped = _OVER_GROUPS if plan.grouped else ""
    return (
        f"{opening} holds on its own with {confidence} confidence, so the more of them you use, "
        f"the likelier that one is wrong.{grouped}"
    )


def _is_plain_number(claim: Claim) -> bool:
    return not claim.kind.is_percentage
