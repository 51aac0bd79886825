"""The next period, and the walk that led to its bound, in plain words."""

import re
from datetime import datetime, timedelta

from ...bounds.next_period import periods_needed
from ...configs.errors import counted
from ..claims.claim import Claim
from ..splits.periods import DAY, Length
from ..splits.schemes import scheme_of
from .claim_words import claim_name
from .document import Certificate

_UNITS = {"s": "second", "m": "minute", "h": "hour", "d": "day", "w": "week", "mo": "month"}


def span_text(start: float, end: float, *, is_calendar: bool) -> str:
    """Return a stretch of time whose `end` is the first moment after it.

    >>> span_text(60 * DAY, 67 * DAY, is_calendar=True)
    'from 2 to 8 March 1970'
    """
    if not is_calendar:
        return f"from {start:.15g} to just before {end:.15g}"
    if start % DAY or end % DAY:
        return f"from {_clock_time(start)} to {_clock_time(end)} UTC"
    first, last = (_moment(time) for time in (start, end - DAY))
    closing = f"{last.day} {last:%B %Y}"
    if first == last:
        return f"of {closing}"
    month = "" if (first.year, first.month) == (last.year, last.month) else f" {first:%B}"
    year = "" if first.year == last.year else f" {first.year}"
    return f"from {first.day}{month}{year} to {closing}"


def certified_span(certificate: Certificate) -> str:
    """Return the certified period, such as "from 2 to 8 March 2025"."""
    periods, window = certificate.data.periods, certificate.data.period
    assert periods is not None and window is not None
    return span_text(periods.start, periods.end, is_calendar=window.is_calendar)


def certified_rows(certificate: Certificate) -> str:
    """Say which rows the claims are about, and about how many those are."""
    assert certificate.next_period is not None
    rows = float(f"{certificate.next_period.rows:.2g}")
    return f"the rows {certified_span(certificate)} (about {counted(int(rows), 'row')})"


def length_text(length: Length) -> str:
    """Return a period's length in words.

    >>> length_text("2w"), length_text(5.0)
    ('2 weeks', '5')
    """
    if parts := re.fullmatch(r"(\d+) ?([a-z]+)", str(length)):
        return counted(int(parts[1]), _UNITS[parts[2]])
    return f"{length:.15g}"


def walk_note(certificate: Certificate) -> str:
    """Say which certificate this is, and how the past periods were tested."""
    data, periods = certificate.data, certificate.data.periods
    assert periods is not None
    tested = (
        f"This is the next period's certificate, and says nothing about later ones. It rests on "
        f"{len(periods.steps):,} past periods of {length_text(periods.length)}, "
        f"by {data.columns.time!r}"
    )
    if periods.lag > 1:
        tested += f", with {counted(periods.lag - 1, 'period')} before each left out for the --gap"
    if not scheme_of(certificate.plan).trains:
        return f"{tested}."
    return (
        f"{tested}. Each tested a model of the rows before it, and this model is trained in the "
        f"same way on all {data.rows:,}."
    )


def rates_note(certificate: Certificate) -> str | None:
    """Say what the error was in the past periods, if the model answered in any."""
    assert certificate.next_period is not None
    if not (rates := [rate for rate in certificate.next_period.rates if rate is not None]):
        return None
    return (
        f"The error in a past period was from {min(rates):.2%} to {max(rates):.2%}, and "
        f"{rates[-1]:.2%} in the latest. Each estimate is a mean over the periods. A claim "
        "about a class or a slice also holds if the next period has no such row."
    )


def hardest_first(certificate: Certificate) -> list[tuple[Claim, int]]:
    """Return each requirement with the number of past periods that missed it, highest first."""
    assert certificate.next_period is not None
    required = (claim for claim in certificate.claims if claim.limit is not None)
    pairs = zip(required, certificate.next_period.times_missed, strict=False)
    return sorted(pairs, key=lambda pair: -pair[1])


def missed_gate_note(certificate: Certificate) -> str:
    """Say which of the requirements kept them from being certified together."""
    claim, times = hardest_first(certificate)[0]
    together = "The requirements are bounded together, and so none is certified."
    assert certificate.next_period is not None
    required = (own for own in certificate.claims if own.limit is not None)
    tested = zip(certificate.next_period.times_tested, required, strict=False)
    fewest, rarest = min(tested, key=lambda pair: pair[0])
    is_scarce = fewest < periods_needed(certificate.plan.risk)
    # Where the model decides which rows count, a period with none is a miss like any other.
    if is_scarce and times <= 1 and not rarest.kind.model_decides_base:
        return (
            f"{together} Only {fewest:,} of {certificate.plan.splits:,} past periods have rows for "
            f"the {claim_name(rarest, certificate.plan)}."
        )
    if not times:
        return f"{together} Every past period met them, but by too little for how much they vary."
    return (
        f"{together} The hardest is the {claim_name(claim, certificate.plan)}, which missed its "
        f"limit in {times:,} of {certificate.plan.splits:,} past periods."
    )


def empty_bounds_note(certificate: Certificate) -> str | None:
    """Say why some claims have no bound, if any has none."""
    if not any(says_nothing(claim, certificate) for claim in certificate.claims):
        return None
    if certificate.limits_chose_the_rule:
        return "The past periods chose the rule, so only the limits can be certified."
    return (
        "A claim can have no useful bound if it has few rows in a period, if those shrink, or if "
        "its own surprises rise. A longer --period has more rows."
    )


def says_nothing(claim: Claim, certificate: Certificate) -> bool:
    """Return whether no rate could be on the wrong side of the claim's bound."""
    top = certificate.data.domain.highest_cost(certificate.plan.cost)
    worst = top if claim.measure == "cost" else 1
    return claim.bound <= 0 if claim.side == "lower" else claim.bound >= worst


def _moment(time: float) -> datetime:
    return datetime(1970, 1, 1) + timedelta(seconds=time)


def _clock_time(time: float) -> str:
    moment = _moment(time)
    return f"{moment.day} {moment:%B %Y %H:%M:%S}".removesuffix(":00")
