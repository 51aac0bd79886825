"""How δ is divided. Everything here follows from the plan, before any error is counted."""

from ...configs.plan import SettledPlan


def split_count_is_free(plan: SettledPlan) -> bool:
    """Whether one pooled bound holds for all of a sweep's split counts at once."""
    return (
        plan.sweep is not None
        and len(plan.sweep.splits) > 1
        and plan.method in ("auto", "pooled")
        and plan.subject != "member"
        and plan.route in ("direct", "local", "first-order")
    )


def paid_choices(plan: SettledPlan) -> int:
    """The number of a sweep's points that need a share of δ each."""
    grid = plan.sweep
    if grid is None:
        return 1
    counts = 1 if split_count_is_free(plan) else len(grid.splits) or 1
    learners = len(plan.swept_learners) or 1
    return counts * learners * (len(grid.select) or 1) * (len(grid.validation) or 1)


def run_delta(plan: SettledPlan) -> float:
    """The chance that this run's certificate is false."""
    return round(1 - plan.confidence, 15) / plan.attempts


def claim_delta(plan: SettledPlan) -> float:
    """The share of one point of the run."""
    return run_delta(plan) / paid_choices(plan)


def gate_deltas(plan: SettledPlan, classes: int) -> tuple[float, float]:
    """The levels of the overall bound and of each class's.

    Which of an ensemble's requirements is false depends on the validation rows, so they share δ.
    A drawn member's is settled by its training rows, so each may have all of it.
    """
    delta = claim_delta(plan)
    if plan.max_class_error is None or plan.subject == "member":
        return delta, delta
    if plan.max_error is None:
        return delta, delta / classes
    return delta / (classes + 1), delta / (classes + 1)
