"""A monitor's bets: each new row is a stake against every claim."""

import math

import numpy as np
from numpy.typing import NDArray

from ...bounds.betting import bet_above
from ...configs.measures import Topic
from ..bundle.folder import Bundle
from ..certificate.claim_words import claim_name
from ..certificate.document import Certificate
from ..claims.agenda import topic_of
from ..claims.combined import combination
from ..pipeline.new_rows import NewRows
from ..predictions.counting import unit_losses
from ..predictions.held_out import HeldOut
from .arrivals import Arrivals, new_in, with_look
from .batch import Batch
from .blind_spots import require_not_plainly_bad, require_whole_groups
from .monitor_memory import Bet, Memory, Watch
from .stretches import stretches_after


def watched_claims(certificate: Certificate) -> dict[int, tuple[Topic, float, float]]:
    """Return, by place, each claim's topic, its bound as a loss, and its share of α.

    The overall error has half. A claim that is no mean over rows cannot be watched: AUC, balanced
    error, a gap, a ratio, or a measure at another mix.
    """
    plan, domain, found = certificate.plan, certificate.data.domain, {}
    for place, claim in enumerate(certificate.claims):
        topic = topic_of(claim, plan, domain)
        loss = topic.kind.loss_at(claim.bound, domain.highest_cost(plan.cost))
        is_mean = not (
            topic.kind.ranks or topic.kind.averages_classes or combination(topic, plan, domain)
        )
        if is_mean and (0 < loss < 1 or not place):
            found[place] = (topic, loss)
    others = len(found.keys() - {0})
    of_others = 0.5 if 0 in found else 1.0
    return {
        place: (*pair, of_others / others if place else 0.5 if others else 1.0)
        for place, pair in found.items()
    }


def bet_on(batch: Batch, bundle: Bundle, watch: Watch, memory: Memory) -> tuple[Watch, list[str]]:
    """Bet on the batch's new rows, and remember them. If it raises, the memory is as it was."""
    certificate, rows = bundle.certificate, batch.rows
    arrived, notices = new_in(batch, bundle, watch, memory.counted())
    if arrived.new_rows:
        watch = _bet(watch, certificate, rows, arrived)
        if watch.looks[-1].alarms:
            require_whole_groups(arrived, certificate)
    if not watch.alarms and certificate.plan.prevalence is None:
        require_not_plainly_bad(batch, arrived, certificate, watch.level)
    if arrived.new_rows or len(arrived.unverified):
        memory.save(watch, arrived.counted)
    return watch, notices


def _bet(watch: Watch, certificate: Certificate, rows: NewRows, arrived: Arrivals) -> Watch:
    held_out = rows.held_out(arrived.rows, arrived.draws[arrived.rows])
    bets = dict(watch.bets)
    alarms = []
    watched = watched_claims(certificate)
    highest = -math.inf if watched else 0.0
    error, seen = None, {}
    for place, (topic, bound, share) in watched.items():
        bet = bets.get(place, Bet(evidence=math.log10(share)))
        peak = bet.evidence
        _, losses = seen[place] = _losses(topic, held_out, arrived)
        if len(losses):
            held = None if bet.held is None else np.array(bet.held)
            fortunes, held = bet_above(bound, losses, bet.steps, held)
            evidence = fortunes / math.log(10) + math.log10(share)
            peak, error = float(evidence.max()), error if place else float(losses.mean())
            bets[place] = Bet(
                steps=bet.steps + len(losses),
                total_loss=bet.total_loss + losses.sum(),
                held=tuple(held),
                evidence=evidence[-1],
            )
        name, highest = claim_name(certificate.claims[place], certificate.plan), max(highest, peak)
        if peak > -math.log10(watch.level) and name not in watch.alarms:
            alarms.append(name)
    first_rows = arrived.rows[np.unique(arrived.steps, return_index=True)[1]]
    times = None if rows.times is None else rows.times[first_rows]
    stretches = stretches_after(watch, seen, times, arrived.new_rows)
    return with_look(
        watch, rows, arrived, bets, stretches, error=error, evidence=highest, alarms=tuple(alarms)
    )


def _losses(
    topic: Topic, held_out: HeldOut, arrived: Arrivals
) -> tuple[NDArray, NDArray[np.float64]]:
    """Return the steps that are in the topic's base, and their losses."""
    if topic.slice and topic.slice[0] not in held_out.truth.slices:
        return np.empty(0, np.intp), np.empty(0)
    steps, losses = unit_losses(topic, held_out.truth, held_out.answers(), arrived.steps)
    return steps, np.where(np.isin(steps, arrived.doubtful), 0.0, losses)
