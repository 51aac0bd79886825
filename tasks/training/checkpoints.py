"""Finished members wait on disk, so that memory stays flat and a killed run can resume."""

import hashlib
import io
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...configs.record import digest
from ..models.packing import Packed
from ..models.scoring import Answers
from ..splits.splits import Splits
from .jobs import TrainedMember

_SEAL_BYTES = 32


@dataclass(frozen=True)
class Checkpoints:
    folder: Path

    def save(self, splits: Splits, learner: str, split: int, outcome: TrainedMember) -> None:
        """Store a member, in place of whatever was there."""
        stem, content = self._stem(splits, learner, split), io.BytesIO()
        for part in (*outcome.on_withheld, *outcome.on_unlabeled):
            np.save(content, False if part is None else part)
        Packed.at(stem).path.unlink(missing_ok=True)
        if outcome.packed:
            stem.with_suffix(f".{outcome.packed.format}").write_bytes(outcome.packed.read())
        seal = _seal(stem, content.getvalue(), outcome.packed)
        stem.with_suffix(".npy").write_bytes(content.getvalue() + seal)

    def load(self, splits: Splits, learner: str, split: int) -> TrainedMember | None:
        """The member exactly as it was saved. None if it is absent, damaged or another's."""
        stem = self._stem(splits, learner, split)
        packed = Packed.at(stem) if Packed.at(stem).path.exists() else None
        try:
            stored = stem.with_suffix(".npy").read_bytes()
            if stored[-_SEAL_BYTES:] != _seal(stem, stored[:-_SEAL_BYTES], packed):
                return None
        except OSError:
            return None
        content = io.BytesIO(stored)
        parts = [part if part.ndim else None for part in (np.load(content) for _ in range(4))]
        return TrainedMember(Answers(*parts[:2]), Answers(*parts[2:]), packed)  # pyright: ignore[reportArgumentType]

    def _stem(self, splits: Splits, learner: str, split: int) -> Path:
        return self.folder / f"{digest(splits.model_dump(), learner)[:16]}-{split}"


def _seal(stem: Path, predictions: bytes, packed: Packed | None) -> bytes:
    """Ties predictions to their model, and both to the run and the member that the path names."""
    model = packed and (packed.format, hashlib.sha256(packed.read()).hexdigest())
    return bytes.fromhex(digest(stem.parts[-2:], hashlib.sha256(predictions).hexdigest(), model))
