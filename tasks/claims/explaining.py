"""Figures that explain the bound on the overall error. None of them is certified."""

from ...configs.plan import ResolvedPlan
from ..routes.ensemble import Ensemble
from ..routes.member_evidence import MemberEvidence, Tally
from ..routes.one_model import DrawnMember
from ..routes.route import Aside, Route
from ..routes.selection import GIBBS, MEMBER
from .agenda import claim_delta
from .claim import Comparison, Terms
from .route_table import route_of


def terms_of(route: Route, ensemble: Ensemble, overall: Tally, bound: float, aside: Aside) -> Terms:
    """They add up to the bound."""
    rate, delta = ensemble.estimate(overall) or 0.0, aside.ensemble_delta
    of_members = ensemble.bound(overall, delta) if route.has_own_price else bound
    unselected = of_members
    if len(ensemble.evidence.selected) < len(ensemble.evidence.members.sizes):
        unselected = min(ensemble.bound(overall, delta, unselected=True), of_members)
    return Terms(
        validation_error=rate,
        sampling_margin=unselected - rate,
        selectivity_price=of_members - unselected,
        subject_price=bound - of_members,
    )


def ensemble_sizes(ensemble: Ensemble) -> tuple[int | str, int | str]:
    """How many members were tried, and how many selected."""
    plan, evidence = ensemble.plan, ensemble.evidence
    if not ensemble.is_exhaustive:
        return len(evidence.members.sizes), len(evidence.selected)
    subsets = f"C({evidence.units - plan.reserved}, {evidence.members.sizes[0]})"
    return subsets if len(plan.learner) == 1 else f"{len(plan.learner)} × {subsets}", subsets


def comparisons(
    plan: ResolvedPlan, evidence: MemberEvidence, overall: Tally, aside: Aside
) -> tuple[Comparison, ...]:
    """What other methods make of the same members. A model that has no ensemble has none."""
    route, delta = route_of(plan), claim_delta(plan)
    if route.subject.is_tuned:
        return ()
    gibbs, figures = Ensemble(plan, evidence, route.sweeps_for_free(plan)), []
    if aside.additive is not None:
        figures.append(("additive", route.subject, aside.additive))
    if route.subject is not GIBBS:
        figures.append(("gibbs", GIBBS, gibbs.bound(overall, delta)))
    for method in ("telescoping", "pac-bayes-kl"):
        if method != plan.method and evidence.least_size > 0:
            figures.append((method, GIBBS, gibbs.by_method(method, overall.counts, delta)))
    if route.subject is not MEMBER:
        figures.append(("holdout", MEMBER, DrawnMember(plan, evidence).bound(overall, delta)))
    return tuple(Comparison(name=name, subject=of.name, bound=bound) for name, of, bound in figures)


def papers_bounds(plan: ResolvedPlan, evidence: MemberEvidence) -> dict[str, float]:
    """On the Gibbs ensemble, by each of the paper's methods that applies."""
    gibbs, delta, counts = (
        Ensemble(plan, evidence),
        claim_delta(plan),
        next(evidence.tallies()).counts,
    )
    methods = ["uniform", "nearly-uniform", "telescoping"]
    if delta <= 0.36:
        methods.append("closed-form")
    return {one: gibbs.by_method(one, counts, delta) for one in methods if evidence.least_size}
