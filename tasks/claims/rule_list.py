"""List the rules that a search will test, from the surest to the most useful.

It goes by a rehearsal on training rows, and has no bearing on validity. A replay makes the list
again, so the numbers here are part of the bundle's format.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ...configs.measures import (
    COST,
    ERROR,
    F1,
    FALSE_ALARMS,
    FLAGGED,
    OVERALL,
    PRECISION,
    RECALL,
    Outcomes,
    Topic,
)
from ...configs.plan import ResolvedPlan
from ..data.domain import Domain
from ..models.rule import Rule
from ..predictions.counting import Predictions, Truth, count
from .agenda import requirements
from .combined import combination
from .pricing import Pricing

_COARSE, _MOST_RULES = 200, 100
_SAME_SCORE = 1e-9  # a smaller relative difference is rounding
_SURE, _HOPELESS = 6.0, -3.0  # standard errors between a rehearsal's loss and its limit
_ONE_STANDARD_ERROR = 0.16  # as a chance of failing


def list_rules(
    plan: ResolvedPlan,
    domain: Domain,
    fixed: Rule,
    truth: Truth,
    rehearsal: Predictions,
    validation_rows: int,
) -> tuple[Rule, ...]:
    """Return rules with values of the plan's open setting, from the surest to the most useful."""
    limits = requirements(plan, domain)
    whole = _Rehearsal(plan, domain, fixed, limits, truth, rehearsal, validation_rows)
    if plan.threshold_by is None:
        return tuple(whole.path())
    by = plan.threshold_by
    values, codes = truth.slices[by].values, truth.slices[by].codes[rehearsal.rows]
    is_inside = {values[code]: codes == code for code in np.unique(codes).tolist()}
    if evened := next((topic for topic in limits if _is_evened_by_thresholds(topic, by)), None):
        thresholds = _at_equal_rates(whole, evened, is_inside)
    else:
        thresholds = {
            value: _by_margin(whole.within((by, value), own)) for value, own in is_inside.items()
        }

    def rule_at(step: tuple[float, ...]) -> Rule:
        # A slice with no rehearsed row is treated as a new one will be. Otherwise the slices that
        # happen to validate would shape the model.
        median = float(np.median(step))
        each = dict.fromkeys(values, median) | dict(zip(thresholds, step, strict=True))
        return fixed.model_copy(update={"threshold": median, "by": by, "thresholds": each})

    return tuple(map(rule_at, dict.fromkeys(zip(*thresholds.values(), strict=True))))


def _by_margin(own: "_Rehearsal") -> list[float]:
    """Return one slice's threshold at each step of the list.

    Every slice gives up as much of its margin at each step, so that none holds the others back.
    """
    path = own.path()
    margins = np.minimum.accumulate(own.sureness(path))
    levels = np.linspace(_SURE, _HOPELESS, _MOST_RULES)
    furthest = np.maximum((margins[:, None] >= levels).sum(axis=0) - 1, 0)
    return [path[place].threshold or 0.0 for place in furthest.tolist()]


def _is_evened_by_thresholds(topic: Topic, by: str) -> bool:
    """Return whether it is a gap or a ratio of a rate that moves one way with the threshold."""
    return topic.slice == (by, None) and topic.kind.of_slices in (RECALL, FALSE_ALARMS, FLAGGED)


def _at_equal_rates(
    whole: "_Rehearsal", gap: Topic, is_inside: Mapping[str, NDArray[np.bool_]]
) -> dict[str, list[float]]:
    """Return each slice's threshold at each step, such that all have one rate of the gap's measure.

    With each score replaced by its rank within its slice, that is a search for one threshold.
    """
    answers, positive, measure = whole.answers, whole.fixed.positive, gap.kind.of_slices
    assert answers.scores is not None and measure is not None
    scores = np.nan_to_num(answers.scores[:, positive])
    is_counted = measure.base(
        Outcomes(whole.truth.labels[answers.rows], answers.answers), gap.label
    )
    ranks = np.zeros(len(scores))
    for inside in is_inside.values():
        in_base = np.sort(scores[inside & is_counted])
        ranks[inside] = np.searchsorted(in_base, scores[inside]) / max(len(in_base), 1)
    ranked = np.nan_to_num(answers.scores)
    ranked[:, positive] = ranks
    path = replace(whole, answers=answers._replace(scores=ranked)).path()

    def thresholds(inside: NDArray[np.bool_]) -> list[float]:
        levels, first = np.unique(scores[inside], return_index=True)
        places = np.searchsorted(ranks[inside][first], [rule.threshold or 0 for rule in path])
        return [_cut_under(levels.item(at), levels) if at < len(levels) else 1.0 for at in places]

    return {value: thresholds(inside) for value, inside in is_inside.items()}


