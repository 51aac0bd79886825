"""Finished members wait on disk, so memory stays flat and a killed run can resume."""

import io
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...configs.record import digest
from ..data.features import Labels
from ..models.packing import Packed
from ..splits import Splits
from .fitting import Outcome


@dataclass(frozen=True)
class Checkpoints:
    folder: Path

    def has(self, splits: Splits, learner: str, split: int) -> bool:
        return self._path(splits, learner, split, "npy").exists()

    def save(self, splits: Splits, learner: str, split: int, outcome: Outcome) -> None:
        if outcome.packed:
            kind = outcome.packed.format
            self._path(splits, learner, split, kind).write_bytes(outcome.packed.read())
        content = io.BytesIO()
        np.save(content, outcome.on_withheld)
        np.save(content, outcome.on_unlabeled)
        # The predictions appear last and at once: they are the sign that the member is whole.
        partial = self._path(splits, learner, split, "partial")
        partial.write_bytes(content.getvalue())
        partial.rename(partial.with_suffix(".npy"))

    def predictions(self, splits: Splits, learner: str, split: int) -> tuple[Labels, Labels]:
        """On the withheld rows, and on the unlabeled ones."""
        with self._path(splits, learner, split, "npy").open("rb") as file:
            return np.load(file), np.load(file)

    def packed(self, splits: Splits, learner: str, split: int) -> Packed:
        return Packed.at(self._path(splits, learner, split, "skops"))

    def _path(self, splits: Splits, learner: str, split: int, suffix: str) -> Path:
        return self.folder / f"{digest(splits.model_dump(), learner)[:16]}-{split}.{suffix}"
