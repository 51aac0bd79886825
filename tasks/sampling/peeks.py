"""Splits whose members only help to choose, and are never certified or kept."""

import numpy as np
from numpy.typing import NDArray

from .splits import Copies, Splits
from .streams import Stream, permutation

FOLDS = 3


class Peeks(Splits, frozen=True):
    rehearsal: bool = False
    """They are folds of the first split's training units, and never see what that withholds."""
    most_trained: int | None = None
    most_validated: int | None = None

    def copies(self, split: int) -> Copies:
        copies = self._whole(split)
        return copies * self._at_most(copies > 0, self.most_trained)

    def withholds(self, split: int, copies: Copies) -> NDArray[np.bool_]:
        withheld = self._whole(split) == 0
        if self.rehearsal:
            withheld &= super().copies(0) > 0
        return self._at_most(withheld, self.most_validated)

    def _whole(self, split: int) -> Copies:
        if not self.rehearsal:
            return super().copies(split)
        copies = super().copies(0)
        training = np.flatnonzero(copies)
        fold = permutation(self.seed, Stream.REHEARSAL, len(training)) % FOLDS
        copies[training[fold == split]] = 0
        return copies

    def _at_most(self, marks: NDArray[np.bool_], count: int | None) -> NDArray[np.bool_]:
        if count is not None:
            marked = np.flatnonzero(marks)
            marks[marked[permutation(self.seed, Stream.PEEKS, len(marked))[count:]]] = False
        return marks
