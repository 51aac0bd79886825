"""The full k-NN classifier from every subset: ρ is C(N − k, n) / C(N, n), with no luck in it."""

from fractions import Fraction

from ...configs.plan import Recipe, SettledPlan
from ..sampling.every_subset import EverySubset
from ..sampling.random_splits import validation_size
from .ensemble import Ensemble
from .locality import ByLocality, most_decisive, share_keeping
from .route import Shape, scheme_of


class AllSubsets(ByLocality[None]):
    name = "all-subsets"
    scheme = EverySubset.name
    takes_all_subsets = True

    def suits(self, recipe: Recipe, shape: Shape) -> bool:
        if not recipe.only_neighbours or recipe.scheme is not None:
            return recipe.only_neighbours and scheme_of(recipe).is_exhaustive
        swept = recipe.sweep and recipe.sweep.select
        whole_learners = recipe.select == "best-learner" and not swept
        only_errors = recipe.cost is None and recipe.threshold is None
        return whole_learners and only_errors and not recipe.tried("splits") and not recipe.grouped

    def expected_agreement(self, plan: SettledPlan, shape: Shape) -> float:
        return (1 - plan.validation) ** most_decisive(plan, shape, scheme_of(plan))

    def agreement(self, ensemble: Ensemble, neighbours: int) -> Fraction:
        pool = ensemble.evidence.units - ensemble.plan.reserved
        return share_keeping(neighbours, validation_size(ensemble.plan.validation, pool), pool)
