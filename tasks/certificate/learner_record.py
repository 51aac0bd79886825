"""What a learner's name stood for, so that a replay survives a change of defaults."""

from ...configs.record import Record


class LearnerRecord(Record, frozen=True):
    kind: str
    """The import path of its class."""
    prepare: str
    settings: dict[str, str]
    """Every parameter, as Python would write it. A replay applies those that are plain values."""
