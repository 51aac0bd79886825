"""Which of a look's rows a monitor has not counted, in an order that no loss has a say in.

A *unit* is one step of the bet: a group, a block, or else a row. It is counted once and for good,
since a unit that came back because of its loss would bias the bet.
"""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...configs.errors import InputError, counted, listed
from ..bundle.folder import Bundle
from ..bundle.row_hashes import has_alike_rows, has_grown_from
from ..data.features import Rows
from ..data.fingerprint import Digests, table_sha256
from ..pipeline.new_rows import NewRows, check_unseen, row_keys
from .batch import Batch, Mask, canonical_names, content_digests, name_digests
from .monitor_memory import Bet, Counted, Keys, Look, Stretch, Watch

_MOST_DOUBTFUL = 0.1  # of a look's rows
_DOUBLED = (
    "Some rows are exact copies, and each copy was counted. If files overlap, an alarm can be "
    "false: give each case once, or monitor from the start with --key and an identifier."
)


class Miscounted(InputError):
    """These rows show that a unit was not as the monitor counted it."""


@dataclass(frozen=True)
class Arrivals:
    """What is new in one batch, and what the monitor's memory will be once it is counted."""

    rows: Rows
    steps: Rows
    """The place in the order of each of `rows`. A group's rows share one."""
    doubtful: Rows
    """Steps that may or may not have been counted. With no loss, they can raise no false alarm."""
    held: Rows
    """Rows that are new, but wait for the other labels of their group."""
    unverified: Rows
    """Rows of units that were counted before the memory kept their cells."""
    units: Keys
    """The unit of each of the batch's rows."""
    draws: NDArray[np.str_]
    """For each of the batch's rows, the key by which an ensemble draws its member."""
    counted: Counted
    """The memory, with these rows in it."""
    new_rows: int
    sha256: str
    has_copies: bool


def new_in(
    batch: Batch, bundle: Bundle, watch: Watch, known: Counted
) -> tuple[Arrivals, list[str]]:
    """Return what is new in the batch, with what the user should know of it.

    Raises InputError for rows that the model has seen, or that cannot be told from counted ones.
    """
    rows = batch.rows
    doubts = check_unseen(rows, bundle, "model")
    if watch.looks and watch.has_times != (rows.times is not None):
        raise InputError(
            f"Earlier looks {'had' if watch.has_times else 'lacked'} the column "
            f"{rows.model.schema.time!r}, by which rows are told apart. Give the same columns."
        )
    # With a key or groups, the other columns play no part in telling rows apart.
    goes_by_cells = batch.names is None and rows.groups is None
    if watch.looks and goes_by_cells and watch.other_columns != tuple(rows.other_cells):
        raise InputError(
            f"Earlier looks told rows apart by {listed(watch.other_columns) or 'no column'} "
            "besides the answers and the labels. Give the same columns."
        )
    was_repeating = bundle.certificate.plan.is_of_predictions or has_alike_rows(bundle)
    arrived = _arrivals(batch, watch, known, was_repeating=was_repeating)
    return arrived, [*_about(arrived, was_repeating), *doubts]


def with_look(
    watch: Watch,
    rows: NewRows,
    arrived: Arrivals,
    bets: dict[int, Bet],
    stretches: tuple[Stretch, ...],
    **found: Any,
) -> Watch:
    """Return the watch after a look at these new rows. `found` has the rest of the Look."""
    times = None if rows.times is None else rows.times[arrived.rows]
    now = Look(
        at=datetime.now(UTC),
        sha256=arrived.sha256,
        new_rows=arrived.new_rows,
        rows=watch.rows + arrived.new_rows,
        span=None if times is None else (times.min(), times.max()),
        **found,
    )
    changed = {
        "bets": bets,
        "stretches": stretches,
        "looks": (*watch.looks, now),
        "has_repeats": watch.has_repeats or arrived.has_copies,
        "has_times": rows.times is not None,
        "other_columns": tuple(rows.other_cells),
    }
    return watch.model_copy(update=changed)


def _arrivals(batch: Batch, watch: Watch, known: Counted, *, was_repeating: bool) -> Arrivals:
    """Sort the batch into new and counted rows. `was_repeating` is about the training table.

    A unit is known by its group's name, or else by its key, or else by all of its values.
    """
    rows, names = batch.rows, batch.names
    digests = rows.digests if names is None else name_digests(names)
    units = draws = row_keys(digests)
    has_copies = names is None and len(np.unique(digests)) < len(digests)
    is_doubtful = is_unverified = np.zeros(len(units), bool)
    if (unit_names := names if rows.groups is None else rows.groups) is None:
        is_new = ~np.isin(units, known.units)
        if watch.has_repeats or has_copies or (rows.times is None and was_repeating):
            is_doubtful = _doubtful(digests, units, watch, known)
        now = known._replace(units=np.union1d(known.units, units))
    else:
        units, is_new, is_unverified, now = _by_name(batch, unit_names, known)
        if rows.groups is not None:
            draws = draws ^ units  # or else rows that are alike meet one member in every batch
    is_held = is_new & (batch.awaited > 0)
    chosen = np.flatnonzero((is_new & ~is_held) | is_doubtful)
    times = np.zeros(len(units)) if rows.times is None else rows.times
    in_order = chosen[np.lexsort([units[chosen], times[chosen]])]
    steps = pd.factorize(units[in_order])[0]
    return Arrivals(
        rows=in_order,
        steps=steps,
        doubtful=steps[is_doubtful[in_order]],
        held=np.flatnonzero(is_held),
        unverified=np.flatnonzero(is_unverified),
        units=units,
        draws=np.asarray(draws if names is None else names).astype(str),
        counted=now,
        new_rows=int((is_new & ~is_held).sum()),
        sha256=table_sha256(digests),
        has_copies=has_copies,
    )


