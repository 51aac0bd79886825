"""The producer for a table of labels and answers, from models that were fixed before its rows.

One column is certified as a single model. Of several, the best is, or with `select` the Gibbs
ensemble of the best few. Each column is a member with one split, which withholds every row.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ...configs.errors import InputError
from ...configs.limits import MAX_LEARNERS
from ...configs.plan import Plan, Recipe, ResolvedPlan
from ...configs.source import source_name
from ..data.cells import Cells
from ..data.features import take
from ..data.readers.files import read_cells
from ..models.column_model import column_members
from ..models.rule import Rule
from ..predictions.counting import Predictions, Truth
from ..predictions.held_out import HeldOut, Member
from ..routes.selection import GIBBS, MEMBER
from ..splits.schemes import HoldoutRows
from ..splits.splits import RowSplits, Splits
from .answer_schema import notices_of_unanswered, schema_of_answers
from .labelled import labelled_by
from .producer import Producer, Workplace, Workshop

_CHECKED_ROWS = 20_000
_USUAL_THRESHOLD = 0.5
_NEED_A_MODEL = ("model", "trained_on", "register_as", "promote")
_NEED_TRAINING = (
    *("learner", "scheme", "splits", "validation", "sweep", "subject", "route"),
    *("unlabeled", "transductive", "group_repeats"),
)


@dataclass(frozen=True)
class AnswerColumns(Producer):
    """A table whose features are models' answers, and perhaps one model's scores."""

    scheme = HoldoutRows.name

    @classmethod
    def of(cls, cells: Cells, name: str, plan: Plan) -> "AnswerColumns":
        """Read the plan's columns of answers. Raises InputError if they cannot be those."""
        _require_sound_settings(plan)
        schema, notices = schema_of_answers(cells, plan)
        # Each is read several times below, which is much quicker from categories.
        texts = [name for name in schema.named("categorical") if cells.frame[name].dtype == "str"]
        cells = replace(cells, frame=cells.frame.astype(dict.fromkeys(texts, "category")))
        labelled = labelled_by(schema, cells, plan, name, notices, trains=False)
        return cls(labelled.with_notices(notices_of_unanswered(labelled.table, plan)))

    def with_learners(self, plan: Plan) -> tuple[Plan, Self]:
        schema = self.labelled.table.schema
        names, score = schema.named("categorical"), next(iter(schema.named("numeric")), None)
        plan = plan.model_copy(update={"predictions": tuple(names), "score": score})
        settled: dict[str, Any] = {"learner": plan.column_learners}
        if len(names) > 1:
            _require_comparable(plan)
            settled["subject"] = MEMBER.name if plan.select == "best-learner" else GIBBS.name
        elif plan.select != "best-learner":
            raise InputError(
                "--select chooses among several columns of --predictions. Leave it out."
            )
        if not names and plan.threshold is None:
            settled["threshold"] = _USUAL_THRESHOLD
        return plan.model_copy(update=settled), self

    @contextmanager
    def at_work(self, plan: ResolvedPlan, workplace: Workplace) -> Iterator[Workshop]:
        table = self.labelled.table
        members = column_members(plan, table.schema)
        truth = Truth.of(table, plan.cost)

        def held_out(splits: Splits) -> HeldOut:
            drawn = RowSplits(splits, table.groups)

            def on_withheld(member: Member) -> Predictions:
                rows = drawn.withheld(member.split)
                answer = members[member.learner].answer(table.features, scored=plan.needs_scores)
                return Predictions(rows, *answer(member.split, rows))

            return HeldOut(truth, on_withheld, Rule.of(plan, table.schema.classes), drawn)

        yield Workshop(held_out)

    def held_out_in_advance(self, plan: Recipe) -> HeldOut:
        """Return each column's answers. A member with no name is the column that errs least."""
        table = self.labelled.table
        rows = np.arange(min(table.rows, _CHECKED_ROWS))
        first = take(table.features, rows)
        each = {
            learner: Predictions(rows, *member.answer(first, scored=plan.needs_scores)(0, rows))
            for learner, member in column_members(plan, table.schema).items()
        }
        best = min(each.values(), key=lambda own: (own.answers != table.labels[rows]).sum())
        return HeldOut(Truth.of(table, None), lambda one: each.get(one.learner, best), Rule())


def read_answers(plan: Plan) -> AnswerColumns:
    """Read the plan's table of labels and answers."""
    _require_sound_settings(plan)  # before the table, so that a mistake is reported at once
    return AnswerColumns.of(read_cells(plan.source, plan), source_name(str(plan.data)), plan)


def _require_sound_settings(plan: Plan) -> None:
    for keys, reason in (
        (_NEED_A_MODEL, "comes with no model"),
        (_NEED_TRAINING, "is not trained on"),
    ):
        for key in keys:
            if getattr(plan, key) != Plan.model_fields[key].default:
                flag = key.removesuffix("_as").replace("_", "-")
                raise InputError(f"A table of predictions {reason}. Leave out --{flag}.")
    if plan.score is None and (plan.threshold, plan.threshold_by, plan.abstain) != (None,) * 3:
        raise InputError("--threshold and --abstain go by scores. Name their column with --score.")
    if plan.predictions and (plan.threshold, plan.threshold_by) != (None, None):
        raise InputError(
            "--threshold makes answers of its own from the scores, so the claims would not be "
            "about those in --predictions. Leave out one of the two."
        )


def _require_comparable(plan: Plan) -> None:
    if plan.score is not None:
        raise InputError(
            "--score is one model's. Give at most one column of --predictions with it."
        )
    if plan.prevalence is not None:
        raise InputError(
            "No leaderboard is proved at another --prevalence. Give one column of --predictions."
        )
    if plan.time is not None:
        raise InputError(
            "With --time, no choice among models is proved. Give one column of --predictions."
        )
    if (count := len(plan.predictions)) > MAX_LEARNERS:
        raise InputError(
            f"That is {count:,} columns of --predictions, and the limit is {MAX_LEARNERS:,}. Give "
            "fewer, and count the others with --attempts."
        )
