"""Labelled rows that came after a certificate, which `compare`, `monitor` and an audit score."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...configs.errors import InputError, counted, listed
from ..bundle.folder import SEEN, Bundle
from ..bundle.row_hashes import read_seen
from ..certificate.document import Certificate
from ..data.cells import Cells, match_names
from ..data.convert import clock_of, features_of, labels_of, required_groups
from ..data.features import Features, Rows, take
from ..data.fingerprint import Digests, row_digests, table_sha256
from ..data.profile import as_trained
from ..data.slices import slices_of, slicings_in
from ..data.spellings import category_of, spellings_of
from ..data.table import label_codes, value_digests
from ..data.timeline import as_names, blocks_of, stray_times
from ..models.served import Model
from ..predictions.counting import Truth
from ..predictions.held_out import HeldOut
from ..producers.labelled import source_sha256, table_of
from ..producers.producer import held_out_of
from ..splits.schemes import scheme_of
from ..splits.time_cut import Clock
from .window_end import has_mistyped_end, later_than_window


@dataclass(frozen=True)
class NewRows:
    """Some rows as one certified model and its claims read them."""

    model: Model
    features: Features
    labels: pd.Series
    """As written."""
    groups: pd.Series | None
    times: NDArray[np.float64] | None
    truth: Truth
    """With those of the certificate's slices whose columns are there."""
    is_later: NDArray[np.bool_]
    """Whether each is later than the certificate's window, as far as any time tells."""
    other_cells: dict[str, pd.Series]
    """For a table of predictions, its other columns, since answers cannot tell rows apart."""
    is_the_certified_table: bool
    """It is a table of predictions that is, as a whole, the certificate's own."""

    @classmethod
    def of(cls, cells: Cells, bundle: Bundle, model: Model, rows: Rows) -> "NewRows":
        """Read these rows of the cells as the bundle's own table was read."""
        certificate = bundle.certificate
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
            slices_of(cells, schema, slicings_in(cells, schema, domain.slices), rows),
            cost_matrix=domain.cost_matrix(certificate.plan.cost)
            if certificate.plan.cost
            else None,
        )
        features = as_trained(take(features_of(cells, model.schema), rows), model.profile)
        is_later = after_window(cells, bundle)[rows]
        other_cells, is_own = {}, False
        if certificate.plan.is_of_predictions:
            present = match_names(schema.named("dropped"), cells.frame.columns)
            other_cells = {
                name: spellings_of(pd.Series(cells.frame[own]).take(rows)).categories(category_of)
                for name, own in present.items()
            }
            is_own = _is_the_certified_table(cells, certificate)
        return cls(model, features, labels, groups, times, truth, is_later, other_cells, is_own)

    def held_out(
        self, rows: Rows | None = None, keys: Iterable[str] | None = None, *, scored: bool = False
    ) -> HeldOut:
        """Return the model's predictions on some of the rows, or on all. See `held_out_of`."""
        rows = np.arange(len(self.labels)) if rows is None else rows
        return held_out_of(self.model, self.features, self.truth, rows, keys, scored=scored)

    @property
    def digests(self) -> Digests:
        """The SHA-256 of each row's features, class and any time."""
        codes = as_names(self.truth.labels.astype(np.float64))
        times = [] if self.times is None else [as_names(self.times)]
        return row_digests(self.features, codes, *times, *self.other_cells.values())


def clock_for(cells: Cells, certificate: Certificate) -> Clock | None:
    """Return the rows' times, if the certificate is in time order and the cells have its column.

    A certificate that counts blocks needs that column, so its absence raises InputError.
    """
    schema, period = certificate.data.columns, certificate.data.period
    if period is None or not (
        certificate.plan.block or match_names([str(schema.time)], cells.frame.columns)
    ):
        return None
    if (clock := clock_of(cells, schema)).is_calendar != period.is_calendar:
        example = period.text(period.window_until)
        raise InputError(f"Write {schema.time!r} as the training table did, such as {example}.")
    return clock


def written_labels(cells: Cells, certificate: Certificate, source: object) -> pd.Series:
    """Return each row's label, or NaN. Raises InputError if the table lacks the column."""
    schema = certificate.data.columns
    if not match_names([schema.target], cells.frame.columns):
        raise InputError(f"{source} lacks {schema.target!r}. Give rows with their true labels.")
    return labels_of(cells, schema)


