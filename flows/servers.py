"""Start and stop the workspace's own servers, on loopback: Prefect's, and MLflow's for its pages.

Commands share the Prefect server, and the last one to leave stops it. Each holds a lease: a file
lock, which the system frees if the command is killed. That server's process runs this very module.
Neither library is imported at the top, so that a server can start while the command imports them.
"""

import gc
import json
import os
import secrets
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path

import httpx
import psutil

from ..configs.errors import GibbscertError
from ..tasks.addresses import REGISTRY, named_store
from ..tasks.workspace import Workspace, sqlite_address

_PREFECT_START_SECONDS = 240
_MLFLOW_START_SECONDS = 120
_STOP_SECONDS = 8


@dataclass(frozen=True)
class Server:
    """A workspace's Prefect server, as its `server.json` records it for other commands."""

    home: str
    port: int
    pid: int
    born: float

    @property
    def url(self) -> str:
        """Return the address of its pages. Its API is under `/api`."""
        return f"http://127.0.0.1:{self.port}"

    def process(self) -> psutil.Process | None:
        """Return its process, or None if that has ended, even if another now has the same id."""
        with suppress(psutil.Error):
            found = psutil.Process(self.pid)
            if abs(found.create_time() - self.born) < 2 and found.status() != psutil.STATUS_ZOMBIE:
                return found
        return None


@contextmanager
def leased_server(workspace: Workspace) -> Iterator[Server]:
    """Yield the workspace's Prefect server, which may still be starting: see `wait_until_ready`."""
    lease = workspace.lock(f"lease-{secrets.token_hex(8)}")
    try:
        with workspace.lock("prefect"):
            lease.acquire()
            server = _running_prefect(workspace) or _start_prefect(workspace)
        yield server
    finally:
        with workspace.lock("prefect"):
            lease.release()
            if not leases(workspace) and (running := _running_prefect(workspace)):
                _stop_prefect(running)


def wait_until_ready(server: Server, workspace: Workspace) -> None:
    """Wait until the server answers. Raises GibbscertError if it ends or takes too long first."""
    folder = workspace.folder("prefect")
    if not _comes_up(f"{server.url}/api", lambda: bool(server.process()), _PREFECT_START_SECONDS):
        log = folder / "server.log"
        raise GibbscertError(f"Prefect's server did not start. See {log}, or pass --untracked.")
    (folder / "created").touch()


def has_database(workspace: Workspace) -> bool:
    """Return whether a Prefect server has ever got ready in this workspace."""
    return (workspace.home / "prefect" / "created").exists()


def leases(workspace: Workspace) -> int:
    """Return how many commands are using the server. Call it with the `prefect` lock held."""
    held = 0
    for lock in workspace.folder("locks").glob("lease-*.lock"):
        if workspace.is_held(lock.stem):
            held += 1
        else:
            lock.unlink(missing_ok=True)
    return held


def secret_file(workspace: Workspace) -> Path:
    """Return the file with the Prefect server's password. The first call makes it.

    A plan can name code to import, so the server takes orders only with this secret.
    """
    path = workspace.folder("prefect") / "secret"
    if not path.exists() or not path.stat().st_size:
        path.touch(mode=0o600)
        path.write_text(f"gibbscert:{secrets.token_urlsafe(24)}")
    return path


