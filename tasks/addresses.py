"""Where the user's MLflow and Prefect servers are, and whether a server answers.

Neither library is imported here. That takes seconds, and Prefect fixes its settings at that moment,
before ours could be added.
"""

import os
import socket
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import httpx
from dotenv import dotenv_values

from ..configs.environment import redacted, split_credentials
from ..configs.errors import GibbscertError

PROBE_SECONDS = 4
TRACKING = "MLFLOW_TRACKING_URI"
REGISTRY = "MLFLOW_REGISTRY_URI"
_PREFECT = "PREFECT_API_URL"
_DATABASE_PORTS = {"postgresql": 5432, "mysql": 3306, "mssql": 1433}


def probe(address: str) -> None:
    """Raise httpx's error if no web server answers at an address that the user named."""
    # Any answer will do, so no trust is placed in it and nothing secret is sent.
    httpx.get(f"{address.rstrip('/')}/health", timeout=PROBE_SECONDS, verify=False)


def named_store(variable: str = TRACKING) -> str | None:
    """Return the MLflow address in this environment variable, or None if it has none.

    A user and password in a web address are moved to MLflow's variables for them, so that no
    library can log them as part of the address.
    """
    address, credentials = split_credentials(os.environ.get(variable, ""))
    if credentials:
        os.environ[variable] = address
        os.environ["MLFLOW_TRACKING_USERNAME"], os.environ["MLFLOW_TRACKING_PASSWORD"] = credentials
    return address or None


def require_reachable() -> None:
    """Raise GibbscertError if an MLflow store or registry that the user named does not answer.

    MLflow itself would retry for minutes.
    """
    for variable in (REGISTRY, TRACKING):
        address = named_store(variable) or ""
        try:
            _connect(address)
        except (httpx.HTTPError, httpx.InvalidURL, OSError, ValueError) as error:
            cause = "the address is not valid" if isinstance(error, ValueError) else error
            raise GibbscertError(
                redacted(f"Cannot reach MLflow at {address} ({cause}). ")
                + f"Start it, correct or unset {variable}, or pass --untracked."
            ) from None


def _connect(address: str) -> None:
    parts = urlsplit(address)
    if parts.scheme in ("http", "https"):
        probe(address)
    elif parts.hostname and (port := _DATABASE_PORTS.get(parts.scheme.split("+")[0])):
        socket.create_connection((parts.hostname, parts.port or port), PROBE_SECONDS).close()


def chosen_server() -> tuple[str, str] | None:
    """Return the address of the user's Prefect server, and the setting or file that names it.

    None asks for the workspace's own server: either no address is set, or an empty one is.
    """
    for address, source in _prefect_addresses():
        if address is not None:
            return (str(address), source) if address else None
    return None


def profiles_file() -> Path:
    """Return the file that `prefect config set` and `prefect cloud login` write to."""
    home = Path(os.environ.get("PREFECT_HOME") or "~/.prefect")
    return Path(os.environ.get("PREFECT_PROFILES_PATH") or home / "profiles.toml").expanduser()


def _prefect_addresses() -> Iterator[tuple[Any, str]]:
    """Yield what each place says about the server's address, in the order that Prefect asks."""
    yield os.environ.get(_PREFECT), _PREFECT
    yield dotenv_values(".env").get(_PREFECT), f"{_PREFECT} in .env"
    yield _setting(Path("prefect.toml"), "api", "url"), "prefect.toml"
    yield _setting(Path("pyproject.toml"), "tool", "prefect", "api", "url"), "pyproject.toml"
    active = os.environ.get("PREFECT_PROFILE") or _setting(profiles_file(), "active")
    yield _setting(profiles_file(), "profiles", active, _PREFECT), f"the Prefect profile {active!r}"


def _setting(file: Path, *keys: Any) -> Any:
    try:
        found: Any = tomllib.loads(file.read_text("utf-8"))
    except (OSError, ValueError):  # Prefect says what is wrong with it
        return None
    for key in keys:
        found = found.get(key) if isinstance(found, dict) else None
    return found
