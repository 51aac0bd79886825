"""The checks `beats-guessing` and `even-k`: a model whose bounds hold, but is of little use."""

from ...configs.plan import ResolvedPlan
from ..claims.claim import Conclusions
from ..data.domain import Domain
from ..knn.neighbour_options import even_k
from ..routes.selection import shipped_members
from .check import AfterTraining, Result, passed, warning


def guessing_check(run: AfterTraining) -> Result:
    """Hold the run's bound against always giving one answer."""
    return against_guessing(run.conclusions, run.plan, run.table.domain)


def against_guessing(found: Conclusions, plan: ResolvedPlan, domain: Domain) -> Result:
    """Warn unless the bound on the error, or on the cost, beats always giving one answer.

    A threshold gives up error for one class's recall. Its model passes too if the bounds on the
    classes' recalls add up to more than 1, which no guess's do.
    """
    guessing, recalls = domain.guessing(plan.cost), sum(1 - one.bound for one in found.classes)
    rival = f"the error of always guessing the commonest class ({guessing:.2%})"
    if plan.cost is not None:
        rival = f"the cost of always giving the cheapest answer ({guessing:.4g})"
    if found.deciding_bound < guessing:
        return passed(f"The bound is below {rival}.")
    if plan.threshold is not None and plan.cost is None and recalls > 1:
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
