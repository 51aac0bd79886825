"""Find a threshold that meets the requirements, by the fixed-sequence test.

Only `passes_in_a_row` bears on validity. The list is made from training rows alone, so a poor one
can cost a useful rule but cannot make a false certificate.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from ...configs.measures import COST, ERROR, F1, OVERALL, PRECISION, RECALL, Topic
from ...configs.plan import ResolvedPlan
from ..models.rule import Rule
from ..predictions.counting import Predictions, Truth, count
from ..routes.ensemble import one_model_bound
from .agenda import claim_delta
from .conclude import meets

_COARSE, _MOST_RULES = 200, 100
_SAME_SCORE = 1e-9  # a smaller relative difference is rounding
_SURE, _HOPELESS = 6.0, -3.0  # standard errors between a rehearsal's loss and its limit


def passes_in_a_row(
    plan: ResolvedPlan,
    limits: Mapping[Topic, float],
    rules: Sequence[Rule],
    truth: Truth,
    validation: Predictions,
) -> int:
    """Return how many rules pass before one fails.

    With chance 1 − δ, all of those meet every limit. If one of them does not, then neither does the
    first such in the list. That rule was fixed in advance, and passed a test that it passes with
    chance at most δ.
    """
    top, delta = float(truth.costs.max()), claim_delta(plan)
    for place, rule in enumerate(rules):
        tallies = count(list(limits), truth, [validation.by(rule)])
        for (topic, limit), counts in zip(limits.items(), tallies, strict=True):
            if not meets(
                topic, topic.kind.bound(one_model_bound(topic, counts, delta), top), limit
            ):
                return place
    return len(rules)


def list_rules(
    plan: ResolvedPlan,
    fixed: Rule,
    limits: Mapping[Topic, float],
    truth: Truth,
    rehearsal: Predictions,
    validation_rows: int,
) -> tuple[Rule, ...]:
    """Return rules with values of the plan's open setting, from the surest to the most useful."""
    assert rehearsal.scores is not None and plan.searched
    scores = np.nan_to_num(rehearsal.scores)
    seen = scores.max(axis=1) if plan.searched == "abstain" else scores[:, fixed.positive]

    levels = np.unique(seen)
    levels = levels[np.diff(levels, prepend=-1) > _SAME_SCORE * levels]

    def between(start: float, end: float, most: int) -> list[Rule]:
        inside = seen[(min(start, end) <= seen) & (seen <= max(start, end))]
        shares = np.linspace(0, 1, most)[1:-1]
        steps = np.quantile(inside, shares, method="higher") if len(inside) else []
        cuts = {start, end, *(_cut_under(step, levels) for step in steps)}
        values = sorted(cuts, reverse=start > end)
        return [fixed.model_copy(update={str(plan.searched): value}) for value in values]

    coarse = between(0.0, _cut_under(seen.max(), levels), _COARSE)
    goal = _most_useful(plan, fixed, limits, truth, [rehearsal.by(rule) for rule in coarse])
    sureness = np.full(len(coarse), _SURE)
    for topic, limit in limits.items():
        margins = _margins(topic, limit, truth, coarse, rehearsal, validation_rows)
        sureness = np.minimum(sureness, margins)
    start = min(np.flatnonzero(sureness == sureness.max()).tolist(), key=lambda at: abs(at - goal))
    way = np.linspace(start, goal, abs(goal - start) + 1).astype(int)
    end = next((at for at in way if sureness[at] < _HOPELESS), goal)
    return tuple(between(*(getattr(coarse[at], plan.searched) for at in (start, end)), _MOST_RULES))  # pyright: ignore[reportCallIssue]


def _cut_under(score: float, levels: NDArray) -> float:
    """Return a short decimal between this score and the next lower one.

    On a tied score itself, rounding would decide the answer for all the rows that have it.
    """
    place = np.searchsorted(levels, score, "right") - 1
    if not place:
        return 0.0
    middle = levels[place - 1 : place + 1].mean()
    gap = levels[place] - levels[place - 1]
    decimals = (float(f"{middle:.{digits}g}") for digits in range(4, 18))
    return next(decimal for decimal in decimals if abs(decimal - middle) <= gap / 4)


def _margins(
    topic: Topic, limit: float, truth: Truth, rules: list[Rule], rehearsal: Predictions, rows: int
) -> NDArray:
    """Estimate by how many standard errors each rule will meet the limit on so many rows."""
    (counts,) = count([topic], truth, (rehearsal.by(rule) for rule in rules))
    allowed = topic.kind.loss_at(limit, truth.costs.max())
    rates, sizes = (np.reshape(own, (len(rules), -1)) for own in (counts.rates, counts.sizes))
    effective = np.maximum(sizes.min(axis=1), 1) * rows / (rows + len(rehearsal.rows))
    return (allowed - rates.mean(axis=1)) * np.sqrt(effective / max(allowed * (1 - allowed), 1e-4))


def _most_useful(
    plan: ResolvedPlan,
    fixed: Rule,
    limits: Mapping[Topic, float],
    truth: Truth,
    each: list[Predictions],
) -> int:
    """Return the place, among rising values, that the list should head for."""
    if plan.searched == "abstain":  # answer as many as the limits allow, or err as seldom
        return 0 if any(topic.kind.model_decides_base for topic in limits) else len(each) - 1
    # A higher threshold lowers the positive class's recall, and the other classes' precision.
    capping = {
        (topic.kind is RECALL or topic.kind is ERROR) == (topic.label == fixed.positive)
        for topic in limits
        if topic.kind in (RECALL, PRECISION, ERROR) and topic.label is not None
    }
    if plan.cost is not None:
        aim = Topic(measure=COST.name)
    elif len(capping) == 1:
        return len(each) - 1 if True in capping else 0
    elif capping:
        aim = Topic(measure=F1.name, label=fixed.positive)
    else:
        aim = next((topic for topic in limits if not topic.kind.ranks), OVERALL)
    (counts,) = count([aim.model_copy(update={"slice": None})], truth, each)
    return int(counts.rates.reshape(len(each), -1).mean(axis=1).argmin())
