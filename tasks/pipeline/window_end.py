"""Which rows are later than a certificate's window, even if a mistyped stamp recorded its end.

`certify` stops at such a stamp, but bundles of format 2 can have one. Their hashes then show where
the rows that the run used really end.
"""

import numpy as np
from numpy.typing import NDArray

from ...configs.errors import InputError
from ..bundle.folder import Bundle
from ..bundle.row_hashes import read_seen
from ..data.cells import Cells
from ..data.convert import features_of
from ..data.profile import as_trained
from ..data.timeline import ZONE_SLACK, stray_times
from ..splits.time_cut import Clock

_MOST_REPEATED = 0.25  # of the table's rows, for a known hash to mean a known row


def has_mistyped_end(bundle: Bundle) -> bool:
    """Return whether the recorded end of the bundle's window cannot be believed."""
    period = bundle.certificate.data.period
    return period is not None and _is_mistyped(period.window_until, bundle)


def later_than_window(clock: Clock, cells: Cells, bundle: Bundle) -> NDArray[np.bool_]:
    """Return which of the cells' rows are later than all that the bundle's run used."""
    data, times = bundle.certificate.data, clock.times
    period = data.period
    assert period is not None
    if not has_mistyped_end(bundle) or (seen := read_seen(bundle)) is None:
        return times > period.window_until
    features = as_trained(features_of(cells, data.columns), bundle.model_card.profile)
    is_seen = np.isin(seen.of(features), seen.table)
    is_the_typo = is_seen & (stray_times(clock) | (times == period.window_until))
    start = period.trained_until if _is_mistyped(period.window_from, bundle) else period.window_from
    made = _last_possible_time(bundle)
    in_doubt = (times > start) & (times <= made) & ~is_the_typo
    if (np.diff(seen.table) == 0).mean() <= _MOST_REPEATED:
        end = _end_of_seen(times[in_doubt], is_seen[in_doubt], start)
        return (times > end) & ~is_the_typo
    if in_doubt.any() and not ((times > made) & ~is_the_typo).any():
        raise InputError(
            f"The certificate's window ends at {period.text(period.window_until)}, which looks "
            "mistyped, and its rows are too much alike to tell them from later ones. Correct that "
            "time, certify again, and give the new model any alias with --register."
        )
    return (times > made) & ~is_the_typo


def _is_mistyped(time: float, bundle: Bundle) -> bool:
    """Return whether the time was still to come when the bundle was made, or is out of scale."""
    data = bundle.certificate.data
    if not bundle.format.may_end_at_a_mistyped_time or (period := data.period) is None:
        return False
    span = period.trained_until - period.start
    usual_window = span * period.window_rows / max(1, data.rows - period.window_rows)
    is_out_of_scale = span > 0 and time - period.trained_until > span + 3 * usual_window
    return is_out_of_scale or period.trained_until <= _last_possible_time(bundle) < time


def _last_possible_time(bundle: Bundle) -> float:
    period = bundle.certificate.data.period
    is_calendar = period is not None and period.is_calendar
    return bundle.manifest.created.timestamp() + ZONE_SLACK if is_calendar else np.inf


def _end_of_seen(times: NDArray[np.float64], is_seen: NDArray[np.bool_], start: float) -> float:
    """Return the time at which seen rows lead the others by most. Chance matches hardly move it."""
    distinct, places = np.unique(times, return_inverse=True)
    lead = np.bincount(places, np.where(is_seen, 1, -1)).cumsum()
    return float(np.append(start, distinct)[np.append(0, lead).argmax()])
