"""Where MLflow's store is, and whether it answers. This does not import MLflow."""

import os
import socket
from urllib.parse import urlsplit

import httpx

from ...configs.environment import redacted, split_credentials
from ...configs.errors import GibbscertError
from ..running.health import PROBE_SECONDS, probe

TRACKING, REGISTRY = "MLFLOW_TRACKING_URI", "MLFLOW_REGISTRY_URI"
_DATABASE_PORTS = {"postgresql": 5432, "mysql": 3306, "mssql": 1433}


def named_store(variable: str = TRACKING) -> str | None:
    """The address in the variable, or None if it has none."""
    address, credentials = split_credentials(os.environ.get(variable, ""))
    if credentials:
        os.environ[variable] = address
        os.environ["MLFLOW_TRACKING_USERNAME"], os.environ["MLFLOW_TRACKING_PASSWORD"] = credentials
    return address or None


def require_reachable() -> None:
    """MLflow itself would retry for minutes."""
    for variable in (REGISTRY, TRACKING):
        _require_reachable(named_store(variable) or "", variable)


def _require_reachable(address: str, variable: str) -> None:
    try:
        parts = urlsplit(address)
        if parts.scheme in ("http", "https"):
            probe(address)
        elif parts.hostname and (port := _DATABASE_PORTS.get(parts.scheme.split("+")[0])):
            socket.create_connection((parts.hostname, parts.port or port), PROBE_SECONDS).close()
    except (httpx.HTTPError, httpx.InvalidURL, OSError, ValueError) as error:
        cause = "the address is not valid" if isinstance(error, ValueError) else error
        raise GibbscertError(
            redacted(f"Cannot reach MLflow at {address} ({cause}). ")
            + f"Start it, correct or unset {variable}, or pass --untracked."
        ) from None
