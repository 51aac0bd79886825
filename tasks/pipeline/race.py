"""Choose a learner on cheap peeks: each round drops the worse half, and the next looks closer.

Rounds are budgeted by rows and fits, and never by the clock. A replay of a single model runs its
race again, so the numbers here are part of the bundle's format.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.special import betaincinv

from ...configs.learner import blended, is_blend
from ...configs.measures import AUC, COST, ERROR, MEASURES, Topic
from ...configs.plan import ResolvedPlan
from ..data.domain import Domain
from ..knn.conditions import only_neighbours
from ..knn.options import neighbour_options
from ..predictions.held_out import HeldOut, Member
from ..producers.producer import Workshop
from ..routes.member_evidence import Race, Round
from ..splits.schemes import scheme_of
from ..splits.splits import Peeks, Splits

_SAMPLED_SHARES = (1 / 16, 1 / 4)  # of the training units
_FEWEST_SAMPLED, _SAMPLED_SPLITS, _SAMPLED_ANSWERS = 1_500, 2, 4_000
_FIRST_ANSWERS, _LAST_ANSWERS, _MOST_SPLITS = 1_000, 8_000, 8
_FINALISTS = 2
_PEEKED_SHARE = 1 / 3  # of an ensemble's splits, where the race's fits cannot serve as members


@dataclass(frozen=True)
class Heat:
    """One round of a race: the first `count` of some splits, each training on so many units."""

    splits: Splits
    count: int
    trained: int


def heats_for(splits: Splits, available: int, learners: int) -> list[Heat]:
    """Return a race's rounds: samples of a large table, then ever more of the available splits."""
    copies = splits.copies(0)
    trained = np.count_nonzero(copies)
    validated = max(1, splits.withholds(0, copies).sum())
    heats = [
        Heat(Peeks(**splits.model_dump() | _sample(size)), min(available, _SAMPLED_SPLITS), size)
        for share in _SAMPLED_SHARES
        if (size := round(share * trained)) >= _FEWEST_SAMPLED
    ]
    first, last = (
        min(available, _MOST_SPLITS, math.ceil(answers / validated))
        for answers in (_FIRST_ANSWERS, _LAST_ANSWERS)
    )
    halvings = range(max(1, math.ceil(math.log2(learners)) - len(heats)))
    counts = sorted({max(first, math.ceil(last / 2**halving)) for halving in halvings})
    return heats + [Heat(splits, own, int(trained)) for own in counts]


def run_race(
    plan: ResolvedPlan,
    learners: Sequence[str],
    heats: list[Heat],
    workshop: Workshop,
    main: HeldOut,
    domain: Domain,
    standing: Callable[[str, float], float] = lambda learner, loss: loss,
) -> Race:
    """Return the race's record. Heats on `main`'s splits use it, so that members serve again.

    Learners are ranked by their `standing` at their loss, and the lowest is the best.
    """
    assert main.splits is not None
    by, left, rounds = _measure(plan), list(learners), []
    for place, heat in enumerate(heats, 1):
        is_sampled = heat.splits != main.splits.of_units
        # k-NN costs next to nothing, and loses the most from a sample.
        running = [learner for learner in left if not (is_sampled and neighbour_options(learner))]
        if len(set(running) - _parts_of_blends(running)) <= _FINALISTS and place < len(heats):
            continue
        held_out = workshop.held_out(heat.splits) if is_sampled else main
        members = [Member(learner, split) for split in range(heat.count) for learner in running]
        workshop.make(heat.splits, members, f"Race, round {len(rounds) + 1}")
        topics = _topics(plan, by, domain.classes)
        losses = {learner: _loss(held_out, topics, learner, heat.count) for learner in running}
        rounds.append(Round(trained=heat.trained, splits=heat.count, losses=losses))
        standings = {learner: standing(learner, loss) for learner, loss in losses.items()}
        ranked = sorted(running, key=standings.__getitem__)
        kept = ranked[: max(_FINALISTS, math.ceil(len(ranked) / 2))]
        dropped = set(ranked) - set(kept) - _parts_of_blends(kept)
        left = [learner for learner in left if learner not in dropped]
    winner = min(left, key=lambda learner: standing(learner, rounds[-1].losses[learner]))
    return Race(by=by, rounds=tuple(rounds), winner=winner)  # pyright: ignore[reportArgumentType]


def race_ensemble(
    points: Sequence[ResolvedPlan], workshop: Workshop, held_out: HeldOut, domain: Domain
) -> Race | None:
    """Race an ensemble's learners. Return None if every member is wanted, or no fit is saved."""
    plan, most = points[0], max(point.splits for point in points)
    keeps_one_of_several = all(
        point.select == "best-learner" and len(point.learner) > 1 for point in points
    )
    if not keeps_one_of_several or only_neighbours(plan) or not scheme_of(plan).trains:
        return None
    assert held_out.splits is not None
    splits = held_out.splits.of_units
    if plan.has_blend:
        # Members would fit each part twice: alone, and within the blend. Peeks fit it once.
        splits = Peeks(**dict(splits))
        held_out, most = workshop.held_out(splits), math.ceil(most * _PEEKED_SHARE)
    heats = heats_for(splits, most, len(plan.learner))
    if len(heats) == 1 and heats[0].count == most and not plan.has_blend:
        return None
    standing = partial(_foreseen_bound, plan, splits.withheld)
    return run_race(plan, plan.learner, heats, workshop, held_out, domain, standing)


def _foreseen_bound(plan: ResolvedPlan, size: int, learner: str, loss: float) -> float:
    """Return roughly the bound that this loss would get, once the learner's weight is paid for.

    A pooled bound is close to one model's at a level that is e times smaller.
    """
    level = plan.risk / plan.odds(learner) / math.e
    return float(betaincinv(loss * size + 0.5, (1 - loss) * size + 0.5, 1 - level))


def _parts_of_blends(learners: Sequence[str]) -> set[str]:
    """Return the learners that are fitted for these blends' sake, and so race on for nothing."""
    return {part for learner in learners if is_blend(learner) for part in blended(learner)}


def _sample(size: int) -> dict[str, Any]:
    return {"most_trained": size, "most_validated": max(size, _SAMPLED_ANSWERS)}


def _measure(plan: ResolvedPlan) -> str:
    """Return the measure that the race goes by.

    While the threshold is open, the best learner is the one that ranks the rows best.
    """
    if plan.threshold == "auto" or any(
        requirement.measure == AUC.name for requirement in plan.requirements
    ):
        return AUC.name
    return ERROR.name if plan.cost is None else COST.name


def _topics(plan: ResolvedPlan, by: str, classes: list[str]) -> list[Topic]:
    labels = [None]
    if MEASURES[by].needs_class:
        labels = range(len(classes)) if plan.positive is None else [classes.index(plan.positive)]
    return [Topic(measure=by, label=label) for label in labels]


def _loss(held_out: HeldOut, topics: list[Topic], learner: str, splits: int) -> float:
    members = [Member(learner, split) for split in range(splits)]
    return float(np.mean([counts.rates for counts in held_out.count(topics, members)]))
