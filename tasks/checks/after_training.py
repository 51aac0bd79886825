"""The checks of a run's result: `error-runs`, `beats-guessing` and `even-k`."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtrc

from ...configs.plan import ResolvedPlan
from ..claims.claim import Conclusions
from ..data.domain import Domain
from ..knn.options import even_k
from ..predictions.counting import unit_means
from ..routes.selection import member_at, shipped_members
from ..splits.time_cut import Clock
from .check import AfterTraining, Result, notice, objection, passed, warning

_STRETCHES = (6, 24, 100, 400)
_FEWEST_ERRORS_EACH = 3
_FALSE_ALARM = 1e-3  # for each number of stretches
_LEAST_INFLATION = 1.3


def error_runs_check(run: AfterTraining) -> Result | None:
    """Look at the drawn member's mistakes in the window, if the rows are in time order."""
    if (timeline := run.table.timeline) is None or timeline.periods:
        return None
    member = member_at(run.plan, run.evidence.holdout.member)
    rows = run.held_out.answers(member).rows
    wrong = run.held_out.mistakes(member)
    clock = Clock(timeline.times[rows], timeline.period.is_calendar)
    if run.plan.grouped:
        return _runs_among(unit_means(wrong, clock.steps(run.plan)), "block")
    return _runs_among(wrong[np.argsort(clock.times, kind="stable")].astype(float), "row")


def _runs_among(losses: NDArray[np.float64], unit: str) -> Result:
    """Test for runs among the losses of each row or block, which are in time order.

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
        statistic = sum(stretch.sum() ** 2 / len(stretch) for stretch in stretches) / variance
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


def guessing_check(run: AfterTraining) -> Result:
    """Hold the run's bound against always giving one answer."""
    return against_guessing(run.conclusions, run.plan, run.table.domain)


def against_guessing(found: Conclusions, plan: ResolvedPlan, domain: Domain) -> Result:
    """Warn unless the bound on the error, or on the cost, beats always giving one answer.

    A threshold gives up error for one class's recall, and so does a test for a rare condition.
    Those pass too if the bounds on the classes' recalls add up to more than 1, which no guess's do.
    """
    is_searched = plan.searched and any(claim.together for claim in found.claims)
    if plan.is_of_next_period and (is_searched or found.claims[0].together):
        return passed("The bounds follow from the plan's limits, and are not held against a guess.")
    guessing = domain.guessing(plan.cost, plan.prevalence)
    recalls = sum(1 - of_class.bound for of_class in found.classes)
    rival = f"the error of always guessing the commonest class ({guessing:.2%})"
    if plan.cost is not None:
        rival = f"the cost of always giving the cheapest answer ({guessing:.4g})"
    if found.deciding_bound < guessing:
        return passed(f"The bound is below {rival}.")
    seeks_a_class = plan.threshold is not None or plan.prevalence is not None
    if seeks_a_class and plan.cost is None and recalls > 1:
        message = "The classes' recalls add up to more than those of any guess."
        return passed(message)
    return warning(f"The bound is no better than {rival}.")


def tied_votes_check(run: AfterTraining) -> Result | None:
    """Warn if the model is k-NN with an even k."""
    k = even_k(learner for learner, _ in shipped_members(run.plan, run.evidence))
    if k is None:
        return None
    return warning(
        f"With k = {k}, a tied vote goes to the class whose name sorts first. "
        "The bound holds, but renaming a class would change the model. Prefer an odd k."
    )
