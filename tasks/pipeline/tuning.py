"""Choose a single model's learner, and then its rule, by rehearsing on its training rows."""

import numpy as np

from ...configs.plan import ResolvedPlan
from ..claims.agenda import requirements
from ..claims.rule_search import list_rules, passes_in_a_row
from ..data.domain import Domain
from ..models.rule import RuleChoice
from ..predictions.counting import Predictions
from ..predictions.held_out import HeldOut, Member
from ..producers.producer import Workshop
from ..routes.member_evidence import Race
from ..splits.splits import FOLDS, Peeks, Splits
from .race import heats_for, run_race

_ONE_FOLD_IS_ENOUGH = 20_000  # training rows


def tune(
    plan: ResolvedPlan, workshop: Workshop, held_out: HeldOut, domain: Domain
) -> tuple[ResolvedPlan, Race | None]:
    """Return the plan with its one learner, and any race. `held_out` is given the chosen rule."""
    drawn = held_out.splits
    learners = list(plan.raced_learners or plan.learner)
    assert drawn is not None
    folds = Peeks(**dict(drawn.of_units), rehearsal=True)
    rehearsal, race = workshop.held_out(folds), None
    if len(learners) > 1:
        heats = heats_for(folds, FOLDS, len(learners))
        race = run_race(plan, learners, heats, workshop, rehearsal, domain)
    winner = race.winner if race else learners[0]
    if plan.searched:
        training_rows = int(np.count_nonzero(drawn.copies(0)))
        fold_count = FOLDS if training_rows < _ONE_FOLD_IS_ENOUGH else 1
        members = [Member(winner, fold) for fold in range(fold_count)]
        workshop.make(folds, members, "Rehearse on training rows")
        by_fold = map(rehearsal.own_answers, members)
        rehearsed = Predictions(*map(np.concatenate, zip(*by_fold, strict=True)))

        truth, limits = held_out.truth, requirements(plan, domain)
        foreseen = _foreseen_rows(drawn.of_units, training_rows)
        rules = list_rules(plan, held_out.choice.rule, limits, truth, rehearsed, foreseen)

        # Only now are the validation rows looked at.
        model = Member(winner, 0)
        workshop.make(drawn.of_units, [model], "Train the model")
        passed = passes_in_a_row(plan, limits, rules, truth, held_out.own_answers(model))
        held_out.answer_by(RuleChoice(rules=rules, passed=passed))
    return plan.model_copy(update={"learner": (winner,)}), race


def _foreseen_rows(splits: Splits, training_rows: int) -> int:
    """Estimate how many rows will validate. With groups, the true number would tell on those."""
    is_training = splits.copies(0) > 0
    return round(training_rows * (~is_training).sum() / is_training.sum())
