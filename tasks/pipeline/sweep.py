"""Choose among a sweep's points, which shared δ in advance, and say how much luck is in each."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...configs.plan import ResolvedPlan
from ..certificate.document import Sweep, SweepPoint, Uncertified
from ..claims.agenda import claim_delta
from ..claims.claim import Terms
from ..claims.conclude import conclude, overall_bound, papers_bounds
from ..claims.conditions import broken_conditions, unproved
from ..claims.evidence import Evidence, overall_evidence, with_every_claim
from ..claims.route_table import ROUTES, route_of
from ..data.domain import Domain
from ..data.table import Table
from ..predictions.held_out import HeldOut
from ..producers.producer import Workshop
from ..routes.selection import FULL_CLASSIFIER, select
from ..splits.schemes import scheme_of
from .footprint import Footprints
from .recommendation import recommended_point

_RESAMPLES, _FEWEST_RUNS = 400, 5
_ENDS = (0.05, 0.95)


class Selection(NamedTuple):
    """One point of a run: its members are chosen, and its overall error can be bounded."""

    plan: ResolvedPlan
    held_out: HeldOut
    evidence: Evidence


class _Priced(NamedTuple):
    bound: float
    terms: Terms
    meets_limit: bool | None
    deciding_bound: float

    @property
    def rank(self) -> tuple[bool, float]:
        """Points that meet their requirements come first, and then the lower error or cost."""
        return self.meets_limit is False, self.deciding_bound


def chosen_point(
    selections: list[Selection], workshop: Workshop, table: Table
) -> tuple[Selection, Sweep | None]:
    """Return the point to certify, and the record of any sweep.

    It is the one that the plan names, or else the best by its bounds, which hold for all the points
    together. What is measured, and so may differ between runs, only informs the recommendation.
    """
    plan, domain = selections[0].plan, table.domain
    if plan.sweep is None:
        return selections[0], None
    priced = [_priced(point, domain) for point in selections]
    best = min(range(len(priced)), key=lambda place: priced[place].rank)
    chosen = selections[best if plan.sweep.ship is None else plan.sweep.ship - 1]
    largest = {
        _curve(point): point for point in sorted(selections, key=lambda point: point.plan.splits)
    }
    footprints = Footprints(workshop, table)
    runs = [
        SweepPoint(
            **point.plan.model_dump(include={"splits", "select", "validation", "learner"}),
            number=number,
            hypotheses=len(point.evidence.members.sizes),
            selected=len(point.evidence.selected),
            bound=own.bound,
            validation_error=own.terms.validation_error,
            terms=own.terms,
            meets_limit=own.meets_limit,
            chosen=point is chosen,
            spread=_spread(point.plan, point.evidence, own.bound, largest[_curve(point)].evidence),
            papers_bounds=papers_bounds(point.plan, point.evidence),
            uncertified=_uncertified(point, domain, table.seed),
            footprint=footprints.of(point.plan, point.evidence),
        )
        for number, (point, own) in enumerate(zip(selections, priced, strict=True), 1)
    ]
    # The spread is the error's, and says nothing of whether two costs are close.
    advised = runs[best] if plan.cost else recommended_point(runs, runs[best])
    marked = (point.model_copy(update={"recommended": point is advised}) for point in runs)
    return chosen, Sweep(runs=tuple(marked))


def _curve(point: Selection) -> tuple[object, ...]:
    return point.plan.validation, point.plan.learner


def _priced(point: Selection, domain: Domain) -> _Priced:
    """Return what a point is compared by. Most sweeps need only the first claim for that."""
    plan = point.plan
    if not (
        plan.require
        or plan.cost
        or plan.prevalence
        or plan.needs_scores
        or plan.max_class_error is not None
    ):
        bound, terms = overall_bound(plan, point.evidence, domain)
        meets_limit = None if plan.max_error is None else bound <= plan.max_error
        return _Priced(bound, terms, meets_limit, bound)
    found = conclude(plan, with_every_claim(point.evidence, plan, point.held_out, domain), domain)
    return _Priced(found.bound, found.terms, found.meets_limit, found.deciding_bound)


def _uncertified(point: Selection, domain: Domain, seed: int) -> Uncertified:
    """Return the bounds of the point's model and of its full classifier, with all of δ for each."""
    if point.plan.searched:  # with more of δ, the search could end at another rule
        return Uncertified()
    alone = point.plan.model_copy(update={"sweep": None, "swept_learners": ()})
    of_full = None
    if full := _full_classifiers_plan(alone, point.evidence.units, domain):
        evidence = overall_evidence(full, point.held_out, seed, point.evidence.race)
        bound = _priced(Selection(full, point.held_out, evidence), domain).bound
        of_full = bound if bound < 1 else None
    return Uncertified(
        bound_alone=_priced(point._replace(plan=alone), domain).bound, full_classifier_bound=of_full
    )


def _full_classifiers_plan(plan: ResolvedPlan, units: int, domain: Domain) -> ResolvedPlan | None:
    """Return a plan that bounds the full classifier from the same splits, if another one does."""
    own = route_of(plan)
    if own.subject.is_retrained or own.subject.is_tuned:
        return None
    # From the end of the table, where the routes need the least evidence of their own.
    for route in reversed(ROUTES):
        if route.subject is FULL_CLASSIFIER and route.extra_rows == own.extra_rows:
            full = plan.model_copy(update={"subject": route.subject.name, "route": route.name})
            if not (any(broken_conditions(full, units, domain)) or unproved(full, domain)):
                return full
    return None


def _spread(
    plan: ResolvedPlan, evidence: Evidence, bound: float, largest: Evidence
) -> tuple[float, float] | None:
    """Return the middle 90% of the bounds, over resamples of the `largest` run's splits.

    None if that has too few, or if the bound is no fixed multiple of the ensemble's.
    """
    route = route_of(plan)
    together = scheme_of(plan).drawn_together(plan.validation)
    runs = np.arange(len(largest.members.sizes)).reshape(-1, together * len(plan.learner))
    is_multiple = (
        route.is_fixed_multiple(plan) and plan.abstain is None and not plan.prevalence and bound < 1
    )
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
