"""The workspace's Prefect server, which commands share and the last one to leave stops.

Each command holds a lease: a file lock, which the system frees if the command is killed. This
module does not import Prefect, so the server can start while the command imports it.
"""

import json
import os
import secrets
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path

import psutil

from ..configs.errors import GibbscertError
from ..tasks.running.health import is_ready
from ..tasks.running.workspace import Workspace, sqlite_address

_START_SECONDS = 240
_STOP_SECONDS = 8


@dataclass(frozen=True)
class Server:
    home: str
    port: int
    pid: int
    born: float

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def process(self) -> psutil.Process | None:
        """None if it has ended, even if its id has gone to another process."""
        with suppress(psutil.Error):
            found = psutil.Process(self.pid)
            if abs(found.create_time() - self.born) < 2 and found.status() != psutil.STATUS_ZOMBIE:
                return found
        return None


@contextmanager
def leased_server(workspace: Workspace) -> Iterator[Server]:
    """The server may still be starting: see `wait_until_ready`."""
    name = f"lease-{secrets.token_hex(8)}"
    lease = workspace.lock(name)
    try:
        with workspace.lock("prefect"):
            lease.acquire()
            server = _running(workspace) or _start(workspace)
        yield server
    finally:
        with workspace.lock("prefect"):
            lease.release()
            if not leases(workspace) and (running := _running(workspace)):
                _stop(running)


def wait_until_ready(server: Server, workspace: Workspace) -> None:
    """Raises GibbscertError if it ends or takes too long first."""
    deadline = time.monotonic() + _START_SECONDS
    while server.process() and time.monotonic() < deadline:
        if is_ready(f"{server.url}/api"):
            (workspace.folder("prefect") / "created").touch()
            return
        time.sleep(0.1)
    log = workspace.folder("prefect") / "server.log"
    raise GibbscertError(f"Prefect's server did not start. See {log}, or pass --untracked.")


def has_database(workspace: Workspace) -> bool:
    """Whether a server has ever got ready there."""
    return (workspace.home / "prefect" / "created").exists()


def leases(workspace: Workspace) -> int:
    """How many commands are using the server. Call it with the `prefect` lock held."""
    held = 0
    for lock in workspace.folder("locks").glob("lease-*.lock"):
        if workspace.is_held(lock.stem):
            held += 1
        else:
            lock.unlink(missing_ok=True)
    return held


def secret_file(workspace: Workspace) -> Path:
    """A plan can name code to import, so the server takes orders only with this secret."""
    path = workspace.folder("prefect") / "secret"
    if not path.exists() or not path.stat().st_size:
        path.touch(mode=0o600)
        path.write_text(f"gibbscert:{secrets.token_urlsafe(24)}")
    return path


def _running(workspace: Workspace) -> Server | None:
    with suppress(OSError, ValueError):
        server = Server(**json.loads((workspace.folder("prefect") / "server.json").read_text()))
        # A copied workspace must not take over the original's server.
        if server.home == str(workspace.home) and server.process():
            return server
    return None


def _start(workspace: Workspace) -> Server:
    folder = workspace.folder("prefect")
    if not has_database(workspace):  # a first start that was cut short leaves half a database
        for part in folder.glob("prefect.db*"):
            part.unlink()
    database = sqlite_address(folder / "prefect.db", "sqlite+aiosqlite")
    settings = {
        "GIBBSCERT_HOME": str(workspace.home),
        "PREFECT_HOME": str(folder),
        "PREFECT_SERVER_API_AUTH_STRING": secret_file(workspace).read_text(),
        "PREFECT_SERVER_DATABASE_CONNECTION_URL": database,
        "PREFECT_SERVER_DATABASE_TIMEOUT": "60",
        "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",  # seconds of work that we never use
        "PREFECT_SERVER_UI_API_URL": "/api",
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(folder / "ui"),
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
        "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_FLUSH_INTERVAL": "1",
    }
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        (folder / "server.log").open("wb") as log,
    ):
        child = subprocess.Popen(
            [sys.executable, "-P", "-m", "gibbscert.flows.server_process", str(listener.fileno())],
            env=os.environ | settings,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            pass_fds=[listener.fileno()],
            start_new_session=True,  # Ctrl-C must not end it before the run is marked as ended
        )
        born = psutil.Process(child.pid).create_time()
        server = Server(str(workspace.home), listener.getsockname()[1], child.pid, born)
    (folder / "server.json").write_text(json.dumps(asdict(server)))
    return server


def _stop(server: Server) -> None:
    if process := server.process():
        with suppress(psutil.NoSuchProcess):
            process.terminate()
            deadline = time.monotonic() + _STOP_SECONDS
            while server.process() and time.monotonic() < deadline:
                time.sleep(0.05)
            process.kill()
