"""The deployable predictor: the very model that a certificate is about."""

import hashlib
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...configs.errors import counted, listed
from ...configs.record import digest
from ..data.cells import Cells, cells_from_frame
from ..data.convert import features_of, identifiers_of
from ..data.domain import Slicing
from ..data.features import Features, Rows, row_count, take
from ..data.frames import as_pandas
from ..data.profile import as_trained, surprise
from ..data.schema import ColumnProfile, Schema
from ..data.slices import slices_of
from .feeding import Fed
from .packing import Packed
from .rule import Rule
from .scoring import Answers, answers_of

Choice = tuple[str, int | None]
"""A learner and a split. A split of None stands for all subsets, of which one is drawn."""

_DRAWS = 2**62
_FEW_KEYS = 30


Answer = Callable[[int, Rows], Answers]
"""The predictions of a split's member for some rows of the features that it was made for."""


class RowsRead(NamedTuple):
    """A user's rows, as a model needs them."""

    features: Features
    keys: list[str] | None = None
    """Identifiers, by which an ensemble draws its members."""
    slicing: Slicing | None = None
    """The rows' slices, if each has its own threshold."""


class Members(Protocol):
    """The members of one learner, ready to predict."""

    def answer(self, features: Features, *, scored: bool = False) -> Answer:
        """Return the function that gives any split's predictions for some of these rows."""
        ...


@dataclass
class FittedMembers:
    """Members that are fitted estimators, one for each split."""

    schema: Schema
    packed: dict[int, Packed]
    """By split."""
    _loaded: dict[int, Fed] = field(default_factory=dict, repr=False)

    def answer(self, features: Features, *, scored: bool = False) -> Answer:
        """Return the function that answers for any split. A member is loaded when first asked."""

        def predict(split: int, rows: Rows) -> Answers:
            if split not in self._loaded:
                self._loaded[split] = Fed.of(self.packed[split].load())
            return answers_of(self._loaded[split], take(features, rows), self.schema, scored=scored)

        return predict

    def read_files(self) -> None:
        """Hold every member in memory from now on, so that it outlasts its file."""
        self.packed = {split: Packed(own.format, own.read()) for split, own in self.packed.items()}

    def __getstate__(self) -> dict[str, Any]:
        return {"schema": self.schema, "packed": self.packed, "_loaded": {}}


