"""What a monitor remembers between looks, and where."""

import os
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import NamedTuple
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from ...configs.errors import GibbscertError
from ...configs.record import Record
from ..bundle.folder import Bundle
from ..workspace import Workspace

Keys = NDArray[np.uint64]
_NO_KEYS: Keys = np.empty(0, np.uint64)


class Bet(Record, frozen=True):
    """Against one claim. For the certificate of one period, only its first two fields are kept."""

    steps: int = 0
    total_loss: float = 0.0
    held: tuple[float, ...] | None = None
    evidence: float = 0.0
    """The fortune now, times the claim's share of α, as a power of ten."""


class Look(Record, frozen=True):
    """The record of one look that counted new rows."""

    at: datetime
    sha256: str
    """Of all the rows that it was given."""
    new_rows: int
    rows: int
    error: float | None
    """The first claim's measure, on the new rows."""
    evidence: float
    """The highest that any bet's was during it."""
    alarms: tuple[str, ...]
    """The claims that it was the first to raise the alarm for."""
    span: tuple[float, float] | None = None
    """The earliest and the latest time of its new rows, if they have times."""


class Stretch(Record, frozen=True):
    """The losses in a stretch of the data's own time. They are for people, and decide nothing."""

    start: float
    end: float
    """Times of rows, or where rows have none, how many had been counted."""
    totals: dict[int, tuple[int, float]]
    """By the claim's place in the certificate: the units in its base, and their total loss."""


class Watch(Record, frozen=True):
    """A monitor's settings, its bet against each claim, and all of its looks."""

    name: str = Field(default_factory=lambda: secrets.token_hex(8))
    level: float
    key: str | None
    has_repeats: bool = False
    """Some look had rows that were alike."""
    has_times: bool = False
    other_columns: tuple[str, ...] = Field(default=(), exclude_if=lambda names: not names)
    """Those that tell the rows of a table of predictions apart."""
    bets: dict[int, Bet] = Field(default_factory=dict)
    """By the claim's place in the certificate."""
    looks: tuple[Look, ...] = ()
    stretches: tuple[Stretch, ...] = ()
    reached: float | None = Field(default=None, exclude_if=lambda time: time is None)
    """For the certificate of one period, the latest time of any row that it was given."""
    waiting: tuple[int, ...] = Field(default=(), exclude_if=lambda hashes: not hashes)
    """Likewise, a hash of each of the period's rows that still lacks a label."""

    @property
    def rows(self) -> int:
        """All that were counted."""
        return self.looks[-1].rows if self.looks else 0

    @property
    def alarms(self) -> list[str]:
        """The claims for which it has raised the alarm. None is ever taken back."""
        return [name for look in self.looks for name in look.alarms]


class Counted(NamedTuple):
    """Hashes of what a monitor has counted."""

    units: Keys = _NO_KEYS
    """Of each row, key, group or block that was a step of the bet."""
    rows: Keys = _NO_KEYS
    """Of the cells of each row in a unit that goes by a name, which tell if it changes."""
    unlisted: Keys = _NO_KEYS
    """The units whose rows are not in `rows`. Version 0.2 kept none."""


@dataclass(frozen=True)
class Memory:
    """There is one for each bundle in a workspace, however the bundle is named."""

    folder: Path

    @classmethod
    def of(cls, bundle: Bundle, workspace: Workspace) -> "Memory":
        """Return where the workspace keeps its memory of the bundle."""
        return cls(workspace.home / "monitors" / bundle.sha256[:32])

    @property
    def file(self) -> Path:
        """The one file that holds the memory."""
        return self.folder / "watch.npz"

    def watch(self) -> Watch | None:
        """Return the watch so far, or None before the first look."""
        if not os.access(self.file, os.F_OK):
            return None
        with self._opened() as stored:
            return Watch.model_validate_json(stored["watch"].tobytes())

    def counted(self) -> Counted:
        """Return the hashes of all that has been counted."""
        if not self.file.exists():
            return Counted()
        with self._opened() as stored:
            units = stored["counted"]
            return Counted(units, stored.get("rows", _NO_KEYS), stored.get("unlisted", units))

    def save(self, watch: Watch, counted: Counted) -> None:
        """Store both parts or neither, so that a reader needs no lock."""
        partial = self.folder / "partial.npz"
        np.savez(
            partial,
            watch=np.frombuffer(watch.model_dump_json().encode(), np.uint8),
            counted=counted.units,
            rows=counted.rows,
            unlisted=counted.unlisted,
        )
        partial.replace(self.file)

    @contextmanager
    def _opened(self) -> Iterator[Mapping[str, NDArray]]:
        try:
            with np.load(self.file) as stored:
                yield stored
        except (ValueError, KeyError, EOFError, BadZipFile):
            raise GibbscertError(
                f"The monitor's memory, {self.file}, is damaged. Restore it, or delete it and "
                "give all the rows so far."
            ) from None


@contextmanager
def memory_of(bundle: Bundle) -> Iterator[Memory]:
    """Hold this workspace's memory of the bundle, for one look at a time."""
    workspace = Workspace()
    name = Memory.of(bundle, workspace).folder.name
    with workspace.lock(f"monitor-{name}"):
        yield Memory(workspace.folder(f"monitors/{name}"))
