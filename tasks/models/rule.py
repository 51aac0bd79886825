"""How a model's scores become its answer."""

import numpy as np
from numpy.typing import NDArray

from ...configs.record import Record

NO_ANSWER = -1


class Rule(Record, frozen=True):
    """With nothing set, the answer is the learner's own."""

    positive: int | None = None
    threshold: float | None = None
    """The answer is `positive` from this score up, and otherwise the best of the other classes."""
    abstain: float | None = None
    """There is no answer unless the highest score reaches this."""

    @property
    def needs_scores(self) -> bool:
        """Whether it can change an answer."""
        return self.threshold is not None or self.abstain is not None

    def answers(self, own: NDArray, scores: NDArray | None) -> NDArray:
        """From the learner's `own` answers and its scores, each row on its own."""
        if not self.needs_scores:
            return own
        assert scores is not None
        if self.threshold is not None and self.positive is not None:
            others = np.where(np.arange(scores.shape[1]) == self.positive, -np.inf, scores)
            flagged = scores[:, self.positive] >= self.threshold
            own = np.where(flagged, self.positive, others.argmax(axis=1))
        if self.abstain is not None:
            own = np.where(scores.max(axis=1) >= self.abstain, own, NO_ANSWER)
        return own.astype(np.int16)
