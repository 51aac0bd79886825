"""How δ is divided. Everything here follows from the plan, before any error is counted."""

from ...configs.plan import SettledPlan
from ..routes.catalogue import route_of


def run_delta(plan: SettledPlan) -> float:
    """The chance that a claim of this run is false."""
    return round(1 - plan.confidence, 15) / plan.attempts


def paid_choices(plan: SettledPlan) -> int:
    """The number of a sweep's points that need a share of δ each."""
    grid = plan.sweep
    if grid is None:
        return 1
    counts = 1 if route_of(plan).sweeps_for_free(plan) else len(grid.splits) or 1
    learners = len(plan.swept_learners) or 1
    return counts * learners * (len(grid.select) or 1) * (len(grid.validation) or 1)


def claim_delta(plan: SettledPlan) -> float:
    """The share of one point of the run."""
    return run_delta(plan) / paid_choices(plan)


def requirement_delta(plan: SettledPlan, requirements: int) -> float:
    """The level of each of so many claims, at which a gate on all of them keeps `claim_delta`."""
    shared = route_of(plan).requirements_share_delta
    return claim_delta(plan) / (max(1, requirements) if shared else 1)
