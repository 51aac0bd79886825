"""Labelled rows that came after a certificate, as its model and its claims read them."""

import hashlib
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...configs.errors import InputError
from ...configs.phrases import counted, listed
from ..bundle.folder import Bundle
from ..certificate.document import Certificate
from ..checks.sightings import seen_again
from ..measures.counting import Truth
from ..model.served import Model
from ..sampling.forward import Clock
from ..table.arranged import label_codes, value_digests
from ..table.cells import Cells, match_names
from ..table.convert import clock_of, features_of, labels_of, required_groups, slices_of
from ..table.features import Features, Rows, take
from ..table.fingerprint import Digests, row_digests, table_sha256
from ..table.profile import as_trained
from ..table.timeline import as_names, blocks_of


@dataclass(frozen=True)
class LaterRows:
    features: Features
    labels: pd.Series
    """As written."""
    groups: pd.Series | None
    times: NDArray[np.float64] | None
    truth: Truth
    """With those of the certificate's slices whose columns are there."""

    @classmethod
    def of(cls, cells: Cells, certificate: Certificate, model: Model, rows: Rows) -> "LaterRows":
        """These rows of the cells."""
        schema, domain = certificate.data.columns, certificate.data.domain
        groups, times = required_groups(cells, schema, rows), None
        if clock := clock_for(cells, certificate):
            times = clock.times[rows]
            groups = blocks_of(Clock(times, clock.is_calendar), certificate.plan)
        labels = labels_of(cells, schema).take(rows)
        truth = Truth(
            label_codes(labels, schema),
            domain.costs(certificate.plan.cost),
            None if groups is None else groups.cat.codes.to_numpy(np.intp),
            slices_of(cells, schema, sorted(match_names(domain.slices, cells.frame.columns)), rows),
        )
        features = as_trained(take(features_of(cells, schema), rows), model.profile)
        return cls(features, labels, groups, times, truth)

    @property
    def digests(self) -> Digests:
        """Of each row's features, class and any time."""
        codes = as_names(self.truth.labels.astype(np.float64))
        return row_digests(
            self.features, codes, *([] if self.times is None else [as_names(self.times)])
        )


def clock_for(cells: Cells, certificate: Certificate) -> Clock | None:
    """If the certificate is in time order, and the cells have its column. Blocks need it."""
    schema, period = certificate.data.columns, certificate.data.period
    if period is None or not (
        certificate.plan.block or match_names([str(schema.time)], cells.frame.columns)
    ):
        return None
    if (clock := clock_of(cells, schema)).is_calendar != period.is_calendar:
        example = period.text(period.window_until)
        raise InputError(f"Write {schema.time!r} as the training table did, such as {example}.")
    return clock


def with_labels(cells: Cells, certificate: Certificate, source: object) -> NDArray[np.bool_]:
    """Which rows have a label, and with blocks are in one that is over. Raises if none has one."""
    schema = certificate.data.columns
    if not match_names([schema.target], cells.frame.columns):
        raise InputError(f"{source} lacks {schema.target!r}. Give rows with their true labels.")
    written = labels_of(cells, schema)
    if not (has_label := written.notna().to_numpy()).any():
        raise InputError(f"{source} has no labels in {schema.target!r}, so it can show nothing.")
    if (label_codes(written, schema)[has_label] < 0).mean() > 0.5:
        raise InputError(
            f"Most labels in {source} are not among the classes, {listed(schema.classes)}. "
            "Spell them as the training table did."
        )
    clock = clock_for(cells, certificate)
    return clock.in_whole_blocks(certificate.plan, has_label) if clock else has_label


def after_window(cells: Cells, certificate: Certificate) -> NDArray[np.bool_]:
    """Which rows are later than all that the run used. With no times, that is all of them."""
    clock, period = clock_for(cells, certificate), certificate.data.period
    return (
        clock.times > period.window_until if clock and period else np.ones(len(cells.frame), bool)
    )


def require_unseen(rows: LaterRows, bundle: Bundle, role: str) -> None:
    """Raise InputError for rows that the bundle's run is known to have used."""
    data = bundle.certificate.data
    again, wanted = 0, "that played no part in making or choosing it"
    if data.period and rows.times is not None and rows.times.min() <= data.period.window_until:
        again = int((rows.times <= data.period.window_until).sum())
        wanted = f"later than {data.period.text(data.period.window_until)}"
    if bundle.seen is not None:  # a row that was stamped anew is still the same row
        again = again or seen_again(bundle.seen, rows.features)
    else:
        digests, _ = value_digests(rows.features, rows.truth.labels, rows.groups)
        again = data.rows * (table_sha256(digests) == data.sha256)
    if again:
        raise InputError(
            f"The {role} has seen {counted(again, 'row')} of these, and a model does too well on "
            f"those. Give only rows {wanted}."
        )


def row_keys(digests: Digests) -> NDArray[np.uint64]:
    """A number for each row that it keeps as the table grows. Each copy of a row has its own."""
    alike = pd.Series(np.unique(digests, return_inverse=True)[1])
    copies = alike.groupby(alike).cumcount().tolist()
    hashes = (
        hashlib.sha256(b"%d %b" % pair).digest()[:8]
        for pair in zip(copies, digests.tolist(), strict=True)
    )
    return np.frombuffer(b"".join(hashes), "<u8")
