"""What a plan must satisfy for its claims to hold. It is checked before training and in audits."""

from collections.abc import Iterator

from ...configs.learner import neighbour_options
from ...configs.plan import AXES, SettledPlan
from ..routes.catalogue import route_of
from ..routes.route import scheme_of
from ..sampling.random_splits import validation_size
from .agenda import agenda, requirements


def broken_conditions(plan: SettledPlan, units: int, classes: int) -> Iterator[str]:
    """One sentence, with its cure, for each condition that the plan breaks."""
    route = route_of(plan)
    yield from route.objections(plan)
    yield from _of_splits(plan, units - plan.reserved)
    yield from _of_sweep(plan)
    if scheme_of(plan).is_exhaustive and not route.takes_all_subsets:
        yield "All subsets certify only k-NN's ensemble and full classifier. Use --scheme kfold."
    if plan.method == "closed-form" and agenda(plan, classes)[0].delta > 0.36:
        yield "The closed-form bound needs a confidence of at least 0.64."
    for topic in requirements(plan, classes):
        if reason := route.refusal(plan, topic):
            yield f"The {plan.route} route bounds no class: {reason}. Drop --max-class-error."
            break
    if plan.group is not None and plan.group_repeats:
        yield "--group and --group-repeats both say what a group is. Use one of them."
    if plan.tau != 1 and route.extra_rows is None:
        yield "--tau only applies with --unlabeled or --transductive rows. Leave it out."


def _of_splits(plan: SettledPlan, pool: int) -> Iterator[str]:
    if pool < 2:
        yield "The reserved rows leave too little to validate on."
        return
    yield from scheme_of(plan).objections(plan, pool)
    kept = plan.reserved + pool - validation_size(plan.validation, pool)
    for options in filter(None, map(neighbour_options, plan.learner)):
        if options.k > kept and not plan.grouped:
            yield f"k = {options.k} is more than the {kept} rows that a member trains on. Lower k."


def _of_sweep(plan: SettledPlan) -> Iterator[str]:
    if plan.sweep is None:
        return
    for axis in AXES:
        if getattr(plan, axis) not in plan.tried(axis):
            yield f"The sweep's grid does not have this run's value of {axis}."
    if plan.sweep.each_learner and not set(plan.learner) <= set(plan.swept_learners):
        yield "The sweep's grid does not have this run's learner."
