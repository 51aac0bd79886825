"""The column types of a table, fixed at training and applied to every later file."""

from typing import Literal

from pydantic import Field

from ...configs.record import Record

Kind = Literal[
    "numeric", "categorical", "free-text", "identifier", "date", "text", "list", "empty", "dropped"
]
"""The first three are features. A column of the kind "text" has words too, but is left out."""
Container = Literal["frame", "array", "sparse", "column", "polars", "arrow", "answers"]
Holds = Literal[
    "text",
    "number",
    "truth",
    "moment",
    "duration",
    "date",
    "time",
    "period",
    "interval",
    "decimal",
    "literal",
]
Gap = Literal["nan", "none", "empty"]


class Native(Record, frozen=True):
    """A column as the user's own frame had it, or as their model records it."""

    dtype: str
    """pandas's name for it. For a category, that of its values."""
    holds: Holds
    label: int | None = None
    """Its name, if that was a number."""
    categories: tuple[str, ...] | None = None
    ordered: bool = False
    missing_words: tuple[str, ...] = Field(default=(), exclude_if=lambda words: not words)
    """The texts that are gaps to the model."""
    gap: Gap = Field(default="nan", exclude_if=lambda gap: gap == "nan")
    """What the model is given for a gap: NaN, None or the empty text."""


class Column(Record, frozen=True):
    """A column other than the target and the group. Its kind says whether it is a feature."""

    name: str
    kind: Kind
    native: Native | None = Field(default=None, exclude_if=lambda native: native is None)


class SliceColumn(Record, frozen=True):
    """A column by which rows are sliced: by its values, or by bands of them."""

    name: str
    cuts: tuple[float, ...] = ()
    """Each is where a band starts."""


class Schema(Record, frozen=True):
    """Which columns a model reads, and which classes it answers with."""

    columns: tuple[Column, ...]
    target: str
    classes: tuple[str, ...]
    """The labels as written, in sorted order. Everywhere else a label is an index into these."""
    group: str | None = None
    time: str | None = Field(default=None, exclude_if=lambda time: time is None)
    """One of `columns`, by which the rows were put in order."""
    time_format: str | None = Field(default=None, exclude_if=lambda form: form is None)
    """How that column wrote its days, such as %d/%m/%Y, which settles a later table's 03/11/2025.

    Days that start with their year count as %Y-%m-%d. With None, 20240131 is a plain number.
    """
    container: Container = "frame"
    """What a user's own learner is handed: the kind of object that `fit` was given.

    With "answers" there is no learner, and the features are models' answers and scores.
    """
    verbatim: bool = Field(default=False, exclude_if=lambda verbatim: not verbatim)
    """Texts stay as written, for a pipeline or a model that reads them itself."""
    as_given: bool = Field(default=False, exclude_if=lambda as_given: not as_given)
    """A user's own learner gets each column in its `native` form."""
    slice_words: dict[str, tuple[str, ...]] = Field(
        default_factory=dict, exclude_if=lambda words: not words
    )
    """By column, the words such as NA that name a slice, though a feature reads them as missing."""
    slicings: dict[str, tuple[SliceColumn, ...]] = Field(
        default_factory=dict, exclude_if=lambda slicings: not slicings
    )
    """What a plan's `by` stands for, where that is not simply one column."""
    answer_map: dict[str, str] = Field(default_factory=dict, exclude_if=lambda pairs: not pairs)
    """The class that each of these answers of a model stands for. An empty one is no class."""

    def named(self, *kinds: Kind) -> list[str]:
        """Return the names of the columns of these kinds, in the file's order."""
        return [column.name for column in self.columns if column.kind in kinds]

    def sliced_by(self, slicing: str) -> tuple[SliceColumn, ...]:
        """Return the columns that one entry of a plan's `by` goes by."""
        return self.slicings.get(slicing) or (SliceColumn(name=slicing),)

    @property
    def slice_columns(self) -> dict[str, list[str]]:
        """Return the names of the columns of each of `slicings`."""
        return {name: [own.name for own in columns] for name, columns in self.slicings.items()}

    @property
    def features(self) -> list[str]:
        """Return the names of the columns that a model reads."""
        return self.named("numeric", "categorical", "free-text")

    @property
    def free_text(self) -> list[str]:
        """Return the names of the features that are free text."""
        return self.named("free-text")

    @property
    def natives(self) -> dict[str, Native]:
        """Return the original dtype of each feature that has one recorded."""
        return {column.name: column.native for column in self.columns if column.native}

    @property
    def is_positional(self) -> bool:
        """Return whether the training table had no header, so that its names are 1, 2, 3, …."""
        names = {self.target, self.group, *(column.name for column in self.columns)} - {None}
        return names == {str(place + 1) for place in range(len(names))}


class ColumnProfile(Record, frozen=True):
    """What a feature looked like in training."""

    missing: float
    span: tuple[float, float] | None
    words: tuple[str, ...] | None
