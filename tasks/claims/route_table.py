"""The table of routes, each with its defaults. An open plan gets the first one that suits it."""

from ...configs.errors import InputError
from ...configs.plan import Recipe, ResolvedPlan
from ..knn.defaults import AllSubsetsDefaults, DirectDefaults, LocalDefaults, SeriesDefaults
from ..knn.locality_routes import AllSubsets, Local
from ..knn.series_route import Series
from ..routes.defaults import Defaults, OnlyIfNeeded, WithBootstrap, WithExtraRows
from ..routes.next_period import NextPeriod
from ..routes.one_model import OneMember, Single
from ..routes.route import Direct, Route
from ..routes.selection import FULL_CLASSIFIER, VOTE
from ..routes.unlabeled_rows import FreshInputs, Transductive
from ..routes.vote import FirstOrder, Tandem

ROUTES: dict[Route, Defaults] = {
    FreshInputs(FULL_CLASSIFIER): WithExtraRows("unlabeled"),
    Transductive(FULL_CLASSIFIER): WithExtraRows("transductive"),
    Series(): SeriesDefaults(),
    AllSubsets(): AllSubsetsDefaults(),
    Local(): LocalDefaults(),
    Direct(): DirectDefaults(),
    OneMember(): Defaults(),
    NextPeriod(): OnlyIfNeeded(),
    Single(): OnlyIfNeeded(),
    FreshInputs(VOTE): WithExtraRows("unlabeled"),
    Transductive(VOTE): WithExtraRows("transductive"),
    Tandem(): WithBootstrap(),
    FirstOrder(): Defaults(),
}


def routes_for(recipe: Recipe) -> list[Route]:
    """Return the routes with the recipe's subject and name. Raises InputError if there is none."""
    of_subject = [route for route in ROUTES if recipe.subject in (None, route.subject.name)]
    if found := [route for route in of_subject if recipe.route in (None, route.name)]:
        return found
    names = ", ".join(route.name for route in of_subject)
    raise InputError(
        f"The subject {recipe.subject} has no {recipe.route} route. Its routes are: {names}."
    )


def route_of(plan: ResolvedPlan) -> Route:
    """Return the route that the plan names."""
    return routes_for(plan)[0]
