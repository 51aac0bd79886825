"""Fill in what a plan leaves open, from the table's size alone and before any training."""

import itertools
import math

from ...configs.errors import InputError
from ...configs.limits import MAX_SWEEP_POINTS
from ...configs.plan import Recipe, ResolvedPlan
from ..claims.conditions import broken_conditions, unproved
from ..claims.route_table import ROUTES, routes_for
from ..knn.defaults import neighbour_splits, reserved_for_scaling
from ..routes.defaults import Shape
from ..routes.route import Route
from ..routes.selection import GIBBS, SINGLE
from ..splits.schemes import SCHEMES, Forward, KFold, RandomSplits, Scheme, misfit

_USUAL_SPLITS = 24
_SPLITS_OF_BLENDS = 10
_STEADY_UNITS = 1_000
_LEAST_USEFUL_AGREEMENT = 0.4
_REHEARSAL_SHARE = 0.2  # of a holdout, which stands in for training rows in a search for a rule


def resolve_plan(recipe: Recipe, shape: Shape) -> list[ResolvedPlan]:
    """Return the plan of each point of a sweep, or the one plan of a certification.

    Raises InputError for any plan whose claims would not be proved.
    """
    is_open = recipe.subject is None and recipe.route is None
    if recipe.time is not None:
        if recipe.reserved not in (None, shape.earlier):
            raise InputError("With --time, the earlier rows are reserved. Leave out --reserved.")
        recipe = recipe.model_copy(update={"reserved": shape.earlier})
    if is_open and (shape.is_holdout or _is_for_one_model(recipe, shape)):
        recipe = recipe.model_copy(update={"subject": SINGLE.name})
    route = _route(recipe, shape)
    plans = _points(recipe, shape, route)
    if problem := unproved(plans[0], shape.domain):
        if is_open and route.subject is not SINGLE:
            try:
                return resolve_plan(recipe.model_copy(update={"subject": SINGLE.name}), shape)
            except InputError as also:
                problem = f"{problem} Also: {also}"
        raise InputError(problem)
    agreement = min(ROUTES[route].expected_agreement(plan, shape) for plan in plans)
    if is_open and agreement < _LEAST_USEFUL_AGREEMENT:
        return resolve_plan(recipe.model_copy(update={"subject": GIBBS.name}), shape)
    for plan in plans:
        if problem := next(broken_conditions(plan, shape.units, shape.domain), None):
            raise InputError(problem)
    if agreement <= 0 and recipe.sweep is None:
        raise InputError(
            "With these splits, some input's nearest rows may be withheld by every member, so "
            "the full classifier's bound would be 100%. Use --scheme all-subsets, or kfold "
            "with a smaller --validation."
        )
    return plans


def _is_for_one_model(recipe: Recipe, shape: Shape) -> bool:
    """Return whether one model suits the plan best, and nothing asks for several members.

    It does for rows in time order, and gets a far tighter bound on a function of several rates.
    """
    selects = recipe.tried("select") != ("best-learner",)
    splits = recipe.tried("splits") or recipe.scheme not in (None, Forward.name)
    return (recipe.time is not None or recipe.combines_rates) and not (
        selects or splits or shape.extra_rows
    )


def _route(recipe: Recipe, shape: Shape) -> Route:
    routes = routes_for(recipe)
    route = next(
        (route for route in routes if ROUTES[route].suits(recipe, shape)),
        routes[-1 if recipe.subject else 0],
    )
    if shape.is_holdout and len(recipe.learner) == 1 and not route.subject.is_one_member:
        raise InputError(
            "A model that already exists is one model. Leave out --subject and --route."
        )
    if route.extra_rows not in (None, shape.extra_rows):
        raise InputError(f"The {route.name} route needs its rows. Pass --{route.extra_rows} FILE.")
    if shape.extra_rows != route.extra_rows:
        raise InputError(
            f"The subject {route.subject.name}, by the {route.name} route, does not use "
            f"--{shape.extra_rows} rows. Leave them out, or certify --subject full or vote with "
            "no --route."
        )
    return route


