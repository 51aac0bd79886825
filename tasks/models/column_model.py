"""A model that we never see, which "answers" a row by reading its own column of it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...configs.errors import InputError
from ...configs.plan import Recipe, ResolvedPlan
from ..data.features import Features
from ..data.schema import Schema
from ..data.table import label_codes
from .rule import NO_ANSWER, Rule
from .scoring import Answers
from .served import Answer, Choice, Model


@dataclass(frozen=True)
class ColumnMember:
    """Where one model's answers and scores are. It has at least one of the two columns."""

    schema: Schema
    answers: str | None
    score: str | None
    positive: str | None
    """The class that the score is for."""

    def answer(self, features: Features, *, scored: bool = False) -> Answer:
        """Return the function that gives the model's answers on some of these rows.

        Its answer is −1 where the cell is empty or no class, and its scores are NaN where it gave
        none. Raises InputError for a score that is not from 0 to 1.
        """
        assert isinstance(features, pd.DataFrame)
        labels, scores = self._read(features)
        if scored and scores is None:
            is_answer = labels[:, None] == np.arange(len(self.schema.classes))
            scores = np.where(labels[:, None] == NO_ANSWER, np.nan, is_answer)
        return lambda split, rows: Answers(
            labels[rows], scores[rows] if scored and scores is not None else None
        )

    def _read(self, features: pd.DataFrame) -> Answers:
        if self.score is None:
            return Answers(label_codes(pd.Series(features[self.answers]), self.schema), None)
        chances = features[self.score].to_numpy(np.float64)
        if (outside := (chances < 0) | (chances > 1)).any():
            raise InputError(
                f"Column {self.score!r} has the score {chances[outside][0]:g}, and scores must be "
                "from 0 to 1. Convert them by a fixed formula, such as dividing by 100."
            )
        scores = np.column_stack([1 - chances, chances])
        if self.positive == self.schema.classes[0]:
            scores = scores[:, ::-1]
        if self.answers is not None:
            return Answers(label_codes(pd.Series(features[self.answers]), self.schema), scores)
        likelier = np.where(np.isnan(chances), NO_ANSWER, scores[:, 1] > scores[:, 0])
        return Answers(likelier.astype(np.int16), scores)


def column_members(recipe: Recipe, schema: Schema) -> dict[str, ColumnMember]:
    """Return, by learner, each model of a recipe whose `predictions` are exact names."""
    return {
        learner: ColumnMember(schema, answers, recipe.score, recipe.positive)
        for learner, answers in zip(
            recipe.column_learners, recipe.predictions or [None], strict=True
        )
    }


def column_model(plan: ResolvedPlan, schema: Schema, choices: list[Choice], rule: Rule) -> Model:
    """Return the certified model of a table of predictions. It needs only its own columns."""
    every = column_members(plan, schema)
    chosen = {learner: every[learner] for learner, _ in choices}
    unused = set(plan.predictions) - {member.answers for member in chosen.values()}
    columns = tuple(column for column in schema.columns if column.name not in unused)
    needed = schema.model_copy(update={"columns": columns})
    return Model(plan.subject, needed, dict(chosen), choices, {}, rule)
