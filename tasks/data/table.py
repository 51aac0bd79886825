"""The labelled rows of a run, in an order that the file has no say in."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...configs.record import digest
from ..splits.streams import Stream, permutation, seed_of
from .domain import Domain, Slicing
from .features import Features, Labels, Rows, take
from .fingerprint import Digests, content_order, row_digests, table_sha256
from .schema import Schema
from .timeline import Timeline, as_names


@dataclass(frozen=True)
class Table:
    """Rows sorted by their SHA-256, then shuffled by the seed. This order also breaks k-NN ties."""

    schema: Schema
    features: Features
    labels: Labels
    groups: Rows | None
    """Each row's group, numbered at random. None when every row is a unit of its own."""
    file_rows: Rows
    """Each row's place in the file."""
    sha256: str
    layout_sha256: str
    """Of the columns' order, which `sha256` ignores and a learner does not."""
    seed: int
    group_names: frozenset[str] = frozenset()
    slices: Mapping[str, Slicing] = field(default_factory=dict)
    """The columns that claims are made by. They have no say in the seed."""
    timeline: Timeline | None = None
    """If there is one, the earlier rows and their blocks come before the window's."""

    @property
    def rows(self) -> int:
        return len(self.labels)

    @property
    def units(self) -> int:
        return self.rows if self.groups is None else int(self.groups.max()) + 1

    @property
    def earlier(self) -> int:
        """How many units are from before the window."""
        if self.timeline is None:
            return 0
        rows = self.rows - self.timeline.period.window_rows
        return rows if self.groups is None else int(self.groups[:rows].max()) + 1

    @property
    def class_counts(self) -> dict[str, int]:
        counts = np.bincount(self.labels[self.labels >= 0], minlength=len(self.schema.classes))
        return dict(zip(self.schema.classes, counts.tolist(), strict=True))

    @property
    def slices_sha256(self) -> str | None:
        """Of which row is in which slice."""
        named = {
            name: (own.values, hashlib.sha256(own.codes.astype("<i4").data).hexdigest())
            for name, own in self.slices.items()
        }
        return digest(named) if named else None

    @property
    def domain(self) -> Domain:
        """Its classes and slices."""
        return Domain(self.class_counts, {name: own.values for name, own in self.slices.items()})

    def grouped_by(self, keys: NDArray) -> "Table":
        # Numbering by first appearance would put large groups first, among the reserved ones.
        codes, distinct = pd.factorize(keys)
        groups = permutation(self.seed, Stream.GROUPS, len(distinct))[codes]
        if self.timeline:
            _, groups = np.unique(
                groups + len(distinct) * self.timeline.in_window, return_inverse=True
            )
        return replace(self, groups=groups)


def arrange(
    schema: Schema,
    features: Features,
    labels: pd.Series,
    groups: pd.Series | None,
    seed: int | None,
    slices: Mapping[str, Slicing] | None = None,
    timeline: Timeline | None = None,
) -> Table:
    """Fingerprint the rows, take the seed from them unless one is given, and shuffle them."""
    codes = label_codes(labels, schema)
    digests, columns = value_digests(features, codes, groups, timeline and as_names(timeline.times))
    sha256 = table_sha256(digests)
    seed = seed_of(sha256) if seed is None else seed
    # Rows that differ only in a slice have one digest, and the file must not decide their order.
    slices = slices or {}
    ordered = np.lexsort([*(slices[name].codes for name in sorted(slices)), digests])
    order = ordered[permutation(seed, Stream.ROWS, len(digests))]
    if timeline:
        order = order[np.argsort(timeline.in_window[order], kind="stable")]
    layout = digest(columns.tolist())
    table = Table(schema, take(features, order), codes[order], None, order, sha256, layout, seed)
    table = replace(
        table,
        slices={name: Slicing(own.codes[order], own.values) for name, own in slices.items()},
        timeline=timeline and timeline.take(order),
    )
    if groups is None:
        return table
    named = replace(table, group_names=frozenset(groups.unique()))
    return named.grouped_by(groups.cat.codes.to_numpy()[order])


def value_digests(
    features: Features, labels: Labels, *others: pd.Series | None
) -> tuple[Digests, Rows]:
    """Each row's part of a table's fingerprint, and the order in which that takes the columns."""
    # Labels count by their rank, because formats respell them: a spreadsheet saves +1 as 1.
    ranks = pd.Series(labels, dtype="category").cat.rename_categories(str)
    columns = content_order(features)
    by_content = (features.iloc if isinstance(features, pd.DataFrame) else features)[:, columns]
    return row_digests(by_content, ranks, *(one for one in others if one is not None)), columns


def label_codes(labels: pd.Series, schema: Schema) -> Labels:
    """Indices into the schema's classes, with -1 for a class that it does not have."""
    return labels.cat.set_categories(schema.classes).cat.codes.to_numpy(np.int16)
