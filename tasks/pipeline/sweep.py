"""Choose among a sweep's points, which shared δ in advance, and say how much luck is in each."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...configs.plan import ResolvedPlan
from ..certificate.document import Sweep, SweepPoint
from ..claims.agenda import claim_delta
from ..claims.claim import Terms
from ..claims.conclude import conclude, overall_bound, papers_bounds
from ..claims.evidence import Evidence, with_every_claim
from ..claims.route_table import route_of
from ..data.domain import Domain
from ..predictions.held_out import HeldOut
from ..routes.selection import select
from ..splits.schemes import scheme_of

_RESAMPLES, _FEWEST_RUNS = 400, 5
_ENDS = (0.05, 0.95)


class Selection(NamedTuple):
    """One point of a run: its members are chosen, and its overall error can be bounded."""

    plan: ResolvedPlan
    held_out: HeldOut
    evidence: Evidence


def best_point(selections: list[Selection], domain: Domain) -> tuple[Selection, Sweep | None]:
    """Return the point with the least bound on the error or cost, and the record of any sweep.

    Points that meet their requirements come first.
    """
    if selections[0].plan.sweep is None:
        return selections[0], None
    priced = [(point, *_priced(point, domain)) for point in selections]
    best = min(priced, key=lambda point: point[1])[0]
    largest = {
        _curve(point): point for point in sorted(selections, key=lambda point: point.plan.splits)
    }
    runs = (
        SweepPoint(
            **point.plan.model_dump(include={"splits", "select", "validation", "learner"}),
            hypotheses=len(point.evidence.members.sizes),
            selected=len(point.evidence.selected),
            bound=bound,
            validation_error=terms.validation_error,
            terms=terms,
            chosen=point is best,
            spread=_spread(point.plan, point.evidence, bound, largest[_curve(point)].evidence),
            papers_bounds=papers_bounds(point.plan, point.evidence),
        )
        for point, _, bound, terms in priced
    )
    return best, Sweep(runs=tuple(runs))


def _curve(point: Selection) -> tuple[object, ...]:
    return point.plan.validation, point.plan.learner


def _priced(point: Selection, domain: Domain) -> tuple[tuple[bool, float], float, Terms]:
    """Return a point's rank, bound and terms. Most sweeps need only the first claim for that."""
    plan = point.plan
    if not (plan.require or plan.cost or plan.needs_scores or plan.max_class_error is not None):
        bound, terms = overall_bound(plan, point.evidence, domain)
        return (False, bound), bound, terms
    found = conclude(plan, with_every_claim(point.evidence, plan, point.held_out, domain), domain)
    return (found.meets_limit is False, found.deciding_bound), found.bound, found.terms


def _spread(
    plan: ResolvedPlan, evidence: Evidence, bound: float, largest: Evidence
) -> tuple[float, float] | None:
    """Return the middle 90% of the bounds, over resamples of the `largest` run's splits.

    None if that has too few, or if the bound is no fixed multiple of the ensemble's.
    """
    route = route_of(plan)
    together = scheme_of(plan).drawn_together(plan.validation)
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
    ranked = sorted(range(_RESAMPLES), key=selected_rate)
    scale = bound / priced(evidence)
    low, high = sorted(min(1.0, scale * bound_of(ranked[int(end * _RESAMPLES)])) for end in _ENDS)
    return low, high