@dataclass(frozen=True)
class _Rehearsal:
    """Answers on training rows, which foretell how each rule will fare on `validation_rows`."""

    plan: ResolvedPlan
    domain: Domain
    fixed: Rule
    limits: Mapping[Topic, float]
    truth: Truth
    answers: Predictions
    validation_rows: int

    def within(self, where: tuple[str, str], is_inside: NDArray[np.bool_]) -> "_Rehearsal":
        """Return the rehearsal of one slice, which aims for its own limits and the overall ones."""
        limits = {
            topic: limit
            for topic, limit in self.limits.items()
            if topic.slice in (None, where) and not topic.kind.of_slices
        }
        answers = Predictions(*(np.asarray(part)[is_inside] for part in self.answers))
        rows = max(1, round(self.validation_rows * is_inside.mean()))
        plan = self.plan
        if plan.prevalence is not None:  # The slice has its own mix, by the classes' rates in it.
            labels, classes = self.truth.labels[self.answers.rows], self.truth.classes
            inside, everywhere = (
                np.bincount(own, minlength=classes) + 0.5 for own in (labels[is_inside], labels)
            )
            shares = self.domain.mix(plan.prevalence) * inside / everywhere
            own_mix = dict(zip(self.domain.classes, (shares / shares.sum()).tolist(), strict=True))
            plan = plan.model_copy(update={"prevalence": own_mix})
        return replace(self, plan=plan, limits=limits, answers=answers, validation_rows=rows)

    def path(self) -> list[Rule]:
        """Return the rules from the surest one towards the most useful, as far as there is hope."""
        searched = str(self.plan.searched)
        assert self.answers.scores is not None
        scores = np.nan_to_num(self.answers.scores)
        seen = scores.max(axis=1) if searched == "abstain" else scores[:, self.fixed.positive]
        levels = np.unique(seen)
        levels = levels[np.diff(levels, prepend=-1) > _SAME_SCORE * levels]

        def between(start: float, end: float, most: int) -> list[Rule]:
            inside = seen[(min(start, end) <= seen) & (seen <= max(start, end))]
            shares = np.linspace(0, 1, most)[1:-1]
            steps = np.quantile(inside, shares, method="higher") if len(inside) else []
            cuts = {start, end, *(_cut_under(step, levels) for step in steps)}
            values = sorted(cuts, reverse=start > end)
            return [self.fixed.model_copy(update={searched: value}) for value in values]

        coarse = between(0.0, _cut_under(seen.max(), levels), _COARSE)
        goal, sureness = self._most_useful(coarse), self.sureness(coarse)
        surest = np.flatnonzero(sureness == sureness.max()).tolist()
        start = min(surest, key=lambda at: abs(at - goal))
        way = np.linspace(start, goal, abs(goal - start) + 1).astype(int)
        end = next((at for at in way if sureness[at] < _HOPELESS), goal)
        return between(
            getattr(coarse[start], searched), getattr(coarse[end], searched), _MOST_RULES
        )

    def sureness(self, rules: list[Rule]) -> NDArray:
        """Estimate by how many standard errors each rule will meet its hardest limit."""
        each = self._by(rules)
        margins = (self._margins(topic, limit, each) for topic, limit in self.limits.items())
        return np.min([np.full(len(rules), _SURE), *margins], axis=0)

    def _by(self, rules: list[Rule]) -> list[Predictions]:
        return [self.answers.by(rule, {}) for rule in rules]

    def _margins(self, topic: Topic, limit: float, each: list[Predictions]) -> NDArray:
        allowed, rows = topic.kind.loss_at(limit, self.truth.costs.max()), self.validation_rows
        if combination(topic, self.plan, self.domain):
            priced = Pricing.of_each(self.plan, self.domain, [topic], self.truth, each)
            losses = _known([own.estimate(topic) for own in priced])
            spreads = np.array([own.bound(topic, _ONE_STANDARD_ERROR) for own in priced]) - losses
            share = rows / (rows + len(self.answers.rows))
            return (allowed - losses) * np.sqrt(share) / np.maximum(spreads, 1e-9)
        (counts,) = count([topic], self.truth, each)
        rates, sizes = (np.reshape(own, (len(each), -1)) for own in (counts.rates, counts.sizes))
        effective = np.maximum(sizes.min(axis=1), 1) * rows / (rows + len(self.answers.rows))
        variance = max(allowed * (1 - allowed), 1e-4)
        return (allowed - rates.mean(axis=1)) * np.sqrt(effective / variance)

    def _most_useful(self, rules: list[Rule]) -> int:
        """Return the place, among rising values, that the list should head for."""
        limits, positive = self.limits, self.fixed.positive
        if self.plan.searched == "abstain":  # answer as many as the limits allow, or err as seldom
            return 0 if any(topic.kind.model_decides_base for topic in limits) else len(rules) - 1
        # A higher threshold lowers the positive class's recall, and the other classes' precision.
        capping = {
            (topic.kind in (RECALL, ERROR)) == (topic.label == positive)
            for topic in limits
            if topic.kind in (RECALL, PRECISION, ERROR, FLAGGED, FALSE_ALARMS)
            and topic.label is not None
        }
        if self.plan.cost is not None:
            aim = Topic(measure=COST.name)
        elif len(capping) == 1:
            return len(rules) - 1 if True in capping else 0
        elif capping:
            aim = Topic(measure=F1.name, label=positive)
        else:
            aims = (own for own in limits if not (own.kind.ranks or own.kind.of_slices))
            aim = next(aims, OVERALL).model_copy(update={"slice": None})
        each = self._by(rules)
        if combination(aim, self.plan, self.domain):
            priced = Pricing.of_each(self.plan, self.domain, [aim], self.truth, each)
            return int(_known([own.estimate(aim) for own in priced]).argmin())
        (counts,) = count([aim], self.truth, each)
        return int(counts.rates.reshape(len(rules), -1).mean(axis=1).argmin())


def _known(losses: list[float | None]) -> NDArray:
    """Return the losses, with the worst for any that is not known."""
    return np.array([1.0 if loss is None else loss for loss in losses])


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
