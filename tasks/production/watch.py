"""What a monitor remembers between looks, and where."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from ...configs.errors import GibbscertError
from ...configs.record import Record
from ..bundle.folder import Bundle
from ..running.workspace import Workspace


class Bet(Record, frozen=True):
    """Against one claim."""

    steps: int = 0
    total_loss: float = 0.0
    held: tuple[float, ...] | None = None
    evidence: float = 0.0
    """The fortune now, times the claim's share of α, as a power of ten."""


class Look(Record, frozen=True):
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


class Watch(Record, frozen=True):
    name: str = Field(default_factory=lambda: secrets.token_hex(8))
    level: float
    key: str | None
    has_repeats: bool = False
    """Some look had rows that were alike."""
    has_times: bool = False
    bets: dict[int, Bet] = Field(default_factory=dict)
    """By the claim's place in the certificate."""
    looks: tuple[Look, ...] = ()

    @property
    def rows(self) -> int:
        """All that were counted."""
        return self.looks[-1].rows if self.looks else 0

    @property
    def alarms(self) -> list[str]:
        """None is ever taken back."""
        return [name for look in self.looks for name in look.alarms]


@dataclass(frozen=True)
class Memory:
    folder: Path

    @property
    def _file(self) -> Path:
        return self.folder / "watch.npz"

    def load(self) -> tuple[Watch | None, NDArray[np.uint64]]:
        """The watch so far, and the keys of what it has counted."""
        if not self._file.exists():
            return None, np.empty(0, np.uint64)
        try:
            with np.load(self._file) as stored:
                return Watch.model_validate_json(stored["watch"].tobytes()), stored["counted"]
        except (ValueError, KeyError, EOFError, BadZipFile):
            raise GibbscertError(
                f"The monitor's memory, {self._file}, is damaged. Restore it, or delete it and "
                "give all the rows so far."
            ) from None

    def save(self, watch: Watch, counted: NDArray[np.uint64]) -> None:
        """Both or neither."""
        partial = self.folder / "partial.npz"
        np.savez(
            partial,
            watch=np.frombuffer(watch.model_dump_json().encode(), np.uint8),
            counted=counted,
        )
        partial.replace(self._file)


@contextmanager
def memory_of(bundle: Bundle) -> Iterator[Memory]:
    """One for each bundle, however it is named, and for one look at a time."""
    workspace, name = Workspace(), bundle.sha256[:32]
    with workspace.lock(f"monitor-{name}"):
        yield Memory(workspace.folder(f"monitors/{name}"))
