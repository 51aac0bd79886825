"""Whether rows that must be a new sample of the table's source are plainly not."""

import numpy as np
import pandas as pd

from ...bounds import clopper_pearson
from ...configs.errors import InputError, listed
from ..data.features import Rows
from ..data.fingerprint import Digests, row_digests, table_sha256
from ..data.profile import profile_of, surprise
from ..data.table import Table, Unlabeled
from .check import BeforeTraining, Result, passed, warning


def unlike_rows_check(run: BeforeTraining) -> Result | None:
    """Look for rows without labels that are unlike the table's.

    Members may agree on misread rows, and the bound on their disagreement is then too low.
    """
    if run.producer is None or (rows := run.producer.extra_rows) is None:
        return None
    role = run.producer.extra_key
    if found := surprise(rows.features, profile_of(run.table.features, run.table.schema.free_text)):
        return warning(f"The {role} rows may not come from the table's source. {found}")
    return passed(f"The {role} rows look like the training rows.")


def require_fresh(rows: Unlabeled, table: Table | Unlabeled, role: str) -> None:
    """Refuse rows that are plainly no new, independent sample of the training rows' source."""
    if not rows.rows:
        raise InputError(f"There are no {role} rows.")
    if known := sorted(rows.group_names & table.group_names):
        raise InputError(
            f"The {role} rows come from groups that were trained on: {listed(known, 3)}. "
            "Give rows of new groups, under names of their own."
        )
    training = row_digests(table.features)
    given = row_digests(rows.features)
    _require_unseen(given, rows.groups, training, table, role)
    if rows.groups is None:
        _require_not_copied(given, training, role)


def _require_unseen(
    given: Digests, groups: Rows | None, training: Digests, table: Table | Unlabeled, role: str
) -> None:
    """Refuse rows that meet the training rows more often than those meet each other."""
    seen = np.isin(given, training)
    if groups is not None:  # one row of each group, so that the rows tested are independent
        seen = seen[np.unique(groups, return_index=True)[1]]
    by_chance = _share_in_another_unit(training, table.groups)
    units = table.rows if table.groups is None else int(table.groups.max()) + 1
    most = clopper_pearson(round(by_chance * units / 2), (units + 1) // 2, 1e-3)
    least = clopper_pearson(int(seen.sum()), len(seen), 1e-3, side="lower")
    if least > most or table_sha256(given) == table_sha256(training):
        raise InputError(
            f"{seen.mean():.0%} of the {role} rows are training rows again, where chance explains "
            f"{by_chance:.0%}. Models do too well on those. Give rows that were not trained on."
        )


def _require_not_copied(digests: Digests, training: Digests, role: str) -> None:
    """Refuse copies, which would make the sample look larger than it is, and its bound too low."""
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
