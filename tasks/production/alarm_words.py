"""A monitor's verdict in words, with the claim that fell furthest named first."""

import re
from typing import NamedTuple

import numpy as np

from ...configs.errors import counted
from ..certificate.claim_words import as_title, bound_text, claim_name, value_text
from ..certificate.document import Certificate
from ..claims.claim import Claim
from .monitor_memory import Watch

_MOST_OTHERS = 2


class Lapse(NamedTuple):
    """The run of stretches in which a claim was most plainly beyond its bound."""

    claim: Claim
    value: float | None
    """The claim's measure in those stretches."""
    excess: float
    """How far its loss was above the one that the bound allows."""
    start: float
    end: float


def standing(certificate: Certificate, watch: Watch, refutation: str | None = None) -> str:
    """Return the verdict in words. `refutation` is any that came from outside this monitor."""
    so_far = f"{counted(watch.rows, 'row')} in {counted(len(watch.looks), 'look')}"
    if alarms := worst_first(certificate, watch):
        since = next(number for number, look in enumerate(watch.looks, 1) if look.alarms)
        (worst, lapse), *others = alarms.items()
        if lapse:
            worst += (
                f": {value_text(lapse.claim, lapse.value)} {_when(certificate, watch, lapse)}, "
                f"where {bound_text(lapse.claim)} was certified"
            )
        also = "; the ".join(name for name, _ in others[:_MOST_OTHERS])
        if len(others) > _MOST_OTHERS:
            also += f", and {len(others) - _MOST_OTHERS:,} more that fell less far"
        also = also and f" Also for the {also}."
        return f"Alarm since look {since}, for the {worst}.{also} It has counted {so_far}."
    if refutation:
        return "An audit or another monitor has refuted this certificate."
    return f"No alarm, after {so_far}." if watch.looks else "No row has been counted yet."


def without_alarm_word(verdict: str) -> str:
    """Return a monitor's verdict for a place where the word "Alarm" stands before it already.

    >>> without_alarm_word("Alarm since look 2, for the error.")
    'Since look 2, for the error.'
    """
    return as_title(re.sub(r"^Alarm:? ", "", verdict))


def worst_first(certificate: Certificate, watch: Watch) -> dict[str, Lapse | None]:
    """Return the names of the claims that raised the alarm, each with its lapse if one is known."""
    places = {claim_name(own, certificate.plan): at for at, own in enumerate(certificate.claims)}
    lapses = {name: _lapse(certificate, watch, places.get(name)) for name in watch.alarms}
    return dict(sorted(lapses.items(), key=lambda pair: -pair[1].excess if pair[1] else 0))


def _lapse(certificate: Certificate, watch: Watch, place: int | None) -> Lapse | None:
    stretches = [own for own in watch.stretches if place in own.totals and own.totals[place][0]]
    if place is None or not stretches:
        return None
    claim = certificate.claims[place]
    top = certificate.data.domain.highest_cost(certificate.plan.cost)
    allowed = claim.kind.loss_at(claim.bound, top)
    running = np.cumsum([(0, 0), *(own.totals[place] for own in stretches)], axis=0)
    firsts, ends = np.triu_indices(len(running), 1)
    units, losses = (running[ends] - running[firsts]).T
    # In standard errors, so that a few unlucky rows do not pass for the worst.
    best = int(np.argmax((losses - allowed * units) / np.sqrt(units)))
    loss, during = float(losses[best] / units[best]), stretches[firsts[best] : ends[best]]
    start, end = min(own.start for own in during), max(own.end for own in during)
    return Lapse(claim, claim.kind.estimate(loss, top), loss - allowed, start, end)


def _when(certificate: Certificate, watch: Watch, lapse: Lapse) -> str:
    if (period := certificate.data.period) and watch.has_times:
        return f"from {period.text(lapse.start)} to {period.text(lapse.end)}"
    return f"in the counted rows {lapse.start + 1:,.0f} to {lapse.end:,.0f}"