def _points(recipe: Recipe, shape: Shape, route: Route) -> list[ResolvedPlan]:
    reserved = _reserved(recipe, shape)
    pool = shape.units - reserved
    each_learner = recipe.sweep and recipe.sweep.each_learner
    wanted = Forward.name if recipe.time and route.subject.is_tuned else ROUTES[route].scheme
    named = shape.scheme or recipe.scheme or wanted
    scheme = SCHEMES.get(named or "") or _steadiest(recipe, shape, route, pool)
    shares = recipe.tried("validation") or (
        scheme.implied_share(recipe) or ROUTES[route].share(recipe, shape, scheme, pool),
    )
    usual = neighbour_splits(recipe) or _usual_splits(recipe, pool, min(shares))
    usual = 1 if route.subject.is_tuned or shape.is_holdout else usual
    races = route.subject.is_tuned and len(recipe.learner) > 1 and not each_learner
    common = recipe.model_dump(include=set(Recipe.model_fields)) | {
        "scheme": scheme.name,
        "reserved": reserved,
        "subject": route.subject.name,
        "route": route.name,
        "swept_learners": recipe.learner if each_learner else (),
        "raced_learners": recipe.learner if races else (),
        "repeats_of_any_size": recipe.group_repeats,
    }
    axes = {
        "validation": shares,
        "learner": [(learner,) for learner in recipe.learner] if each_learner else [recipe.learner],
        "select": recipe.tried("select"),
        "splits": sorted(recipe.tried("splits")) or [scheme.default_splits(usual, shares)],
    }
    if (points := math.prod(map(len, axes.values()))) > MAX_SWEEP_POINTS:
        raise InputError(f"The sweep has {points:,} points, and the limit is {MAX_SWEEP_POINTS}.")
    if recipe.sweep and (recipe.sweep.ship or 1) > points:
        raise InputError(f"--ship takes the number of a point, and this sweep's last is {points}.")
    return [
        ResolvedPlan.checked(common | dict(zip(axes, point, strict=True)))
        for point in itertools.product(*axes.values())
    ]


def _usual_splits(recipe: Recipe, pool: int, share: float) -> int:
    """Return the split count. More splits make the bound steadier, but on average no lower.

    A member of a blend takes several fits, so it gets fewer. On a large table it is enough to
    withhold each row twice, which also shows how often two members disagree.
    """
    if not recipe.has_blend:
        return _USUAL_SPLITS
    return _SPLITS_OF_BLENDS if pool < _STEADY_UNITS else min(round(2 / share), _USUAL_SPLITS)


def _reserved(recipe: Recipe, shape: Shape) -> int:
    """Return how many units never validate, so that a scaling or a rule can be fitted on them."""
    reserved = reserved_for_scaling(recipe, shape)
    if shape.is_holdout and recipe.searched:
        if recipe.reserved is None:
            return max(1, round(_REHEARSAL_SHARE * shape.units))
        if not reserved:
            raise InputError(
                f"--{recipe.searched} auto lists its rules on reserved rows. Reserve some."
            )
    if recipe.reserved is not None and reserved > shape.units - 2:
        raise InputError(
            f"Reserving {reserved:,} leaves too little to validate on. Lower --reserved."
        )
    return reserved


def _steadiest(recipe: Recipe, shape: Shape, route: Route, pool: int) -> Scheme:
    """Return K-fold if the split counts are whole partitions, and otherwise random splits."""
    counts = recipe.tried("splits")
    shares = recipe.tried("validation")
    if not shares and recipe.has_blend:
        shares = (ROUTES[route].share(recipe, shape, RandomSplits(), pool),)
    elif counts and not shares:
        shares = (ROUTES[route].share(recipe, shape, KFold(), pool),)
    uneven = any(misfit(share, count, pool) for share in shares for count in counts or [0])
    return RandomSplits() if uneven else KFold()
