"""Folds of one split's training rows, on which choices cost no confidence."""

import numpy as np

from .splits import Copies, Splits
from .streams import Stream, permutation

FOLDS = 3


class RehearsalSplits(Splits, frozen=True):
    """No fold trains on a row that the first split withholds. Answers on those must be dropped."""

    is_rehearsal: bool = True

    def copies(self, split: int) -> Copies:
        copies = super().copies(0)
        training = np.flatnonzero(copies)
        fold = permutation(self.seed, Stream.REHEARSAL, len(training)) % FOLDS
        copies[training[fold == split]] = 0
        return copies
