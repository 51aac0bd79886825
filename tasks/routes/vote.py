"""A wrong plurality has at least half of the members wrong, so it errs at most twice as often.

A vote errs at most four times as often as two independently drawn members both do.

A pair is validated on the rows that both withheld, so the pooled bound applies to the m² pairs.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from ...bounds import gibbs_bound
from ...configs.limits import MAX_TANDEM_MEMBERS
from ...configs.measures import OVERALL, Topic
from ...configs.plan import Recipe, SettledPlan
from ..data.domain import Domain
from ..predictions.counts import Counts
from ..splits.schemes import Bootstrap
from .ensemble import Ensemble, ratio
from .route import (
    VOTE,
    Route,
    Shape,
    Trained,
    own_bound_objections,
    scheme_of,
    unless_misclassification,
)
from .selection import learner_and_split
from .validation import Tally


class FirstOrder(Route[None]):
    name = "first-order"
    subject = VOTE
    split_count_is_free = True

    def refusal(self, plan: SettledPlan, topic: Topic) -> str | None:
        return unless_misclassification(topic)

    def bound(self, ensemble: Ensemble, tally: Tally, delta: float) -> float:
        return twice(ensemble, tally, delta)


def twice(ensemble: Ensemble, tally: Tally, delta: float) -> float:
    """P(the vote's error on the tally's base > this) ≤ delta."""
    return ratio(ensemble.bound(tally, delta), 0.5)


Pairs = Counts
"""Both members wrong, for each pair i ≤ j of selected members, row by row."""

_BLOCK_ROWS = 20_000


class Tandem(Route[Pairs]):
    name = "tandem"
    subject = VOTE
    evidence_key = "pairs"
    scheme = Bootstrap.name
    replays_whole = True

    def suits(self, recipe: Recipe, shape: Shape) -> bool:
        return recipe.scheme == self.scheme

    def objections(self, plan: SettledPlan, units: int) -> Iterator[str]:
        if not scheme_of(plan).overlaps:
            yield "The tandem bound needs validation sets that overlap. Use --scheme bootstrap."
        if plan.selected_count > MAX_TANDEM_MEMBERS:
            yield f"The tandem bound takes at most {MAX_TANDEM_MEMBERS:,} members. Lower --splits."
        yield from own_bound_objections(plan)

    def gather(self, plan: SettledPlan, selected: Sequence[int], trained: Trained) -> Pairs:
        labels, groups = trained.truth.labels, trained.truth.groups
        withheld, wrong = np.zeros((2, len(selected), len(labels)), bool)
        for place, member in enumerate(selected):
            rows, answers, _ = trained.on_withheld(*learner_and_split(plan, member))
            withheld[place, rows], wrong[place, rows] = True, answers != labels[rows]
        weights = np.ones(len(labels)) if groups is None else 1 / np.bincount(groups)[groups]
        sizes = _both(withheld, weights).round().astype(int)
        return Pairs(errors=np.minimum(_both(wrong, weights), sizes).tolist(), sizes=sizes.tolist())

    def refusal(self, plan: SettledPlan, topic: Topic) -> str | None:
        return unless_misclassification(topic)

    def bound(self, ensemble: Ensemble, tally: Tally, delta: float) -> float:
        if tally.topic != OVERALL:  # pairs are only counted over all rows
            return twice(ensemble, tally, delta)
        pairs, orders = self.own(ensemble), np.where(_is_diagonal(ensemble), 1, 2)
        errors, sizes = np.repeat(pairs.errors, orders), np.repeat(pairs.sizes, orders)
        tried, grouped = ensemble.tried**2, ensemble.plan.grouped
        return ratio(gibbs_bound(errors, sizes, tried, delta=delta, grouped=grouped).bound, 0.25)

    def misfits(self, ensemble: Ensemble, domain: Domain) -> Iterator[str]:
        pairs, diagonal = self.own(ensemble), _is_diagonal(ensemble)
        alone = ensemble.evidence.members.of(ensemble.members)
        if not pairs.is_possible(len(diagonal), whole=not ensemble.plan.grouped):
            yield "The tandem route needs a possible count for every pair of selected members."
        elif not np.allclose(np.compress(diagonal, pairs.errors), alone.errors):
            yield "A member paired with itself does not have its own errors."


def _is_diagonal(ensemble: Ensemble) -> NDArray[np.bool_]:
    return np.equal(*np.triu_indices(len(ensemble.members)))


def _both(marks: NDArray, weights: NDArray) -> NDArray:
    """For each pair i ≤ j, the weight of the rows that both have marked."""
    total = np.zeros((len(marks), len(marks)))
    for start in range(0, len(weights), _BLOCK_ROWS):
        block = marks[:, start : start + _BLOCK_ROWS].astype(float)
        total += (block * weights[start : start + _BLOCK_ROWS]) @ block.T
    return total[np.triu_indices(len(marks))]
