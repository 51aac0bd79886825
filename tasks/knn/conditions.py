"""What a plan must satisfy to use k-NN, its routes, or all subsets."""

from collections.abc import Iterator

from ...configs.limits import MAX_ALL_SUBSETS_K
from ...configs.plan import Recipe, ResolvedPlan
from ..routes.route import Route
from ..splits.schemes import scheme_of, validation_size
from .options import k_of, neighbour_options

_NO_ROUTE_TO_FULL = (
    "The classifier trained on all rows can be certified in three ways: use only k-NN learners "
    "(--learner knn), give fresh rows that need no labels (--unlabeled FILE), or give the very "
    "rows to be predicted (--transductive FILE). --subject member or vote needs none of these."
)


def only_neighbours(recipe: Recipe) -> bool:
    """Return whether every learner of the recipe is k-NN."""
    return all(map(neighbour_options, recipe.learner))


def neighbour_objections(plan: ResolvedPlan, pool: int) -> Iterator[str]:
    """Yield a sentence, with its cure, for each way in which the learners and the splits clash."""
    if scheme_of(plan).is_exhaustive:
        yield from _objections_to_all_subsets(plan)
    kept = plan.reserved + pool - validation_size(plan.validation, pool)
    for k in map(k_of, plan.learner):
        if k > kept and not plan.grouped:
            yield f"k = {k} is more than the {kept} rows that a member trains on. Lower k."


def locality_objections(plan: ResolvedPlan, route: Route) -> Iterator[str]:
    """Yield the objections of any route that argues from the order of an input's neighbours."""
    if not only_neighbours(plan):
        yield _NO_ROUTE_TO_FULL
    if scheme_of(plan).is_exhaustive != route.takes_all_subsets:
        yield (
            "The all-subsets scheme goes with the all-subsets and series routes, and no other. "
            "Leave out --scheme or --route."
        )


def _objections_to_all_subsets(plan: ResolvedPlan) -> Iterator[str]:
    cure = "Or use --scheme kfold."
    if not only_neighbours(plan):
        yield f"Only k-NN can be validated on all subsets. Use --learner knn. {cure}"
    if plan.selected_count != plan.splits:
        yield f"All subsets of the best learner are kept, so leave --select out. {cure}"
    if plan.splits != 1:
        yield f"All subsets are every split there is, so leave --splits out. {cure}"
    if max(map(k_of, plan.learner)) > MAX_ALL_SUBSETS_K:
        yield f"All subsets take k up to {MAX_ALL_SUBSETS_K}. Lower k. {cure}"
    if plan.threshold is not None:
        yield f"All subsets count only plurality votes, so leave --threshold out. {cure}"
    if plan.grouped:
        yield "All subsets cannot keep groups whole. Use --scheme kfold."
