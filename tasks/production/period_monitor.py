"""A monitor of the next period: add up its rows as they arrive, and judge it once it is over."""

import numpy as np
import pandas as pd

from ...configs.errors import counted
from ..bundle.folder import Bundle
from ..certificate.document import Certificate
from ..certificate.period_words import certified_span
from ..claims.agenda import topic_of
from ..data.cells import Cells
from ..data.convert import identifiers_of
from ..models.served import Model
from ..pipeline.new_rows import NewRows
from ..pipeline.period_outcome import (
    Outcome,
    PeriodRows,
    cases_of,
    deciding_claims,
    is_over,
    why_unjudged,
    worst_of,
)
from ..predictions.counting import unit_losses
from .alarm_words import standing
from .arrivals import Arrivals, new_in, with_look
from .batch import Mask, batch_of, canonical_names, name_digests
from .monitor_memory import Bet, Memory, Watch
from .stretches import stretches_after


def count_in_period(
    cells: Cells, has_label: Mask, bundle: Bundle, model: Model, watch: Watch, memory: Memory
) -> tuple[Watch, list[str]]:
    """Add the period's new rows to the watch, and raise the alarm if it ended beyond a bound."""
    certificate, known = bundle.certificate, memory.counted()
    found = PeriodRows.of(cells, certificate)
    notices = _outside(found)
    if len(usable := np.flatnonzero(found.is_inside & has_label)):
        batch, of_rows = batch_of(cells, has_label, usable, bundle, model, watch.key)
        arrived, of_arrivals = new_in(batch, bundle, watch, known)
        notices += [*of_rows, *of_arrivals]
        if arrived.new_rows:
            watch, known = _with_rows(watch, certificate, batch.rows, arrived), arrived.counted
    waiting = set(watch.waiting)
    if waiting or (found.is_inside & ~has_label).any():
        cases = _cases(cells, found.is_inside, bundle, model, watch.key)
        is_labelled = has_label[found.is_inside]
        waiting = (waiting | set(cases[~is_labelled].tolist())) - set(cases[is_labelled].tolist())
    reached = found.reached if watch.reached is None else max(watch.reached, found.reached)
    watch = watch.model_copy(update={"reached": reached, "waiting": tuple(sorted(waiting))})
    had_alarm, watch = bool(watch.alarms), _judged(watch, certificate)
    if had_alarm and not watch.alarms:
        notices.append(
            "With these further rows the period is within its bounds, so the alarm is taken back. "
            "Remove any tag gibbscert.refuted in MLflow."
        )
    memory.save(watch, known)
    return watch, notices


def outcomes_so_far(certificate: Certificate, watch: Watch) -> list[Outcome]:
    """Return each claim that can be added up row by row, with its measure on the counted rows."""
    return [
        Outcome.of(
            certificate.claims[place],
            bet.total_loss / bet.steps if bet.steps else None,
            certificate,
        )
        for place, bet in watch.bets.items()
    ]


def has_run_out(certificate: Certificate, watch: Watch) -> bool:
    """Return whether the certificate is for one period, and the rows have reached its end."""
    return watch.reached is not None and is_over(certificate, watch.reached)


def is_judged(certificate: Certificate, watch: Watch) -> bool:
    """Return whether enough of the period has been counted to say if the certificate held."""
    return _why_unjudged(certificate, watch) is None


def period_standing(certificate: Certificate, watch: Watch, refutation: str | None) -> str:
    """Return the verdict in words. `refutation` is any that came from outside this monitor."""
    span, deciding = certified_span(certificate), _deciding(certificate, watch)
    rows = f"the {counted(watch.rows, 'row')} {span}"
    run_out = " It has run out: certify again." if has_run_out(certificate, watch) else ""
    worst = worst_of(deciding) if deciding else None
    if watch.alarms:
        return f"Alarm: in {rows}, {worst}. The certificate did not hold.{run_out}"
    if refutation:
        return standing(certificate, watch, refutation)
    if (reason := _why_unjudged(certificate, watch)) is None:
        lacking = f" {counted(len(watch.waiting), 'row')} had no label." if watch.waiting else ""
        return f"The certificate held: in {rows}, {worst}.{lacking}{run_out}"
    so_far = f" In {counted(watch.rows, 'row')} so far, {worst}." if worst else ""
    return f"The certificate for the rows {span} is not judged, because {reason}.{so_far}{run_out}"


def _outside(found: PeriodRows) -> list[str]:
    notices = []
    if found.before:
        notices.append(f"Left out {counted(found.before, 'row')} from before the certified period.")
    if found.after:
        notices.append(
            f"Left out {counted(found.after, 'row')} from after the certified period. Nothing is "
            "certified about those, and nothing watches them."
        )
    return notices


def _cases(cells: Cells, rows: Mask, bundle: Bundle, model: Model, key: str | None) -> np.ndarray:
    if key is None:
        return cases_of(NewRows.of(cells, bundle, model, np.flatnonzero(rows)))
    names = pd.Series(identifiers_of(cells, model.schema, key), dtype="category")
    return name_digests(canonical_names(names)).view("<u8")[::4][rows]


def _with_rows(watch: Watch, certificate: Certificate, rows: NewRows, arrived: Arrivals) -> Watch:
    new = arrived.rows[~np.isin(arrived.steps, arrived.doubtful)]
    answers, totals, error = rows.held_out(new).answers(), dict(watch.bets), None
    seen = {}
    for place, claim in enumerate(certificate.claims):
        topic = topic_of(claim, certificate.plan, certificate.data.domain)
        is_sliced_here = claim.slicing in (None, *rows.truth.slices)
        if topic.kind.ranks or topic.kind.averages_classes or not is_sliced_here:
            continue
        _, losses = seen[place] = unit_losses(topic, rows.truth, answers, np.arange(len(new)))
        so_far = totals.get(place, Bet())
        totals[place] = Bet(
            steps=so_far.steps + len(losses), total_loss=so_far.total_loss + losses.sum()
        )
        if place == 0 and len(losses):
            error = float(losses.mean())
    times = None if rows.times is None else rows.times[new]
    stretches = stretches_after(watch, seen, times, arrived.new_rows)
    return with_look(watch, rows, arrived, totals, stretches, error=error, evidence=0, alarms=())


def _judged(watch: Watch, certificate: Certificate) -> Watch:
    """Return the watch with an alarm for just those deciding claims that the period broke.

    The claim is about the whole period, so rows that come late can take an alarm back.
    """
    if not is_judged(certificate, watch):
        return watch
    broken = [own.name for own in _deciding(certificate, watch) if not own.holds]
    if set(broken) == set(watch.alarms):
        return watch
    *earlier, last = (look.model_copy(update={"alarms": ()}) for look in watch.looks)
    last = last.model_copy(update={"alarms": tuple(broken)})
    return watch.model_copy(update={"looks": (*earlier, last)})


def _deciding(certificate: Certificate, watch: Watch) -> list[Outcome]:
    deciding = deciding_claims(certificate)
    return [own for own in outcomes_so_far(certificate, watch) if own.claim in deciding]


def _why_unjudged(certificate: Certificate, watch: Watch) -> str | None:
    reached = -np.inf if watch.reached is None else watch.reached
    if reason := why_unjudged(certificate, reached, watch.rows, len(watch.waiting)):
        return reason
    deciding = _deciding(certificate, watch)
    if len(deciding) < len(deciding_claims(certificate)) and all(own.holds for own in deciding):
        return (
            "a requirement is on AUC, balanced error or a column that the rows lack. Give the "
            "whole period to `gibbscert audit --fresh`"
        )
    return None
