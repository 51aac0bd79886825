"""How far a bound would move with other splits of the same table. None of this is certified."""

import numpy as np
from numpy.typing import NDArray

from ...configs.plan import ResolvedPlan
from ..routes.selection import select
from ..splits.schemes import scheme_of
from .agenda import claim_delta
from .evidence import Evidence
from .route_table import route_of

_RESAMPLES, _FEWEST_RUNS = 400, 5
_ENDS = (0.05, 0.95)


def spread(
    plan: ResolvedPlan, evidence: Evidence, bound: float, largest: Evidence
) -> tuple[float, float] | None:
    """The middle 90% of the bounds, over resamples of the splits of the `largest` split count.

    None if that has too few, or if the bound is no fixed multiple of the ensemble's.
    """
    route, together = route_of(plan), scheme_of(plan).drawn_together(plan.validation)
    runs = np.arange(len(largest.members.sizes)).reshape(-1, together * len(plan.learner))
    is_multiple = route.is_fixed_multiple(plan) and plan.abstain is None and bound < 1
    if len(runs) < _FEWEST_RUNS or not is_multiple:
        return None
    rates = largest.members.rates

    def resample(seed: int) -> NDArray:
        return runs[
            np.random.default_rng(seed).integers(len(runs), size=plan.splits // together)
        ].ravel()

    def selected_rate(seed: int) -> float:
        own = rates[resample(seed)]
        if plan.select == "best-learner":
            return own.reshape(plan.splits, -1).mean(axis=0).min()
        return np.sort(own)[: plan.selected_count].mean()

    def priced(own: Evidence) -> float:
        return route.ensemble(plan, own).bound(next(own.tallies()), claim_delta(plan))

    def bound_of(seed: int) -> float:
        members = largest.members.of(resample(seed).tolist())
        selected = select(plan, members, evidence.race)
        return priced(evidence.model_copy(update={"members": members, "selected": selected}))

    # Pricing is slow, so the resamples are ranked by their error, and only the two ends are priced.
    ranked, scale = sorted(range(_RESAMPLES), key=selected_rate), bound / priced(evidence)
    low, high = sorted(min(1.0, scale * bound_of(ranked[int(end * _RESAMPLES)])) for end in _ENDS)
    return low, high
