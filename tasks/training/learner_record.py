"""What a learner's name stood for, so that a replay survives a change of defaults."""

from pydantic import Field

from ...configs.record import Record


class LearnerRecord(Record, frozen=True):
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
