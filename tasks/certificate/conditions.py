"""What a settled plan must satisfy for its claim to hold. Checked before training and in audits."""

from collections.abc import Iterator

from ...configs.learner import neighbour_options
from ...configs.limits import MAX_ALL_SUBSETS_K, MAX_TANDEM_MEMBERS
from ...configs.plan import Route, SettledPlan, Subject
from ..sampling.splits import validation_size
from .budget import claim_delta
from .routes import has_class_bounds
from .selection import selected_count

ROUTES: dict[Subject, tuple[Route, ...]] = {
    "gibbs": ("direct",),
    "member": ("direct",),
    "full": ("local", "all-subsets", "unlabeled", "transductive"),
    "vote": ("first-order", "tandem", "unlabeled", "transductive"),
}

NO_ROUTE_TO_FULL = (
    "The classifier trained on all rows can be certified in three ways: use only k-NN learners "
    "(--learner knn), give fresh rows that need no labels (--unlabeled FILE), or give the very "
    "rows to be predicted (--transductive FILE). --subject member or vote needs none of these."
)


def broken_conditions(plan: SettledPlan, units: int) -> Iterator[str]:
    """One sentence, with its cure, for each condition that the plan breaks."""
    yield from _of_route(plan)
    yield from _of_scheme(plan, units - plan.reserved)
    yield from _of_sweep(plan)
    if plan.method == "closed-form" and claim_delta(plan) > 0.36:
        yield "The closed-form bound needs a confidence of at least 0.64."
    if plan.max_class_error is not None and not has_class_bounds(plan):
        yield f"The {plan.route} route gives no bound for each class here. Drop --max-class-error."
    if plan.group is not None and plan.group_repeats:
        yield "--group and --group-repeats both say what a group is. Use one of them."
    if plan.tau != 1 and plan.route not in ("unlabeled", "transductive"):
        yield "--tau only applies with --unlabeled or --transductive rows. Leave it out."


def _of_route(plan: SettledPlan) -> Iterator[str]:
    if plan.route not in ROUTES[plan.subject]:
        routes = ", ".join(ROUTES[plan.subject])
        yield f"The subject {plan.subject} has no {plan.route} route. Its routes are: {routes}."
    if plan.route in ("local", "all-subsets") and not all(map(neighbour_options, plan.learner)):
        yield NO_ROUTE_TO_FULL
    if plan.subject == "full" and (plan.route == "all-subsets") != (plan.scheme == "all-subsets"):
        yield "The all-subsets scheme and route go together. For another route use --scheme kfold."
    if plan.route == "tandem" and plan.scheme == "kfold":
        yield "The tandem bound needs validation sets that overlap. Use --scheme bootstrap."
    if plan.route == "tandem" and selected_count(plan) > MAX_TANDEM_MEMBERS:
        yield f"The tandem bound takes at most {MAX_TANDEM_MEMBERS:,} members. Lower --splits."
    if plan.method != "auto" and (plan.subject == "member" or plan.route == "tandem"):
        yield "A drawn member and the tandem route have their own bounds. Leave --method out."
    if plan.route in ("unlabeled", "transductive") and plan.group_repeats:
        yield "Unlabeled rows cannot be grouped by their repeats. Name a column with --group."


def _of_scheme(plan: SettledPlan, pool: int) -> Iterator[str]:
    if pool < 2:
        yield f"Reserving {plan.reserved:,} leaves too little to validate on. Lower --reserved."
        return
    if plan.scheme == "kfold":
        if not is_fold_share(plan.validation):
            yield f"With K-fold the validation share is 1/K, such as 0.2, not {plan.validation:g}."
        elif plan.splits % plan.folds:
            yield (
                f"{plan.splits} splits are not a whole number of {plan.folds}-fold partitions. "
                f"Use a multiple of {plan.folds}, or --scheme random."
            )
        elif plan.folds > pool:
            yield f"{pool} rows cannot fill {plan.folds} folds. Raise --validation."
    if plan.scheme == "all-subsets":
        yield from _of_all_subsets(plan)
    kept = plan.reserved + pool - validation_size(plan.validation, pool)
    for options in filter(None, map(neighbour_options, plan.learner)):
        if options.k > kept and not plan.grouped:
            yield f"k = {options.k} is more than the {kept} rows that a member trains on. Lower k."


def _of_all_subsets(plan: SettledPlan) -> Iterator[str]:
    cure = "Or use --scheme kfold."
    if not all(map(neighbour_options, plan.learner)):
        yield f"Only k-NN can be validated on all subsets. Use --learner knn. {cure}"
    if plan.subject not in ("full", "gibbs"):
        yield f"All subsets certify the subjects full and gibbs. Choose one of them. {cure}"
    if selected_count(plan) != plan.splits:
        yield f"All subsets of the best learner are kept, so leave --select out. {cure}"
    if plan.splits != 1:
        yield f"All subsets are every split there is, so leave --splits out. {cure}"
    if any(one.k > MAX_ALL_SUBSETS_K for one in filter(None, map(neighbour_options, plan.learner))):
        yield f"All subsets take k up to {MAX_ALL_SUBSETS_K}. Lower k. {cure}"
    if plan.grouped:
        yield "All subsets cannot keep groups whole. Use --scheme kfold."


def _of_sweep(plan: SettledPlan) -> Iterator[str]:
    if plan.sweep is None:
        return
    for axis in ("splits", "select", "validation"):
        tried = getattr(plan.sweep, axis)
        if tried and getattr(plan, axis) not in tried:
            yield f"The sweep's grid does not have this run's value of {axis}."
    if plan.sweep.each_learner and not set(plan.learner) <= set(plan.swept_learners):
        yield "The sweep's grid does not have this run's learner."


def is_fold_share(share: float) -> bool:
    """Whether a share is 1/K, as far as two written digits can tell: 0.33 is."""
    return share <= 0.5 and abs(round(1 / share) * share - 1) <= 0.0201
