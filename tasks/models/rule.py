"""How a model's scores become its answer."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from ...configs.record import Record
from ..data.domain import Slicing

if TYPE_CHECKING:
    from ...configs.plan import Recipe

NO_ANSWER = -1


class Rule(Record, frozen=True):
    """With nothing set, the answer is the learner's own."""

    positive: int | None = None
    threshold: float | None = None
    """The answer is `positive` from this score up, and otherwise the best of the other classes."""
    abstain: float | None = None
    """There is no answer unless the highest score reaches this."""
    by: str | None = Field(default=None, exclude_if=lambda by: by is None)
    thresholds: dict[str, float] = Field(default_factory=dict, exclude_if=lambda each: not each)
    """That of each slice by `by`. A row of any other slice has `threshold`."""

    @classmethod
    def of(cls, recipe: "Recipe", classes: Sequence[str]) -> "Rule":
        """Return the rule as far as the recipe fixes it. A setting that is `auto` stays unset."""
        return cls(
            positive=None if recipe.threshold is None else classes.index(str(recipe.positive)),
            threshold=None if recipe.threshold == "auto" else recipe.threshold,
            abstain=None if recipe.abstain == "auto" else recipe.abstain,
        )

    @property
    def needs_scores(self) -> bool:
        """Whether it can change an answer."""
        return self.threshold is not None or self.abstain is not None

    def answers(
        self, own: NDArray, scores: NDArray | None, slicing: Slicing | None = None
    ) -> NDArray:
        """Return each row's answer, from the learner's `own` answer, its scores and its slice.

        >>> scores = np.array([[0.9, 0.1], [0.7, 0.3]])
        >>> Rule(positive=1, threshold=0.25).answers(np.array([0, 0]), scores).tolist()
        [0, 1]
        """
        if not self.needs_scores:
            return own
        assert scores is not None
        if self.threshold is not None and self.positive is not None:
            others = np.where(np.arange(scores.shape[1]) == self.positive, -np.inf, scores)
            flagged = scores[:, self.positive] >= self._threshold_of(slicing)
            own = np.where(flagged, self.positive, others.argmax(axis=1))
        if self.abstain is not None:
            own = np.where(scores.max(axis=1) >= self.abstain, own, NO_ANSWER)
        # A row that got no score gets no answer, at any threshold.
        return np.where(np.isnan(scores[:, 0]), NO_ANSWER, own).astype(np.int16)

    def _threshold_of(self, slicing: Slicing | None) -> NDArray[np.float64]:
        if self.by is None:
            return np.array(self.threshold)
        assert slicing is not None
        each = [self.thresholds.get(value, self.threshold) for value in slicing.values]
        return np.array(each)[slicing.codes]


class RuleChoice(Record, frozen=True):
    """The rules that were tested before the model was settled."""

    rules: Annotated[tuple[Rule, ...], Field(min_length=1)]
    """From the surest to the most useful."""
    passed: Annotated[int, Field(ge=0)]
    """How many of the rules passed in a row. The last of them is the model's, or else the first."""
    by_period: tuple[int, ...] = Field(default=(), exclude_if=lambda counts: not counts)
    """In a walk forward, how many met every limit in each period. `passed` follows from these."""

    @property
    def rule(self) -> Rule:
        """The one that the model answers by."""
        return self.rules[max(self.passed, 1) - 1]
