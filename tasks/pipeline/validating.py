"""Count what members get wrong on the rows that they withheld."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ...configs.measures import OVERALL, Outcomes, Topic, recalls
from ..knn.all_subsets import error_probabilities
from ..predictions.counting import count
from ..predictions.counts import Counts
from ..producers.training import Trainer, Workshop
from ..routes.validation import Race
from ..splits.splits import SCHEMES, Splits

Member = tuple[str, int]
"""A learner and a split."""


class Validated:
    """The members of some splits, trained, with each one's overall errors counted once."""

    def __init__(self, workshop: Workshop, learners: Sequence[str], splits: Splits) -> None:
        self.trainer = Trainer(workshop, learners, splits)
        self.race: Race | None = None
        self._errors: dict[Member, tuple[float, int]] = {}
        self._chances: dict[str, NDArray] = {}

    def overall(self, members: Sequence[Member]) -> Counts:
        """The members' errors on all of their validation units. They are trained if need be."""
        new = [member for member in members if member not in self._errors]
        self.trainer.train(new)
        for member in new:
            self._errors[member] = self.errors_of(member)
        errors, sizes = zip(*map(self._errors.__getitem__, members), strict=True)
        graded = None if self._weights is None else self.count([OVERALL], members)[0].losses
        return Counts(errors=errors, sizes=sizes, losses=graded)

    def errors_of(self, member: Member) -> tuple[float, int]:
        """One split's errors, and its number of validation units."""
        rows, answers, _ = self.trainer.on_withheld(*member)
        wrong = rows[answers != self.trainer.truth.labels[rows]]
        if (weights := self._weights) is None:
            return len(wrong), len(rows)
        size = round(weights[rows].sum())
        return min(weights[wrong].sum(), size), size

    def count(self, topics: Sequence[Topic], members: Sequence[Member]) -> list[Counts]:
        """For each topic, the members' counts."""
        trainer = self.trainer
        return count(topics, trainer.truth, (trainer.on_withheld(*member) for member in members))

    @cached_property
    def class_units(self) -> tuple[int, ...]:
        """How many of the sampled units have a row of each class."""
        truth = self.trainer.truth
        return tuple(
            one.sizes[0] for one in count(recalls(truth.classes), truth, [truth.rightly()])
        )

    @cached_property
    def _weights(self) -> NDArray | None:
        groups = self.trainer.truth.groups
        return None if groups is None else 1 / np.bincount(groups)[groups]


class ValidatedOnAllSubsets(Validated):
    """A member stands for all of a learner's subsets, and its counts are their exact means."""

    def overall(self, members: Sequence[Member]) -> Counts:
        return self._means(members, slice(None))

    def count(self, topics: Sequence[Topic], members: Sequence[Member]) -> list[Counts]:
        truth = self.trainer.truth
        rows = np.arange(self.trainer.splits.reserved, len(truth.labels))
        right = Outcomes(truth.labels[rows], truth.labels[rows])
        bases = (one.kind.base(right, one.label) & truth.in_slice(one, rows) for one in topics)
        return [self._means(members, base) for base in bases]

    def _means(self, members: Sequence[Member], base: NDArray | slice) -> Counts:
        trainer, splits = self.trainer, self.trainer.splits
        for learner in {learner for learner, _ in members} - self._chances.keys():
            graph, k = trainer.graph(learner), trainer.neighbours[learner].k
            self._chances[learner] = error_probabilities(graph, trainer.truth.labels, splits, k)
        means = [self._chances[learner][base].sum() / splits.pool for learner, _ in members]
        size = splits.withheld
        return Counts(errors=tuple(mean * size for mean in means), sizes=(size,) * len(means))


def validator(workshop: Workshop, learners: Sequence[str], splits: Splits) -> Validated:
    """The kind that suits the splits' scheme."""
    is_exhaustive = SCHEMES[splits.scheme].is_exhaustive
    return (ValidatedOnAllSubsets if is_exhaustive else Validated)(workshop, learners, splits)
