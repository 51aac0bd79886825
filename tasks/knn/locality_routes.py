"""What the routes to the full k-NN classifier share: its loss is at most the ensemble's over ρ.

A member agrees with it unless one of the input's k nearest rows is not in its training set exactly
once. ρ is the least share of members that agree, whatever the input, so it costs no δ.

The full k-NN classifier from every subset: ρ is C(N − k, n) / C(N, n), with no luck in it.

The full k-NN classifier from any splits: ρ is 1 less the k largest shares that miss a row.
"""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from ...bounds import pooled_from_mean
from ...bounds.rounding import outward
from ...configs.learner import neighbour_options
from ...configs.measures import Topic
from ...configs.plan import Recipe, SettledPlan
from ..data.domain import Domain
from ..predictions.counting import Truth
from ..predictions.counts import Count
from ..routes.ensemble import Ensemble, ratio
from ..routes.route import FULL_CLASSIFIER, Aside, Own, Route, Shape, Trained, scheme_of
from ..routes.selection import leading_learner, learner_and_split
from ..routes.validation import Tally
from ..splits.schemes import EverySubset, Scheme, validation_size
from ..splits.splits import Splits, per_row

_NO_ROUTE_TO_FULL = (
    "The classifier trained on all rows can be certified in three ways: use only k-NN learners "
    "(--learner knn), give fresh rows that need no labels (--unlabeled FILE), or give the very "
    "rows to be predicted (--transductive FILE). --subject member or vote needs none of these."
)


class ByLocality(Route[Own]):
    subject = FULL_CLASSIFIER

    def agreement(self, ensemble: Ensemble, neighbours: int) -> Fraction:
        """The least share of the selected members that keep any so many given rows."""
        raise NotImplementedError

    def default_share(self, recipe: Recipe, shape: Shape, scheme: Scheme, pool: int) -> float:
        neighbours, delta = most_decisive(recipe, shape, scheme), 1 - recipe.confidence
        size, _ = best_validation_size(pool, neighbours, recipe.expected_error, delta)
        return scheme.nearest_share(size, pool)

    def objections(self, plan: SettledPlan, units: int) -> Iterator[str]:
        return locality_objections(plan, self)

    def refusal(self, plan: SettledPlan, topic: Topic) -> str | None:
        if topic.kind.model_decides_base:
            return "the full classifier flags other rows than its members do"
        return super().refusal(plan, topic)

    def bound(self, ensemble: Ensemble, tally: Tally, delta: float) -> float:
        decisive, whole = self._shares(ensemble)
        return ratio(
            ensemble.bound(tally, delta),
            decisive if tally.topic.kind.is_misclassification else whole,
        )

    def aside(self, ensemble: Ensemble, overall: Tally, delta: float) -> Aside:
        decisive, whole = self._shares(ensemble)
        return Aside(delta, outward(ensemble.bound(overall, delta) + 1 - whole), decisive)

    def _shares(self, ensemble: Ensemble) -> tuple[float, float]:
        """Of members that keep a wrong vote wrong, and of those that agree outright."""
        plan, classes = ensemble.plan, len(ensemble.evidence.class_units)
        k = k_of(leading_learner(plan, ensemble.members))
        decisive = _decisive(k, classes, scheme_of(plan), plan)
        return float(self.agreement(ensemble, decisive)), float(self.agreement(ensemble, k))


def locality_objections(plan: SettledPlan, route: Route[Any]) -> Iterator[str]:
    """Those of any route that argues from the order of an input's neighbours."""
    if not plan.only_neighbours:
        yield _NO_ROUTE_TO_FULL
    if scheme_of(plan).is_exhaustive != route.takes_all_subsets:
        yield (
            "The all-subsets scheme goes with the all-subsets and series routes, and no other. "
            "Leave out --scheme or --route."
        )


def k_of(learner: str) -> int:
    """A k-NN learner's k. It is 1 for any other, which these routes object to."""
    return options.k if (options := neighbour_options(learner)) else 1


def most_decisive(recipe: Recipe, shape: Shape, scheme: Scheme) -> int:
    """The most neighbours that any of the learners needs kept."""
    return max(
        _decisive(k_of(one), len(shape.domain.classes), scheme, recipe) for one in recipe.learner
    )


def share_keeping(neighbours: int, withheld: int, pool: int) -> Fraction:
    """C(pool − neighbours, withheld) / C(pool, withheld)."""
    if neighbours > pool - withheld:
        return Fraction(0)
    return Fraction(math.perm(pool - withheld, neighbours), math.perm(pool, neighbours))


