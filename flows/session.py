"""Connect a command to Prefect: to the server that the user has chosen, or to our own."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from importlib import import_module

import httpx

from ..configs.environment import redacted, split_credentials
from ..configs.errors import GibbscertError
from ..tasks.addresses import chosen_server, probe, profiles_file, require_reachable
from ..tasks.workspace import Workspace
from .servers import Server, has_database, leased_server, leases, secret_file, wait_until_ready


def head_start() -> AbstractContextManager[Server | None]:
    """Return a context that starts the workspace's server while the caller reads its input.

    It starts none if the user has chosen a server, or in a new workspace, where a mistake in that
    input must leave nothing behind.
    """
    workspace = Workspace()
    is_wanted = has_database(workspace) and not chosen_server()
    return leased_server(workspace) if is_wanted else nullcontext()


@contextmanager
def session(*, preload: str | None = None, started: Server | None = None) -> Iterator[str]:
    """Connect to Prefect for the length of the block, and yield the server's address.

    `preload` is a module to import while the server starts, and `started` is from `head_start`.
    Enter the block before Prefect is imported, which is when Prefect reads its settings. Raises
    GibbscertError if Prefect or MLflow cannot be reached.
    """
    workspace = Workspace()
    require_reachable()
    os.environ["GIBBSCERT_HOME"] = str(workspace.home)  # for firings, which are other processes
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    os.environ.setdefault("PREFECT_LOGGING_INTERNAL_LEVEL", "CRITICAL")
    chosen = chosen_server()
    with (
        _named_server(*chosen)
        if chosen
        else _workspace_server(workspace, preload, started) as address
    ):
        from . import flow_runs

        try:
            yield address
        finally:
            with suppress(Exception):
                flow_runs.send_all()


@contextmanager
def _workspace_server(
    workspace: Workspace, preload: str | None, started: Server | None
) -> Iterator[str]:
    with nullcontext(started) if started else leased_server(workspace) as server:
        if profiles_file().exists():  # its other settings still count, though PREFECT_HOME moves
            os.environ["PREFECT_PROFILES_PATH"] = str(profiles_file())
        os.environ |= {
            "PREFECT_API_URL": f"{server.url}/api",
            "PREFECT_API_AUTH_STRING": secret_file(workspace).read_text(),
            "PREFECT_HOME": str(workspace.folder("prefect")),
            "no_proxy": f"127.0.0.1,{os.environ.get('no_proxy', os.environ.get('NO_PROXY', ''))}",
        }
        # All that is slow happens now, while the server is starting.
        from ..tasks.tracking.store import Store
        from . import flow_runs

        if preload:
            import_module(preload, __package__)
        Store.open(workspace)

        def close_stranded_runs() -> None:
            with workspace.lock("prefect"):
                if leases(workspace) == 1:
                    flow_runs.crash_all_open()

        wait_until_ready(server, workspace)
        close_stranded_runs()
        try:
            yield server.url
        finally:
            with suppress(Exception):
                flow_runs.wait_until_stored()
                close_stranded_runs()


@contextmanager
def _named_server(named: str, source: str) -> Iterator[str]:
    # One that has gone is reported in seconds. Our own keeps Prefect's usual patience, because its
    # SQLite database turns a command away at once whenever another is writing.
    os.environ.setdefault("PREFECT_CLIENT_MAX_RETRIES", "2")
    address, credentials = split_credentials(named)
    if credentials:
        os.environ |= {"PREFECT_API_URL": address, "PREFECT_API_AUTH_STRING": ":".join(credentials)}
    try:
        probe(address)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise GibbscertError(
            redacted(f"Cannot reach Prefect at {address} ({error}), which {source} names. ")
            + "Start it, pass --untracked, or set PREFECT_API_URL to nothing for the workspace's "
            "own server."
        ) from None
    yield address.removesuffix("/").removesuffix("/api")
