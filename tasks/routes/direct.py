"""The Gibbs ensemble's loss is the mean of its members', so their bound is its bound."""

from ...configs.plan import Recipe
from ..knn.locality_routes import best_validation_size
from ..splits.schemes import Scheme
from .route import GIBBS, Route, Shape


class Direct(Route[None]):
    name = "direct"
    subject = GIBBS
    takes_all_subsets = split_count_is_free = True
    price_meaning = None
    advice = (
        "This model draws a member at random for each prediction. To certify a deterministic one, "
        "use --subject single, or add --unlabeled FILE or use --learner knn (the classifier "
        "trained on all rows)."
    )

    def default_share(self, recipe: Recipe, shape: Shape, scheme: Scheme, pool: int) -> float:
        if not scheme.is_exhaustive:
            return super().default_share(recipe, shape, scheme, pool)
        return best_validation_size(pool, 1, recipe.expected_error, 1 - recipe.confidence)[0] / pool
