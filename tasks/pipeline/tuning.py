"""Choose a single model's learner, and then its rule, by rehearsing on its training rows."""

import numpy as np

from ...configs.plan import ResolvedPlan
from ..claims.agenda import allowed_losses
from ..claims.rule_list import list_rules
from ..claims.rule_search import passes_by_period, passes_in_a_row
from ..data.domain import Domain
from ..models.rule import Rule, RuleChoice
from ..predictions.counting import Predictions
from ..predictions.held_out import HeldOut, Member
from ..producers.producer import Workshop
from ..routes.member_evidence import Race
from ..routes.period_series import rules_that_will_pass
from ..splits.splits import FOLDS, Splits
from ..splits.walk import Walk
from .race import heats_for, run_race

_ONE_FOLD_IS_ENOUGH = 20_000  # training rows
_ROOM_FOR_DRIFT = 4  # The surest rule must pass in nearly every period, however the data change.


def tune(
    plan: ResolvedPlan, workshop: Workshop, held_out: HeldOut, domain: Domain
) -> tuple[ResolvedPlan, Race | None]:
    """Return the plan with its one learner, and any race. `held_out` is given the chosen rule."""
    drawn = held_out.splits
    learners = list(plan.raced_learners or plan.learner)
    assert drawn is not None
    folds = drawn.of_units.training_folds()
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

        foreseen = _foreseen_rows(drawn.of_units, training_rows)
        rules = list_rules(plan, domain, held_out.choice.rule, held_out.truth, rehearsed, foreseen)

        # Only now are the validation rows looked at.
        models = [Member(winner, split) for split in range(plan.splits)]
        workshop.make(drawn.of_units, models, "Train the model")
        held_out.answer_by(_tested(plan, rules, held_out, models, domain))
    return plan.model_copy(update={"learner": (winner,)}), race


def _tested(
    plan: ResolvedPlan,
    rules: tuple[Rule, ...],
    held_out: HeldOut,
    models: list[Member],
    domain: Domain,
) -> RuleChoice:
    truth, answers = held_out.truth, list(map(held_out.own_answers, models))
    if not plan.is_of_next_period:
        passed = passes_in_a_row(plan, domain, rules, truth, answers[0])
        return RuleChoice(rules=rules, passed=passed)
    if len(rules) == 1 or not (allowed := allowed_losses(plan, domain)):
        return RuleChoice(rules=rules[-1:], passed=1)  # the earlier rows have settled it
    by_period = passes_by_period(allowed, rules, truth, answers)
    passed = rules_that_will_pass(by_period, plan.risk)
    return RuleChoice(rules=rules, passed=passed, by_period=by_period)


def _foreseen_rows(splits: Splits, training_rows: int) -> int:
    """Estimate how many rows will validate. With groups, the true number would tell on those."""
    if isinstance(splits, Walk):
        return max(1, min(step.rows for step in splits.steps) // _ROOM_FOR_DRIFT)
    is_training = splits.copies(0) > 0
    return round(training_rows * (~is_training).sum() / is_training.sum())
