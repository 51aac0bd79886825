"""The routes on which the full k-NN classifier's loss is at most the ensemble's, divided by ρ.

A member agrees with it unless one of the input's k nearest rows is not in its training set exactly
once. ρ is the least share of members that agree, whatever the input, so it costs no δ.
"""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction

import numpy as np

from ...bounds.rounding import outward
from ...configs.measures import Topic
from ...configs.plan import Recipe, ResolvedPlan
from ..data.domain import Domain
from ..predictions.counts import Count
from ..predictions.held_out import HeldOut
from ..routes.ensemble import Ensemble, ratio
from ..routes.member_evidence import Tally
from ..routes.route import Aside, OwnEvidence, Route
from ..routes.selection import FULL_CLASSIFIER, leading_learner, member_at
from ..splits.schemes import Scheme, scheme_of, validation_size
from ..splits.splits import RowSplits, per_row
from .conditions import locality_objections
from .options import k_of

MissedMost = tuple[Count, ...]
"""For the k rows missed most, how many of the leading learner's members lack exactly one copy."""


class ByLocality(Route):
    """What the two routes share. They differ in how they know ρ."""

    subject = FULL_CLASSIFIER

    def agreement(self, ensemble: Ensemble, neighbours: int) -> Fraction:
        """Return the least share of the selected members that keep any so many given rows."""
        raise NotImplementedError

    def objections(self, plan: ResolvedPlan, units: int) -> Iterator[str]:
        return locality_objections(plan, self)

    def refusal(self, plan: ResolvedPlan, topic: Topic) -> str | None:
        if topic.kind.model_decides_base:
            return "the full classifier flags other rows than its members do"
        return super().refusal(plan, topic)

    def bound(self, ensemble: Ensemble, tally: Tally, delta: float) -> float:
        decisive, whole = self._shares(ensemble)
        share = decisive if tally.topic.kind.is_misclassification else whole
        return ratio(ensemble.bound(tally, delta), share)

    def aside(self, ensemble: Ensemble, overall: Tally, delta: float) -> Aside:
        decisive, whole = self._shares(ensemble)
        return Aside(delta, outward(ensemble.bound(overall, delta) + 1 - whole), decisive)

    def _shares(self, ensemble: Ensemble) -> tuple[float, float]:
        """Return the shares of members that keep a wrong vote wrong, and that agree outright."""
        plan = ensemble.plan
        classes = len(ensemble.evidence.class_units)
        k = k_of(leading_learner(plan, ensemble.members))
        decisive = decisive_neighbours(k, classes, scheme_of(plan), plan)
        return float(self.agreement(ensemble, decisive)), float(self.agreement(ensemble, k))


class AllSubsets(ByLocality):
    """From every subset: ρ is C(N − k, n) / C(N, n), with no luck in it."""

    name = "all-subsets"
    takes_all_subsets = True

    def agreement(self, ensemble: Ensemble, neighbours: int) -> Fraction:
        pool = ensemble.evidence.units - ensemble.plan.reserved
        return share_keeping(neighbours, validation_size(ensemble.plan.validation, pool), pool)


class MostMissedRows(OwnEvidence[MissedMost]):
    """How unevenly the splits withhold the rows."""

    key = "missed_most"

    def gather(self, plan: ResolvedPlan, selected: Sequence[int], held_out: HeldOut) -> MissedMost:
        assert held_out.splits is not None
        return _missed_most(plan, selected, held_out.splits)

    def misfits(self, ensemble: Ensemble, domain: Domain) -> Iterator[str]:
        plan, evidence = ensemble.plan, ensemble.evidence
        missed = self.read(evidence)
        withheld = sum(evidence.members.of(_of_leader(plan, ensemble.members)).sizes)
        on_average = withheld / (evidence.units - plan.reserved)
        k = k_of(leading_learner(plan, ensemble.members))
        if len(missed) < min(k, evidence.units) or missed[0] < on_average:
            yield "The local route's rows are missed less often than the splits withhold them."

    def misfits_with_data(self, ensemble: Ensemble, splits: RowSplits) -> Iterator[str]:
        if _missed_most(ensemble.plan, ensemble.members, splits) != self.read(ensemble.evidence):
            yield "The splits withhold rows more unevenly than the local route's evidence says."


_MOST_MISSED = MostMissedRows()


class Local(ByLocality):
    """From any splits: ρ is 1 less the k largest shares of members that miss a row."""

    name = "local"
    needs = _MOST_MISSED
    split_count_is_free = True

    def is_fixed_multiple(self, plan: ResolvedPlan) -> bool:
        keeps_all_splits = plan.select in ("best-learner", 1)
        return keeps_all_splits and scheme_of(plan).drawn_together(plan.validation) > 1

    def agreement(self, ensemble: Ensemble, neighbours: int) -> Fraction:
        # A member of another learner counts as disagreeing always.
        of_leader = len(_of_leader(ensemble.plan, ensemble.members))
        missing_a_row = sum(_MOST_MISSED.read(ensemble.evidence)[:neighbours])
        return Fraction(max(0, of_leader - missing_a_row), len(ensemble.members))


def share_keeping(neighbours: int, withheld: int, pool: int) -> Fraction:
    """Return the share of all subsets of `withheld` rows that spare so many given rows.

    >>> share_keeping(neighbours=1, withheld=20, pool=100)
    Fraction(4, 5)
    """
    if neighbours > pool - withheld:
        return Fraction(0)
    return Fraction(math.perm(pool - withheld, neighbours), math.perm(pool, neighbours))


def decisive_neighbours(k: int, classes: int, scheme: Scheme, recipe: Recipe) -> int:
    """Return how many of its neighbours must be kept for a wrong vote to stay wrong.

    With two classes and an odd k a bare majority will do, unless copies can push it out or a
    threshold decides in its place.
    """
    by_majority = classes == 2 and k % 2 and not scheme.copies_rows and recipe.threshold is None
    return (k + 1) // 2 if by_majority else k


def _of_leader(plan: ResolvedPlan, members: Sequence[int]) -> list[int]:
    leader = leading_learner(plan, members)
    return [number for number in members if member_at(plan, number).learner == leader]


def _missed_most(plan: ResolvedPlan, selected: Sequence[int], splits: RowSplits) -> MissedMost:
    missed = np.zeros(splits.of_units.units, np.int32)
    for number in _of_leader(plan, selected):
        missed += splits.of_units.copies(member_at(plan, number).split) != 1
    k = k_of(leading_learner(plan, selected))
    return tuple(np.sort(per_row(missed, splits.groups))[::-1][:k].tolist())
