"""A run's folder: how it is sealed, and how it is opened without running anything in it."""

import hashlib
import json
import os
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Literal, TypeVar

import psutil
from pydantic import ValidationError

from ...configs.errors import InputError
from ...configs.limits import MAX_RECORD_BYTES
from ...configs.record import Record
from ..certificate.document import FORMAT, Certificate, Sweep
from ..claims.evidence import Evidence
from .formats import FORMATS, Format, Stored
from .model_card import MODEL_CARD, ModelCard
from .signing import private_key, sign
from .stored import Sweep as StoredSweep
from .stored import fields_of

MANIFEST, SIGNATURE = "manifest.json", "signature.json"
CERTIFICATE, EVIDENCE, SWEEP = "certificate.json", "evidence.json", "sweep.json"
REPORT, MODEL, LEARNERS, SEEN = "report.html", "model", "learners", "seen.bin"

_LITTER = re.compile(r"\.DS_Store|\._.+|Thumbs\.db|desktop\.ini")

Read = TypeVar("Read")


class Manifest(Record, frozen=True):
    """manifest.json, which seals a bundle."""

    format: Literal[1, 2, 3] = FORMAT
    created: datetime
    files: dict[str, str]
    """The SHA-256 of every file but the manifest and its signature."""


@dataclass(frozen=True)
class Bundle:
    """A run's folder. Each of its records is read when it is first asked for."""

    path: Path
    manifest: Manifest

    @classmethod
    def open(cls, path: str | Path) -> "Bundle":
        """Open a bundle. Raises InputError if it is not whole, is too large, or points outside."""
        path = Path(path).resolve()
        if not (path / MANIFEST).is_file():
            hint = " A model's own file needs `certify --model` first." if path.is_file() else ""
            raise InputError(
                f"{path} is not a whole bundle: it has no {MANIFEST}. "
                f"Give the folder that `gibbscert certify` printed, with all of its files.{hint}"
            )
        _refuse_outside(path, [str(entry) for entry in path.rglob("*") if not _is_plain(entry)])
        _refuse_huge(path)
        manifest = _read(path, MANIFEST, Manifest.model_validate)
        _refuse_outside(path, [name for name in manifest.files if not _stays_inside(name)])
        return cls(path, manifest)

    @property
    def format(self) -> Format:
        """The format that it was written in."""
        return FORMATS[self.manifest.format]

    def stored(self, name: str) -> Stored:
        """Return one of its JSON files, as it is."""
        return _read(self.path, name, dict)

    @cached_property
    def certificate(self) -> Certificate:
        """The certificate, in any format, as today's type."""
        return _read(self.path, CERTIFICATE, self.format.certificate)

    @cached_property
    def evidence(self) -> Evidence:
        """The evidence, in any format, as today's type."""
        return _read(self.path, EVIDENCE, self.format.evidence)

    @cached_property
    def model_card(self) -> ModelCard:
        """What the saved model is made of."""
        return _read(self.path, f"{MODEL}/{MODEL_CARD}", ModelCard.read)

    @cached_property
    def sweep(self) -> Sweep | None:
        """The sweep's points, or None if the run was no sweep."""
        if not self.certificate.plan.sweep:
            return None
        return _read(
            self.path, SWEEP, lambda content: Sweep.model_validate(fields_of(StoredSweep, content))
        )

    @property
    def sealed(self) -> bytes:
        """The manifest as it was signed."""
        return (self.path / MANIFEST).read_bytes()

    @property
    def sha256(self) -> str:
        """The SHA-256 of the manifest, which identifies the bundle."""
        return hashlib.sha256(self.sealed).hexdigest()

    def damage(self) -> list[str]:
        """Return a phrase for each missing, extra and changed file."""
        listed, present = self.manifest.files, hash_files(self.path)
        return [
            *(f"{name} is missing" for name in sorted(listed.keys() - present)),
            *(f"{name} is extra" for name in sorted(present.keys() - listed)),
            *(
                f"{name} was changed"
                for name in listed
                if present.get(name, listed[name]) != listed[name]
            ),
        ]

    def require_model(self) -> None:
        """Raise InputError if the bundle is of a table of predictions, and so has no model."""
        if self.certificate.plan.is_of_predictions:
            raise InputError(
                "This certificate was made from a table of predictions, so its bundle has no model "
                "to run or register. Ask the model itself for answers. With their labels, "
                "`gibbscert monitor` holds those against the certificate."
            )

    def require_intact(self, part: str = "") -> None:
        """Raise InputError if a file whose name starts with `part` is missing or changed.

        Extra files do no harm here, since nothing reads them.
        """
        own = (line for line in self.damage() if line.startswith(part))
        if damage := [line for line in own if not line.endswith(" is extra")]:
            raise InputError(
                f"The bundle {self.path} is damaged: {damage[0]}. Copy it again; "
                "`gibbscert audit` lists all that is wrong."
            )


