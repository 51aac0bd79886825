"""Where a monitor stops, because either of its two verdicts could mislead."""

import math

import numpy as np

from ...bounds.betting import bet_above
from ...configs.errors import InputError, counted
from ..bundle.folder import Bundle
from ..certificate.document import Certificate
from ..data.features import Rows
from ..workspace import Workspace
from .alarm_words import standing
from .arrivals import Arrivals, Miscounted
from .batch import Batch
from .monitor_memory import Memory

_PLAINLY = 100  # times the evidence that an alarm takes
_SMALLEST_WHOLE = 0.5  # of the mean size of the certificate's groups


def require_no_monitor_nearby(bundle: Bundle) -> None:
    """Raise InputError if a change of folder is all that would make this monitor start afresh."""
    own, *others = Workspace().with_neighbours(bundle.path)
    if Memory.of(bundle, own).file.exists():
        return
    for other in others:
        if watch := Memory.of(bundle, other).watch():
            raise InputError(
                f"This model is monitored in the workspace {other.home}: "
                f"{standing(bundle.certificate, watch)} From this folder it would start afresh. To "
                "go on, set GIBBSCERT_HOME to that workspace. To begin again, set it to a new "
                "folder."
            )


def require_whole_groups(arrived: Arrivals, certificate: Certificate) -> None:
    """Raise InputError in place of an alarm that seems to rest on parts of groups."""
    data = certificate.data
    size = len(arrived.rows) / (arrived.steps.max() + 1)
    usual = data.rows / data.units
    if data.columns.group is not None and size < _SMALLEST_WHOLE * usual:
        raise InputError(
            f"These rows would raise the alarm, but their groups have {size:.1f} rows on average, "
            f"and the certificate's had {usual:.1f}. Parts of groups can raise a false one, so "
            "nothing was counted. Give whole groups. If these are whole, the source has changed: "
            "certify again on recent rows."
        )


def require_not_plainly_bad(
    batch: Batch,
    arrived: Arrivals,
    certificate: Certificate,
    level: float,
) -> None:
    """Raise InputError if rows that cannot be counted are far worse than the bound on the error.

    This is no alarm, since the guarantee does not cover them. An awaited label counts as right.
    """

    def is_plainly_bad(rows: Rows) -> bool:
        if not len(rows):
            return False
        answers = batch.rows.held_out(rows, arrived.draws[rows]).answers().answers
        is_wrong = (answers != batch.rows.truth.labels[rows]) & (answers >= 0)
        _, first, unit = np.unique(arrived.units[rows], return_index=True, return_inverse=True)
        losses = np.bincount(unit, is_wrong) / (np.bincount(unit) + batch.awaited[rows[first]])
        return bet_above(certificate.bound, losses)[0].max() > math.log(_PLAINLY / level)

    if is_plainly_bad(arrived.held):
        raise InputError(
            f"The model does far worse than its bound on {counted(len(arrived.held), 'row')} that "
            "cannot be counted, because other rows of their groups or blocks have no label. Give "
            "each group once all of its labels are in, without any rows that will never get one."
        )
    if is_plainly_bad(arrived.unverified):
        raise Miscounted(
            f"The model does far worse than its bound on {counted(len(arrived.unverified), 'row')} "
            "whose keys or groups were counted already, so they are not as they were then. Give "
            "each case a key of its own, and each group whole, once its labels are final."
        )
