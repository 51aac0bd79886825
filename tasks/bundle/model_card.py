"""model.json, which says what a saved model is made of. An audit reads it and loads nothing."""

from typing import Any, Literal

from ...configs.record import Record
from ..data.schema import ColumnProfile, Schema
from ..models.rule import Rule
from ..splits.splits import FULL, Splits
from .stored import ModelCard as StoredCard
from .stored import fields_of, to_json

MODEL_CARD = "model.json"
ROWS_FILE = "rows.parquet"


class LearnerCard(Record, frozen=True):
    """A k-NN learner has `k` and `metric`. Any other has a file for each split in `formats`."""

    k: int | None = None
    metric: dict[str, Any] | None = None
    formats: dict[int, Literal["skops", "pickle"]] = {}  # noqa: RUF012 (pydantic copies it)


class ModelCard(Record, frozen=True):
    """A saved model, described without loading any of it."""

    subject: str
    columns: Schema
    learners: dict[str, LearnerCard]
    choices: tuple[tuple[str, int | None], ...]
    splits: Splits | None
    profile: dict[str, ColumnProfile]
    rule: Rule = Rule()

    @classmethod
    def read(cls, content: Any) -> "ModelCard":
        """Return the card in model.json's content. Raises pydantic's ValidationError."""
        return cls.model_validate(fields_of(StoredCard, content))

    def as_json(self) -> str:
        """Return the text of model.json."""
        return to_json(StoredCard, self)

    @property
    def pickled(self) -> bool:
        """Whether loading some member would run a pickle."""
        return any("pickle" in card.formats.values() for card in self.learners.values())

    @property
    def files(self) -> list[str]:
        """The names of the files that the model's folder must have."""
        members = [
            member_file(place, split, kind)
            for place, card in enumerate(self.learners.values())
            for split, kind in card.formats.items()
        ]
        return members if self.splits is None else [*members, ROWS_FILE]


def member_file(learner_place: int, split: int, kind: str) -> str:
    """Return the name of a member's file in the model's folder."""
    return f"learner-{learner_place}-{'full' if split == FULL else f'split-{split}'}.{kind}"
