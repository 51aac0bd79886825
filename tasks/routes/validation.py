"""The evidence that every route shares: how the members did on the rows that they withheld."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from ...configs.record import Record
from ..measures.counting import Count, Counts, Loss
from ..measures.measure import OVERALL, RECALL, Topic


class Holdout(Record, frozen=True):
    """The member that the seed draws from the selected ones."""

    member: Count
    errors: Loss
    size: Count


@dataclass(frozen=True)
class Tally:
    """The selected members' counts for one topic."""

    topic: Topic
    counts: Counts
    units: int
    """How many of the table's units are in the topic's base."""


class Validation(Record, frozen=True):
    """Members are numbered split by split: member = split × learners + learner.

    With all subsets there is one member for each learner. Its errors are the exact mean, and are
    out of all of its validation rows, whatever the base.
    """

    units: Annotated[int, Field(ge=1)]
    class_units: tuple[Count, ...]
    """How many units have a row of each class."""
    members: Counts
    selected: tuple[Count, ...]
    by_class: tuple[Counts, ...]
    """For each class, the selected members on that class's validation rows."""
    holdout: Holdout
    splits_sha256: str | None

    def tallies(self) -> Iterator[Tally]:
        """All that was counted, with the overall error first."""
        yield Tally(OVERALL, self.members.of(self.selected), self.units)
        for label, counts in enumerate(self.by_class):
            yield Tally(Topic(measure=RECALL.name, label=label), counts, self.class_units[label])
