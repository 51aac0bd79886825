"""Whether a certificate says more than that its model is as good as a guess."""

from ...configs.plan import SettledPlan
from ..checks.check import Check
from ..data.domain import Domain
from .claim import Conclusions

_NAME = "beats-guessing"


def baseline_check(found: Conclusions, plan: SettledPlan, domain: Domain) -> Check:
    """Warns unless the bound on the error, or on the cost, beats always giving one answer.

    A threshold gives up error for one class's recall. Its model passes too if the bounds on the
    classes' recalls add up to more than 1, which no guess's do.
    """
    guessing, recalls = domain.guessing(plan.cost), sum(1 - one.bound for one in found.classes)
    rival = f"the error of always guessing the commonest class ({guessing:.2%})"
    if plan.cost is not None:
        rival = f"the cost of always giving the cheapest answer ({guessing:.4g})"
    if found.deciding_bound < guessing:
        return Check(name=_NAME, outcome="passed", message=f"The bound is below {rival}.")
    if plan.threshold is not None and plan.cost is None and recalls > 1:
        message = "The classes' recalls add up to more than those of any guess."
        return Check(name=_NAME, outcome="passed", message=message)
    return Check(name=_NAME, outcome="warning", message=f"The bound is no better than {rival}.")
