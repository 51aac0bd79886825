"""Fill in what a plan leaves open, from the table's size alone and before any training."""

import itertools
import math
from dataclasses import dataclass

import numpy as np
from scipy.special import bdtrc

from ...bounds import pooled_from_mean
from ...configs.errors import InputError
from ...configs.learner import neighbour_options
from ...configs.limits import MAX_SWEEP_POINTS
from ...configs.plan import Grid, Recipe, Route, Scheme, SettledPlan, Subject
from ..certificate.conditions import broken_conditions, is_fold_share
from ..certificate.locality import decisive_neighbours, k_of, share_keeping

DEFAULT_SPLITS = 24
_LEAST_USEFUL_AGREEMENT = 0.4


@dataclass(frozen=True)
class Shape:
    """All that a default may depend on."""

    units: int
    classes: int
    has_numbers: bool = True
    extra_rows: Route | None = None
    """Whether the run was given unlabeled or transductive rows."""


def settle(recipe: Recipe, shape: Shape) -> list[SettledPlan]:
    """The plan of each point of a sweep, or the one plan of a certification."""
    grid = recipe.sweep or Grid()
    counts = grid.splits or ((recipe.splits,) if recipe.splits else ())
    shares = grid.validation or ((recipe.validation,) if recipe.validation else ())
    subject = recipe.subject or _default_subject(recipe, shape)
    local = subject == "full" and shape.extra_rows is None
    reserved = _reserved(recipe, shape)
    scheme = recipe.scheme or _default_scheme(recipe, shape, counts, shares, local)
    shares = shares or (_default_share(recipe, shape, scheme, counts, local),)
    counts = counts or (_default_splits(recipe, scheme, shares),)
    if local and _all_neighbours(recipe):
        agreement = _expected_agreement(recipe, shape, scheme, min(counts), max(shares))
        if recipe.subject is None and recipe.route is None and agreement < _LEAST_USEFUL_AGREEMENT:
            return settle(recipe.model_copy(update={"subject": "gibbs"}), shape)
        if agreement <= 0 and recipe.sweep is None:
            raise InputError(
                "With these splits, some input's nearest rows may be withheld by every member, so "
                "the full classifier's bound would be 100%. Use --scheme all-subsets, or kfold "
                "with a smaller --validation."
            )

    common = recipe.model_dump(include=set(Recipe.model_fields)) | {
        "scheme": scheme,
        "reserved": reserved,
        "subject": subject,
        "route": _route(recipe, shape, subject, scheme),
        "swept_learners": recipe.learner if grid.each_learner else (),
    }
    axes = {
        "validation": shares,
        "learner": [(one,) for one in recipe.learner] if grid.each_learner else [recipe.learner],
        "select": grid.select or (recipe.select,),
        "splits": sorted(counts),
    }
    if (points := math.prod(map(len, axes.values()))) > MAX_SWEEP_POINTS:
        raise InputError(f"The sweep has {points:,} points, and the limit is {MAX_SWEEP_POINTS}.")
    plans = [
        SettledPlan.checked(common | dict(zip(axes, point, strict=True)))
        for point in itertools.product(*axes.values())
    ]
    for plan in plans:
        if problem := next(broken_conditions(plan, shape.units), None):
            raise InputError(problem)
    return plans


def _all_neighbours(recipe: Recipe) -> bool:
    return all(map(neighbour_options, recipe.learner))


def _default_subject(recipe: Recipe, shape: Shape) -> Subject:
    if recipe.route in ("first-order", "tandem"):
        return "vote"
    if recipe.route is not None:
        return "gibbs" if recipe.route == "direct" else "full"
    return "full" if shape.extra_rows or _all_neighbours(recipe) else "gibbs"


def _route(recipe: Recipe, shape: Shape, subject: Subject, scheme: Scheme) -> Route:
    default: Route = "direct"
    if subject == "full":
        default = shape.extra_rows or ("all-subsets" if scheme == "all-subsets" else "local")
    elif subject == "vote":
        default = shape.extra_rows or ("tandem" if scheme == "bootstrap" else "first-order")
    route = recipe.route or default
    if route in ("unlabeled", "transductive") and route != shape.extra_rows:
        raise InputError(f"The {route} route needs its rows. Pass --{route} FILE.")
    if shape.extra_rows not in (None, route):
        raise InputError(
            f"The subject {subject}, by the {route} route, does not use --{shape.extra_rows} rows. "
            "Leave them out, or certify --subject full or vote with no --route."
        )
    return route