@dataclass
class Model:
    """A Gibbs ensemble draws one of `choices` for each row. Every other subject lets them vote."""

    subject: str
    schema: Schema
    members: dict[str, Members]
    choices: list[Choice]
    profile: dict[str, ColumnProfile]
    rule: Rule
    # Seeded by the system and kept between calls, or rows sent one by one would all get one member.
    _random: np.random.Generator = field(default_factory=np.random.default_rng, repr=False)
    _unscored: NDArray[np.int64] | None = field(default=None, repr=False)

    @property
    def classes_(self) -> NDArray[np.str_]:
        """The classes, in the order of `predict_proba`'s columns."""
        return np.array(self.schema.classes)

    def predict(self, rows: Any, *, key: str | None = None) -> NDArray[np.str_]:
        """Return each row's label as text, which is empty where the model abstains.

        Columns are matched by name or, with no names, by position. A Gibbs ensemble always draws
        the same member for the same value in the column `key`.
        """
        return np.append(self.classes_, "")[self.read_and_answer(rows, key).labels]

    def predict_proba(self, rows: Any, *, key: str | None = None) -> NDArray[np.float64]:
        """Return a score for each row and class.

        Scores are not certified, and need not be calibrated.
        """
        return np.asarray(self.read_and_answer(rows, key, scored=True).scores)

    def read_and_answer(self, rows: Any, key: str | None, *, scored: bool = False) -> Answers:
        """Return the answers to anything that `predict` takes, as indices of classes."""
        return self.answer_watchfully(*self.read(rows, key), scored=scored)

    def read(self, rows: Any, key: str | None) -> RowsRead:
        """Return the features of a user's rows, and their values in the column `key`."""
        cells = rows if isinstance(rows, Cells) else cells_from_frame(self._named(rows))
        keys = None if key is None else identifiers_of(cells, self.schema, key)
        return RowsRead(features_of(cells, self.schema), keys, self.slicing_in(cells))

    def slicing_in(self, cells: Cells) -> Slicing | None:
        """Return the rows' slices, if the model has a threshold for each."""
        if (by := self.rule.by) is None:
            return None
        return slices_of(cells, self.schema, [by], np.arange(len(cells.frame)))[by]

    def answer_watchfully(
        self,
        features: Features,
        keys: list[str] | None = None,
        slicing: Slicing | None = None,
        *,
        scored: bool = False,
    ) -> Answers:
        """Return the answers to a user's rows.

        Warn if they are plainly unlike the training rows.
        """
        features = as_trained(features, self.profile)
        if found := surprise(features, self.profile, quote_rare=True):
            warnings.warn(found, stacklevel=4)
        if slicing and (unseen := sorted(set(slicing.values) - set(self.rule.thresholds))):
            warnings.warn(
                f"The table had no slice {listed(unseen)} by {self.rule.by!r}. Such rows get the "
                "median threshold, and no claim covers them.",
                stacklevel=4,
            )
        return self.answer(features, keys, slicing, scored=scored)

    def answer(
        self,
        features: Features,
        keys: list[str] | None = None,
        slicing: Slicing | None = None,
        *,
        scored: bool = False,
    ) -> Answers:
        """Return the answers to rows that have been read, and with `scored` their scores too.

        A vote's scores are its shares, and any other model's are the answering member's.
        """
        rows = np.arange(row_count(features))
        labels = np.empty(len(rows), np.int16)
        is_vote = not draws(self.subject) and len(self.choices) > 1
        needs_scores = self.rule.needs_scores or (scored and not is_vote)
        scores = np.zeros((len(rows), len(self.schema.classes) if is_vote or scored else 0))
        if not len(rows):
            return Answers(labels, scores if scored else None)
        ask = {
            name: own.answer(features, scored=needs_scores) for name, own in self.members.items()
        }
        for learner, split, own in self._asked(rows, keys, scored):
            found = ask[learner](split, own)
            labels[own] = self.rule.answers(*found, slicing and slicing.of(own))
            if is_vote:
                scores[own, labels] += 1
            elif scored:
                scores[own] = found.scores
        if is_vote:
            labels, scores = scores.argmax(axis=1).astype(np.int16), scores / len(self.choices)
        return Answers(labels, scores if scored else None)

    def _asked(
        self, rows: Rows, keys: list[str] | None, scored: bool
    ) -> Iterator[tuple[str, int, Rows]]:
        """Yield each member that is asked, and about which rows."""
        if not draws(self.subject):
            yield from ((learner, split or 0, rows) for learner, split in self.choices)
            return
        numbers = self._drawn(len(rows), scored) if keys is None else self._hashed(keys)
        drawn = numbers % len(self.choices)
        for index in np.unique(drawn):
            (learner, split) = self.choices[index]
            own = np.flatnonzero(drawn == index)
            if split is None:
                yield from ((learner, int(numbers[row[0]]), row) for row in own[:, None])
            else:
                yield learner, split, own

    def _drawn(self, rows: int, scored: bool) -> NDArray[np.int64]:
        """Draw a number for each row.

        Scores that are asked for right after answers reuse theirs.
        """
        numbers, self._unscored = self._unscored, None
        if not scored or numbers is None or len(numbers) != rows:
            numbers = self._random.integers(_DRAWS, size=rows)
        self._unscored = None if scored else numbers
        return numbers

    def _hashed(self, keys: list[str]) -> NDArray[np.int64]:
        if (distinct := len(set(keys))) < min(_FEW_KEYS, len(keys) / _FEW_KEYS):
            warnings.warn(
                f"The key has only {counted(distinct, 'value')}, so it draws few members. The "
                "bounds hold on average over many identifiers, and not for these few.",
                stacklevel=2,
            )
        # Keyed by the training table, so that no identifier could have been made to suit a member.
        spans = {name: column.model_dump() for name, column in self.profile.items()}
        secret = bytes.fromhex(digest(self.choices, spans))
        hashes = b"".join(
            hashlib.blake2b(key.encode(), digest_size=8, key=secret).digest() for key in keys
        )
        return np.frombuffer(hashes, "<i8") % _DRAWS

    def _named(self, rows: Any) -> pd.DataFrame:
        rows = as_pandas(rows)
        if self.schema.container == "column" and np.ndim(rows) == 1:
            return pd.DataFrame({self.schema.features[0]: pd.Series(rows)})
        names = self.schema.features
        if isinstance(rows, pd.Series) and [rows.name] == names == self.schema.free_text:
            return rows.to_frame()
        frame = rows.to_frame().T if isinstance(rows, pd.Series) else pd.DataFrame(rows)
        names = [column.name for column in self.schema.columns]
        width = frame.shape[1]
        has_our_names = set(map(str, getattr(rows, "columns", ()))) == set(names)
        if has_our_names or list(frame.columns) != list(range(width)):
            return frame
        if width == len(names):
            return frame.set_axis(names, axis="columns")
        # pandas numbers a headerless file's columns from 0, and we from 1.
        return frame.rename(columns=lambda place: place + 1) if self.schema.is_positional else frame

    def __setstate__(self, state: dict[str, object]) -> None:
        # Copies sent to several servers must not repeat each other's draws.
        self.__dict__.update(state, _random=np.random.default_rng(), _unscored=None)


def draws(subject: str) -> bool:
    """Return whether such a model asks one member, drawn for each row. Otherwise they all vote."""
    return subject == "gibbs"