def _doubtful(digests: Digests, units: Keys, watch: Watch, known: Counted) -> Mask:
    """Return which rows may or may not have been counted.

    Where different cases can be alike, a row like a counted one may still be new.
    """
    is_known = np.isin(units, known.units)
    has_grown = np.isin(known.units, units).all() and has_grown_from(digests[is_known], digests)
    sha256 = table_sha256(digests)
    if has_grown or any(look.sha256 == sha256 for look in watch.looks):
        return np.zeros(len(units), bool)
    if is_known.mean() > _MOST_DOUBTFUL:
        raise InputError(
            f"{is_known.mean():.0%} of these rows are like rows that were counted already, "
            "and in this source different cases can be alike. Monitor from the start with "
            "--key and an identifier. Unless rows differ in very few ways, you can also give "
            "all the rows so far, as in a folder of the batches."
        )
    return is_known


def _by_name(
    batch: Batch, unit_names: pd.Series, known: Counted
) -> tuple[Keys, Mask, Mask, Counted]:
    """Return each row's unit, whether it is new, whether it is unverified, and the new memory."""
    groups, names = (
        None if given is None else canonical_names(given)
        for given in (batch.rows.groups, batch.names)
    )
    digests = content_digests(
        batch.rows, *(given for given in (groups, names) if given is not None)
    )
    is_first = np.ones(len(digests), bool) if names is None else _is_first_copy(names, digests)
    units = _unit_keys(canonical_names(unit_names), are_groups=groups is not None)
    written = _unit_keys(unit_names, are_groups=groups is not None)  # as unlisted units have it
    contents = row_keys(digests)
    was_listed = np.isin(units, known.units) & ~np.isin(units, known.unlisted)
    is_unverified = is_first & ~was_listed & np.isin([units, written], known.unlisted).any(axis=0)
    if (is_changed := is_first & was_listed & ~np.isin(contents, known.rows)).any():
        raise _miscounted(batch, unit_names, is_changed)
    is_new = is_first & ~was_listed & ~is_unverified
    is_kept = is_unverified | (is_new & (batch.awaited == 0))
    now = Counted(
        units=np.union1d(known.units, units[is_kept]),
        rows=np.union1d(known.rows, contents[is_kept]),
        unlisted=np.setdiff1d(known.unlisted, [units[is_kept], written[is_kept]]),
    )
    return units, is_new, is_unverified, now


def _unit_keys(names: pd.Series, *, are_groups: bool) -> Keys:
    digests = name_digests(names)
    return digests.view("<u8")[::4] if are_groups else row_keys(digests)


def _miscounted(batch: Batch, unit_names: pd.Series, is_changed: Mask) -> Miscounted:
    rows = counted(int(is_changed.sum()), "row")
    examples = unit_names.loc[is_changed].unique()
    if batch.rows.groups is None:
        return Miscounted(
            f"The label or other cells have changed in {rows} whose key was counted already: "
            f"{listed(examples, 3)}. If keys restart in each batch, make them unique, for example "
            "with the batch's date. If rows get corrected, give each only once it is final."
        )
    noun, which = "group", f": {listed(examples, 3)}"
    if batch.rows.times is not None:  # a block's name is only a number
        noun, which = "block", ""
    return Miscounted(
        f"The batch has {rows}, new or changed, of {counted(len(examples), noun)} that the monitor "
        f"has counted already{which}. A {noun} is one step of the bet, so give each only once it "
        "is whole and its labels are final."
    )


def _is_first_copy(names: pd.Series, digests: Digests) -> Mask:
    """Return which rows are the first with their name.

    Raises InputError if rows that differ share one.
    """
    is_copy = names.duplicated().to_numpy()
    is_other = is_copy & ~pd.DataFrame({"name": names, "row": digests.tolist()}).duplicated()
    if is_other.any():
        raise InputError(
            f"The key {str(names.loc[is_other].iloc[0])!r} is in rows that differ. Keep the latest "
            "row of each case, or use a --key that names one row."
        )
    return ~is_copy


def _about(arrived: Arrivals, was_repeating: bool) -> list[str]:
    notices = [_DOUBLED] if arrived.has_copies and not was_repeating else []
    if len(arrived.held):
        notices.append(
            f"{counted(len(arrived.held), 'labelled row')} must wait until all of their group or "
            "block has labels, so give it again whole. Leave out any row that will never get one."
        )
    if unverified := len(arrived.unverified):
        notices.append(
            f"Took {counted(unverified, 'row')} of known keys or groups to be as they were when "
            "version 0.2 counted them, since it kept none of their cells."
        )
    return notices