def _reserved(recipe: Recipe, shape: Shape) -> int:
    neighbours = filter(None, map(neighbour_options, recipe.learner))
    scaled = shape.has_numbers and any(options.scale != "none" for options in neighbours)
    if recipe.reserved is None:
        return min(max(shape.units // 20, min(20, shape.units // 5), 2), 500) if scaled else 0
    if scaled and recipe.reserved < 2:
        raise InputError("k-NN fits its scaling on reserved rows. Reserve some, or use scale=none.")
    return recipe.reserved


def _default_scheme(
    recipe: Recipe, shape: Shape, counts: tuple[int, ...], shares: tuple[float, ...], local: bool
) -> Scheme:
    """All subsets where they apply. Else K-fold, which is steadiest, if the counts allow it."""
    if recipe.route == "tandem":
        return "bootstrap"
    whole_learners = recipe.select == "best-learner" and not (recipe.sweep and recipe.sweep.select)
    exact = local and _all_neighbours(recipe) and whole_learners and recipe.route != "local"
    if recipe.route == "all-subsets" or (exact and not counts and not recipe.grouped):
        return "all-subsets"
    if counts and not shares:
        shares = (0.1 if local else usual_share(shape.units),)
    pool = shape.units - _reserved(recipe, shape)
    whole = all(
        is_fold_share(share) and folds <= pool and all(count % folds == 0 for count in counts)
        for share in shares
        for folds in [round(1 / share)]
    )
    return "kfold" if whole else "random"


def usual_share(units: int) -> float:
    """Small tables need a larger share, because the margin shrinks with its square root."""
    return 1 / 2 if units < 5_000 else 1 / 3 if units < 100_000 else 1 / 5


def _default_share(
    recipe: Recipe, shape: Shape, scheme: Scheme, counts: tuple[int, ...], local: bool
) -> float:
    if scheme == "bootstrap":
        return math.exp(-1)
    if recipe.scheme == "kfold" and counts:
        most = min(math.gcd(*counts), 10)
        return 1 / max((k for k in range(2, most + 1) if math.gcd(*counts) % k == 0), default=5)
    if _all_neighbours(recipe) and (scheme == "all-subsets" or (local and not counts)):
        pool = shape.units - _reserved(recipe, shape)
        neighbours = _decisive(recipe, shape, scheme) if local else 1
        size, _ = best_validation_size(
            pool, neighbours, recipe.expected_error, 1 - recipe.confidence
        )
        return 1 / max(2, min(round(pool / size), 200)) if scheme == "kfold" else size / pool
    return 0.1 if local else usual_share(shape.units)


def best_validation_size(
    pool: int, neighbours: int, error: float, delta: float
) -> tuple[int, float]:
    """The size that gives k-NN's full classifier its least bound at this error, and that bound."""

    def bound(size: int) -> float:
        gibbs = pooled_from_mean(error * size, size, delta=delta)
        return gibbs / max(float(share_keeping(neighbours, size, pool)), 1e-12)

    sizes = np.unique(np.geomspace(1, max(1, pool // 2), 60).astype(int)).tolist()
    while len(sizes) > 2:  # the bound falls and then rises, so bisect on its slope
        middle = len(sizes) // 2
        falling = bound(sizes[middle]) < bound(sizes[middle - 1])
        sizes = sizes[middle:] if falling else sizes[:middle]
    return min(((size, bound(size)) for size in sizes), key=lambda pair: pair[1])


def _default_splits(recipe: Recipe, scheme: Scheme, shares: tuple[float, ...]) -> int:
    if scheme == "all-subsets":
        return 1
    wanted = 100 if scheme == "bootstrap" or _all_neighbours(recipe) else DEFAULT_SPLITS
    whole = math.lcm(*(max(1, round(1 / share)) for share in shares)) if scheme == "kfold" else 1
    return whole * math.ceil(wanted / whole)


def _decisive(recipe: Recipe, shape: Shape, scheme: Scheme) -> int:
    return max(decisive_neighbours(k_of(one), shape.classes, scheme) for one in recipe.learner)


def _expected_agreement(
    recipe: Recipe, shape: Shape, scheme: Scheme, splits: int, share: float
) -> float:
    """Roughly the ρ that the local route will find, when all of a learner's members are kept."""
    neighbours = _decisive(recipe, shape, scheme)
    if scheme == "all-subsets":
        return (1 - share) ** neighbours
    if scheme == "bootstrap":
        share = 1 + share * math.log(share)  # rows drawn twice count as missed too
    if scheme != "kfold":  # the unluckiest row is withheld far more often than the rest
        share = np.argmax(bdtrc(np.arange(splits + 1), splits, share) <= 0.5 / shape.units) / splits
    return float(1 - neighbours * share)
