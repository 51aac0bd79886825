"""Have members fitted by the workers, unless they are on disk already."""

import math
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass

from ...configs.errors import GibbscertError
from ..running.progress import Progress
from ..splits.splits import FULL, Splits
from .checkpoints import Checkpoints
from .jobs import Job, TrainedMember
from .workers import Pool

_MOST_JOBS = 400  # each costs a message to a worker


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
