"""The leaderboard of several columns of predictions, by their error or, with costs, their cost.

Its m bounds, each at δ/m, hold together, and so also for whichever model is picked. A model is
ruled out if another is shown to be better at δ/(m − 1). A truly best model has m − 1 chances to be
ruled out wrongly, so it stays with probability 1 − δ, whichever rival it was held against.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from ...bounds import gaffke_bound
from ...configs.measures import COST, OVERALL, Topic
from ...configs.plan import ResolvedPlan
from ...configs.record import Record
from ..data.domain import Domain
from ..predictions.counting import unit_means
from ..predictions.counts import GROUP_STEPS, Count, Counts
from ..predictions.held_out import HeldOut
from ..routes.ensemble import one_model_bound
from ..routes.member_evidence import MemberEvidence
from ..routes.selection import member_at
from .agenda import claim_delta
from .claim import Standing

_RIVALS = 5  # Only the best few can rule many out, and each one costs a pass over the rows.
_ROUNDING = 1e-9


class Duel(Record, frozen=True):
    """One model against the rival that came closest to being shown better."""

    rival: Count
    differences: tuple[tuple[int, Count], ...]
    """The rival's loss less its own, rounded up to steps of 1/840, and how many units had that."""


def has_leaderboard(plan: ResolvedPlan) -> bool:
    """Return whether the plan chooses among several columns of predictions."""
    return len(plan.predictions) > 1


def ranked_by(evidence: MemberEvidence) -> tuple[Topic, Counts]:
    """Return the topic that the models are ranked by, and every model's counts for it."""
    if evidence.member_costs is None:
        return OVERALL, evidence.members
    return Topic(measure=COST.name), evidence.member_costs


def duels_of(plan: ResolvedPlan, evidence: MemberEvidence, held_out: HeldOut) -> tuple[Duel, ...]:
    """Return each model's duel. Any choice of rival is valid, so it is made for power."""
    truth = held_out.truth
    rows = held_out.answers(member_at(plan, 0)).rows  # all the models have the same
    groups = None if truth.groups is None else truth.groups[rows]

    def losses_of(number: int) -> NDArray[np.float64]:
        return unit_means(held_out.costs(member_at(plan, number)), groups)

    best = np.argsort(ranked_by(evidence)[1].rates, kind="stable")[:_RIVALS]
    of_best = np.array([losses_of(number) for number in best])
    sums, squares = of_best.sum(axis=1), np.einsum("ij,ij->i", of_best, of_best)
    duels = []
    for number in range(len(plan.learner)):
        own = losses_of(number)
        lead = own.sum() - sums
        spread = np.sqrt(np.maximum(own @ own + squares - 2 * (of_best @ own), _ROUNDING))
        closest = int(np.argmax(np.where(best == number, -np.inf, lead / spread)))
        steps = np.ceil((of_best[closest] - own) * GROUP_STEPS - _ROUNDING).astype(np.intp)
        counts = np.bincount(steps + GROUP_STEPS)
        found = np.flatnonzero(counts)
        differences = zip((found - GROUP_STEPS).tolist(), counts[found].tolist(), strict=True)
        duels.append(Duel(rival=int(best[closest]), differences=tuple(differences)))
    return tuple(duels)


def leaderboard(
    plan: ResolvedPlan, evidence: MemberEvidence, duels: Sequence[Duel], domain: Domain
) -> tuple[Standing, ...]:
    """Return each model's standing, from the best estimate to the worst."""
    topic, counts = ranked_by(evidence)
    top = domain.highest_cost(plan.cost)
    delta, models = claim_delta(plan), len(plan.learner)
    rates = counts.rates
    return tuple(
        Standing(
            name=plan.predictions[number],
            estimate=topic.kind.estimate(float(rates[number]), top),
            bound=topic.kind.bound(
                one_model_bound(topic, counts.of([number]), delta * (1 / models)), top
            ),
            may_be_best=not _is_beaten(duels[number], delta / (models - 1)),
        )
        for number in np.argsort(rates, kind="stable").tolist()
    )


def duel_misfits(
    plan: ResolvedPlan, evidence: MemberEvidence, duels: Sequence[Duel]
) -> Iterator[str]:
    """Yield a sentence if the duels cannot have come from the models' own counts."""
    counts = ranked_by(evidence)[1]
    rates = counts.rates

    def is_possible(number: int, duel: Duel) -> bool:
        units = sum(count for _, count in duel.differences)
        if duel.rival == number or duel.rival >= len(rates) or units != counts.sizes[number]:
            return False
        mean = sum(step * count for step, count in duel.differences) / (units * GROUP_STEPS)
        rounded_up_by = mean - (rates[duel.rival] - rates[number])
        is_in_range = all(abs(step) <= GROUP_STEPS for step, _ in duel.differences)
        return is_in_range and -_ROUNDING <= rounded_up_by <= 1 / GROUP_STEPS + _ROUNDING

    expected = len(plan.learner) if has_leaderboard(plan) else 0
    if len(duels) != expected or not all(is_possible(*pair) for pair in enumerate(duels)):
        yield "The leaderboard's comparisons do not fit the models' own counts."


def _is_beaten(duel: Duel, delta: float) -> bool:
    steps, counts = np.array(duel.differences).T
    return gaffke_bound(steps / GROUP_STEPS, counts, delta=delta) < -_ROUNDING
