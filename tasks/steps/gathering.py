"""Select members, and collect the evidence that the plan's route needs about them."""

from collections.abc import Sequence

import numpy as np

from ...configs.plan import SettledPlan
from ..certificate.evidence import Counts, Disagreement, Evidence, Holdout
from ..certificate.locality import missed_most
from ..certificate.selection import drawn_member, leading_learner, learner_and_split, select
from ..sampling.splits import FULL, splits_sha256
from ..table.arranged import mean_over_units, per_row
from ..table.unlabeled import Unlabeled
from ..training.trainer import Trainer
from .validating import Scores, Tally, score

_BLOCK_ROWS = 20_000


def gather(
    plan: SettledPlan, trainer: Trainer, scores: Scores, unlabeled: Unlabeled | None
) -> Evidence:
    """The evidence for `plan`, whose splits are the first of those that were scored."""
    by_learner = [scores.errors[learner][: plan.splits] for learner in plan.learner]
    errors = np.stack(by_learner, axis=1).reshape(-1, scores.sizes.shape[1])
    sizes = np.repeat(scores.sizes[: plan.splits], len(plan.learner), axis=0)
    members = _counts(errors[:, 0], sizes[:, 0])
    selected = select(plan, members)
    chosen = [learner_and_split(plan, member) for member in selected]
    table = trainer.table
    return Evidence(
        units=table.units,
        class_units=Tally(table).units(np.arange(table.rows))[1:].tolist(),
        members=members,
        selected=selected,
        by_class=tuple(map(_counts, errors[selected, 1:].T, sizes[selected, 1:].T)),
        holdout=_holdout(plan, trainer, members, drawn_member(selected, table.seed)),
        splits_sha256=splits_sha256(scores.digests[: plan.splits]),
        missed_most=missed_most(plan, selected, trainer.splits, table.groups),
        disagreement=_disagreement(plan, trainer, selected, unlabeled) if unlabeled else None,
        pairs=_pairs(trainer, chosen) if plan.route == "tandem" else None,
    )


def _counts(errors: np.ndarray, sizes: np.ndarray) -> Counts:
    return Counts(errors=errors.tolist(), sizes=sizes.tolist())


def _holdout(plan: SettledPlan, trainer: Trainer, members: Counts, drawn: int) -> Holdout:
    if plan.scheme != "all-subsets":
        return Holdout(member=drawn, errors=members.errors[drawn], size=members.sizes[drawn])
    learner, split = learner_and_split(plan, drawn)
    one = score(trainer, [learner], [split])
    return Holdout(member=drawn, errors=one.errors[learner][0, 0], size=one.sizes[0, 0])


def _disagreement(
    plan: SettledPlan, trainer: Trainer, selected: Sequence[int], unlabeled: Unlabeled
) -> Disagreement:
    rows = np.arange(unlabeled.rows)
    votes = np.zeros((unlabeled.rows, len(trainer.table.schema.classes)), np.int32)
    for member in selected:
        votes[rows, trainer.on_unlabeled(*learner_and_split(plan, member))] += 1
    if plan.subject == "full":
        learner = leading_learner(plan, selected)
        trainer.train_full(learner)
        answers = trainer.on_unlabeled(learner, FULL)
    else:
        answers = votes.argmax(axis=1)
    agreement = votes[rows, answers] / len(selected)
    mean, units = mean_over_units(1 - agreement, unlabeled.groups)
    shortfall, _ = mean_over_units((1 - agreement / plan.tau).clip(0), unlabeled.groups)
    return Disagreement(sha256=unlabeled.sha256, units=units, mean=mean, shortfall=shortfall)


def _pairs(trainer: Trainer, chosen: Sequence[tuple[str, int]]) -> Counts:
    table = trainer.table
    withheld, wrong = np.zeros((2, len(chosen), table.rows), bool)
    for place, (learner, split) in enumerate(chosen):
        copies = per_row(trainer.splits.copies(split), table.groups)
        rows = np.flatnonzero(copies == 0)
        withheld[place, rows] = True
        wrong[place, rows] = trainer.on_withheld(learner, split, copies, rows) != table.labels[rows]
    weights = Tally(table).weights
    weights = np.ones(table.rows) if weights is None else weights
    sizes = _both(withheld, weights).round().astype(int)
    return _counts(np.minimum(_both(wrong, weights), sizes), sizes)


def _both(marks: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each pair i ≤ j, the weight of the rows that both have marked."""
    total = np.zeros((len(marks), len(marks)))
    for start in range(0, len(weights), _BLOCK_ROWS):
        block = marks[:, start : start + _BLOCK_ROWS].astype(float)
        total += (block * weights[start : start + _BLOCK_ROWS]) @ block.T
    return total[np.triu_indices(len(marks))]
