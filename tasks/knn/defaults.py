"""Which of k-NN's routes a plan gets if it names none, and with which splits and reserved rows."""

import numpy as np

from ...bounds import pooled_from_mean
from ...configs.errors import InputError
from ...configs.limits import MAX_SERIES_K
from ...configs.plan import Recipe, ResolvedPlan
from ..routes.defaults import Defaults, Shape
from ..splits.schemes import EverySubset, Scheme, scheme_of, validation_size
from .conditions import only_neighbours
from .locality_routes import decisive_neighbours, share_keeping
from .options import k_of, neighbour_options
from .series_route import STEPS, SeriesDesign

_SPLITS = 100  # k-NN's members cost next to nothing
_FEWEST_ROWS_FOR_SERIES = 100
_TYPICAL_LOSS = 1.1  # where there is one; this matches the variance on public tables


class DirectDefaults(Defaults):
    """The Gibbs ensemble takes any learner. Of all subsets, it can withhold just the best share."""

    def share(self, recipe: Recipe, shape: Shape, scheme: Scheme, pool: int) -> float:
        if not scheme.is_exhaustive:
            return super().share(recipe, shape, scheme, pool)
        size, _ = best_validation_size(pool, 1, recipe.expected_error, 1 - recipe.confidence)
        return size / pool


class LocalDefaults(Defaults):
    """The local route suits k-NN with any splits."""

    def suits(self, recipe: Recipe, shape: Shape) -> bool:
        return only_neighbours(recipe)

    def share(self, recipe: Recipe, shape: Shape, scheme: Scheme, pool: int) -> float:
        return 0.1 if recipe.tried("splits") else _best_share(recipe, shape, scheme, pool)

    def expected_agreement(self, plan: ResolvedPlan, shape: Shape) -> float:
        missed = scheme_of(plan).most_missed(plan.validation, plan.splits, shape.units)
        return 1 - _most_decisive(plan, shape, scheme_of(plan)) * missed


class AllSubsetsDefaults(Defaults):
    """All subsets suit k-NN where the plan asks for nothing that needs real splits."""

    scheme = EverySubset.name

    def suits(self, recipe: Recipe, shape: Shape) -> bool:
        if not only_neighbours(recipe):
            return False
        if recipe.scheme is not None:
            return scheme_of(recipe).is_exhaustive
        sweeps_select = recipe.sweep and recipe.sweep.select
        whole_learners = recipe.select == "best-learner" and not sweeps_select
        only_errors = recipe.cost is None and recipe.threshold is None
        return whole_learners and only_errors and not recipe.tried("splits") and not recipe.grouped

    def share(self, recipe: Recipe, shape: Shape, scheme: Scheme, pool: int) -> float:
        return _best_share(recipe, shape, scheme, pool)

    def expected_agreement(self, plan: ResolvedPlan, shape: Shape) -> float:
        return (1 - plan.validation) ** _most_decisive(plan, shape, scheme_of(plan))


class SeriesDefaults(Defaults):
    """The series suits an open plan for which G/ρ would be wider at the expected error."""

    scheme = EverySubset.name

    def suits(self, recipe: Recipe, shape: Shape) -> bool:
        is_open = not (recipe.scheme or recipe.tried("validation")) and recipe.method == "auto"
        if not (is_open and AllSubsetsDefaults().suits(recipe, shape)):
            return False
        pool = shape.units - (recipe.reserved or 0)
        k = max(map(k_of, recipe.learner))
        if k > MAX_SERIES_K or pool < _FEWEST_ROWS_FOR_SERIES:
            return False
        error, delta = recipe.expected_error, 1 - recipe.confidence
        share = self.share(recipe, shape, EverySubset(), pool)
        design = SeriesDesign(k, validation_size(share, pool), pool)
        losing_draws = round(error / _TYPICAL_LOSS * design.per_row * pool)
        by_series = design.bound({round(_TYPICAL_LOSS * STEPS): losing_draws}, delta)
        decisive = _most_decisive(recipe, shape, EverySubset())
        return by_series < best_validation_size(pool, decisive, error, delta)[1]

    def share(self, recipe: Recipe, shape: Shape, scheme: Scheme, pool: int) -> float:
        # The weights grow with the share and with k. This keeps the highest loss under 6.
        k = max(map(k_of, recipe.learner))
        return round(0.25 * ((k + 1) / 2) ** (-2 / 3), 3)


def neighbour_splits(recipe: Recipe) -> int | None:
    """Return the usual split count if every learner is k-NN, and otherwise None."""
    return _SPLITS if only_neighbours(recipe) else None


def reserved_for_scaling(recipe: Recipe, shape: Shape) -> int:
    """Return how many units to reserve. Raises InputError if the plan's are too few to scale by."""
    neighbours = filter(None, map(neighbour_options, recipe.learner))
    scales = shape.has_numbers and any(options.scale != "none" for options in neighbours)
    if recipe.reserved is None:
        return min(max(shape.units // 20, min(20, shape.units // 5), 2), 500) if scales else 0
    if scales and recipe.reserved < 2:
        raise InputError("k-NN fits its scaling on reserved rows. Reserve some, or use scale=none.")
    return recipe.reserved


def best_validation_size(
    pool: int, neighbours: int, error: float, delta: float
) -> tuple[int, float]:
    """Return the size that gives the full classifier its least bound, and that bound."""

    def bound(size: int) -> float:
        gibbs = pooled_from_mean(error * size, size, delta=delta)
        return gibbs / max(float(share_keeping(neighbours, size, pool)), 1e-12)

    sizes = np.unique(np.geomspace(1, max(1, pool // 2), 60).astype(int)).tolist()
    while len(sizes) > 2:  # the bound falls and then rises, so bisect on its slope
        middle = len(sizes) // 2
        falling = bound(sizes[middle]) < bound(sizes[middle - 1])
        sizes = sizes[middle:] if falling else sizes[:middle]
    return min(((size, bound(size)) for size in sizes), key=lambda pair: pair[1])


def _best_share(recipe: Recipe, shape: Shape, scheme: Scheme, pool: int) -> float:
    neighbours = _most_decisive(recipe, shape, scheme)
    size, _ = best_validation_size(pool, neighbours, recipe.expected_error, 1 - recipe.confidence)
    return scheme.nearest_share(size, pool)


def _most_decisive(recipe: Recipe, shape: Shape, scheme: Scheme) -> int:
    """Return the most neighbours that any of the learners needs kept."""
    classes = len(shape.domain.classes)
    return max(decisive_neighbours(k, classes, scheme, recipe) for k in map(k_of, recipe.learner))
