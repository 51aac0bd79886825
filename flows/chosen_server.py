"""The Prefect server that the user has chosen, found as Prefect finds it.

Prefect cannot be asked: it fixes its settings when it is imported, before ours could be added.
"""

import os
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from dotenv import dotenv_values

_URL = "PREFECT_API_URL"


def chosen_server() -> tuple[str, str] | None:
    """Its address and what names it. An empty address asks for the workspace's own server."""
    address, source = next((one for one in _choices() if one[0] is not None), ("", ""))
    return (str(address), source) if address else None


def profiles_file() -> Path:
    """Where `prefect config set` and `prefect cloud login` write."""
    home = Path(os.environ.get("PREFECT_HOME") or "~/.prefect")
    return Path(os.environ.get("PREFECT_PROFILES_PATH") or home / "profiles.toml").expanduser()


def _choices() -> Iterator[tuple[Any, str]]:
    yield os.environ.get(_URL), _URL
    yield dotenv_values(".env").get(_URL), f"{_URL} in .env"
    yield _setting(Path("prefect.toml"), "api", "url"), "prefect.toml"
    yield _setting(Path("pyproject.toml"), "tool", "prefect", "api", "url"), "pyproject.toml"
    active = os.environ.get("PREFECT_PROFILE") or _setting(profiles_file(), "active")
    yield _setting(profiles_file(), "profiles", active, _URL), f"the Prefect profile {active!r}"


def _setting(file: Path, *keys: Any) -> Any:
    try:
        found: Any = tomllib.loads(file.read_text("utf-8"))
    except (OSError, ValueError):  # Prefect says what is wrong with it
        return None
    for key in keys:
        found = found.get(key) if isinstance(found, dict) else None
    return found
