"""The deployable predictor: the very model that a certificate is about."""

import warnings
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..table.cells import Cells, cells_from_frame
from ..table.convert import features_of
from ..table.features import Features, Labels, row_count
from ..table.profile import as_trained, surprise
from ..table.schema import ColumnProfile, Schema
from .card import draws
from .members import Members

Choice = tuple[str, int | None]
"""A learner and a split. A split of None stands for all subsets, of which one is drawn."""


@dataclass
class Model:
    """A Gibbs ensemble draws one of `choices` for each row. Every other subject lets them vote."""

    subject: str
    schema: Schema
    members: dict[str, Members]
    choices: list[Choice]
    profile: dict[str, ColumnProfile]
    # Seeded by the system and kept between calls, or rows sent one by one would all get one member.
    _random: np.random.Generator = field(default_factory=np.random.default_rng, repr=False)

    def predict(self, rows: Any) -> NDArray[np.str_]:
        """Each row's label, as text. Columns are matched by name or, with no names, by position."""
        cells = rows if isinstance(rows, Cells) else cells_from_frame(self._named(rows))
        labels = self.predict_watchfully(features_of(cells, self.schema))
        return np.array(self.schema.classes)[labels]

    def predict_watchfully(self, features: Features) -> Labels:
        """For a user's rows: a warning says if they are plainly unlike the training rows."""
        features = as_trained(features, self.profile)
        if found := surprise(features, self.profile):
            warnings.warn(found, stacklevel=3)
        return self.predict_labels(features)

    def _named(self, rows: Any) -> pd.DataFrame:
        frame = rows.to_frame().T if isinstance(rows, pd.Series) else pd.DataFrame(rows)
        names, width = [column.name for column in self.schema.columns], frame.shape[1]
        is_named = isinstance(rows, pd.Series | pd.DataFrame)
        if list(frame.columns) != list(range(width)) or (
            is_named and set(map(str, frame.columns)) == set(names)
        ):
            return frame
        if width == len(names):
            return frame.set_axis(names, axis="columns")
        # pandas numbers a headerless file's columns from 0, and we from 1.
        return frame.rename(columns=lambda place: place + 1) if self.schema.is_positional else frame

    def predict_labels(self, features: Features) -> Labels:
        rows = np.arange(row_count(features))
        predicted = np.empty(len(rows), np.int16)
        if not len(rows):
            return predicted
        answers = {learner: members.answer(features) for learner, members in self.members.items()}
        if draws(self.subject):
            for (learner, split), own in self._draw(len(rows)):
                predicted[own] = answers[learner](split, own)
            return predicted
        votes = np.zeros((len(rows), len(self.schema.classes)), np.int32)
        for learner, split in self.choices:
            assert split is not None
            votes[rows, answers[learner](split, rows)] += 1
        return votes.argmax(axis=1).astype(np.int16)

    def _draw(self, rows: int) -> list[tuple[tuple[str, int], NDArray[np.intp]]]:
        drawn = self._random.integers(len(self.choices), size=rows)
        found = []
        for index in np.unique(drawn):
            (learner, split), own = self.choices[index], np.flatnonzero(drawn == index)
            if split is None:
                splits = self._random.integers(2**62, size=len(own)).tolist()
                found += [((learner, s), row) for s, row in zip(splits, own[:, None], strict=True)]
            else:
                found.append(((learner, split), own))
        return found

    def __setstate__(self, state: dict[str, object]) -> None:
        # Copies sent to several servers must not repeat each other's draws.
        self.__dict__.update(state, _random=np.random.default_rng())
