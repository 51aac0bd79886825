"""The routes to a majority vote that need no further rows."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from ...bounds import gibbs_bound
from ...configs.limits import MAX_TANDEM_MEMBERS
from ...configs.measures import OVERALL, Topic
from ...configs.plan import ResolvedPlan
from ..data.domain import Domain
from ..predictions.counts import Counts
from ..predictions.held_out import HeldOut
from ..splits.schemes import scheme_of
from .ensemble import Ensemble, ratio
from .member_evidence import Tally
from .route import OwnEvidence, Route, own_bound_objections, unless_misclassification
from .selection import VOTE, member_at

_BLOCK_ROWS = 20_000


class FirstOrder(Route):
    """A wrong plurality has half of the members wrong or more, so it errs at most twice as much."""

    name = "first-order"
    subject = VOTE
    split_count_is_free = True

    def refusal(self, plan: ResolvedPlan, topic: Topic) -> str | None:
        return unless_misclassification(topic)

    def bound(self, ensemble: Ensemble, tally: Tally, delta: float) -> float:
        return twice(ensemble, tally, delta)


def twice(ensemble: Ensemble, tally: Tally, delta: float) -> float:
    """Return b such that P(the vote's error on the tally's base > b) ≤ delta."""
    return ratio(ensemble.bound(tally, delta), 0.5)


class PairCounts(OwnEvidence[Counts]):
    """For each pair i ≤ j of selected members, the rows that both withheld and both got wrong."""

    key = "pairs"
    takes_all_members = True

    def gather(self, plan: ResolvedPlan, selected: Sequence[int], held_out: HeldOut) -> Counts:
        truth = held_out.truth
        withheld, wrong = np.zeros((2, len(selected), len(truth.labels)), bool)
        for place, number in enumerate(selected):
            rows, answers, _ = held_out.answers(member_at(plan, number))
            withheld[place, rows] = True
            wrong[place, rows] = answers != truth.labels[rows]
        sizes = _marked_by_both(withheld, truth.weights).round().astype(int)
        errors = np.minimum(_marked_by_both(wrong, truth.weights), sizes)
        return Counts(errors=errors.tolist(), sizes=sizes.tolist())

    def misfits(self, ensemble: Ensemble, domain: Domain) -> Iterator[str]:
        pairs = self.read(ensemble.evidence)
        diagonal = _is_diagonal(ensemble)
        alone = ensemble.evidence.members.of(ensemble.members)
        if not pairs.is_possible(len(diagonal), whole=not ensemble.plan.grouped):
            yield "The tandem route needs a possible count for every pair of selected members."
        elif not np.allclose(np.compress(diagonal, pairs.errors), alone.errors):
            yield "A member paired with itself does not have its own errors."


_PAIRS = PairCounts()


class Tandem(Route):
    """A vote errs at most four times as often as two independently drawn members both do.

    A pair is validated on the rows that both withheld, so the pooled bound applies to the m² pairs.
    """

    name = "tandem"
    subject = VOTE
    needs = _PAIRS

    def objections(self, plan: ResolvedPlan, units: int) -> Iterator[str]:
        if not scheme_of(plan).overlaps:
            yield "The tandem bound needs validation sets that overlap. Use --scheme bootstrap."
        if plan.selected_count > MAX_TANDEM_MEMBERS:
            yield f"The tandem bound takes at most {MAX_TANDEM_MEMBERS:,} members. Lower --splits."
        yield from own_bound_objections(plan)

    def refusal(self, plan: ResolvedPlan, topic: Topic) -> str | None:
        return unless_misclassification(topic)

    def bound(self, ensemble: Ensemble, tally: Tally, delta: float) -> float:
        if tally.topic != OVERALL:  # pairs are only counted over all rows
            return twice(ensemble, tally, delta)
        pairs = _PAIRS.read(ensemble.evidence)
        orders = np.where(_is_diagonal(ensemble), 1, 2)  # (i, j) stands for (j, i) too
        errors = np.repeat(pairs.errors, orders)
        sizes = np.repeat(pairs.sizes, orders)
        both_wrong = gibbs_bound(
            errors, sizes, ensemble.tried**2, delta=delta, grouped=ensemble.plan.grouped
        )
        return ratio(both_wrong.bound, 0.25)


def _is_diagonal(ensemble: Ensemble) -> NDArray[np.bool_]:
    return np.equal(*np.triu_indices(len(ensemble.members)))


def _marked_by_both(marks: NDArray, weights: NDArray) -> NDArray:
    """Return, for each pair i ≤ j, the weight of the rows that both have marked."""
    total = np.zeros((len(marks), len(marks)))
    for start in range(0, len(weights), _BLOCK_ROWS):
        block = marks[:, start : start + _BLOCK_ROWS].astype(float)
        total += (block * weights[start : start + _BLOCK_ROWS]) @ block.T
    return total[np.triu_indices(len(marks))]
