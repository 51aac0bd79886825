"""The second level of an audit: the same rows, the seed that they imply, the same splits."""

from collections.abc import Iterator

import numpy as np

from ..bundle.folder import Bundle
from ..certificate.document import Certificate
from ..certificate.locality import missed_most
from ..certificate.selection import learner_and_split
from ..checks.signs import repeated_rows
from ..sampling.splits import split_digest, splits_sha256
from ..steps.labelled import table_of
from ..steps.preparing import read_later_file
from ..steps.validating import Tally
from ..table.arranged import Table, per_row
from .consistency import splits_of
from .findings import Finding, judge


def read_table(certificate: Certificate, source: str) -> Table:
    schema = certificate.data.columns
    return table_of(read_later_file(source, schema, certificate.plan), schema, certificate.plan)


def check_rows(certificate: Certificate, table: Table) -> list[Finding]:
    same = f"These are the certificate's {table.rows:,} rows, and they give its seed."
    return judge("data", _other_rows(certificate, table), same)


def check_splits(bundle: Bundle, table: Table) -> list[Finding]:
    return judge("splits", _other_splits(bundle, table), "The seed gives the recorded splits.")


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
    elif (table.seed, table.units, table.class_counts) != (
        certificate.seed.value,
        data.units,
        data.class_counts,
    ):
        yield "The data give another seed, or other counts of rows, than the certificate states."
    elif (check := repeated_rows(table, certificate.plan)).outcome == "stop":
        yield f"The run should have stopped: {check.message}"


def _other_splits(bundle: Bundle, table: Table) -> Iterator[str]:
    plan, evidence = bundle.certificate.plan, bundle.evidence
    splits = splits_of(bundle.certificate)
    digests = (split_digest(splits.copies(split)) for split in range(plan.splits))
    if splits_sha256(digests) != evidence.splits_sha256:
        yield "The splits that the seed gives are not the recorded ones."
    if missed_most(plan, evidence.selected, splits, table.groups) != evidence.missed_most:
        yield "The splits withhold rows more unevenly than the local route's evidence says."
    tally = Tally(table)
    if tuple(tally.units(np.arange(table.rows))[1:]) != evidence.class_units:
        yield "The classes are spread over other numbers of groups than the evidence says."
    for place, member in enumerate(evidence.selected):
        copies = per_row(splits.copies(learner_and_split(plan, member)[1]), table.groups)
        sizes = tally.units(np.flatnonzero(copies == 0))[1:]
        sizes = [splits.withheld] * len(sizes) if plan.scheme == "all-subsets" else sizes.tolist()
        if sizes != [counts.sizes[place] for counts in evidence.by_class]:
            yield "The splits withhold other numbers of each class than the evidence says."
            return
