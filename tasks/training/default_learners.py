"""The learners of a plan that names none, by rules on the table's size and kinds of column.

None of them stores training rows.
"""

import math

from ...configs.learner import AUTO, LearnerSpec, blend_of, family_of
from ...configs.plan import Plan
from ..data.schema import Schema

_MOST_SMALL_ROWS = 2_000  # up to here, the margin is wider than the gaps between good learners
_MOST_BOOSTED_CLASSES = 30  # it grows 100 trees for each
_LEAF_BUDGET = 160_000  # leaves × (classes + 8), which holds 50 trees to about 130 MB
_FEWEST_LEAVES_PER_CLASS = 10
_MOST_FOURIER_ROWS = 20_000  # beyond that, boosting is quicker and mostly as good
_MOST_FOURIER_ROWS_UNBOOSTED = 100_000
_MOST_FOURIER_COLUMNS = 1_000  # each has a weight for every feature of every member
_ROWS_FOR_MORE_FEATURES = 10_000  # on fewer rows, or two classes, more features only take longer
_COLUMNS_PER_CATEGORY = 10  # a guess, since counting categories would look at validation rows
_LOGISTIC_FOR_TEXT = "logistic:C=10"  # TF-IDF's values are small, so the usual penalty underfits
_MOST_LOGISTIC_TEXT_CLASSES = 30  # beyond that, it takes several times as long as the SVM


def with_candidates(plan: Plan, schema: Schema, rows: int) -> tuple[Plan, list[str]]:
    """Return the plan with learners in place of `auto`, and a notice of any that were left out."""
    if AUTO not in plan.learner:
        return plan, []
    suits = _suitability(schema, rows, needs_scores=plan.needs_scores)
    if schema.free_text:
        suits = _with_text(suits, schema, needs_scores=plan.needs_scores)
    chosen = [name for name in suits if suits[name]]
    if _wants_a_blend(plan, schema):
        chosen = _with_blend(chosen, rows)
    learners = (
        name for learner in plan.learner for name in (chosen if learner == AUTO else [learner])
    )
    unsuited = ", ".join(name.partition(":")[0] for name in suits if not suits[name])
    notice = (
        f"Not tried, as unsuited to a table of this size: {unsuited}. --learner overrides that."
    )
    plan = plan.model_copy(update={"learner": tuple(dict.fromkeys(learners))})
    return plan, [notice] if unsuited else []


def _wants_a_blend(plan: Plan, schema: Schema) -> bool:
    """Return whether the plan leaves it to us to find one good learner for plain answers.

    A sweep or a selected fraction would train the blend beside its parts, and a walk in time once
    for each period. Other routes and schemes want many members. Scores and free text have learners
    of their own.
    """
    keeps_the_best = plan.learner == (AUTO,) and plan.select == "best-learner" and not plan.sweep
    has_own_route = plan.route or plan.scheme or plan.unlabeled or plan.transductive
    is_special = plan.time or plan.needs_scores or schema.free_text
    return keeps_the_best and not has_own_route and not is_special


def _with_blend(learners: list[str], rows: int) -> list[str]:
    """Return the learners and their blend: of the simple ones on a small table, else the flexible.

    The blend has half of the prior, so this also decides which learners are cheap to choose.
    """
    is_small = rows <= _MOST_SMALL_ROWS
    left_out = {"gradient-boosting" if is_small else "logistic"}
    if "fourier" in map(family_of, learners):  # It has extra trees of its own.
        left_out.add("extra-trees")
        if is_small:  # One candidate fewer leaves more of the prior to the others.
            learners = [name for name in learners if family_of(name) != "extra-trees"]
    parts = [name for name in learners if family_of(name) not in left_out]
    return [*learners, blend_of(parts)] if len(parts) > 1 else learners


def _with_text(usual: dict[str, bool], schema: Schema, *, needs_scores: bool) -> dict[str, bool]:
    """Return the linear learners, which read every word, and the usual ones for other columns."""
    # The SVM's margins are no probabilities, so a claim on scores does without it.
    suits = {} if needs_scores else {"linear-svm": True}
    suits[_LOGISTIC_FOR_TEXT] = needs_scores or len(schema.classes) <= _MOST_LOGISTIC_TEXT_CLASSES
    if schema.features == schema.free_text:
        return suits
    # With every word of an idle comment to overfit, it would do worse than with no text at all.
    few_words = {"logistic": "logistic:prepare=keywords"}
    return suits | {few_words.get(name, name): own for name, own in usual.items()}


def _suitability(schema: Schema, rows: int, *, needs_scores: bool) -> dict[str, bool]:
    """Return each default learner, with its options, and whether it suits a table of this size."""
    classes = len(schema.classes)
    width = len(schema.features) + (_COLUMNS_PER_CATEGORY - 1) * len(schema.named("categorical"))
    leaves = 2 ** int(math.log2(_LEAF_BUDGET / (classes + 8)))
    leaf_cap = {} if rows <= leaves else {"max_leaf_nodes": leaves}
    is_boosted = classes <= _MOST_BOOSTED_CLASSES
    has_room_for_trees = leaves >= min(rows, _FEWEST_LEAVES_PER_CLASS * classes)
    suits = {
        "gradient-boosting": is_boosted,
        str(LearnerSpec("extra-trees", leaf_cap)): has_room_for_trees,
        "logistic": True,
    }
    # Its scores are not fitted as probabilities, so a claim on scores has it only as a stand-in.
    if not (needs_scores and is_boosted):
        trees = leaf_cap if has_room_for_trees else {"n_estimators": 0}
        needs_more = rows >= _ROWS_FOR_MORE_FEATURES and classes > 2
        features = {"n_components": 3_000} if needs_more else {}
        fourier = str(LearnerSpec("fourier", trees | features))
        most_rows = _MOST_FOURIER_ROWS if is_boosted else _MOST_FOURIER_ROWS_UNBOOSTED
        suits[fourier] = rows <= most_rows and width <= _MOST_FOURIER_COLUMNS
    return suits
