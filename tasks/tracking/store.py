"""MLflow's store: the one that the environment names, or the workspace's own."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from mlflow import MlflowClient
from mlflow.entities import Run, ViewType
from mlflow.exceptions import MlflowException
from sqlalchemy.exc import SQLAlchemyError

from ...configs.environment import redacted
from ...configs.errors import InputError, StoreFailed
from ..running.workspace import Workspace
from .address import named_store, require_reachable

_PATH_COLUMNS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
)


@dataclass(frozen=True)
class Store:
    client: MlflowClient
    address: str
    workspace: Workspace

    @classmethod
    def open(cls, workspace: Workspace) -> "Store":
        require_reachable()
        with explained("Cannot open MLflow's store"):
            address = named_store() or _own_store(workspace)
            return cls(MlflowClient(address, address), address, workspace)

    def experiment_id(self, name: str) -> str:
        """The experiment is made if it is new."""
        if self.client.get_experiment_by_name(name) is None:
            served = self.address.startswith(("http", "databricks"))
            artifacts = None if served else _artifacts(self.workspace)
            with suppress(MlflowException):  # another command may have got there first
                return self.client.create_experiment(name, artifacts)
        experiment = self.client.get_experiment_by_name(name)
        if experiment is None or experiment.lifecycle_stage != "active":
            raise InputError(
                f"The MLflow experiment {name!r} was deleted or cannot be made. "
                "Restore it, or name another with --experiment."
            )
        return experiment.experiment_id

    def runs(self, experiment: str, where: str, *, deleted_too: bool = False) -> list[Run]:
        """Oldest first."""
        found = self.client.get_experiment_by_name(experiment)
        view = ViewType.ALL if deleted_too else ViewType.ACTIVE_ONLY
        runs, token = [], None
        while found is not None:
            page = self.client.search_runs([found.experiment_id], where, view, page_token=token)
            runs += page
            if not (token := page.token):
                break
        return sorted(runs, key=lambda run: run.info.start_time)


@contextmanager
def explained(failure: str, cure: str = "") -> Iterator[None]:
    """Say what MLflow could not do, with no traceback and no password."""
    try:
        yield
    except (MlflowException, SQLAlchemyError, sqlite3.Error, ImportError, OSError) as error:
        cause = redacted(error).splitlines()[0][:300]
        if isinstance(error, ImportError):
            cure = 'For PostgreSQL, run this in the project\'s folder: pip install ".[postgres]"'
        raise StoreFailed(f"{failure}: {cause}. {cure}".strip()) from None


def _own_store(workspace: Workspace) -> str:
    database = workspace.folder("mlflow") / "mlflow.db"
    with workspace.lock("mlflow"):
        if not database.exists():
            _create(database, workspace)
        _follow_move(database, workspace)
    return f"sqlite:///{database}"


def _create(database: Path, workspace: Workspace) -> None:
    """Under another name first: a store whose making was cut short can never be opened."""
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

    for leftover in database.parent.glob("partial.db*"):
        leftover.unlink()
    partial = database.with_name("partial.db")
    SqlAlchemyStore(f"sqlite:///{partial}", _artifacts(workspace)).engine.dispose()
    partial.rename(database)


def _follow_move(database: Path, workspace: Workspace) -> None:
    """MLflow stores absolute paths. The first experiment's tells where the workspace used to be."""
    with closing(sqlite3.connect(database, timeout=60)) as connection, connection:
        query = "SELECT artifact_location FROM experiments WHERE experiment_id = 0"
        old, new = connection.execute(query).fetchone()[0].removesuffix("/0"), _artifacts(workspace)
        for table, column in _PATH_COLUMNS if old != new else ():
            connection.execute(
                f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                f"WHERE substr({column}, 1, length(:old)) = :old",
                {"old": old, "new": new},
            )


def _artifacts(workspace: Workspace) -> str:
    return (workspace.folder("mlflow") / "artifacts").as_uri()
