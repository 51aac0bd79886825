"""Connect a command to Prefect: to the server that the environment names, or to our own."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module

import httpx

from ..configs.environment import redacted, split_credentials
from ..configs.errors import GibbscertError
from ..tasks.tracking.address import require_reachable
from ..tasks.workspace import Workspace
from .server import leased_server, leases, secret_file, wait_until_ready

_PROBE_SECONDS = 4
_FLUSH_SECONDS = 3


@contextmanager
def session(*, preload: str | None = None) -> Iterator[str]:
    """Yields the server's address. `preload` is a module to import while the server starts.

    Enter it before Prefect is imported, which is when Prefect reads its settings.
    """
    workspace = Workspace()
    require_reachable()
    os.environ["GIBBSCERT_HOME"] = str(workspace.home)  # for firings, which are other processes
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    os.environ.setdefault("PREFECT_LOGGING_INTERNAL_LEVEL", "CRITICAL")
    if named := os.environ.get("PREFECT_API_URL"):
        with _flushed():
            yield _connect(named)
        return
    with leased_server(workspace) as server:
        os.environ |= {
            "PREFECT_API_URL": f"{server.url}/api",
            "PREFECT_API_AUTH_STRING": secret_file(workspace).read_text(),
            "PREFECT_HOME": str(workspace.folder("prefect")),
            "no_proxy": f"127.0.0.1,{os.environ.get('no_proxy', os.environ.get('NO_PROXY', ''))}",
        }
        if preload:
            import_module(preload, __package__)
            import_module("..tasks.tracking.store", __package__).Store.open(workspace)
        wait_until_ready(server, workspace)
        with workspace.lock("prefect"):
            if leases(workspace) == 1:
                import_module(".ledger", __package__).crash_all_open()
        with _flushed():
            yield server.url


def _connect(named: str) -> str:
    address, credentials = split_credentials(named)
    if credentials:
        os.environ |= {"PREFECT_API_URL": address, "PREFECT_API_AUTH_STRING": ":".join(credentials)}
    try:
        # Any answer will do, so no trust is placed in it and nothing secret is sent.
        httpx.get(f"{address.rstrip('/')}/health", timeout=_PROBE_SECONDS, verify=False)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise GibbscertError(
            redacted(f"Cannot reach Prefect at {address} ({error}). ")
            + "Start it, correct or unset PREFECT_API_URL, or pass --untracked."
        ) from None
    return address.removesuffix("/").removesuffix("/api")


@contextmanager
def _flushed() -> Iterator[None]:
    """Prefect sends task states and logs in the background. They must arrive before we leave."""
    try:
        yield
    finally:
        with suppress(Exception):
            import_module(".ledger", __package__).flush(_FLUSH_SECONDS)
