"""Which of a look's rows a monitor has not counted, in an order that no loss has a say in."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...configs.errors import InputError
from ..checks.sightings import Sightings, has_grown_from, has_repeats
from ..steps.later_rows import LaterRows, row_keys
from ..table.features import Rows
from ..table.fingerprint import Digests, row_digests, table_sha256
from .watch import Watch

_MOST_DOUBTFUL = 0.1  # of a look's rows


@dataclass(frozen=True)
class Arrivals:
    rows: Rows
    steps: Rows
    """The place in the order of each of `rows`. A group's rows share one."""
    doubtful: Rows
    """Steps that may or may not have been counted. With no loss, they can raise no false alarm."""
    draws: list[str]
    """For each of `rows`, the key by which an ensemble draws its member."""
    keys: NDArray[np.uint64]
    """Of the units that are now counted."""
    new_rows: int
    sha256: str
    has_copies: bool
    is_likely_doubled: bool
    """It has copies, and the training table had none."""


def arrivals_of(
    rows: LaterRows,
    names: NDArray | None,
    watch: Watch,
    known: NDArray[np.uint64],
    seen: Sightings | None,
) -> Arrivals:
    """A unit is known by its group's name, or else by `names`, or else by all of its values."""
    digests = rows.digests if names is None else _of_names(pd.Series(names, dtype="category"))
    keys = draws = row_keys(digests)
    if rows.groups is not None:
        keys = _of_names(rows.groups).view("<u8")[::4]
        draws = draws ^ keys  # or else rows that are alike would meet one member in every batch
    is_new, sha256 = ~np.isin(keys, known), table_sha256(digests)
    if names is not None:
        is_new &= _is_first_copy(names, rows.digests)
    is_doubtful = np.zeros(len(keys), bool)
    has_copies = names is None and len(np.unique(digests)) < len(digests)
    was_repeating = seen is not None and has_repeats(seen)
    could_be_chance = watch.has_repeats or has_copies or (rows.times is None and was_repeating)
    has_grown = np.isin(known, keys).all() and has_grown_from(digests[~is_new], digests)
    is_again = any(one.sha256 == sha256 for one in watch.looks)
    if names is None and rows.groups is None and could_be_chance and not (has_grown or is_again):
        is_doubtful = ~is_new
        if is_doubtful.mean() > _MOST_DOUBTFUL:
            raise InputError(
                f"{is_doubtful.mean():.0%} of these rows are like rows that were counted already, "
                "and in this source different cases can be alike. Monitor from the start with "
                "--key and an identifier. Unless rows differ in very few ways, you can also give "
                "all the rows so far, as in a folder of the batches."
            )
    chosen = np.flatnonzero(is_new | is_doubtful)
    times = np.zeros(len(keys)) if rows.times is None else rows.times
    in_order = chosen[np.lexsort([keys[chosen], times[chosen]])]
    steps = pd.factorize(keys[in_order])[0]
    return Arrivals(
        rows=in_order,
        steps=steps,
        doubtful=steps[is_doubtful[in_order]],
        draws=list(map(str, (draws if names is None else names)[in_order])),
        keys=keys[chosen],
        new_rows=int(is_new.sum()),
        sha256=sha256,
        has_copies=has_copies,
        is_likely_doubled=has_copies and not was_repeating,
    )


def _is_first_copy(names: NDArray, digests: Digests) -> NDArray[np.bool_]:
    """Raises InputError if rows that differ share a name."""
    is_copy = pd.Series(names).duplicated().to_numpy()
    is_other = is_copy & ~pd.DataFrame({"name": names, "row": digests.tolist()}).duplicated()
    if is_other.any():
        raise InputError(
            f"The key {str(names[is_other][0])!r} is in rows that differ. Keep the latest row of "
            "each case, or use a --key that names one row."
        )
    return ~is_copy


def _of_names(names: pd.Series) -> Digests:
    return row_digests(pd.DataFrame({"name": names}))
