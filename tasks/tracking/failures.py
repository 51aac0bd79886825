"""Handle failed calls to MLflow: wait for a busy server, or name the cause and its cure."""

import logging
import re
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, ParamSpec, TypeVar

from mlflow.exceptions import MlflowException
from sqlalchemy.exc import SQLAlchemyError

from ...configs.environment import redacted
from ...configs.errors import StoreFailed

Arguments = ParamSpec("Arguments")
Value = TypeVar("Value")

_WAIT_SECONDS = (2, 4, 8, 16, 32, 60)
_ABSENT = ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE", "NOT_FOUND")

# MLflow wraps most causes in one exception, so only their words tell them apart.
_BUSY = r"too many 429|code 429|429 Client Error|REQUEST_LIMIT_EXCEEDED|RESOURCE_EXHAUSTED"
_CAUSES = {
    _BUSY: "the server still limits our requests (429) after two minutes. Try again later",
    r"UNAUTHENTICATED|code 401|401 Client Error|\bunauthori[sz]ed": (
        "the server does not accept your credentials (401). Set MLFLOW_TRACKING_USERNAME and "
        "MLFLOW_TRACKING_PASSWORD, or MLFLOW_TRACKING_TOKEN"
    ),
    r"PERMISSION_DENIED|code 403|403 Client Error|\bforbidden": (
        "the server does not allow you this (403). Ask its administrator for access to the "
        "experiment and the model, or name another --experiment"
    ),
    r"readonly database|read-only (transaction|file system)|permission denied": (
        "the store is read-only for you. Get the right to write to it, set MLFLOW_TRACKING_URI "
        "or GIBBSCERT_HOME to another, or pass --untracked"
    ),
    r"file is not a database|disk image is malformed": (
        "its database is corrupt. Restore it from a backup, or move it aside and fill a new one "
        "with `gibbscert log BUNDLE`. A workspace keeps it in mlflow/mlflow.db"
    ),
    r"out-of-date database schema": (
        "another version of MLflow made it. If that was an older one, back the database up and "
        'run: mlflow db upgrade "$MLFLOW_TRACKING_URI"'
    ),
}

# It would print a traceback for each error that it then raises.
logging.getLogger("mlflow.store.db.utils").setLevel(logging.CRITICAL)


@contextmanager
def explained(failure: str, cure: str = "") -> Iterator[None]:
    """Raise StoreFailed if the store fails in this block, with no traceback and no password.

    The message is `failure`, which says what could not be done, then the cause, and then `cure`.
    """
    try:
        yield
    except (MlflowException, SQLAlchemyError, sqlite3.Error, ImportError, OSError) as error:
        known = (cause for words, cause in _CAUSES.items() if _says(error, words))
        cause = next(known, None) or redacted(error).partition("\n")[0][:300]
        if isinstance(error, ImportError):
            cure = 'For PostgreSQL, run this in the project\'s folder: pip install ".[postgres]"'
        raise StoreFailed(f"{failure}: {cause}. {cure}".strip()) from None


def is_absence(error: MlflowException) -> bool:
    """Return whether the error means that the store answered, and has no such thing."""
    return error.error_code in _ABSENT


@contextmanager
def unless_it_exists() -> Iterator[None]:
    """Ignore the error that another command has already created what this block creates."""
    try:
        yield
    except MlflowException as error:
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise


def patiently(call: Callable[Arguments, Value]) -> Callable[Arguments, Value]:
    """Return a version of `call` that retries for two minutes while the server answers 429.

    MLflow's own retries are set to few, because they would wait as long for a dead server.
    """

    def waiting(*arguments: Arguments.args, **named: Arguments.kwargs) -> Value:
        for seconds in _WAIT_SECONDS:
            try:
                return call(*arguments, **named)
            except (MlflowException, OSError) as error:
                if not _says(error, _BUSY):
                    raise
            time.sleep(seconds)
        return call(*arguments, **named)

    return waiting


class Patient:
    """A wrapper around a client, which makes each of its calls `patiently`."""

    def __init__(self, client: object) -> None:
        self._client = client

    def __getattr__(self, name: str) -> Any:
        return patiently(getattr(self._client, name))


def _says(error: Exception, words: str) -> bool:
    return bool(re.search(words, f"{getattr(error, 'error_code', '')} {error}", re.IGNORECASE))
