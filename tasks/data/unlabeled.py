"""Rows without labels, on which members are compared with the certified model."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from .cells import Cells
from .convert import features_of, required_groups
from .features import Features, Rows, row_count, take
from .fingerprint import row_digests, table_sha256
from .profile import as_trained, profile_of
from .table import Table


@dataclass(frozen=True)
class Unlabeled:
    features: Features
    groups: Rows | None
    group_names: frozenset[str]
    sha256: str

    @property
    def rows(self) -> int:
        return row_count(self.features)

    @classmethod
    def of(cls, features: Features, groups: pd.Series | None = None) -> "Unlabeled":
        """In an order that the file has no say in."""
        digests = row_digests(features, *([] if groups is None else [groups]))
        order = np.argsort(digests, kind="stable")
        codes = None if groups is None else pd.factorize(groups.cat.codes.to_numpy()[order])[0]
        names = frozenset(() if groups is None else groups.unique())
        return cls(take(features, order), codes, names, table_sha256(digests))

    @classmethod
    def from_cells(cls, cells: Cells, table: Table) -> "Unlabeled":
        features = as_trained(features_of(cells, table.schema), profile_of(table.features))
        return cls.of(features, required_groups(cells, table.schema))
