"""The rows of a run, labelled and unlabeled, fingerprinted and put in order.

The order depends only on the values and the seed, so sorting a file cannot change a result.
"""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...configs.record import digest
from ..splits.periods import Periods
from ..splits.streams import Stream, permutation, seed_of
from .cells import Cells
from .convert import features_of, required_groups
from .domain import Domain, Slicing
from .features import Features, Labels, Rows, row_count, take
from .fingerprint import Digests, content_order, row_digests, row_ranks, sorted_sha256, table_sha256
from .profile import as_trained, profile_of
from .schema import Schema
from .timeline import Timeline, as_names


@dataclass(frozen=True)
class Table:
    """Labelled rows, sorted by SHA-256 and shuffled by the seed. This order breaks k-NN ties."""

    schema: Schema
    features: Features
    labels: Labels
    groups: Rows | None
    """Each row's group, numbered at random. None when every row is a unit of its own."""
    file_rows: Rows
    """Each row's place in the file."""
    sha256: str
    layout_sha256: str
    """A digest of the columns' order, which `sha256` ignores and a learner does not."""
    seed: int
    group_names: frozenset[str] = frozenset()
    slices: Mapping[str, Slicing] = field(default_factory=dict)
    """The columns that claims are made by. They have no say in the seed."""
    timeline: Timeline | None = None
    """With a window, the earlier rows and their blocks come first. See also `in_time_order`."""
    row_keys: Digests | None = None
    """Each row's SHA-256, in a table that is in time order."""

    @property
    def periods(self) -> Periods | None:
        """Return the periods that a run walks through, if it does."""
        return self.timeline and self.timeline.periods

    @property
    def rows(self) -> int:
        """Return the number of rows."""
        return len(self.labels)

    @property
    def units(self) -> int:
        """Return the number of independent units: the groups if there are any, else the rows."""
        return self.rows if self.groups is None else int(self.groups.max()) + 1

    @property
    def earlier(self) -> int:
        """Return how many units are from before the window, or 0 if there is no timeline."""
        if self.timeline is None:
            return 0
        rows = self.rows - self.timeline.period.window_rows
        return rows if self.groups is None else int(self.groups[:rows].max()) + 1

    @property
    def class_counts(self) -> dict[str, int]:
        """Return the number of rows in each of the schema's classes."""
        counts = np.bincount(self.labels[self.labels >= 0], minlength=len(self.schema.classes))
        return dict(zip(self.schema.classes, counts.tolist(), strict=True))

    @property
    def slices_sha256(self) -> str | None:
        """Return a digest of which row is in which slice, or None if there are no slices."""
        named = {
            name: (slicing.values, hashlib.sha256(slicing.codes.astype("<i4").data).hexdigest())
            for name, slicing in self.slices.items()
        }
        return digest(named) if named else None

    @property
    def domain(self) -> Domain:
        """Return the classes and slices that claims can be made about."""
        values = {name: slicing.values for name, slicing in self.slices.items()}
        return Domain(self.class_counts, values, self.schema.slice_columns)

    def in_time_order(self) -> "Table":
        """Return the rows as a walk forward needs them. The checks need them shuffled.

        This order does not depend on the seed, so later rows change no earlier period's model.
        """
        assert self.timeline is not None
        keys = None
        if self.schema.container != "answers":  # nothing is trained on those
            keys = row_digests(self.features, as_names(self.labels.astype(np.float64)))
        order = np.lexsort([self.timeline.times] if keys is None else [keys, self.timeline.times])
        return replace(
            self,
            features=take(self.features, order),
            labels=self.labels[order],
            file_rows=self.file_rows[order],
            slices={name: own.of(order) for name, own in self.slices.items()},
            timeline=self.timeline.take(order),
            row_keys=None if keys is None else keys[order],
        )

    def grouped_by(self, keys: NDArray) -> "Table":
        """Return the table with one group for each distinct key. `keys` has one for each row."""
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
    """Return these rows as a shuffled Table. If `seed` is None, it comes from the fingerprint."""
    codes = label_codes(labels, schema)
    others = [groups, timeline and as_names(timeline.times)]
    if schema.container == "answers":
        keys, columns, sha256 = _fingerprint_of_answers(features, codes, others)
    else:
        keys, columns = value_digests(features, codes, *others)
        sha256 = table_sha256(keys)
    seed = seed_of(sha256) if seed is None else seed
    # Rows that differ only in a slice have one key, and the file must not decide their order.
    slices = slices or {}
    ordered = np.lexsort([*(slices[name].codes for name in sorted(slices)), keys])
    order = ordered[permutation(seed, Stream.ROWS, len(keys))]
    if timeline and not timeline.periods:
        order = order[np.argsort(timeline.in_window[order], kind="stable")]
    layout = digest(columns.tolist())
    table = Table(schema, take(features, order), codes[order], None, order, sha256, layout, seed)
    table = replace(
        table,
        slices={name: slicing.of(order) for name, slicing in slices.items()},
        timeline=timeline and timeline.take(order),
    )
    if groups is None:
        return table
    named = replace(table, group_names=frozenset(groups.unique()))
    return named.grouped_by(groups.cat.codes.to_numpy()[order])


