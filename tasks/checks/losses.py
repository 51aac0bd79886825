"""The losses of models that exist, under each way of answering that a plan may certify.

The checks run before a column or a threshold is chosen. Mistakes that do not cluster for one
choice may well cluster for another, so all the likely choices are looked at.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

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
    wrong = np.column_stack([found for one in own for found in _mistakes(plan, table, one)])
    at_stake = Truth.of(table, plan.cost).costs[table.labels[: len(wrong)]]
    ranking = np.argsort([at_stake @ column for column in wrong.T], kind="stable")
    losses = [wrong[:, ranking[:_MOST_CHOICES]]]
    if isinstance(plan, ResolvedPlan) and plan.selected_count > 1:
        selected = ranking[: plan.selected_count]
        losses.append(wrong[:, selected].mean(axis=1, keepdims=True))
    if plan.cost is not None:
        losses += [columns * at_stake[:, None] for columns in losses]
    return np.hstack(losses, dtype=np.float64)


def _mistakes(plan: Recipe, table: Table, own: Predictions) -> Iterator[NDArray[np.bool_]]:
    """Yield a model's mistakes under the plan's rule, and under some that it may search."""
    labels = table.labels[own.rows]
    if own.scores is None:
        yield own.answers != labels
        return
    rule = Rule.of(plan, table.schema.classes)
    yield own.by(rule).answers != labels
    if plan.threshold == "auto":
        scores = own.scores[labels == rule.positive, rule.positive]
        scores = scores[~np.isnan(scores)]
        for threshold in np.quantile(scores, _SHARES_MISSED) if len(scores) else ():
            yield own.by(rule.model_copy(update={"threshold": threshold})).answers != labels
