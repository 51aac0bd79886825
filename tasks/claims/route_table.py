"""The table of routes. A plan that leaves the route open gets the first one that suits it."""

from typing import Any

from ...configs.errors import InputError
from ...configs.plan import Recipe
from ..knn.locality_routes import AllSubsets, Local
from ..knn.series_route import Series
from ..routes.direct import Direct
from ..routes.one_model import Member, Single
from ..routes.route import FULL_CLASSIFIER, VOTE, Route
from ..routes.unlabeled_rows import FreshInputs, Transductive
from ..routes.vote import FirstOrder, Tandem

ROUTES: tuple[Route[Any], ...] = (
    FreshInputs(FULL_CLASSIFIER),
    Transductive(FULL_CLASSIFIER),
    Series(),
    AllSubsets(),
    Local(),
    Direct(),
    Member(),
    Single(),
    FreshInputs(VOTE),
    Transductive(VOTE),
    Tandem(),
    FirstOrder(),
)


def routes_for(recipe: Recipe) -> list[Route[Any]]:
    """Those with the recipe's subject and name. Raises InputError if there is none."""
    of_subject = [one for one in ROUTES if recipe.subject in (None, one.subject.name)]
    if found := [one for one in of_subject if recipe.route in (None, one.name)]:
        return found
    names = ", ".join(one.name for one in of_subject)
    raise InputError(
        f"The subject {recipe.subject} has no {recipe.route} route. Its routes are: {names}."
    )


def route_of(plan: Recipe) -> Route[Any]:
    """A settled plan's route."""
    return routes_for(plan)[0]