def with_labels(cells: Cells, certificate: Certificate, source: object) -> NDArray[np.bool_]:
    """Return which rows have a label and are not in a block that is still open.

    Raises InputError if none has a label, or if most are no class.
    """
    schema = certificate.data.columns
    written = written_labels(cells, certificate, source)
    if not (has_label := written.notna().to_numpy()).any():
        raise InputError(f"{source} has no labels in {schema.target!r}, so it can show nothing.")
    if (label_codes(written, schema)[has_label] < 0).mean() > 0.5:
        raise InputError(
            f"Most labels in {source} are not among the classes, {listed(schema.classes)}. "
            "Spell them as the training table did."
        )
    return in_whole_blocks(cells, certificate, has_label)


def in_whole_blocks(
    cells: Cells, certificate: Certificate, rows: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    """Return these rows, less those of a block that may not be over."""
    if certificate.plan.block is None or (clock := clock_for(cells, certificate)) is None:
        return rows
    is_sound = ~stray_times(clock)  # a mistyped stamp does not show that a block is over
    whole = np.zeros(len(rows), bool)
    whole[is_sound] = Clock(clock.times[is_sound], clock.is_calendar).in_whole_blocks(
        certificate.plan, rows[is_sound]
    )
    return whole


def after_window(cells: Cells, bundle: Bundle) -> NDArray[np.bool_]:
    """Return which rows are later than all that the run used.

    With no times, that is all of them.
    """
    clock = clock_for(cells, bundle.certificate)
    return later_than_window(clock, cells, bundle) if clock else np.ones(len(cells.frame), bool)


def unknown_classes(rows: NewRows) -> list[str]:
    """Return a notice that names the classes that the model never saw, if the rows have any."""
    if not len(unknown := rows.labels.loc[rows.truth.labels < 0].dropna()):
        return []
    return [
        f"The model never saw the class {listed(sorted(unknown.unique()))}, so it counts as a "
        f"mistake, in {counted(len(unknown), 'row')}."
    ]


def check_unseen(rows: NewRows, bundle: Bundle, role: str) -> list[str]:
    """Raise InputError for rows that the model is known to have seen. Return what is not known."""
    data, seen = bundle.certificate.data, read_seen(bundle)
    again = int((~rows.is_later).sum())
    wanted = "that played no part in making or choosing it"
    if again and data.period and not has_mistyped_end(bundle):
        wanted = f"later than {data.period.text(data.period.window_until)}"
    if seen is not None:  # a row that was stamped anew is still the same row
        again = again or seen.count_among(rows.features)
    elif bundle.certificate.plan.is_of_predictions:
        again = data.rows if rows.is_the_certified_table else again
    else:
        digests, _ = value_digests(rows.features, rows.truth.labels, rows.groups)
        again = data.rows if table_sha256(digests) == data.sha256 else again
    if again:
        raise InputError(
            f"The {role} has seen {counted(again, 'row')} of these, and a model does too well on "
            f"those. Give only rows {wanted}."
        )
    doubts = []
    if SEEN not in bundle.manifest.files:
        doubts.append(
            f"The {role}'s bundle does not list its rows, so these are taken to be new to it."
        )
    elif seen is None:
        doubts.append(
            f"The {role} was certified in another workspace, so this one cannot tell whether it "
            "has seen these rows. To have that checked, set GIBBSCERT_HOME to that workspace, or "
            "copy its row-keys/own.key into row-keys/ of this one, under another name."
        )
    if not scheme_of(bundle.certificate.plan).trains and not (seen and len(seen.trained_on)):
        doubts.append(
            f"The {role} was trained elsewhere, on rows that are taken to be other than these."
        )
    if data.period and has_mistyped_end(bundle):
        doubts.append(
            f"The {role}'s window ends at {data.period.text(data.period.window_until)}, which "
            "looks mistyped. So rows count as later if they follow those that it has seen."
        )
    return doubts


def row_keys(digests: Digests) -> NDArray[np.uint64]:
    """Return a number for each row that it keeps as the table grows.

    Each copy of a row has its own.
    """
    alike = pd.Series(np.unique(digests, return_inverse=True)[1])
    copies = alike.groupby(alike).cumcount().tolist()
    hashes = (
        hashlib.sha256(b"%d %b" % pair).digest()[:8]
        for pair in zip(copies, digests.tolist(), strict=True)
    )
    return np.frombuffer(b"".join(hashes), "<u8")


def _is_the_certified_table(cells: Cells, certificate: Certificate) -> bool:
    data = certificate.data
    if len(cells.frame) != data.rows + data.rows_without_label:
        return False
    try:
        table = table_of(cells, data.columns, certificate.plan)
    except InputError:  # it lacks some of that table's columns
        return False
    return (table.sha256, source_sha256(cells, table)) == (data.sha256, data.source_sha256)
