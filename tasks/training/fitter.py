"""Fit members and keep them on disk, so that memory stays flat and a killed run can resume."""

import hashlib
import io
import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from ...configs.errors import GibbscertError
from ...configs.record import digest
from ..data.table import Table
from ..models.packing import Packed
from ..models.scoring import Answers
from ..splits.splits import FULL, Splits
from ..splits.walk import Walk
from ..workspace import Progress
from .jobs import Job, TrainedMember
from .workers import Pool

_SEAL_BYTES = 32
_LAYOUT = 2  # of a checkpoint's arrays; a member that was saved in another is fitted again
_MOST_JOBS = 400  # each costs a message to a worker


Naming = Callable[[Splits, str, int], str]
"""Gives the name of the files of a learner's member on one of some splits."""


def by_split(splits: Splits, learner: str, split: int) -> str:
    """Name a member by its place among the splits of the one table that its folder is for."""
    return f"{digest(splits.model_dump(), learner)[:16]}-{split}"


def by_rows(table: Table, learners: Mapping[str, object]) -> Naming:
    """Name the members of a walk by their very rows, and by their learner's settings."""

    @cache
    def rows(start: int, stop: int) -> str:
        assert table.row_keys is not None
        return hashlib.sha256(table.row_keys[start:stop].data).hexdigest()

    def name(splits: Splits, learner: str, split: int) -> str:
        if isinstance(splits, Walk) and split != FULL:
            step = splits.steps[split]
            own = (rows(0, step.trained), rows(step.first, step.first + step.rows))
        else:
            own = (rows(0, table.rows), FULL if split == FULL else by_split(splits, learner, split))
        return digest(learner, learners[learner], own)[:32]

    return name


@dataclass(frozen=True)
class Checkpoints:
    """A folder of finished members, each sealed so that damage is noticed."""

    folder: Path
    naming: Naming = by_split

    def save(self, splits: Splits, learner: str, split: int, outcome: TrainedMember) -> None:
        """Store a member, in place of whatever was there."""
        stem = self._stem(splits, learner, split)
        content = io.BytesIO()
        for part in (*outcome.on_withheld, *outcome.on_unlabeled, outcome.fit_seconds):
            np.save(content, False if part is None else part)
        Packed.at(stem).path.unlink(missing_ok=True)
        if outcome.packed:
            stem.with_suffix(f".{outcome.packed.format}").write_bytes(outcome.packed.read())
        seal = _seal(stem, content.getvalue(), outcome.packed)
        stem.with_suffix(".npy").write_bytes(content.getvalue() + seal)

    def load(self, splits: Splits, learner: str, split: int) -> TrainedMember | None:
        """Return the member as it was saved, or None if it is absent, damaged or another's."""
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
        seconds = float(np.load(content))
        return TrainedMember(Answers(*parts[:2]), Answers(*parts[2:]), packed, seconds)  # pyright: ignore[reportArgumentType]

    def _stem(self, splits: Splits, learner: str, split: int) -> Path:
        return self.folder / self.naming(splits, learner, split)


def _seal(stem: Path, predictions: bytes, packed: Packed | None) -> bytes:
    """Return a digest that ties predictions to their model, and both to the run and member."""
    model = packed and (packed.format, hashlib.sha256(packed.read()).hexdigest())
    content = hashlib.sha256(predictions).hexdigest()
    return bytes.fromhex(digest(_LAYOUT, stem.parts[-2:], content, model))


@dataclass(frozen=True)
class Fitter:
    """The workers of a run, and the folder in which its members wait."""

    pool: Pool
    checkpoints: Checkpoints
    progress: Progress

    def fit(self, splits: Splits, members: Sequence[tuple[str, int]], stage: str) -> None:
        """Fit these pairs of learner and split, and show the progress under the name `stage`."""
        missing = [member for member in members if not self.checkpoints.load(splits, *member)]
        if not missing:
            return
        size = math.ceil(len(missing) / _MOST_JOBS)
        starts = range(0, len(missing), size)
        jobs = [Job(splits, tuple(missing[start : start + size])) for start in starts]
        self.progress(stage, 0, len(missing))
        with closing(self.pool(jobs)) as finished:
            for start, job, results in zip(starts, jobs, finished, strict=True):
                for member, trained in zip(job.members, results, strict=True):
                    self.checkpoints.save(splits, *member, trained)
                self.progress(stage, start + len(results), len(missing))

    def member(self, splits: Splits, learner: str, split: int) -> TrainedMember:
        """Return one member. It is fitted now if it has not been, or if its file is damaged."""
        if trained := self.checkpoints.load(splits, learner, split):
            return trained
        stage = "Train on all rows" if split == FULL else "Train again"
        self.fit(splits, [(learner, split)], stage)
        if trained := self.checkpoints.load(splits, learner, split):
            return trained
        raise GibbscertError(
            f"What is written to {self.checkpoints.folder} does not read back. Check that disk."
        )
