"""The full k-NN classifier from any splits: ρ is 1 less the k largest shares that miss a row."""

from collections.abc import Iterator, Sequence
from fractions import Fraction

import numpy as np

from ...configs.plan import Recipe, SettledPlan
from ..measures.counting import Truth
from ..measures.counts import Count
from ..measures.domain import Domain
from ..sampling.scheme import Scheme
from ..sampling.splits import Splits, per_row
from .ensemble import Ensemble
from .locality import ByLocality, k_of, most_decisive
from .route import Shape, Trained, scheme_of
from .selection import leading_learner, learner_and_split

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
