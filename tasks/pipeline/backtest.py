"""Repeat a time-ordered run at earlier cuts, and hold each against the window after it."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from ...configs.errors import InputError, counted
from ...configs.plan import ResolvedPlan
from ...configs.plan_values import seconds_in
from ..certificate.claim_words import claim_name
from ..certificate.document import EarlierCut
from ..certificate.verdict import decide
from ..checks.check import Result, notice, objection, passed
from ..checks.check_table import BACKTEST
from ..claims.agenda import topic_of
from ..claims.conclude import is_refuted, testable_claims
from ..claims.conditions import broken_conditions
from ..claims.pricing import Pricing
from ..data.table import Table
from ..predictions.counting import Truth
from ..predictions.held_out import ONLY_MEMBER
from ..producers.labelled import Labelled, describe, table_of
from ..producers.producer import held_out_of, temporary_workplace
from ..workspace import Progress
from .prepare import Prepared
from .steps import Certified, certify_once

_MOST_CUTS = 3
_LEVEL = 0.01  # of refuting any true claim


def backtested(certified: Certified, prepared: Prepared, progress: Progress) -> Certified:
    """Return a time-ordered run's result with its backtest and that check. No claim changes."""
    certificate = certified.certificate
    alone = {"learner": (certificate.leading_learner,), "raced_learners": (), "swept_learners": ()}
    plan = certificate.plan.model_copy(update=alone | {"sweep": None, "by": ()})
    cuts = []
    progress("Backtest", 0, _MOST_CUTS)
    with suppress(InputError):  # the rows have run out
        for cut in islice(_cuts(plan, prepared), _MOST_CUTS):
            cuts.insert(0, cut)
            progress("Backtest", len(cuts), _MOST_CUTS)
    checks = (*certificate.checks, _check(cuts).named(BACKTEST))
    tested = {"backtest": tuple(cuts)} | decide(certificate, certificate.plan, checks)
    return replace(certified, certificate=certificate.model_copy(update=tested))


def _cuts(plan: ResolvedPlan, prepared: Prepared) -> Iterator[EarlierCut]:
    later, cells = prepared.labelled.table, prepared.labelled.cells
    while cells and later.timeline and not prepared.producer.extra_rows:  # those are from later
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
        producer = replace(prepared.producer, labelled=Labelled(table, describe(table, "", "")))
        yield _held_against(Prepared(prepared.plan, producer, [point], []), later)
        later = table


def _held_against(then: Prepared, later: Table) -> EarlierCut:
    truth = Truth.of(later, then.plan.cost)
    window = truth.rightly().rows
    keys = window.astype(str)
    with temporary_workplace(then.plan.workers) as workplace:
        certified = certify_once(then, workplace)
        held_out = held_out_of(
            certified.model, later.features, truth, window, keys, scored=then.plan.needs_scores
        )
    certificate, plan = certified.certificate, certified.certificate.plan
    first = certificate.claims[0]
    domain = certificate.data.domain
    deciding = certificate.error_and_required
    claims = testable_claims(deciding, plan, domain) or testable_claims(
        certificate.claims, plan, domain
    )
    topics = [topic_of(claim, plan, domain) for claim in claims]
    overall = topic_of(first, plan, domain)
    (later_rows,) = Pricing.of_each(plan, domain, [overall], truth, [held_out.answers()])
    counts = held_out.count(topics, [ONLY_MEMBER])
    assert certificate.data.period is not None
    return EarlierCut(
        period=certificate.data.period,
        estimate=first.estimate,
        bound=first.bound,
        later_error=later_rows.estimate(overall),
        refuted=tuple(
            claim_name(claim, plan)
            for claim, topic, own in zip(claims, topics, counts, strict=True)
            if is_refuted(claim, topic, own, truth, _LEVEL / _MOST_CUTS / len(claims))
        ),
    )


def _check(cuts: list[EarlierCut]) -> Result:
    if not cuts:
        message = "No earlier cut could be tried. That needs a shorter --window, and no extra rows."
        return notice(message)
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
        return passed(message)
    lesson = "The source changes from one window to the next, so these bounds may not last either."
    cure = (
        "If it changes in a cycle, count whole cycles with --block, as in --block 7d. If it has "
        "settled since, start the window there with --window DATE."
    )
    return objection(f"{found} {lesson}", cure)
