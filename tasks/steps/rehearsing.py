"""Settle a single model's learner on its training rows, and then its rule."""

import numpy as np

from ...configs.plan import SettledPlan
from ..claims.agenda import requirements
from ..claims.rule_search import list_rules, passes_in_a_row
from ..measures.counting import Predictions, count
from ..measures.domain import Domain
from ..measures.measure import MEASURES, Topic
from ..routes.single import Choice
from ..sampling.rehearsal import FOLDS, RehearsalSplits
from ..training.trainer import Trainer, Workshop

_ONE_FOLD_IS_ENOUGH = 20_000  # training rows


def rehearse(plan: SettledPlan, trainer: Trainer, workshop: Workshop) -> SettledPlan:
    """The plan with its one learner. The trainer is given the chosen rule, and the evidence."""
    fixed, learners = trainer.rule, plan.raced_learners or plan.learner
    domain = trainer.table.domain
    folds = _folds(learners, trainer, workshop) if len(learners) > 1 or plan.searched else {}
    losses = {
        name: _loss(plan, trainer, domain, own) for name, own in folds.items() if plan.race_by
    }
    winner = min(learners, key=lambda name: losses.get(name, 0))
    rules, passed = (fixed,), 1
    if plan.searched:
        trainer.train([(winner, 0)], "Train the model")
        validation, limits = trainer.own_answers(winner, 0), requirements(plan, domain)
        rehearsal = Predictions(*map(np.concatenate, zip(*folds[winner], strict=True)))
        rules = list_rules(plan, fixed, limits, trainer.truth, rehearsal, _foreseen_rows(trainer))
        passed = passes_in_a_row(plan, limits, rules, trainer.truth, validation)
    trainer.choice = Choice(rehearsal=losses, rules=rules, passed=passed)
    trainer.rule = trainer.choice.rule
    return plan.model_copy(update={"learner": (winner,)})


def _foreseen_rows(trainer: Trainer) -> int:
    """How many rows will validate. With groups, their true number would tell on those groups."""
    is_training, training_rows = trainer.splits.copies(0) > 0, (trainer.withheld(0)[0] > 0).sum()
    return round(training_rows * (~is_training).sum() / is_training.sum())


def _folds(
    learners: tuple[str, ...], outer: Trainer, workshop: Workshop
) -> dict[str, list[Predictions]]:
    """Each learner's answers on training rows that it was not trained on, and on no others."""
    is_training = outer.withheld(0)[0] > 0
    folds = range(FOLDS if is_training.sum() < _ONE_FOLD_IS_ENOUGH else 1)
    inner = Trainer(workshop, learners, RehearsalSplits(**outer.splits.model_dump()))
    inner.train([(name, fold) for fold in folds for name in learners], "Rehearse on training rows")

    def within_training(learner: str, fold: int) -> Predictions:
        own = inner.own_answers(learner, fold)
        kept = is_training[own.rows]
        return Predictions(
            own.rows[kept], own.answers[kept], None if own.scores is None else own.scores[kept]
        )

    return {name: [within_training(name, fold) for fold in folds] for name in learners}


def _loss(plan: SettledPlan, trainer: Trainer, domain: Domain, folds: list[Predictions]) -> float:
    measure = MEASURES[str(plan.race_by)]
    labels = [None]
    if measure.needs_class:
        named = domain.classes if plan.positive is None else [plan.positive]
        labels = [domain.classes.index(name) for name in named]
    topics = [Topic(measure=measure.name, label=label) for label in labels]
    ruled = (own._replace(answers=trainer.rule.answers(own.answers, own.scores)) for own in folds)
    return float(np.mean([one.rates for one in count(topics, trainer.truth, ruled)]))
