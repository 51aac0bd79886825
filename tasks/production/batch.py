"""The rows that one look of a monitor was given, less those that it cannot use yet.

Their keys and cells are put into a form that survives another program's saving the file.
"""

import re
from dataclasses import dataclass
from decimal import Decimal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...configs.errors import InputError, counted, listed
from ...configs.job_plans import MonitorPlan
from ..bundle.folder import Bundle
from ..certificate.document import Certificate
from ..data.cells import Cells
from ..data.convert import features_of, groups_of, identifiers_of
from ..data.features import Rows
from ..data.fingerprint import Digests, row_digests
from ..data.profile import surprise
from ..data.readers.files import read_later_file
from ..data.readers.request import NoRows
from ..data.schema import Schema
from ..data.spellings import meaning_of
from ..data.timeline import as_names, blocks_of
from ..models.served import Model
from ..pipeline.new_rows import (
    NewRows,
    after_window,
    clock_for,
    in_whole_blocks,
    unknown_classes,
    written_labels,
)

Mask = NDArray[np.bool_]
_NUMBER = re.compile(r"[+-]?(\d+|\d{1,3}(,\d{3})+)(\.0+)?|\d(\.\d+)?[eE]\+\d\d?", re.ASCII)
_UUID = re.compile(r"[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}", re.IGNORECASE)


@dataclass(frozen=True)
class Batch:
    """Labelled rows that are later than the certificate, and not in a block that is still open."""

    rows: NewRows
    names: pd.Series | None
    """Each row's value in the key column, as written."""
    awaited: NDArray[np.intp]
    """For each row, how many rows of its group or block have no label yet."""


def read_labelled_cells(certificate: Certificate, plan: MonitorPlan) -> tuple[Cells, Mask] | None:
    """Return the plan's rows and which of them have a label, or None if there are no rows."""
    try:
        cells = read_later_file(plan.source, certificate.data.columns, certificate.plan, given=plan)
    except NoRows:
        return None
    labels = written_labels(cells, certificate, plan.data)
    _require_same_spelling(labels, certificate.data.columns, plan.data)
    return cells, labels.notna().to_numpy()


def later_rows(cells: Cells, has_label: Mask, bundle: Bundle) -> tuple[Rows, list[str]]:
    """Return the rows that a bet can use, with what the user should know of the others."""
    is_later = after_window(cells, bundle)
    is_ready = in_whole_blocks(cells, bundle.certificate, has_label)
    return np.flatnonzero(is_later & is_ready), _left_out(is_later, is_ready, bundle.certificate)


def batch_of(
    cells: Cells, has_label: Mask, usable: Rows, bundle: Bundle, model: Model, key: str | None
) -> tuple[Batch, list[str]]:
    """Return the `usable` rows as a batch, with what the user should know of them."""
    certificate, notices = bundle.certificate, []
    rows = NewRows.of(cells, bundle, model, usable)
    if unlike := surprise(rows.features, model.profile):
        notices.append(unlike)
    if absent := sorted(certificate.data.slices.keys() - rows.truth.slices.keys()):
        notices.append(f"The rows lack {listed(absent)}, so those slices were not watched.")
    names = None
    if key:
        names = pd.Series(identifiers_of(cells, model.schema, key), dtype="category")
    awaited = _awaited(cells, certificate, names, has_label, usable)
    batch = Batch(rows, None if names is None else names.take(usable), awaited)
    return batch, [*notices, *unknown_classes(rows)]


def _require_same_spelling(labels: pd.Series, schema: Schema, source: object) -> None:
    """Raise InputError for a label that is a known class in another spelling.

    A new class is a mistake of the model's, but a respelt one would raise a false alarm.
    """
    written = set(labels.dropna().unique())
    unknown = sorted(written.difference(schema.classes))
    meanings = set(map(meaning_of, schema.classes))
    is_recoded = len(unknown) == len(written) > 1
    if respelt := [name for name in unknown if is_recoded or meaning_of(name) in meanings]:
        raise InputError(
            f"{source} has the labels {listed(respelt)}, and the classes are "
            f"{listed(schema.classes)}. Spell them as the training table did."
        )


def _left_out(is_later: Mask, is_ready: Mask, certificate: Certificate) -> list[str]:
    notices = []
    if early := int((~is_later).sum()):
        notices.append(
            f"Left out {counted(early, 'row')} from before the certificate's window ended."
        )
    if waiting := int((is_later & ~is_ready).sum()):
        wanted = "a label, or for their block to end" if certificate.plan.block else "a label"
        notices.append(
            f"{counted(waiting, 'row')} must wait for {wanted}, so give them again with the next "
            "batch. If labels come sooner for mistakes, an alarm can be false."
        )
    return notices


def _awaited(
    cells: Cells,
    certificate: Certificate,
    names: pd.Series | None,
    has_label: Mask,
    usable: Rows,
) -> NDArray[np.intp]:
    schema = certificate.data.columns
    clock = clock_for(cells, certificate)
    groups = blocks_of(clock, certificate.plan) if clock else None
    if schema.group is not None:
        groups = canonical_names(groups_of(cells, schema))
    if groups is None or has_label.all():
        return np.zeros(len(usable), np.intp)
    # A folder of batches has a row twice: first without its label, and then with it.
    if names is None:
        times = [as_names(clock.times)] if clock else []
        cases = row_digests(features_of(cells, schema), groups, *times)
    else:
        cases = canonical_names(names).cat.codes.to_numpy()
    is_awaited = ~has_label & ~np.isin(cases, cases[has_label])
    codes = groups.cat.codes.to_numpy(np.intp) + 1  # a row with no group has the code -1
    return np.bincount(codes[is_awaited], minlength=codes.max() + 1)[codes[usable]]


def canonical_names(names: pd.Series) -> pd.Series:
    """Return the categories with one spelling for `001`, `1.0` and `1`, and one case for a UUID."""
    renamed = pd.Categorical([_canonical(name) for name in names.cat.categories])
    return pd.Series(renamed.take(names.cat.codes.to_numpy(), allow_fill=True))


def name_digests(names: pd.Series) -> Digests:
    """Return the SHA-256 of each row's name."""
    return row_digests(pd.DataFrame({"name": names}))


def content_digests(rows: NewRows, *names: pd.Series) -> Digests:
    """Return the SHA-256 of each row's cells and names, blind to a fraction's last digits."""
    features = {name: _rounded(column) for name, column in pd.DataFrame(rows.features).items()}
    times = [] if rows.times is None else [as_names(rows.times)]
    labels = as_names(rows.truth.labels.astype(np.float64))
    return row_digests(pd.DataFrame(features), labels, *times, *names)


def _canonical(name: str) -> str:
    if _NUMBER.fullmatch(name):
        return re.sub(r"\.0+$", "", f"{Decimal(name.replace(',', '')):f}")
    return name.lower() if _UUID.fullmatch(name) else name


def _rounded(column: pd.Series) -> pd.Series:
    """Round fractions, since spreadsheets keep 15 digits and pandas may read the 17th wrong."""
    if column.dtype == "category":
        return column
    with np.errstate(over="ignore"):
        return column.where(column % 1 == 0, column.astype(np.float32).astype(np.float64))
