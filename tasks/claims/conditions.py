"""What a plan must satisfy for its claims to hold. It is checked before training and in audits."""

from collections.abc import Iterator

from ...configs.limits import MAX_CLAIMS
from ...configs.measures import IF_ANSWERED
from ...configs.plan import ResolvedPlan
from ...configs.settings import AXES
from ..data.domain import Domain
from ..knn.conditions import neighbour_objections
from ..routes.ensemble import POOLED_METHODS
from ..splits.schemes import scheme_of
from .agenda import agenda, asked_for, refusal, requirements
from .route_table import route_of


def unproved(plan: ResolvedPlan, domain: Domain) -> str | None:
    """Return the first thing that the plan asks for and its route cannot prove, with the cure."""
    route = route_of(plan)
    one_model = "Leave out --select" if plan.is_of_predictions else "Use --subject single"
    cure = f"{one_model}, or leave that out."
    if plan.searched and not route.subject.is_tuned:
        return f"--{plan.searched} auto is proved for one model only. Use --subject single."
    for topic in asked_for(plan, domain):
        if reason := refusal(plan, domain, topic):
            what = topic.kind.name + (" among the answered" if topic.measure == IF_ANSWERED else "")
            where = f" by {topic.slice[0]}" if topic.slice else ""
            where += " at another --prevalence" if plan.prevalence else ""
            cure = "Leave that out." if route.subject.is_tuned else cure
            return (
                f"No bound on {what}{where} is proved for the {route.subject.title}, by the "
                f"{route.name} route: {reason}. {cure}"
            )
    return None


def broken_conditions(plan: ResolvedPlan, units: int, domain: Domain) -> Iterator[str]:
    """Yield one sentence, with its cure, for each other condition that the plan breaks."""
    route = route_of(plan)
    yield from route.objections(plan, units)
    yield from _of_splits(plan, units - plan.reserved)
    yield from _of_sweep(plan)
    if scheme_of(plan).is_exhaustive and not route.takes_all_subsets:
        yield "All subsets certify only k-NN's ensemble and full classifier. Use --scheme kfold."
    items = agenda(plan, domain)
    if plan.method == "closed-form" and items[0].delta > 0.36:
        yield "The closed-form bound needs a confidence of at least 0.64."
    if len(items) > MAX_CLAIMS:
        yield f"That is {len(items):,} claims, and the limit is {MAX_CLAIMS:,}. Use fewer --by."
    if plan.abstain is not None and plan.method not in POOLED_METHODS:
        yield "The error among the answered has its own bound. Leave --method out."
    if plan.threshold_by is not None and plan.threshold != "auto":
        yield "--threshold-by searches for each slice's threshold. Leave out --threshold."
    if plan.prevalence is not None and plan.method not in POOLED_METHODS:
        yield "A claim at another --prevalence has its own bound. Leave --method out."
    if plan.threshold == plan.abstain == "auto":
        yield "Only one of --threshold and --abstain can be auto. Give the other a number."
    if plan.abstain == "auto" and not requirements(plan, domain):
        yield "--abstain auto needs something to aim for, such as --require 'error<=0.05'."
    if plan.raced_learners and not route.subject.is_tuned:
        yield "Only a single model chooses its learner for nothing. List them all with --learner."
    if plan.group is not None and plan.group_repeats:
        yield "--group and --group-repeats both say what a group is. Use one of them."
    if plan.tau != 1 and route.extra_rows is None:
        yield "--tau only applies with --unlabeled or --transductive rows. Leave it out."


def _of_splits(plan: ResolvedPlan, pool: int) -> Iterator[str]:
    if pool < 2 and scheme_of(plan).is_ours:
        yield "The reserved rows leave too little to validate on."
        return
    yield from scheme_of(plan).objections(plan, pool)
    yield from neighbour_objections(plan, pool)


def _of_sweep(plan: ResolvedPlan) -> Iterator[str]:
    if plan.sweep is None:
        return
    for axis in AXES:
        if getattr(plan, axis) not in plan.tried(axis):
            yield f"The sweep's grid does not have this run's value of {axis}."
    if plan.sweep.each_learner and not set(plan.learner) <= set(plan.swept_learners):
        yield "The sweep's grid does not have this run's learner."
