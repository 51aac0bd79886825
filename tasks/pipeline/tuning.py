"""Settle a single model's learner on its training rows, and then its rule."""

import numpy as np

from ...configs.plan import SettledPlan
from ..claims.agenda import requirements
from ..claims.rule_search import list_rules, passes_in_a_row
from ..predictions.counting import Predictions
from ..producers.training import Trainer
from ..routes.one_model import Choice
from ..splits.splits import FOLDS, Peeks
from .race import heats_for, run_race
from .validating import Validated

_ONE_FOLD_IS_ENOUGH = 20_000  # training rows


def rehearse(plan: SettledPlan, validated: Validated) -> SettledPlan:
    """The plan with its one learner. `validated` is given the race, the rule and their evidence."""
    trainer, learners = validated.trainer, plan.raced_learners or plan.learner
    inner = Trainer(trainer.workshop, learners, Peeks(**dict(trainer.splits), rehearsal=True))
    winner, rules, passed = learners[0], (trainer.rule,), 1
    if len(learners) > 1:
        heats = heats_for(inner.splits, FOLDS, len(learners))
        validated.race = run_race(plan, learners, heats, inner)
        winner = validated.race.winner
    if plan.searched:
        rehearsal, limits = (
            _rehearsal(winner, inner, trainer),
            requirements(plan, trainer.table.domain),
        )
        trainer.train([(winner, 0)], "Train the model")
        rules = list_rules(
            plan, trainer.rule, limits, trainer.truth, rehearsal, _foreseen_rows(trainer)
        )
        passed = passes_in_a_row(plan, limits, rules, trainer.truth, trainer.own_answers(winner, 0))
    trainer.choice = Choice(rules=rules, passed=passed)
    trainer.rule = trainer.choice.rule
    return plan.model_copy(update={"learner": (winner,)})


def _foreseen_rows(trainer: Trainer) -> int:
    """How many rows will validate. With groups, their true number would tell on those groups."""
    is_training = trainer.splits.copies(0) > 0
    return round(_training_rows(trainer) * (~is_training).sum() / is_training.sum())


def _training_rows(trainer: Trainer) -> int:
    return int(np.count_nonzero(trainer.withheld(0)[0]))


def _rehearsal(learner: str, inner: Trainer, outer: Trainer) -> Predictions:
    """The learner's answers on training rows that it was not trained on, and on no others."""
    folds = range(FOLDS if _training_rows(outer) < _ONE_FOLD_IS_ENOUGH else 1)
    inner.train([(learner, fold) for fold in folds], "Rehearse on training rows")
    answers = (inner.own_answers(learner, fold) for fold in folds)
    return Predictions(*map(np.concatenate, zip(*answers, strict=True)))
