"""The losses of models that exist, under each way of answering that a plan may certify.

The checks run before a column or a threshold is chosen. Mistakes that do not cluster for one
choice may well cluster for another, so all the likely choices are looked at.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from ...configs.measures import Outcomes
from ...configs.plan import Recipe, ResolvedPlan
from ..data.table import Table
from ..models.rule import Rule
from ..predictions.counting import Predictions, Truth
from ..predictions.held_out import HeldOut, Member

_MOST_CHOICES = 50
_SHARES_MISSED = (0.1, 0.5)  # of the positive rows, by the thresholds that stand for a search


def losses_of_choices(plan: Recipe, table: Table, held_out: HeldOut) -> NDArray[np.float64]:
    """Return a row for each of the table's first rows, and a column for each choice.

    The choices are the best models under each likely rule, and any ensemble of the best. If the
    plan has costs, each choice has a second column, with its costs.
    """
    own = (held_out.own_answers(Member(learner, 0)) for learner in plan.learner)
    answers = [found for one in own for found in _answers(plan, table, one)]
    truth, labels = Truth.of(table, plan.cost), table.labels[: len(answers[0])]
    ranking = np.argsort(
        [truth.cost_of(Outcomes(labels, one)).sum() for one in answers], kind="stable"
    )
    kinds = [lambda one: one != labels]
    if plan.cost is not None:
        kinds.append(lambda one: truth.cost_of(Outcomes(labels, one)))
    selected = ranking[: plan.selected_count] if isinstance(plan, ResolvedPlan) else ranking[:1]
    losses = []
    for loss_of in kinds:
        losses += [loss_of(answers[place]) for place in ranking[:_MOST_CHOICES]]
        if len(selected) > 1:
            losses.append(sum(loss_of(answers[place]) for place in selected) / len(selected))
    return np.column_stack(losses).astype(np.float64)


def _answers(plan: Recipe, table: Table, own: Predictions) -> Iterator[NDArray]:
    """Yield a model's answers under the plan's rule, and under some that it may search."""
    labels = table.labels[own.rows]
    if own.scores is None:
        yield own.answers
        return
    rule = Rule.of(plan, table.schema.classes)
    yield own.by(rule, {}).answers
    if plan.threshold == "auto":
        scores = own.scores[labels == rule.positive, rule.positive]
        scores = scores[~np.isnan(scores)]
        for threshold in np.quantile(scores, _SHARES_MISSED) if len(scores) else ():
            yield own.by(rule.model_copy(update={"threshold": threshold}), {}).answers
