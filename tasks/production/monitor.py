"""One look of a monitor: count the rows that are new, and bet on each against every claim."""

import math
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...bounds.betting import bet_above
from ...configs.errors import InputError, counted, listed
from ...configs.job_plans import MonitorPlan
from ...configs.measures import Topic
from ..bundle.folder import Bundle
from ..bundle.row_hashes import has_alike_rows
from ..certificate.claim_words import claim_name
from ..certificate.document import Certificate
from ..claims.agenda import topic_of
from ..claims.route_table import route_of
from ..pipeline.bundles import model_for_new_rows
from ..pipeline.new_rows import NewRows, check_unseen
from ..predictions.counting import unit_losses
from ..predictions.held_out import HeldOut
from ..workspace import Workspace
from .arrivals import Arrivals, Miscounted, arrivals_of
from .batch import Batch, read_batch
from .blind_spots import require_no_monitor_nearby, require_not_plainly_bad, require_whole_groups
from .monitor_memory import Bet, Look, Memory, Watch, memory_of, standing
from .monitor_page import write_page
from .refutations import refuted_text

USUAL_LEVEL = 0.01
_DOUBLED = (
    "Some rows are exact copies, and each copy was counted. If files overlap, an alarm can be "
    "false: give each case once, or monitor from the start with --key and an identifier."
)


@dataclass(frozen=True)
class Looked:
    """The result of one look of a monitor."""

    certificate: Certificate
    watch: Watch
    new_rows: int
    notices: list[str]
    page: Path
    refutation: str | None
    """Why an audit, or a monitor in another workspace, has refuted the certificate."""

    @property
    def is_refuted(self) -> bool:
        """Whether this monitor, another, or an audit has refuted the certificate."""
        return bool(self.watch.alarms or self.refutation)

    @property
    def standing(self) -> str:
        """The monitor's verdict in words."""
        return standing(self.watch, self.refutation)


def watched_claims(certificate: Certificate) -> dict[int, tuple[Topic, float, float]]:
    """Return, by place, each claim's topic, its bound as a loss, and its share of α.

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


def look(bundle: Bundle, plan: MonitorPlan, refutation: str | None) -> Looked:
    """Count the plan's new rows, if it has any. `refutation` is one that is known already."""
    certificate = bundle.certificate
    if certificate.is_withheld:
        raise InputError(
            "This certificate is withheld, so it has no claim to watch. Its report says what to "
            "change before you certify again."
        )
    if not route_of(certificate.plan).is_about_new_rows:
        raise InputError(
            "A transductive certificate is about its own rows, and no later ones. Test it on "
            "those with `gibbscert audit --fresh`."
        )
    require_no_monitor_nearby(bundle)
    model = model_for_new_rows(bundle, allow_pickle=plan.allow_pickle)
    with memory_of(bundle) as memory:
        before = watch = _continued(memory.watch(), plan)
        batch, notices = read_batch(bundle, model, plan, watch.key)
        try:
            if batch is not None:
                watch, found = _count(batch, bundle, watch, memory)
                notices += found
        except Miscounted as error:
            raise InputError(f"{error} {_how_to_recount(watch, memory)}") from None
        claims = watched_claims(certificate)
        page = write_page(memory.folder, plan.monitor, certificate, watch, claims, refutation)
    if refutation and not watch.alarms:
        notices.append(refuted_text(refutation))
    if len(watch.looks) <= 1:
        notices.append(
            f"This monitor is new in the workspace {Workspace().home}, and starts afresh. If you "
            "have monitored this model in another workspace, set GIBBSCERT_HOME to that one."
        )
    return Looked(certificate, watch, watch.rows - before.rows, notices, page, refutation)


def _count(batch: Batch, bundle: Bundle, watch: Watch, memory: Memory) -> tuple[Watch, list[str]]:
    """Bet on the batch's new rows, and remember them. If it raises, the memory is as it was."""
    certificate, rows = bundle.certificate, batch.rows
    doubts = check_unseen(rows, bundle, "model")
    if watch.looks and watch.has_times != (rows.times is not None):
        raise InputError(
            f"Earlier looks {'had' if watch.has_times else 'lacked'} the column "
            f"{rows.model.schema.time!r}, by which rows are told apart. Give the same columns."
        )
    # With a key or groups, the other columns play no part in telling rows apart.
    if (
        watch.looks
        and batch.names is None
        and rows.groups is None
        and watch.other_columns != tuple(rows.other_cells)
    ):
        raise InputError(
            f"Earlier looks told rows apart by {listed(watch.other_columns) or 'no column'} "
            "besides the answers and the labels. Give the same columns."
        )
    was_repeating = certificate.plan.is_of_predictions or has_alike_rows(bundle)
    arrived = arrivals_of(batch, watch, memory.counted(), was_repeating=was_repeating)

    if arrived.new_rows:
        watch = _bet(watch, certificate, rows, arrived)
        if watch.looks[-1].alarms:
            require_whole_groups(arrived, certificate)
    if not watch.alarms:
        require_not_plainly_bad(batch, arrived, certificate, watch.level)
    if arrived.new_rows or len(arrived.unverified):
        memory.save(watch, arrived.counted)
    return watch, [*_about(arrived, was_repeating), *doubts]


def _how_to_recount(watch: Watch, memory: Memory) -> str:
    cure = (
        "Nothing of this batch was counted. To go on, leave those rows out. To count them, begin "
        f"again: delete {memory.file}, and give all the rows so far."
    )
    if not watch.alarms:
        return cure
    return (
        f"{cure} The monitor's alarm rests on the rows as they first came, so it may be false. If "
        "it does not come back, remove any tag gibbscert.refuted in MLflow."
    )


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


def _about(arrived: Arrivals, was_repeating: bool) -> list[str]:
    notices = [_DOUBLED] if arrived.has_copies and not was_repeating else []
    if len(arrived.held):
        notices.append(
            f"{counted(len(arrived.held), 'labelled row')} must wait until all of their group or "
            "block has labels, so give it again whole. Leave out any row that will never get one."
        )
    if unverified := len(arrived.unverified):
        notices.append(
            f"Took {counted(unverified, 'row')} of known keys or groups to be as they were when "
            "version 0.2 counted them, since it kept none of their cells."
        )
    return notices


def _bet(watch: Watch, certificate: Certificate, rows: NewRows, arrived: Arrivals) -> Watch:
    held_out = rows.held_out(arrived.rows, arrived.draws[arrived.rows])
    bets = dict(watch.bets)
    alarms = []
    highest = -math.inf
    error = None
    for place, (topic, bound, share) in watched_claims(certificate).items():
        bet = bets.get(place, Bet(evidence=math.log10(share)))
        peak = bet.evidence
        if len(losses := _losses(topic, held_out, arrived)):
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
        "other_columns": tuple(rows.other_cells),
    }
    return watch.model_copy(update=found)


def _losses(topic: Topic, held_out: HeldOut, arrived: Arrivals) -> NDArray[np.float64]:
    if topic.slice and topic.slice[0] not in held_out.truth.slices:
        return np.empty(0)
    steps, losses = unit_losses(topic, held_out.truth, held_out.answers(), arrived.steps)
    return np.where(np.isin(steps, arrived.doubtful), 0.0, losses)
