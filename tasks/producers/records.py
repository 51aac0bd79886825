"""How a certificate describes its table and its learners. Reading these needs no pandas."""

from typing import Annotated

from pydantic import Field

from ...configs.reading import FileOptions
from ...configs.record import Record
from ..data.domain import Domain
from ..data.schema import Schema
from ..predictions.counts import Count
from ..splits.periods import Periods
from ..splits.time_cut import Period

Sha256 = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]


class Data(Record, frozen=True):
    """The table of a run, and how it was read."""

    name: str
    format: str
    rows: Count
    units: Count
    """Groups, or else rows."""
    rows_without_label: Count
    class_counts: dict[str, Count]
    columns: Schema
    sha256: Sha256
    """Of the values in use, in any order and without the columns' names."""
    source_sha256: Sha256
    """Of every column, in use or not, so that leaving one out still counts as another attempt."""
    layout_sha256: Sha256 | None = None
    """Of the order of the columns in use, which shapes the members. Format 1 lacks it."""
    reading: FileOptions | None = None
    """How the file was read, with every guess filled in. Format 1 lacks it."""
    slices: dict[str, dict[str, Count]] = Field(default_factory=dict)
    """For each column that claims are made by, the number of rows with each value."""
    slices_sha256: Sha256 | None = None
    period: Period | None = None
    """Where rows in time order were cut."""
    periods: Periods | None = Field(default=None, exclude_if=lambda periods: periods is None)
    """Those that the run walked through. The window is then all rows from the first of them on."""
    why_window: str | None = Field(default=None, exclude_if=lambda reason: reason is None)
    """Why rows in time order got the window's certificate, and not the next period's."""
    window_class_counts: dict[str, Count] | None = None
    """Of the rows after that cut. Formats 1 and 2 lack it."""
    notices: tuple[str, ...]

    @property
    def domain(self) -> Domain:
        """Its classes and slices."""
        values = {name: list(own) for name, own in self.slices.items()}
        return Domain(self.class_counts, values, self.columns.slice_columns)


class LearnerRecord(Record, frozen=True):
    """What a learner's name stood for, so that a replay survives a change of defaults."""

    kind: str
    """The import path of its class."""
    prepare: str
    settings: dict[str, str]
    """Every parameter, as Python would write it. A replay applies those that are plain values."""
    configuration: dict[str, str | int | bool | None] = Field(
        default_factory=dict, exclude_if=lambda configuration: not configuration
    )
    """scikit-learn's, for a user's own learner."""
    hides_rare_values: bool = Field(default=False, exclude_if=lambda hides: not hides)
    """Where we prepare its columns, a category that few training rows have is missing to it."""