def value_digests(
    features: Features, labels: Labels, *others: pd.Series | None
) -> tuple[Digests, Rows]:
    """Return each row's part of the fingerprint, and the order in which it takes the columns.

    `others` are further category columns, such as the groups. One that is None is skipped.
    """
    # Labels count by their rank, because formats respell them: a spreadsheet saves +1 as 1.
    ranks = pd.Series(labels, dtype="category").cat.rename_categories(str)
    columns = content_order(features)
    by_content = (features.iloc if isinstance(features, pd.DataFrame) else features)[:, columns]
    return row_digests(
        by_content, ranks, *(column for column in others if column is not None)
    ), columns


def _fingerprint_of_answers(
    features: Features, labels: Labels, others: Sequence[pd.Series | None]
) -> tuple[NDArray[np.int64], Rows, str]:
    """Return each row's place in a canonical order, the columns' order, and the SHA-256."""
    assert isinstance(features, pd.DataFrame)
    by_content = content_order(features)
    columns = [
        *(features.iloc[:, place] for place in by_content),
        pd.Series(labels.astype(np.float64)),
        *(column for column in others if column is not None),
    ]
    ranks = row_ranks(columns)
    return ranks, by_content, sorted_sha256(columns, np.argsort(ranks))


def label_codes(labels: pd.Series, schema: Schema) -> Labels:
    """Return the labels as indices into the schema's classes, with -1 for any other label."""
    return labels.cat.set_categories(schema.classes).cat.codes.to_numpy(np.int16)


@dataclass(frozen=True)
class Unlabeled:
    """Rows without labels, on which members are compared with the certified model."""

    features: Features
    groups: Rows | None
    group_names: frozenset[str]
    sha256: str

    @property
    def rows(self) -> int:
        """Return the number of rows."""
        return row_count(self.features)

    @classmethod
    def of(cls, features: Features, groups: pd.Series | None = None) -> "Unlabeled":
        """Return these rows, fingerprinted and sorted by their SHA-256."""
        digests = row_digests(features, *([] if groups is None else [groups]))
        order = np.argsort(digests, kind="stable")
        codes = None if groups is None else pd.factorize(groups.cat.codes.to_numpy()[order])[0]
        names = frozenset(() if groups is None else groups.unique())
        return cls(take(features, order), codes, names, table_sha256(digests))

    @classmethod
    def from_cells(cls, cells: Cells, table: Table) -> "Unlabeled":
        """Return the rows of `cells`, read as `table` was. Raises InputError if they cannot be."""
        features = as_trained(features_of(cells, table.schema), profile_of(table.features))
        return cls.of(features, required_groups(cells, table.schema))
