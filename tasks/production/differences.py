"""Bound the difference between two models' answers, overall and in each slice, and gate on it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...bounds import gaffke_bound
from ...bounds.betting import bound_at_every_look
from ...configs.errors import InputError
from ...configs.job_plans import ComparePlan
from ...configs.measures import OVERALL, Outcomes, Topic
from ..predictions.counting import Predictions, Truth, unit_losses
from ..predictions.counts import GROUP_STEPS
from .compare_terms import Segments, Yardstick
from .contest import Contest, Difference, Outcome

_WORST_FIRST: tuple[Outcome, ...] = ("looks-worse", "no-rows", "too-few-rows", "met")


class Answers(NamedTuple):
    """Both models' answers to the same rows, as indices into one list of classes."""

    truth: Truth
    challenger: NDArray
    champion: NDArray

    def losses(self, topic: Topic) -> tuple[NDArray[np.float64], NDArray[np.float64], int]:
        """Return each model's loss on each unit in the topic's base, and that base's rows."""
        truth, rows = self.truth, np.arange(len(self.truth.labels))
        assert not topic.kind.model_decides_base, "the two models' units would not pair off"
        units = rows if truth.groups is None else truth.groups
        ours, theirs = (
            unit_losses(topic, truth, Predictions(rows, own), units)[1]
            for own in (self.challenger, self.champion)
        )
        base = topic.kind.base(Outcomes(truth.labels, self.challenger), topic.label)
        return ours, theirs, int((base & truth.in_slice(topic, rows)).sum())


def paired_bound(differences: NDArray[np.float64], delta: float, *, growing: bool) -> float:
    """Return b such that P(true mean > b) ≤ delta, for i.i.d. differences of losses in [0, 1]."""
    rounded_up = np.ceil(differences * GROUP_STEPS - 1e-9) / GROUP_STEPS
    values, counts = np.unique(rounded_up, return_counts=True)
    slack = float((differences - rounded_up).max(initial=0))
    if growing:
        return bound_at_every_look(values, counts.astype(np.float64), delta) + slack
    return gaffke_bound(values, counts, delta=delta) + slack


def contest_of(
    answers: Answers,
    yardstick: Yardstick,
    segments: Segments,
    plan: ComparePlan,
    delta: float,
    rows_sha256: str = "",
    notices: Sequence[str] = (),
) -> Contest:
    """Return the verdict on these answers. Raises InputError if no row is in the measure's base.

    The models are fixed, and one failed bound fails the gate, so each bound has the whole `delta`.
    """
    answers = answers._replace(truth=replace(answers.truth, slices=segments.slicings))
    topic, truth = yardstick.topic, answers.truth
    margin = 0.0 if plan.by else plan.margin
    overall = _difference(answers, topic, {}, margin, delta, growing=plan.growing)
    if overall.bound is None:
        raise InputError(
            f"None of these rows counts towards the {yardstick.name}, so the models were not "
            "compared. Give rows of the classes that it is about."
        )
    slices = [
        _difference(
            answers,
            topic.model_copy(update={"slice": key}),
            where,
            plan.margin,
            delta,
            growing=plan.growing,
        )
        for key, where in segments.each
    ]
    worse = -1 if topic.kind.higher_is_better else 1
    slices.sort(key=lambda own: (_WORST_FIRST.index(own.outcome), -worse * (own.bound or 0)))
    return Contest(
        challenger=plan.challenger,
        champion=plan.champion,
        measure=yardstick.typed,
        measure_name=yardstick.name,
        is_percentage=topic.kind.is_percentage,
        side="lower" if topic.kind.higher_is_better else "upper",
        rows=len(truth.labels),
        units=len(truth.labels if truth.groups is None else np.unique(truth.groups)),
        rows_sha256=rows_sha256,
        **overall.model_dump(
            include={"challenger_estimate", "champion_estimate", "difference", "bound"}
        ),
        margin=plan.margin,
        confidence=plan.confidence,
        attempts=plan.attempts,
        growing=plan.growing,
        better=all(own.is_met for own in (overall, *slices)),
        overall=overall,
        by=tuple(segments.slicings),
        slices=tuple(slices),
        notices=tuple(dict.fromkeys([*notices, *segments.notices, *_left_out(answers, topic)])),
    )


def _difference(
    answers: Answers,
    topic: Topic,
    where: dict[str, str],
    margin: float,
    delta: float,
    *,
    growing: bool,
) -> Difference:
    """Decide in terms of the loss, and return the figures in the measure's own terms."""
    measure, top = topic.kind, float(answers.truth.costs.max())
    scale, sign = top if measure.is_costed else 1, -1 if measure.higher_is_better else 1
    ours, theirs, rows = answers.losses(topic)
    limit = sign * margin + 0.0  # adding zero turns -0.0 into 0.0
    if not rows:
        return Difference(slice=where, rows=0, units=0, limit=limit, outcome="no-rows")
    excess = scale * float((ours - theirs).mean())
    bound = scale * paired_bound(ours - theirs, delta, growing=growing)
    return Difference(
        slice=where,
        rows=rows,
        units=len(ours),
        challenger_estimate=measure.estimate(float(ours.mean()), top),
        champion_estimate=measure.estimate(float(theirs.mean()), top),
        difference=sign * excess + 0.0,
        bound=sign * bound,
        limit=limit,
        outcome="met" if bound < margin else "looks-worse" if excess > margin else "too-few-rows",
    )


def _left_out(answers: Answers, topic: Topic) -> list[str]:
    """Return a notice if the challenger errs more, where the measure does not see every mistake."""
    if topic.label is None and (topic.kind.is_misclassification or topic.kind.is_costed):
        return []
    ours, theirs, _ = answers.losses(OVERALL)
    if ours.mean() <= theirs.mean():
        return []
    return [
        "This measure does not count every mistake. On all of these rows the challenger errs "
        f"more than the champion: {ours.mean():.2%} against {theirs.mean():.2%}."
    ]
