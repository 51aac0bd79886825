"""Choose among a sweep's points, all of which δ was divided among in advance."""

from typing import NamedTuple

from ...configs.plan import ResolvedPlan
from ..certificate.document import Sweep, SweepPoint
from ..claims.claim import Terms
from ..claims.conclude import conclude, headline
from ..claims.evidence import Evidence, with_every_claim
from ..claims.explaining import papers_bounds
from ..claims.spread import spread
from ..data.domain import Domain
from ..predictions.held_out import HeldOut


class Selection(NamedTuple):
    """One point of a run: its members are chosen, and its overall error can be bounded."""

    plan: ResolvedPlan
    held_out: HeldOut
    evidence: Evidence


def best_point(selections: list[Selection], domain: Domain) -> tuple[Selection, Sweep | None]:
    """That with the least bound on the error, or the cost, of those that meet any requirements."""
    if selections[0].plan.sweep is None:
        return selections[0], None
    priced = [(one, *_priced(one, domain)) for one in selections]
    best = min(priced, key=lambda point: point[1])[0]
    largest = {_curve(one): one for one in sorted(selections, key=lambda one: one.plan.splits)}
    runs = (
        SweepPoint(
            **one.plan.model_dump(include={"splits", "select", "validation", "learner"}),
            hypotheses=len(one.evidence.members.sizes),
            selected=len(one.evidence.selected),
            bound=bound,
            validation_error=terms.validation_error,
            terms=terms,
            chosen=one is best,
            spread=spread(one.plan, one.evidence, bound, largest[_curve(one)].evidence),
            papers_bounds=papers_bounds(one.plan, one.evidence),
        )
        for one, _, bound, terms in priced
    )
    return best, Sweep(runs=tuple(runs))


def _curve(point: Selection) -> tuple[object, ...]:
    return point.plan.validation, point.plan.learner


def _priced(point: Selection, domain: Domain) -> tuple[tuple[bool, float], float, Terms]:
    """Its rank, its bound and its terms. Most sweeps need only the first claim for that."""
    plan = point.plan
    if not (plan.require or plan.cost or plan.needs_scores or plan.max_class_error is not None):
        bound, terms = headline(plan, point.evidence, domain)
        return (False, bound), bound, terms
    found = conclude(plan, with_every_claim(point.evidence, plan, point.held_out, domain), domain)
    return (found.meets_limit is False, found.deciding_bound), found.bound, found.terms
