"""The fourth level of an audit: whether new labelled rows refute the certificate."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ...configs.errors import InputError, listed
from ...configs.measures import Topic
from ...configs.source import Source
from ..bundle.folder import Bundle
from ..certificate.claim_words import bound_text, claim_name, value_text
from ..certificate.document import Certificate
from ..certificate.period_words import certified_span
from ..checks.freshness import require_fresh
from ..claims.agenda import topic_of
from ..claims.claim import Claim
from ..claims.conclude import is_refuted, least_loss, testable_claims
from ..claims.route_table import route_of
from ..data.cells import Cells
from ..data.readers.files import read_later_file
from ..data.table import Table, Unlabeled
from ..pipeline.bundles import model_for_new_rows
from ..pipeline.new_rows import NewRows, check_unseen, unknown_classes, with_labels
from ..pipeline.period_outcome import outcomes_in
from ..predictions.counting import mean_over_units
from ..predictions.counts import Counts
from ..predictions.held_out import ONLY_MEMBER, HeldOut
from ..routes.ensemble import one_model_bound
from ..splits.schemes import scheme_of
from ..workspace import Workspace
from .findings import Finding, first_few, judge, note

LEVEL = 0.01
"""The chance of refuting a true bound on the overall error. The other claims share another."""
_WIDEST_DOUBT = 0.15
"""Rows have tested a bound if they rule out twice that error, and this much above it."""


def check_fresh(
    bundle: Bundle, source: Source, table: Table | None, allow_pickle: bool
) -> list[Finding]:
    """Test the claims on new rows, and leave any refutation in the workspace.

    Rows that the bundle's hashes or the training `table` show not to be new raise InputError.
    """
    findings = _findings(bundle, source, table, allow_pickle)
    if against := next((finding for finding in findings if finding.outcome == "failed"), None):
        try:
            Workspace().record_refutation(bundle.sha256, against.message)
        except InputError as error:  # the verdict matters more than the record of it
            findings.append(note("fresh", f"The refutation was not recorded. {error}"))
    return findings


def _findings(
    bundle: Bundle, source: Source, table: Table | None, allow_pickle: bool
) -> list[Finding]:
    certificate, plan = bundle.certificate, bundle.certificate.plan
    cells = read_later_file(source, certificate.data.columns, plan)
    if certificate.next_period:
        return _in_the_period(bundle, cells, source, allow_pickle)
    if not len(usable := np.flatnonzero(with_labels(cells, certificate, source))):
        raise InputError(f"No block of time in {source} is over yet. Give later rows too.")
    model = model_for_new_rows(bundle, allow_pickle=allow_pickle)
    rows = NewRows.of(cells, bundle, model, usable)
    truth = rows.truth
    unlabeled = Unlabeled.of(rows.features, rows.groups)
    held_out = rows.held_out(scored=plan.needs_scores)
    if not route_of(plan).is_about_new_rows:
        error, _ = mean_over_units(held_out.mistakes(), truth.groups)
        return _on_its_own_rows(bundle, unlabeled, error)
    if table is not None:
        if isinstance(table.features, pd.DataFrame):  # of several models' answers, only its own
            table = replace(table, features=table.features.loc[:, model.schema.features])
        require_fresh(unlabeled, table, "fresh")
    doubts = check_unseen(rows, bundle, "model")
    if table is None:
        doubts = doubts or ["Without --data, only the bundle's hashes show that the rows are new."]
    elif scheme_of(plan).trains:  # the table has all the rows that the model has seen
        doubts = []
    notes = [*doubts, *unknown_classes(rows)]
    if plan.combines_rates:
        notes.append("Gaps, ratios and claims at another prevalence were not tested.")
    if plan.group_repeats:
        notes.append("Each fresh row is taken to be a case of its own.")
    if absent := sorted(certificate.data.slices.keys() - truth.slices.keys()):
        notes.append(f"The fresh rows lack {listed(absent)}, so those slices were not tested.")
    findings = _test_claims(certificate, held_out, are_new=not doubts)
    return findings + [note("fresh", text) for text in notes]


def _in_the_period(
    bundle: Bundle, cells: Cells, source: Source, allow_pickle: bool
) -> list[Finding]:
    certificate = bundle.certificate
    with_labels(cells, certificate, source)
    model = model_for_new_rows(bundle, allow_pickle=allow_pickle)
    outcomes, rows = outcomes_in(cells, bundle, model)
    notes = [*check_unseen(rows, bundle, "model"), *unknown_classes(rows)]
    seen = f"In the {rows.labels.count():,} rows {certified_span(certificate)},"
    refuted = (f"{seen} {own}, which refutes that bound." for own in outcomes if not own.holds)
    all_well = f"{seen} {outcomes[0]}. The certificate held."
    return judge("fresh", first_few(refuted), all_well) + [note("fresh", text) for text in notes]


def _test_claims(certificate: Certificate, held_out: HeldOut, *, are_new: bool) -> list[Finding]:
    truth = held_out.truth
    testable = testable_claims(certificate.claims, certificate.plan, certificate.data.domain)
    claims = [claim for claim in testable if claim.slicing in (None, *truth.slices)]
    topics = [topic_of(claim, certificate.plan, certificate.data.domain) for claim in claims]
    tallies = held_out.count(topics, [ONLY_MEMBER])
    top, refuted = float(truth.costs.max()), []

    def seen(claim: Claim, topic: Topic, counts: Counts) -> str:
        value = topic.kind.estimate(counts.mean_rate, top)
        name = claim_name(claim, certificate.plan)
        return f"On {len(truth.labels):,} fresh rows the {name} is {value_text(claim, value)}"

    for place, (claim, topic, counts) in enumerate(zip(claims, topics, tallies, strict=True)):
        level = LEVEL / (len(claims) - 1) if place else LEVEL
        if is_refuted(claim, topic, counts, truth, level):
            refuted.append(
                f"{seen(claim, topic, counts)}, which refutes the bound of {bound_text(claim)}."
            )
    if refuted:
        return judge("fresh", first_few(refuted), "")
    topic, counts = topics[0], tallies[0]
    allowed = topic.kind.loss_at(claims[0].bound, top)
    least, most = least_loss(topic, counts, truth, LEVEL), one_model_bound(topic, counts, LEVEL)
    ends = sorted(topic.kind.estimate(loss, top) or 0.0 for loss in (least, most))
    interval = " to ".join(value_text(claims[0], end) for end in ends)
    found = f"{seen(claims[0], topic, counts)} ({1 - 2 * LEVEL:.0%} interval: {interval})"
    if most - allowed > min(allowed, _WIDEST_DOUBT):
        advice = "They are too few to test the bound, though they refute no claim. Give more."
        return [note("fresh", f"{found}. {advice}")]
    confirms = are_new and most <= allowed
    strength = "confirms the bound by itself" if confirms else "is consistent with the bound"
    return judge("fresh", [], f"{found}, which {strength}. No claim is refuted.")


def _on_its_own_rows(bundle: Bundle, rows: Unlabeled, error: float) -> list[Finding]:
    seen = bundle.evidence.disagreement
    if seen is None or seen.sha256 != rows.sha256:
        raise InputError(
            "A transductive certificate is about its own rows and no others. "
            "Give --fresh exactly those rows, with their labels."
        )
    found = f"The model errs on {error:.2%} of the given rows"
    refuted = [f"{found}, which refutes the bound."] if error > bundle.certificate.bound else []
    return judge("fresh", refuted, f"{found}, within the bound.")
