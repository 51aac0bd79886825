"""The check `error-runs`: mistakes in runs, so that a window has fewer cases than it seems to."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtrc

from ..predictions.counting import unit_means
from ..routes.selection import member_at
from ..splits.time_cut import Clock
from .check import AfterTraining, Result, notice, objection, passed

_STRETCHES = (6, 24, 100, 400)
_FEWEST_ERRORS_EACH = 3
_FALSE_ALARM = 1e-3  # for each number of stretches
_LEAST_INFLATION = 1.3


def error_runs_check(run: AfterTraining) -> Result | None:
    """Look at the drawn member's mistakes in the window, if the rows are in time order."""
    if (timeline := run.table.timeline) is None:
        return None
    member = member_at(run.plan, run.evidence.holdout.member)
    rows, wrong = run.held_out.answers(member).rows, run.held_out.mistakes(member)
    clock = Clock(timeline.times[rows], timeline.period.is_calendar)
    if run.plan.grouped:
        return _runs_among(unit_means(wrong, clock.steps(run.plan)), "block")
    return _runs_among(wrong[np.argsort(clock.times, kind="stable")].astype(float), "row")


def _runs_among(losses: NDArray[np.float64], unit: str) -> Result:
    """`losses` has each row's or block's, in time order.

    Cut into stretches, their means should vary no more than those of independent losses would.
    """
    variance, mean = losses.var(), losses.mean()
    rarer = min(mean, 1 - mean)
    most = min(len(losses) / 2, len(losses) * rarer**2 / (variance or np.inf) / _FEWEST_ERRORS_EACH)
    if most < _STRETCHES[0]:
        message = f"The window has too few {unit}s or mistakes to tell whether those come in runs."
        return notice(message)
    inflation = 1.0
    for count in {min(count, int(most)) for count in _STRETCHES}:
        stretches = np.array_split(losses - mean, count)
        statistic = sum(one.sum() ** 2 / len(one) for one in stretches) / variance
        if chdtrc(count - 1, statistic) < _FALSE_ALARM:
            inflation = max(inflation, statistic / (count - 1))
    if inflation < _LEAST_INFLATION:
        return passed("Mistakes do not come in runs.")
    cure = "a longer --block" if unit == "block" else "--block 1d, or a span longer than a run"
    message = (
        f"Mistakes come in runs: the window's {len(losses):,} {unit}s are worth about "
        f"{len(losses) / inflation:,.0f} independent ones or fewer, so the bounds are too tight."
    )
    return objection(message, f"Count whole stretches of time with {cure}.")
