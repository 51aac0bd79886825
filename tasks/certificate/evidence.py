"""What happened in a run, apart from how it is priced."""

from typing import Annotated

from pydantic import Field

from ...configs.record import Record

Count = Annotated[int, Field(ge=0)]
Loss = Annotated[float, Field(ge=0)]
"""A number of errors; with groups, a sum of the groups' mean errors."""
Rate = Annotated[float, Field(ge=0, le=1)]


class Counts(Record, frozen=True):
    """Errors and validation sizes, place by place."""

    errors: tuple[Loss, ...]
    sizes: tuple[Count, ...]


class Holdout(Record, frozen=True):
    """The member that the seed draws from the selected ones."""

    member: Count
    errors: Loss
    size: Count


class Disagreement(Record, frozen=True):
    """Between the selected members and the certified model, on the unlabeled rows."""

    sha256: str
    units: Annotated[int, Field(ge=1)]
    mean: Rate
    shortfall: Rate
    """The mean of max(0, 1 − a/τ), where a is the share of members that agree."""


class Evidence(Record, frozen=True):
    """Members are numbered split by split: member = split × learners + learner.

    With all subsets there is one member for each learner, and its errors are the exact mean.
    """

    units: Annotated[int, Field(ge=1)]
    class_units: tuple[Count, ...]
    """How many units have a row of each class."""
    members: Counts
    selected: tuple[Count, ...]
    by_class: tuple[Counts, ...]
    """For each class, the selected members on that class's validation rows. With all subsets,
    the mean errors on that class, among all validation rows."""
    holdout: Holdout
    splits_sha256: str | None
    missed_most: tuple[Count, ...] = ()
    """Local route: for the k rows missed most, how many selected members lack exactly one copy."""
    disagreement: Disagreement | None = None
    pairs: Counts | None = None
    """Tandem route: both members wrong, for each pair i ≤ j of selected members, row by row."""
