"""One look of a monitor: count the rows that are new, and bet on each against every claim."""

import math
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...bounds.stakes import bet_above
from ...configs.errors import InputError
from ...configs.later_plans import MonitorPlan
from ...configs.phrases import counted, listed
from ..bundle.folder import Bundle
from ..certificate.claim_words import claim_name
from ..certificate.document import Certificate
from ..claims.agenda import topic_of
from ..measures.counting import unit_losses
from ..measures.measure import Topic
from ..routes.catalogue import route_of
from ..steps.bundling import load_bundled_model
from ..steps.later_rows import LaterRows, after_window, require_unseen, with_labels
from ..steps.preparing import read_later_file
from ..table.convert import identifiers_of
from ..table.features import Rows, take
from ..table.profile import surprise
from .arrivals import Arrivals, arrivals_of
from .watch import Bet, Look, Watch, memory_of
from .watch_page import write_page

USUAL_LEVEL = 0.01
_DOUBLED = (
    "Some rows are exact copies, and each copy was counted. If files overlap, an alarm can be "
    "false: give each case once, or monitor from the start with --key and an identifier."
)


@dataclass(frozen=True)
class Looked:
    certificate: Certificate
    watch: Watch
    new_rows: int
    notices: list[str]
    page: Path


def watched_claims(certificate: Certificate) -> dict[int, tuple[Topic, float, float]]:
    """By place, each claim's topic, its bound as a loss, and its share of α.

    The first has half. AUC and balanced error are no mean over rows, and cannot be watched.
    """
    plan, domain, found = certificate.plan, certificate.data.domain, {}
    for place, claim in enumerate(certificate.claims):
        topic = topic_of(claim, plan, domain)
        loss = topic.kind.loss_at(claim.bound, float(domain.costs(plan.cost).max()))
        if not (topic.kind.ranks or topic.kind.averages_classes) and (0 < loss < 1 or not place):
            found[place] = (topic, loss)
    others = len(found) - 1
    return {
        place: (*pair, (0.5 / others if place else 0.5) if others else 1.0)
        for place, pair in found.items()
    }


def look(bundle: Bundle, plan: MonitorPlan) -> Looked:
    """With no new row, nothing changes."""
    certificate = bundle.certificate
    if not route_of(certificate.plan).is_about_new_rows:
        raise InputError(
            "A transductive certificate is about its own rows, and no later ones. Test it on "
            "those with `gibbscert audit --fresh`."
        )
    model = load_bundled_model(bundle, allow_pickle=plan.allow_pickle)
    cells = read_later_file(plan.source, certificate.data.columns, certificate.plan, given=plan)
    is_later, is_ready = (
        after_window(cells, certificate),
        with_labels(cells, certificate, plan.data),
    )
    usable, notices = np.flatnonzero(is_later & is_ready), [*cells.notices]
    if early := int((~is_later).sum()):
        notices.append(
            f"Left out {counted(early, 'row')} from before the certificate's window ended."
        )
    if waiting := int((is_later & ~is_ready).sum()):
        notices.append(
            f"{counted(waiting, 'row')} must wait for a label"
            f"{', or for their block to end' * bool(certificate.plan.block)}, so give them again "
            "with the next batch. If labels come sooner for mistakes, an alarm can be false."
        )
    with memory_of(bundle) as memory:
        before, known = memory.load()
        watch, new_rows = _continued(before, plan), 0
        if len(usable):
            rows = LaterRows.of(cells, certificate, model, usable)
            require_unseen(rows, bundle, "model")
            if watch.looks and watch.has_times != (rows.times is not None):
                raise InputError(
                    f"Earlier looks {'had' if watch.has_times else 'lacked'} the column "
                    f"{model.schema.time!r}, by which rows are told apart. Give the same columns."
                )
            names = None
            if watch.key:
                names = np.take(identifiers_of(cells, model.schema, watch.key), usable)
            arrived = arrivals_of(rows, names, watch, known, bundle.seen)
            notices += _about(rows, certificate, surprise(rows.features, model.profile))
            notices += [_DOUBLED] * arrived.is_likely_doubled
            if new_rows := arrived.new_rows:
                answers = model.answer(take(rows.features, arrived.rows), arrived.draws).labels
                watch = _bet(watch, certificate, rows, arrived, answers)
                memory.save(watch, np.union1d(known, arrived.keys))
        page = write_page(
            memory.folder, plan.monitor, certificate, watch, watched_claims(certificate)
        )
    return Looked(certificate, watch, new_rows, notices, page)


def _continued(watch: Watch | None, plan: MonitorPlan) -> Watch:
    if watch is None:
        return Watch(level=plan.alarm or USUAL_LEVEL, key=plan.key)
    for flag, given, fixed in (("alarm", plan.alarm, watch.level), ("key", plan.key, watch.key)):
        if given not in (None, fixed):
            began = f"with --{flag} {fixed}" if fixed else f"with no --{flag}"
            raise InputError(
                f"This model's monitor began {began}, which cannot change. Leave the flag out, or "
                "begin again in another workspace (GIBBSCERT_HOME)."
            )
    return watch


def _about(rows: LaterRows, certificate: Certificate, unlike: str | None) -> list[str]:
    absent = sorted(certificate.data.slices.keys() - rows.truth.slices.keys())
    lacking = f"The rows lack {listed(absent)}, so those slices were not watched." * bool(absent)
    return [text for text in (unlike, lacking) if text]


def _bet(
    watch: Watch, certificate: Certificate, rows: LaterRows, arrived: Arrivals, answers: NDArray
) -> Watch:
    bets, alarms, highest, error = dict(watch.bets), [], -math.inf, None
    for place, (topic, bound, share) in watched_claims(certificate).items():
        bet = bets.get(place, Bet(evidence=math.log10(share)))
        peak = bet.evidence
        if len(losses := _losses(topic, rows, arrived, answers)):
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
    now = Look(
        at=datetime.now(UTC),
        sha256=arrived.sha256,
        new_rows=arrived.new_rows,
        rows=watch.rows + arrived.new_rows,
        error=error,
        evidence=highest,
        alarms=tuple(alarms),
    )
    found = {
        "bets": bets,
        "looks": (*watch.looks, now),
        "has_repeats": watch.has_repeats or arrived.has_copies,
        "has_times": rows.times is not None,
    }
    return watch.model_copy(update=found)


def _losses(topic: Topic, rows: LaterRows, arrived: Arrivals, answers: Rows) -> NDArray[np.float64]:
    if topic.slice and topic.slice[0] not in rows.truth.slices:
        return np.empty(0)
    steps, losses = unit_losses(topic, rows.truth, arrived.rows, answers, arrived.steps)
    return np.where(np.isin(steps, arrived.doubtful), 0.0, losses)
