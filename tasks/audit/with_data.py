"""The second level of an audit: the same rows, the seed that they imply, the same splits."""

from collections.abc import Iterator

import numpy as np

from ..bundle.folder import SEEN, Bundle
from ..bundle.row_hashes import read_seen
from ..certificate.document import Certificate
from ..certificate.verdict import failed_checks
from ..checks.check import BeforeTraining, objections_among
from ..checks.check_table import check_before_training
from ..checks.repeats import copies_check
from ..claims.route_table import route_of
from ..data.cells import Cells
from ..data.table import Table
from ..predictions.counting import Predictions, Truth, count
from ..predictions.held_out import HeldOut
from ..producers.answer_columns import AnswerColumns
from ..producers.labelled import Labelled, describe
from ..routes.selection import member_at
from ..splits.schemes import scheme_of
from ..splits.splits import RowSplits
from .consistency import splits_of
from .findings import Finding, judge, note


def check_rows(certificate: Certificate, table: Table) -> list[Finding]:
    """Check that these are the certified rows."""
    same = f"These are the certificate's {table.rows:,} rows, and they give its seed."
    return judge("data", _other_rows(certificate, table), same)


def check_splits(bundle: Bundle, table: Table) -> list[Finding]:
    """Check that the evidence has the sizes that these rows and splits give."""
    return judge("splits", _other_splits(bundle, table), "The seed gives the recorded splits.")


def check_row_hashes(bundle: Bundle, table: Table) -> list[Finding]:
    """Check that the bundle's hashes are the table's, since a comparison refuses rows by them."""
    if SEEN not in bundle.manifest.files:
        return []
    if (seen := read_seen(bundle)) is None:
        message = (
            "The bundle's hashes of the rows are keyed with another workspace's secret, so they "
            "were not checked. No claim rests on them."
        )
        return [note("seen", message)]
    is_right = np.array_equal(seen.table, np.sort(seen.of(table.features)))
    problems = [] if is_right else ["The bundle's hashes of the rows are not the table's."]
    return judge("seen", problems, "The bundle has a hash of each of the table's rows.")


def _other_rows(certificate: Certificate, table: Table) -> Iterator[str]:
    data = certificate.data
    if table.sha256 != data.sha256:
        how = "the same class counts, so some value or pair of labels differs"
        if table.rows != data.rows:
            how = f"{table.rows:,} labelled rows, and not {data.rows:,}"
        elif table.class_counts != data.class_counts:
            how = "other class counts, so some label differs"
        yield f"The data's SHA-256 is not the certificate's. The file has {how}."
    elif data.layout_sha256 not in (None, table.layout_sha256):
        yield "The file has the certificate's values, but some columns have changed places."
    elif (table.slices_sha256, describe(table, "", "").slices) != (data.slices_sha256, data.slices):
        yield "The rows are the certificate's, but some are in another slice."
    elif (table.timeline and table.timeline.period, table.periods, table.earlier) != (
        data.period,
        data.periods,
        certificate.plan.reserved if data.period else 0,
    ):
        yield "The plan cuts these rows at other times than the certificate states."
    elif (table.seed, table.units, table.class_counts) != (
        certificate.seed.value,
        data.units,
        data.class_counts,
    ):
        yield "The data give another seed, or other counts of rows, than the certificate states."


def _other_splits(bundle: Bundle, table: Table) -> Iterator[str]:
    plan, evidence = bundle.certificate.plan, bundle.evidence
    splits = RowSplits(splits_of(bundle.certificate), table.groups)
    if splits.sha256(plan.splits) != evidence.splits_sha256:
        yield "The splits that the seed gives are not the recorded ones."
    route, truth = route_of(plan), Truth.of(table, plan.cost)
    if route.needs:
        yield from route.needs.misfits_with_data(route.ensemble(plan, evidence), splits)

    def withheld(number: int) -> Predictions:
        return truth.rightly(splits.withheld(member_at(plan, number).split))

    tallies = [tally for tally in evidence.tallies() if not tally.topic.kind.model_decides_base]
    topics = [tally.topic for tally in tallies]
    whole = count(topics, truth, [truth.rightly()])
    parts = count(topics, truth, map(withheld, evidence.selected))
    for tally, of_table, of_splits in zip(tallies, whole, parts, strict=True):
        sizes = (splits.of_units.withheld,) if scheme_of(plan).is_exhaustive else of_splits.sizes
        if (sum(of_table.sizes), sizes) != (tally.units, tally.counts.sizes):
            yield "The rows and splits give other numbers of each class or slice than the evidence."
            return


def check_gate(bundle: Bundle, cells: Cells, table: Table) -> list[Finding]:
    """Return what the table's checks find that the run did not record.

    Only copies prove a fault. The other checks also see the file's order and the columns that no
    fingerprint covers, so another export of the same rows may give them other results.
    """
    certificate, plan = bundle.certificate, bundle.certificate.plan
    held_out = None
    if plan.is_of_predictions:
        held_out = AnswerColumns(Labelled(table, certificate.data)).held_out_in_advance(plan)
    elif not scheme_of(plan).trains:
        # Nothing is loaded here, so an existing model's own mistakes are not looked at again.
        truth = Truth.of(table, None)
        held_out = HeldOut.given(truth, [truth.rightly(np.arange(0))])
    run = BeforeTraining(plan, table, cells, held_out)
    looks_for_copies = (
        run.has_features and "repeated-rows" not in plan.accepted and not table.periods
    )
    if looks_for_copies and (copies := run.once(copies_check)).objects:
        return judge("data", [f"The run should have stopped: {copies.message}"], "")
    again = check_before_training(run)
    unrecorded = objections_among(again)
    if not bundle.format.has_verdict:
        findings = [
            note("checks", f"Today the check {check.name} would stop this run. {check.message}")
            for check in unrecorded
        ]
        again = [check for check in again if check not in unrecorded]
    else:
        problems = (
            f"The check {check.name} objects to this file. {check.message}" for check in unrecorded
        )
        all_well = "No check objects to this file, beyond what the author accepted."
        findings = judge("checks", problems, all_well, "inconclusive")
    if not plan.fail_on:
        return findings
    problems = (
        f"The check {name} warns of this file, and the run's did not. Audit the very file it read."
        for name in failed_checks(plan, again)
        if name not in failed_checks(plan, certificate.checks)
    )
    all_well = "The gate's checks find nothing new here."
    return findings + judge("gate", problems, all_well, "inconclusive")
