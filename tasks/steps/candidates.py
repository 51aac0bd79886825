"""The learners of a plan that names none, by rules on the table's size and kinds of column."""

import math

from ...configs.learner import AUTO
from ...configs.plan import Plan
from ..table.schema import Schema

_MOST_BOOSTED_CLASSES = 30  # it grows 100 trees for each
_MOST_NEIGHBOUR_ROWS = 100_000
_LEAF_BUDGET = 160_000  # leaves × (classes + 8), which holds 50 trees to about 130 MB
_FEWEST_LEAVES_PER_CLASS = 10
_MOST_SVM_ROWS = 20_000
_MOST_SVM_WORK = _MOST_SVM_ROWS**2 * 100  # rows² × columns
_MOST_SVM_WEIGHTS = 1_000_000  # rows × classes
_COLUMNS_PER_TEXT = 10  # a guess, since counting categories would look at validation rows


def with_candidates(plan: Plan, schema: Schema, rows: int) -> tuple[Plan, list[str]]:
    """The plan with learners in place of `auto`, and a notice of any that were left out."""
    if AUTO not in plan.learner:
        return plan, []
    classes, columns = len(schema.classes), len(schema.features)
    width = columns + (_COLUMNS_PER_TEXT - 1) * len(schema.named("categorical"))
    leaves = 2 ** int(math.log2(_LEAF_BUDGET / (classes + 8)))
    is_boosted = classes <= _MOST_BOOSTED_CLASSES
    forest = "extra-trees" if rows <= leaves else f"extra-trees:max_leaf_nodes={leaves}"
    svm_is_quick = rows <= _MOST_SVM_ROWS and rows**2 * width <= _MOST_SVM_WORK
    suits = {
        "gradient-boosting": is_boosted,
        forest: leaves >= min(rows, _FEWEST_LEAVES_PER_CLASS * classes),
        "logistic": True,
    }
    if not plan.needs_scores:  # its scores are only margins
        suits[f"svm:gamma={2 / columns:.2g}"] = svm_is_quick and rows * classes <= _MOST_SVM_WEIGHTS
    if not is_boosted:
        suits["knn:k=5"] = rows <= _MOST_NEIGHBOUR_ROWS
    chosen = [name for name in suits if suits[name]]
    learners = (name for one in plan.learner for name in (chosen if one == AUTO else [one]))
    unsuited = ", ".join(name.partition(":")[0] for name in suits if not suits[name])
    notice = (
        f"Not tried, as unsuited to a table of this size: {unsuited}. --learner overrides that."
    )
    plan = plan.model_copy(update={"learner": tuple(dict.fromkeys(learners))})
    return plan, [notice] if unsuited else []
