"""Repeat a time-ordered run at earlier cuts, and hold each against the window after it."""

import tempfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

from ...configs.errors import InputError
from ...configs.phrases import counted
from ...configs.plan import SettledPlan
from ...configs.spans import seconds_in
from ..certificate.claim_words import claim_name
from ..certificate.document import EarlierCut
from ..certificate.verdict import decide
from ..checks.check import Check, notice, objection, passed
from ..claims.agenda import topic_of
from ..claims.conditions import broken_conditions
from ..claims.refuting import least_loss
from ..data.features import take
from ..data.table import Table
from ..predictions.counting import Predictions, Truth, count
from ..producers.labelled import Labelled, describe, table_of
from ..workspace import Progress
from .prepare import Prepared
from .steps import Certified, certify_prepared, open_workshop

_NAME = "backtest"
_MOST_CUTS = 3
_LEVEL = 0.01  # of refuting any true claim


def backtested(certified: Certified, prepared: Prepared, progress: Progress) -> Certified:
    """With the backtest and its check, if the run is in time order. No claim changes."""
    certificate = certified.certificate
    if certificate.plan.time is None:
        return certified
    alone = {"learner": (certificate.leading_learner,), "raced_learners": (), "swept_learners": ()}
    plan, cuts = certificate.plan.model_copy(update=alone | {"sweep": None, "by": ()}), []
    progress("Backtest", 0, _MOST_CUTS)
    with suppress(InputError):  # the rows have run out
        for cut in islice(_cuts(plan, prepared), _MOST_CUTS):
            cuts.insert(0, cut)
            progress("Backtest", len(cuts), _MOST_CUTS)
    checks = (*certificate.checks, _check(cuts))
    tested = {"backtest": tuple(cuts)} | decide(certificate, certificate.plan, checks)
    return replace(certified, certificate=certificate.model_copy(update=tested))


def _cuts(plan: SettledPlan, prepared: Prepared) -> Iterator[EarlierCut]:
    later, cells = prepared.labelled.table, prepared.labelled.cells
    while cells and later.timeline and not prepared.unlabeled:  # extra rows would be from later
        period, size = later.timeline.period, later.timeline.period.window_rows
        if later.rows - size < 1.5 * size:
            return
        is_length = seconds_in(plan.window) or (isinstance(plan.window, float) and plan.window >= 1)
        span = {
            "until": period.text(period.window_from) if period.is_calendar else period.window_from,
            "window": plan.window if is_length else size / (later.rows - size),
        }
        table = table_of(cells, later.schema, plan.model_copy(update=span))
        point = plan.model_copy(update={"reserved": table.earlier})
        if any(broken_conditions(point, table.units, table.domain)):
            return
        local = prepared.plan.model_copy(update={"dask": None})
        then = replace(
            prepared,
            plan=local,
            labelled=Labelled(table, describe(table, "", ""), []),
            points=[point],
        )
        yield _held_against(then, later)
        later = table


def _held_against(then: Prepared, later: Table) -> EarlierCut:
    truth = Truth.of(later, then.plan.cost)
    rows = truth.rightly().rows
    with (
        tempfile.TemporaryDirectory(prefix="gibbscert-") as scratch,
        open_workshop(then, Path(scratch), in_memory=True) as workshop,
    ):
        certified = certify_prepared(then, workshop)
        features, keys = take(later.features, rows), list(map(str, rows))
        answers = certified.model.answer(features, keys, scored=then.plan.needs_scores)
    certificate, top = certified.certificate, float(np.max(truth.costs))
    plan, first = certificate.plan, certificate.claims[0]
    claims = [first, *(one for one in certificate.required if one != first)]
    topics = [topic_of(one, plan, certificate.data.domain) for one in claims]
    counts, level = count(topics, truth, [Predictions(rows, *answers)]), _LEVEL / _MOST_CUTS
    assert certificate.data.period is not None
    return EarlierCut(
        period=certificate.data.period,
        estimate=first.estimate,
        bound=first.bound,
        later_error=counts[0].mean_rate,
        refuted=tuple(
            claim_name(claim, plan)
            for claim, topic, own in zip(claims, topics, counts, strict=True)
            if least_loss(topic, own, level / len(claims), grouped=plan.grouped)
            > topic.kind.loss_at(claim.bound, top)
        ),
    )


def _check(cuts: list[EarlierCut]) -> Check:
    if not cuts:
        message = "No earlier cut could be tried. That needs a shorter --window, and no extra rows."
        return notice(_NAME, message)
    if refuted := [cut for cut in cuts if cut.refuted]:
        last = refuted[-1]
        found = (
            f"At {len(refuted)} of {len(cuts)} earlier cuts, the next window refuted the "
            f"certificate: most recently its {last.refuted[0]}, after "
            f"{last.period.text(last.period.window_until)}."
        )
    elif sum((cut.later_error or 0) > cut.bound for cut in cuts) == _MOST_CUTS:
        found = "At every earlier cut, the error in the next window was above the bound."
    else:
        message = f"Of {counted(len(cuts), 'earlier cut')}, none was refuted by the next window."
        return passed(_NAME, message)
    lesson = "The source changes from one window to the next, so these bounds may not last either."
    cure = (
        "If it changes in a cycle, count whole cycles with --block, as in --block 7d. If it has "
        "settled since, start the window there with --window DATE."
    )
    return objection(_NAME, f"{found} {lesson}", cure)
