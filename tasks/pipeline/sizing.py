"""What a number of rows can certify, worked out with no data and no training."""

from collections.abc import Callable
from dataclasses import dataclass

from ...bounds import clopper_pearson, pooled_from_mean
from ...configs.limits import MAX_ROWS
from ...configs.measures import ERROR, Measure
from ..knn.defaults import best_validation_size
from ..routes.defaults import blend_share, usual_share
from ..splits.schemes import validation_size

_ODDS_OF_THE_BLEND = 2  # It has half of the weight among the default learners.


@dataclass(frozen=True)
class Question:
    """What someone expects to measure, and how sure the bound on it is to be."""

    measure: Measure
    loss: float
    """The mean loss that is expected. Losses are taken to be 0 or 1, which is the worst case."""
    share: float
    """Of the rows, in the measure's base. For one that compares classes, in the smallest class."""
    delta: float
    learners: int | None
    """How many compete on equal terms. None stands for the default ones, whose blend wins."""
    validation: float | None

    def subjects(self) -> dict[str, Callable[[int], float]]:
        """Return, for each subject that allows it, a function from rows to a bound."""
        found: dict[str, Callable[[int], float]] = {}
        if not self.measure.ranks and not self.measure.model_decides_base:
            odds = self.learners or _ODDS_OF_THE_BLEND
            found["gibbs"] = lambda rows: self._pooled(rows, 1 / odds)
        if self.measure is ERROR and self.share == 1:
            found["full"] = lambda rows: min(
                1.0, best_validation_size(rows, 1, self.loss, self.delta)[1]
            )
        return found | {"single": self._single}

    def _in_base(self, rows: int) -> int:
        has_blend = self.learners is None and not self.measure.ranks
        withheld = self.validation or (blend_share if has_blend else usual_share)(rows)
        return int(self.share * validation_size(withheld, rows))

    def _pooled(self, rows: int, fraction: float) -> float:
        size = self._in_base(rows)
        return pooled_from_mean(self.loss * size, size, fraction=fraction, delta=self.delta)

    def _single(self, rows: int) -> float:
        if self.measure.ranks or self.measure.averages_classes:
            return self._pooled(rows, 1)
        size = self._in_base(rows)
        whole, part = divmod(
            self.loss * size, 1
        )  # between two counts, so that more rows always help
        low, high = (
            clopper_pearson(min(int(whole) + more, size), size, self.delta) for more in (0, 1)
        )
        return low + part * (high - low)


def rows_needed(bound_at: Callable[[int], float], limit: float) -> int | None:
    """Return the rows at which the bound just meets the limit, to within 2%.

    It is None if even the largest table would not do.
    """
    low, high = 4, 64
    while bound_at(high) > limit:
        if high == MAX_ROWS:
            return None
        low, high = high, min(4 * high, MAX_ROWS)
    while high - low > max(1, high // 50):
        middle = (low + high) // 2
        low, high = (middle, high) if bound_at(middle) > limit else (low, middle)
    return high