def best_validation_size(
    pool: int, neighbours: int, error: float, delta: float
) -> tuple[int, float]:
    """The size that gives the full classifier its least bound at this error, and that bound."""

    def bound(size: int) -> float:
        gibbs = pooled_from_mean(error * size, size, delta=delta)
        return gibbs / max(float(share_keeping(neighbours, size, pool)), 1e-12)

    sizes = np.unique(np.geomspace(1, max(1, pool // 2), 60).astype(int)).tolist()
    while len(sizes) > 2:  # the bound falls and then rises, so bisect on its slope
        middle = len(sizes) // 2
        falling = bound(sizes[middle]) < bound(sizes[middle - 1])
        sizes = sizes[middle:] if falling else sizes[:middle]
    return min(((size, bound(size)) for size in sizes), key=lambda pair: pair[1])


def _decisive(k: int, classes: int, scheme: Scheme, recipe: Recipe) -> int:
    """How many of its neighbours must be kept for a wrong vote to stay wrong.

    With two classes and an odd k a bare majority will do, unless copies can push it out or a
    threshold decides in its place.
    """
    by_majority = classes == 2 and k % 2 and not scheme.copies_rows and recipe.threshold is None
    return (k + 1) // 2 if by_majority else k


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


MissedMost = tuple[Count, ...]
"""For the k rows missed most, how many of the leading learner's members lack exactly one copy."""


class Local(ByLocality[MissedMost]):
    name = "local"
    evidence_key = "missed_most"
    split_count_is_free = True

    def suits(self, recipe: Recipe, shape: Shape) -> bool:
        return recipe.only_neighbours

    def default_share(self, recipe: Recipe, shape: Shape, scheme: Scheme, pool: int) -> float:
        return 0.1 if recipe.tried("splits") else super().default_share(recipe, shape, scheme, pool)

    def expected_agreement(self, plan: SettledPlan, shape: Shape) -> float:
        missed = scheme_of(plan).most_missed(plan.validation, plan.splits, shape.units)
        return 1 - most_decisive(plan, shape, scheme_of(plan)) * missed

    def gather(self, plan: SettledPlan, selected: Sequence[int], trained: Trained) -> MissedMost:
        return _missed_most(plan, selected, trained.splits, trained.truth)

    def is_fixed_multiple(self, plan: SettledPlan) -> bool:
        keeps_all_splits = plan.select in ("best-learner", 1)
        return keeps_all_splits and scheme_of(plan).drawn_together(plan.validation) > 1

    def agreement(self, ensemble: Ensemble, neighbours: int) -> Fraction:
        # A member of another learner counts as disagreeing always.
        own = len(_of_leader(ensemble.plan, ensemble.members))
        return Fraction(max(0, own - sum(self.own(ensemble)[:neighbours])), len(ensemble.members))

    def misfits(self, ensemble: Ensemble, domain: Domain) -> Iterator[str]:
        plan, evidence, missed = ensemble.plan, ensemble.evidence, self.own(ensemble)
        withheld = sum(evidence.members.of(_of_leader(plan, ensemble.members)).sizes)
        k = k_of(leading_learner(plan, ensemble.members))
        if len(missed) < min(k, evidence.units) or missed[0] < withheld / (
            evidence.units - plan.reserved
        ):
            yield "The local route's rows are missed less often than the splits withhold them."

    def misfits_with_data(self, ensemble: Ensemble, splits: Splits, truth: Truth) -> Iterator[str]:
        if _missed_most(ensemble.plan, ensemble.members, splits, truth) != self.own(ensemble):
            yield "The splits withhold rows more unevenly than the local route's evidence says."


def _of_leader(plan: SettledPlan, members: Sequence[int]) -> list[int]:
    leader = leading_learner(plan, members)
    return [one for one in members if learner_and_split(plan, one)[0] == leader]


def _missed_most(
    plan: SettledPlan, selected: Sequence[int], splits: Splits, truth: Truth
) -> MissedMost:
    missed = np.zeros(splits.units, np.int32)
    for member in _of_leader(plan, selected):
        missed += splits.copies(learner_and_split(plan, member)[1]) != 1
    k = k_of(leading_learner(plan, selected))
    return tuple(np.sort(per_row(missed, truth.groups))[::-1][:k].tolist())
