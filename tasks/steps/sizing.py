"""What a number of rows can certify, worked out with no data and no training."""

from collections.abc import Callable
from dataclasses import dataclass

from ...bounds import pooled_from_mean
from ...configs.limits import MAX_ROWS
from ..routes.locality import best_validation_size
from ..routes.route import usual_share
from ..sampling.random_splits import validation_size


@dataclass(frozen=True)
class Question:
    error: float
    """The validation error that is expected."""
    delta: float
    learners: int
    validation: float | None

    def gibbs(self, rows: int) -> float:
        size = validation_size(self.validation or usual_share(rows), rows)
        fraction = 1 / self.learners
        return pooled_from_mean(self.error * size, size, fraction=fraction, delta=self.delta)

    def nearest_neighbour(self, rows: int) -> float:
        """The full 1-NN classifier, by all subsets."""
        return min(1.0, best_validation_size(rows, 1, self.error, self.delta)[1])


def rows_needed(bound_at: Callable[[int], float], limit: float) -> int | None:
    """Rows at which the bound just meets the limit, to 2%. None if the most rows allowed do not."""
    low, high = 4, 64
    while bound_at(high) > limit:
        if high == MAX_ROWS:
            return None
        low, high = high, min(4 * high, MAX_ROWS)
    while high - low > max(1, high // 50):
        middle = (low + high) // 2
        low, high = (middle, high) if bound_at(middle) > limit else (low, middle)
    return high
