"""What a run is given to work with: a workspace on disk, and a way to report its progress.

The workspace holds MLflow's and Prefect's stores, the bundles, and the checkpoints of unfinished
runs. It is the folder that GIBBSCERT_HOME names, or else `.gibbscert` in the current folder.
"""

import errno
import os
import re
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol
from urllib.parse import quote

from filelock import AcquireReturnProxy, FileLock, Timeout

from ..configs.errors import InputError

_USUAL_NAME = ".gibbscert"
_SECRETS = "row-keys"
_KEEP_CHECKPOINTS_SECONDS = 7 * 24 * 3600
_KEEP_ANSWERS_SECONDS = 400 * 24 * 3600  # a period may be a year


def _home() -> Path:
    return Path(os.environ.get("GIBBSCERT_HOME") or _USUAL_NAME).expanduser().resolve()


def _secret_in(file: Path) -> bytes:
    """Return the file's secret. One that belongs to another user is as good as absent."""
    return file.read_bytes().strip() if os.access(file, os.R_OK) else b""


def sqlite_address(database: Path, scheme: str = "sqlite") -> str:
    """Return SQLAlchemy's address for this file, with characters such as `?` and `%` escaped.

    >>> sqlite_address(Path("/runs/why?.db"))
    'sqlite:////runs/why%3F.db'
    """
    return f"{scheme}:///{quote(str(database))}"


@dataclass(frozen=True)
class Workspace:
    """A workspace's folder. Nothing is created there until a part of it is asked for."""

    home: Path = field(default_factory=_home)

    def folder(self, name: str) -> Path:
        """Return this subfolder, created if need be. Raises InputError if it is not writable."""
        path = self.home / name
        try:
            path.mkdir(parents=True, exist_ok=True)
            if not os.access(path, os.W_OK):
                raise PermissionError(0, "it is read-only")
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                raise
            raise InputError(
                f"Cannot use the workspace {self.home}: {error.strerror}. "
                "Set GIBBSCERT_HOME to a folder that you can write to."
            ) from None
        if not (ignore := self.home / ".gitignore").exists():
            ignore.write_text("*\n")  # it holds training rows and secrets
        return path

    def lock(self, name: str) -> FileLock:
        """Return the lock of this name, which the system frees however its holder dies."""
        return FileLock(self.folder("locks") / f"{name}.lock", thread_local=False)

    def is_held(self, name: str) -> bool:
        """Return whether the lock of this name is taken at this moment."""
        try:
            with self.lock(name).acquire(blocking=False):
                return False
        except Timeout:
            return True

    def own_secret(self) -> bytes:
        """Return the secret that keys the row hashes of new bundles. The first call makes it."""
        file = self.folder(_SECRETS) / "own.key"
        with self.lock(_SECRETS):
            if not file.exists() or not file.stat().st_size:
                file.touch(mode=0o600)
                file.write_text(secrets.token_hex(32))
        if not (secret := _secret_in(file)):
            raise InputError(f"Cannot read {file}. Get the right to, or set GIBBSCERT_HOME.")
        return secret

    def known_secrets(self) -> list[bytes]:
        """Return its own secret, and any that were copied in from other workspaces."""
        return [*filter(None, map(_secret_in, sorted(self.home.glob(f"{_SECRETS}/*.key"))))]

    def refutation_file(self, bundle_sha256: str) -> Path:
        """Return where an audit leaves its reason, if fresh rows refute this bundle."""
        return self.home / "refuted" / f"{bundle_sha256[:32]}.txt"

    def record_refutation(self, bundle_sha256: str, reason: str) -> None:
        """Write down that this bundle is refuted, for later commands to find without MLflow."""
        file = self.refutation_file(bundle_sha256)
        self.folder(file.parent.name)
        file.write_text(reason, encoding="utf-8")

    def with_neighbours(self, bundle: Path) -> list["Workspace"]:
        """Return this workspace, and then any other that the user may have meant for the bundle.

        The default one changes with the current folder, which is easy to overlook. Its neighbours
        are the workspaces, if they exist, in the folders above the bundle and above this one.
        """
        here = Path.cwd()
        if self.home != (here / _USUAL_NAME).resolve():
            return [self]
        folders = (*bundle.parents, *here.parents)
        homes = [home for folder in folders for home in (folder / _USUAL_NAME, folder)]
        existing = (home for home in homes if os.access(home / "locks", os.R_OK))
        return [Workspace(home) for home in dict.fromkeys([self.home, *existing])]

    def new_bundle_path(self, data_name: str) -> Path:
        """Return an unused path for a bundle, named after its table and the time."""
        stem = re.sub(r"\W+", "-", data_name.split(".")[0]).strip("-")[:40] or "table"
        name = f"{stem}-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}"
        return self.folder("bundles") / name

    @contextmanager
    def scratch(self, key: str | None) -> Iterator[Path]:
        """Yield a folder for checkpoints, and remove it afterwards.

        With a key, a run that is interrupted leaves the folder for the next run with that key.
        """
        self._drop_old_checkpoints()
        name, held = self._first_free(key or f"once-{secrets.token_hex(8)}")
        with held:
            folder = self.folder("work") / name
            folder.mkdir(mode=0o700, exist_ok=True)
            resumable = False
            try:
                yield folder
            except BaseException as error:
                resumable = key is not None and not isinstance(error, InputError | OSError)
                raise
            finally:
                if not resumable:
                    shutil.rmtree(folder, ignore_errors=True)

    @contextmanager
    def kept_scratch(self, key: str) -> Iterator[Path]:
        """Yield a folder for checkpoints, whose answers are kept for later runs with this key.

        Its models are removed once the run has ended well, since they may hold training rows.
        """
        for file in self.folder("walks").glob("*/*"):
            keep = _KEEP_ANSWERS_SECONDS if file.suffix == ".npy" else _KEEP_CHECKPOINTS_SECONDS
            with suppress(FileNotFoundError):
                if time.time() - file.stat().st_mtime > keep:
                    file.unlink()
        name, held = self._first_free(key[:32])
        with held:
            folder = self.folder("walks") / name
            folder.mkdir(mode=0o700, exist_ok=True)
            yield folder
            for file in folder.iterdir():
                if file.suffix != ".npy":
                    file.unlink()

    def _first_free(self, key: str) -> tuple[str, AcquireReturnProxy]:
        """Return a folder's name and its held lock. Two runs of a plan at once get one each."""
        copy = 0
        while True:
            with suppress(Timeout):
                return f"{key}-{copy}", self.lock(f"{key}-{copy}").acquire(blocking=False)
            copy += 1

    def _drop_old_checkpoints(self) -> None:
        for folder in self.folder("work").iterdir():
            with suppress(FileNotFoundError, Timeout):
                old = time.time() - folder.stat().st_mtime > _KEEP_CHECKPOINTS_SECONDS
                if old or folder.name.startswith("once-"):
                    with self.lock(folder.name).acquire(blocking=False):
                        shutil.rmtree(folder)


class Progress(Protocol):
    """A function through which a run says what it is doing."""

    def __call__(self, step: str, done: int = 0, total: int | None = None) -> None:
        """Report that this step has begun, or that `done` of its `total` parts are finished."""


def silent(step: str, done: int = 0, total: int | None = None) -> None:
    """Ignore the progress of a run that nobody watches."""
