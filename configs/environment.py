"""What Prefect and MLflow must find in the environment when they are imported."""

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
    "PREFECT_CLIENT_MAX_RETRIES": "2",
}

_PASSWORD = re.compile(r"(://?[^/\s:@]*:)\S+(@)|(password=)[^&\s'\"]+")


def set_library_defaults() -> None:
    """A value that the user has set is left alone."""
    for name, value in _DEFAULTS.items():
        os.environ.setdefault(name, value)


def redacted(text: object) -> str:
    """Without the passwords of any addresses in it."""
    return _PASSWORD.sub(r"\1\3***\2", str(text))


def split_credentials(address: str) -> tuple[str, tuple[str, str] | None]:
    """A web address without its user and password, so that no library can log them."""
    parts = urlsplit(address)
    if parts.scheme not in ("http", "https") or parts.password is None:
        return address, None
    bare = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
    return bare, (unquote(parts.username or ""), unquote(parts.password))