def names_a_folder(name: str) -> bool:
    """Return whether the name is meant as a path, and not as a run or a registered model."""
    return Path(name).exists() or name.startswith(("/", ".", "~"))


def require_free(path: Path) -> None:
    """Raise InputError unless a bundle can be written there without overwriting anything."""
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise InputError(f"{path} already exists, and is never overwritten. Choose another --out.")
    parent = next(folder for folder in path.resolve().parents if folder.exists())
    if not parent.is_dir() or not os.access(parent, os.W_OK):
        raise InputError(f"Cannot write a bundle under {parent}. Choose another --out.")


@contextmanager
def sealing(path: Path, key: Path | None, created: datetime) -> Iterator[Path]:
    """Yield a folder to fill, which becomes the bundle at `path` whole or not at all."""
    require_free(path)
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    for leftover in path.parent.glob(".*.partial-*"):
        writer = leftover.name.rpartition("-")[2]
        if writer.isdecimal() and not psutil.pid_exists(int(writer)):
            shutil.rmtree(leftover, ignore_errors=True)
    partial = path.with_name(f".{path.name}.partial-{os.getpid()}")
    partial.mkdir()
    try:
        yield partial
        _refuse_huge(partial)
        manifest = Manifest(created=created, files=hash_files(partial))
        content = manifest.model_dump_json(indent=1).encode()
        if key is not None:
            (partial / SIGNATURE).write_text(sign(content, private_key(key)).model_dump_json())
        (partial / MANIFEST).write_bytes(content)
        partial.rename(path)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def file_sha256(path: Path) -> str:
    """Return the file's SHA-256 in hexadecimal, without holding it in memory."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def hash_files(folder: Path) -> dict[str, str]:
    """Return the SHA-256 of each file that a manifest of this folder lists."""
    names = _files_in(folder) - {MANIFEST, SIGNATURE, *litter_in(folder)}
    return {name: file_sha256(folder / name) for name in sorted(names)}


def litter_in(folder: Path) -> list[str]:
    """Return the files that file managers left behind. No manifest lists them."""
    return sorted(name for name in _files_in(folder) if _LITTER.fullmatch(Path(name).name))


def _files_in(folder: Path) -> set[str]:
    return {file.relative_to(folder).as_posix() for file in folder.rglob("*") if file.is_file()}


def _refuse_outside(bundle: Path, names: list[str]) -> None:
    if names:
        raise InputError(
            f"The bundle {bundle} points outside itself, with {names[0]}. "
            "Ask its author for a plain copy."
        )


def _refuse_huge(bundle: Path) -> None:
    for name in (
        MANIFEST,
        SIGNATURE,
        CERTIFICATE,
        EVIDENCE,
        SWEEP,
        REPORT,
        SEEN,
        f"{MODEL}/{MODEL_CARD}",
    ):
        if (file := bundle / name).is_file() and file.stat().st_size > MAX_RECORD_BYTES:
            raise InputError(
                f"The bundle's {name} has {file.stat().st_size / 1e6:,.0f} MB, and the limit is "
                f"{MAX_RECORD_BYTES / 1e6:.0f} MB. Copy it again, or certify with fewer --splits."
            )


def _is_plain(entry: Path) -> bool:
    return not entry.is_symlink() and (entry.is_file() or entry.is_dir())


def _stays_inside(name: str) -> bool:
    path = PurePosixPath(name)
    return not path.is_absolute() and ".." not in path.parts and not {"\\", ":"} & set(name)


def _read(folder: Path, name: str, parse: Callable[[Stored], Read]) -> Read:
    try:
        content = json.loads((folder / name).read_bytes())
        written = content.get("format") if isinstance(content, dict) else None
        if isinstance(written, int) and written > FORMAT:
            raise InputError(
                f"This bundle has format {written}, and this gibbscert reads up to {FORMAT}. "
                "Upgrade gibbscert."
            )
        return parse(content)
    except InputError:
        raise
    except ValidationError as error:
        first = error.errors()[0]
        cause = f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
    except (OSError, ValueError, RecursionError) as error:
        cause = getattr(error, "strerror", None) or f"it is cut short or is not JSON ({error})"
    raise InputError(f"Cannot read {name} in the bundle {folder}: {cause}. Copy the bundle again.")
