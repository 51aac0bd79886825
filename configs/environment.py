"""What Prefect and MLflow must find in the environment, and what they must never be shown."""

import os
import re
from urllib.parse import unquote, urlsplit

_DEFAULTS = {
    # No telemetry.
    "DO_NOT_TRACK": "true",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS": "false",
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    "MLFLOW_ENABLE_AI_GATEWAY": "false",
    # Nothing of the user's folder or environment goes into a logged model.
    "MLFLOW_RECORD_ENV_VARS_IN_MODEL_LOGGING": "false",
    "MLFLOW_UV_AUTO_DETECT": "false",
    # Standard output is for results.
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_LOGGING_LEVEL": "ERROR",
    # A server that has gone is reported in seconds, and not in minutes.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",
    "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "1",
}

SAFE_OPTIONS = frozenset(
    {"host", "port", "user", "database", "dbname", "schema", "catalog", "warehouse", "role"}
    | {"service", "service_name", "driver", "charset", "client_encoding", "application_name"}
    | {"sslmode", "sslrootcert", "encrypt", "trustservercertificate", "trusted_connection"}
    | {"connect_timeout", "timeout", "target_session_attrs", "mode", "uri", "immutable"}
)
"""The options of a database's address that are known to hold no secret."""

_PASSWORD = re.compile(
    r"(://?[^/\s:@]*:)\S+(@)|((?:password|pwd)=)(?:\{.*?\}|'.*?'|[^&\s'\"]+)|(jdbc:)\S+",
    re.IGNORECASE,
)
_ADDRESS = re.compile(r"://\S+")
_OPTION = re.compile(r"(?<=[?&;])(\w+)=[^&\s]*[^&\s.,:)'\"]")
_SHORTEST_SECRET = 8  # characters; a shorter value, such as `true`, would blot out ordinary words
_secrets: set[str] = set()


def set_library_defaults() -> None:
    """Switch off the libraries' telemetry and noise.

    A value that the user has set is left alone.
    """
    for name, value in _DEFAULTS.items():
        os.environ.setdefault(name, value)


def never_show(*values: str) -> None:
    """Have `redacted` hide these values wherever they stand, since a driver may quote them."""
    _secrets.update(value for value in values if len(value) >= _SHORTEST_SECRET)


def redacted(text: object) -> str:
    """Return the text without passwords, and without any address's options that may be secret."""

    def hide_option(option: re.Match[str]) -> str:
        return option[0] if option[1].lower() in SAFE_OPTIONS else f"{option[1]}=***"

    shown = str(text)
    for secret in sorted(_secrets, key=len, reverse=True):
        shown = shown.replace(secret, "***")
    shown = _ADDRESS.sub(lambda address: _OPTION.sub(hide_option, address[0]), shown)
    return _PASSWORD.sub(r"\1\3\4***\2", shown)


def split_credentials(address: str) -> tuple[str, tuple[str, str] | None]:
    """Return a web address without its user and password, and those two apart.

    No library can then log them.
    """
    parts = urlsplit(address)
    if parts.scheme not in ("http", "https") or parts.password is None:
        return address, None
    bare = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
    return bare, (unquote(parts.username or ""), unquote(parts.password))
