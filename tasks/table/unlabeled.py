"""Rows without labels, on which members are compared with the certified model."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...bounds import clopper_pearson
from ...configs.errors import InputError
from ..steps.labelled import required_groups
from .arranged import Table
from .cells import Cells, listed
from .convert import features_of
from .features import Features, Rows, row_count, take
from .fingerprint import Digests, row_digests, table_sha256
from .profile import as_trained, profile_of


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


def require_fresh(rows: Unlabeled, table: Table, role: str) -> None:
    """Refuse rows that are plainly no new, independent sample of the training rows' source."""
    if not rows.rows:
        raise InputError(f"There are no {role} rows.")
    if known := sorted(rows.group_names & table.group_names):
        raise InputError(
            f"The {role} rows come from groups that were trained on: {listed(known, 3)}. "
            "Give rows of new groups, under names of their own."
        )
    training, given = row_digests(table.features), row_digests(rows.features)
    _require_unseen(given, rows.groups, training, table, role)
    if rows.groups is None:
        _require_not_copied(given, training, role)


def _require_unseen(
    given: Digests, groups: Rows | None, training: Digests, table: Table, role: str
) -> None:
    """They may meet the training rows only as often as those meet each other."""
    seen = np.isin(given, training)
    if groups is not None:  # one row of each group, so that the rows tested are independent
        seen = seen[np.unique(groups, return_index=True)[1]]
    by_chance = _share_in_another_unit(training, table.groups)
    most = clopper_pearson(round(by_chance * table.units / 2), (table.units + 1) // 2, 1e-3)
    least = clopper_pearson(int(seen.sum()), len(seen), 1e-3, side="lower")
    if least > most or table_sha256(given) == table_sha256(training):
        raise InputError(
            f"{seen.mean():.0%} of the {role} rows are training rows again, where chance explains "
            f"{by_chance:.0%}. Models do too well on those. Give rows that were not trained on."
        )


def _require_not_copied(digests: Digests, training: Digests, role: str) -> None:
    """Copies would make the sample look larger than it is, and its bound too low."""
    size = min(len(digests), len(training))
    sample = np.random.default_rng(0).permutation(digests)[:size]
    repeated, expected = (1 - len(np.unique(part)) / size for part in (sample, training[:size]))
    if size >= 20 and repeated > expected + 0.3:
        raise InputError(
            f"{repeated:.0%} of the {role} rows repeat each other, against {expected:.0%} of "
            "the training rows, so they are no random sample. Give each case once."
        )


def _share_in_another_unit(digests: Digests, groups: Rows | None) -> float:
    units = pd.Series(np.arange(len(digests)) if groups is None else groups)
    same_row = np.unique(digests, return_inverse=True)[1]
    return float((np.asarray(units.groupby(same_row).transform("nunique")) > 1).mean())