@contextmanager
def mlflow_pages(workspace: Workspace, experiment: str) -> Iterator[str]:
    """Yield the address of MLflow's page of the experiment, or of all if there is no such one.

    Unless the store is a web server already, one is started for the length of the block.
    """
    from ..tasks.tracking.failures import explained
    from ..tasks.tracking.store import Store

    store = Store.open(workspace)
    with explained("Cannot read MLflow's experiments"):
        found = store.client.get_experiment_by_name(experiment)
    runs = f"/{found.experiment_id}/runs" if found else ""
    # MLflow otherwise opens in its mode for language models, with the runs out of sight.
    page = f"/#/experiments{runs}?workflowType=machine_learning"
    if store.address.startswith("http"):
        yield store.address.rstrip("/") + page
        return
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    options = ["--host", "127.0.0.1", "--port", str(port), "--workers", "1", "--no-serve-artifacts"]
    # The stores are not named on the command line, where anyone could read a password.
    stores = {"MLFLOW_BACKEND_STORE_URI": store.address, "MLFLOW_REGISTRY_STORE_URI": store.address}
    if (registry := named_store(REGISTRY)) and not registry.startswith(("http", "databricks")):
        stores["MLFLOW_REGISTRY_STORE_URI"] = registry
    folder = workspace.folder("mlflow")
    child = _launch(["mlflow", "server", *options], folder, stores)
    try:
        url = f"http://127.0.0.1:{port}"
        if not _comes_up(url, lambda: child.poll() is None, _MLFLOW_START_SECONDS):
            raise GibbscertError(f"MLflow's server did not start. See {folder / 'server.log'}.")
        yield url + page
    finally:
        with suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGTERM)
        child.wait()


def _launch(
    command: list[str], folder: Path, settings: dict[str, str], sockets: Sequence[int] = ()
) -> subprocess.Popen[bytes]:
    """Start `python -m COMMAND` in the folder, with its output in `server.log` there."""
    with (folder / "server.log").open("wb") as log:
        return subprocess.Popen(
            [sys.executable, "-P", "-m", *command],
            env=os.environ | settings,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            pass_fds=sockets,
            start_new_session=True,  # Ctrl-C must not end it before the run is marked as ended
        )


def _comes_up(address: str, is_alive: Callable[[], bool], seconds: int) -> bool:
    """Return whether the server answers before its process ends or the time is up."""
    deadline = time.monotonic() + seconds
    while is_alive() and time.monotonic() < deadline:
        with suppress(httpx.HTTPError):
            # It is on loopback, so any proxy that the environment names is left out.
            if httpx.get(f"{address}/health", timeout=2, trust_env=False).is_success:
                return True
        time.sleep(0.1)
    return False


def _running_prefect(workspace: Workspace) -> Server | None:
    with suppress(OSError, ValueError):
        server = Server(**json.loads((workspace.folder("prefect") / "server.json").read_text()))
        # A copied workspace must not take over the original's server.
        if server.home == str(workspace.home) and server.process():
            return server
    return None


def _start_prefect(workspace: Workspace) -> Server:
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
    with socket.create_server(("127.0.0.1", 0)) as listener:
        child = _launch([__name__, str(listener.fileno())], folder, settings, [listener.fileno()])
        born = psutil.Process(child.pid).create_time()
        server = Server(str(workspace.home), listener.getsockname()[1], child.pid, born)
    (folder / "server.json").write_text(json.dumps(asdict(server)))
    return server


def _stop_prefect(server: Server) -> None:
    if process := server.process():
        with suppress(psutil.NoSuchProcess):
            process.terminate()
            deadline = time.monotonic() + _STOP_SECONDS
            while server.process() and time.monotonic() < deadline:
                time.sleep(0.05)
            process.kill()


def _serve_prefect(listener: socket.socket) -> None:
    """Be the Prefect server, on a socket that the command has already bound to loopback."""
    threading.Thread(target=_exit_when_unused, args=[Workspace()], daemon=True).start()
    gc.set_threshold(100_000)  # starting makes millions of objects, and hardly any garbage
    import uvicorn
    from prefect.server.api.server import create_app

    config = uvicorn.Config(create_app(), log_level="warning", timeout_graceful_shutdown=1)
    uvicorn.Server(config).run([listener])


def _exit_when_unused(workspace: Workspace) -> None:
    """End the server's process once no lease is held, as after the last command was killed."""
    try:
        while (workspace.home / "prefect").is_dir():
            with workspace.lock("prefect"):
                if not leases(workspace):
                    os._exit(0)  # with the lock held, so that no command adopts a dying server
            time.sleep(2)
    finally:
        os._exit(0)


if __name__ == "__main__":
    _serve_prefect(socket.socket(fileno=int(sys.argv[1])))
