"""The evidence that every route shares: how the members did on the rows that they withheld."""

from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import Field

from ...configs.measures import OVERALL, Topic, recalls
from ...configs.record import Record
from ..predictions.counts import Count, Counts, Loss, Rate


class Holdout(Record, frozen=True):
    """The member that the seed draws from the selected ones."""

    member: Count
    errors: Loss
    size: Count


class Tally(Record, frozen=True):
    """The selected members' counts for one topic."""

    topic: Topic
    counts: Counts
    units: Count
    """How many of the sampled units are in the topic's base, had the model made no mistake."""


class Round(Record, frozen=True):
    """One round of a race, and how each learner did in it."""

    trained: Count
    """The units that each fit trained on, about."""
    splits: Count
    losses: dict[str, Rate]
    """The mean of each learner that ran."""


class Race(Record, frozen=True):
    """How the learner was chosen. No bound depends on how well that was done."""

    by: Literal["error", "cost", "auc"]
    rounds: Annotated[tuple[Round, ...], Field(min_length=1)]
    winner: str


class MemberEvidence(Record, frozen=True):
    """Members are numbered split by split: member = split × learners + learner.

    With all subsets there is one member for each learner. Its errors are the exact mean, and are
    out of all of its validation rows, whatever the base.
    """

    units: Annotated[int, Field(ge=1)]
    earlier: Count = 0
    """How many of them are from before the window."""
    class_units: tuple[Count, ...]
    """How many of the `sampled` units have a row of each class."""
    members: Counts
    """The errors of every member that was tried. No answer counts as one.

    The losers of a race are paid for, but have no counts: their sizes are zero.
    """
    member_costs: Counts | None = None
    """Likewise their costs, by which they are selected if the plan has any."""
    selected: tuple[Count, ...]
    by_class: tuple[Counts, ...]
    """For each class, the selected members on that class's validation rows."""
    others: tuple[Tally, ...] = ()
    """The selected members' counts for every other claim."""
    confusion: tuple[tuple[Loss, ...], ...] | None = None
    """For each class, its mean number of validation rows with each answer, and with none."""
    holdout: Holdout
    splits_sha256: str | None
    race: Race | None = None

    @property
    def sampled(self) -> int:
        """How many units are draws from the source of new ones."""
        return self.units - self.earlier

    @property
    def least_size(self) -> int:
        """The smallest validation set of any member that was tried, counted or not."""
        return min((self.members.of(self.selected) if self.race else self.members).sizes)

    def tallies(self) -> Iterator[Tally]:
        """Yield all that was counted, with the overall error first."""
        yield Tally(topic=OVERALL, counts=self.members.of(self.selected), units=self.sampled)
        of_classes = zip(recalls(len(self.by_class)), self.by_class, self.class_units, strict=False)
        yield from (Tally(topic=topic, counts=own, units=units) for topic, own, units in of_classes)
        yield from self.others

    def entries(self, tally: Tally, member: int) -> Counts:
        """Return one selected member's part of a tally: one entry, or one for each class."""
        each = len(tally.counts.sizes) // len(self.selected)
        start = each * self.selected.index(member)
        return tally.counts.of(range(start, start + each))
