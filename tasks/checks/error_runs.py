"""Whether mistakes come in runs, so that a window has fewer independent cases than it seems."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtrc

from .check import Check, notice, objection, passed

_NAME = "error-runs"
_STRETCHES = (6, 24, 100, 400)
_FEWEST_ERRORS_EACH = 3
_FALSE_ALARM = 1e-3  # for each number of stretches
_LEAST_INFLATION = 1.3


def error_runs_check(losses: NDArray[np.float64], unit: str) -> Check:
    """`losses` has each row's or block's, in time order.

    Cut into stretches, their means should vary no more than those of independent losses would.
    """
    variance, mean = losses.var(), losses.mean()
    rarer = min(mean, 1 - mean)
    most = min(len(losses) / 2, len(losses) * rarer**2 / (variance or np.inf) / _FEWEST_ERRORS_EACH)
    if most < _STRETCHES[0]:
        message = f"The window has too few {unit}s or mistakes to tell whether those come in runs."
        return notice(_NAME, message)
    inflation = 1.0
    for count in {min(count, int(most)) for count in _STRETCHES}:
        stretches = np.array_split(losses - mean, count)
        statistic = sum(one.sum() ** 2 / len(one) for one in stretches) / variance
        if chdtrc(count - 1, statistic) < _FALSE_ALARM:
            inflation = max(inflation, statistic / (count - 1))
    if inflation < _LEAST_INFLATION:
        return passed(_NAME, "Mistakes do not come in runs.")
    cure = "a longer --block" if unit == "block" else "--block 1d, or a span longer than a run"
    message = (
        f"Mistakes come in runs: the window's {len(losses):,} {unit}s are worth about "
        f"{len(losses) / inflation:,.0f} independent ones or fewer, so the bounds are too tight."
    )
    return objection(_NAME, message, f"Count whole stretches of time with {cure}.")
