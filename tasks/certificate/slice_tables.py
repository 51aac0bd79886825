"""The claims about a column's slices as a table: the measures that matter, and the worst first."""

from collections import defaultdict
from typing import NamedTuple

from ...configs.measures import PRECISION, RECALL
from ..claims.claim import Claim
from .claim_words import bound_text, measure_name, slice_key, slice_rows, slice_values, value_text
from .document import Certificate

_MOST_COLUMNS = 4

Heading = tuple[str, str | None]
"""A measure, and its class if it has one."""


class SliceLine(NamedTuple):
    """One slice, with a cell for each of the table's titles."""

    cells: tuple[str, ...]
    claims: tuple[Claim, ...]
    """Those that the cells show."""

    @property
    def misses(self) -> bool:
        """Whether one of its claims misses a limit."""
        return any(claim.meets_limit is False for claim in self.claims)


class SliceTable(NamedTuple):
    """The slices by one entry of the plan's `by`."""

    titles: tuple[str, ...]
    lines: list[SliceLine]


def flagged_class(certificate: Certificate) -> str | None:
    """Return the class that the model is there to find, if the plan or the table says which."""
    plan, domain = certificate.plan, certificate.data.domain
    named = {requirement.label for requirement in plan.requirements} - {None}
    if plan.positive is not None or len(named) == 1:
        return plan.positive or named.pop()
    if len(domain.classes) > 2:
        return None
    return domain.classes[int(domain.mix(plan.prevalence).argmin())]


def slice_tables(certificate: Certificate) -> list[SliceTable]:
    """Return a table for each column that has claims about its single slices."""
    by_slice: dict[str, dict[str, dict[Heading, Claim]]] = defaultdict(lambda: defaultdict(dict))
    for claim in certificate.claims:
        if claim.slicing is not None and not claim.kind.of_slices:
            by_slice[claim.slicing][str(claim.slice)][claim.measure, claim.label] = claim
    return [_table(certificate, name, list(own.values())) for name, own in by_slice.items()]


def _table(certificate: Certificate, name: str, slices: list[dict[Heading, Claim]]) -> SliceTable:
    label, first = flagged_class(certificate), slices[0]
    required = [heading for heading, claim in first.items() if claim.limit is not None]
    overall = [heading for heading in first if heading[1] is None]
    wanted = [*required, (RECALL.name, label), (PRECISION.name, label), *overall]
    headings = [own for own in dict.fromkeys(wanted) if own in first][:_MOST_COLUMNS]
    headings = headings or list(first)[:_MOST_COLUMNS]
    extras = {
        f"flagged as {label!r}": [_share_flagged(certificate, own, label) for own in slices],
        "threshold": [_threshold(certificate, own) for own in slices],
    }
    extras = {title: cells for title, cells in extras.items() if any(cells)}
    lines = []
    for place, own in enumerate(slices):
        claims = tuple(own[heading] for heading in headings)
        size = f"{slice_rows(claims[0], certificate.data.slices):,}"
        measured = (_cell(certificate, claim) for claim in claims)
        cells = (
            slice_values(claims[0]),
            size,
            *measured,
            *(extra[place] for extra in extras.values()),
        )
        lines.append(SliceLine(cells, claims))
    titles = (measure_name(first[heading], certificate.plan) for heading in headings)
    return SliceTable((name, "rows", *titles, *extras), sorted(lines, key=_how_good))


def _how_good(line: SliceLine) -> tuple[bool, float, float]:
    first = line.claims[0]
    sign = 1 if first.side == "lower" else -1
    return not line.misses, sign * first.bound, sign * (first.estimate or 0)


def _cell(certificate: Certificate, claim: Claim) -> str:
    estimate = value_text(claim, claim.estimate)
    if certificate.is_withheld:
        return estimate
    bound = bound_text(claim).replace("at least", "≥").replace("at most", "≤")
    return f"{estimate} ({bound})"


def _share_flagged(
    certificate: Certificate, claims: dict[Heading, Claim], label: str | None
) -> str:
    flagged = claims.get((PRECISION.name, label))
    sizes = [claim.rows or 0 for heading, claim in claims.items() if heading[0] == RECALL.name]
    # With groups, the counts are of groups that have such a row, which do not add up.
    has_every_class = len(sizes) == len(certificate.data.class_counts) and any(sizes)
    if flagged is None or flagged.rows is None or not has_every_class or certificate.plan.grouped:
        return ""
    return f"{flagged.rows / sum(sizes):.1%}"


def _threshold(certificate: Certificate, claims: dict[Heading, Claim]) -> str:
    rule, claim = certificate.rule, next(iter(claims.values()))
    if rule.by != claim.slicing:
        return ""
    return f"{rule.thresholds[slice_key(claim)]:.15g}"
