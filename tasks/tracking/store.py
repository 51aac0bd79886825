"""Open MLflow's store, and read and write its runs.

The store is the one that MLFLOW_TRACKING_URI names. Otherwise it is a SQLite file in the workspace,
which is created, migrated and told where the workspace has moved to, as need be.
"""

import secrets
import sqlite3
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import mlflow
from mlflow import MlflowClient
from mlflow.artifacts import download_artifacts
from mlflow.entities import Metric, Param, Run, RunTag, ViewType

from ...configs.errors import GibbscertError, InputError
from ..addresses import named_store, require_reachable
from ..workspace import Workspace, sqlite_address
from .failures import Patient, explained, patiently, unless_it_exists

_PATH_COLUMNS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
)


@dataclass(frozen=True)
class Store:
    """An open MLflow store. Its client waits for a server that says that it is busy."""

    client: MlflowClient
    address: str
    workspace: Workspace

    @classmethod
    def open(cls, workspace: Workspace) -> "Store":
        """Return the user's store, or else the workspace's. Raises GibbscertError on a failure."""
        require_reachable()
        with explained("Cannot open MLflow's store"):
            address = named_store() or _prepare_workspace_store(workspace)
            # With no address of ours for the registry, MLflow follows MLFLOW_REGISTRY_URI.
            return cls(cast(MlflowClient, Patient(MlflowClient(address))), address, workspace)

    def experiment_id(self, name: str) -> str:
        """Return the experiment's id, and create it if it is new.

        Raises InputError if the experiment was deleted.
        """
        if self.client.get_experiment_by_name(name) is None:
            serves_artifacts = self.address.startswith(("http", "databricks"))
            artifacts = None if serves_artifacts else _artifact_root(self.workspace)
            with unless_it_exists():
                return self.client.create_experiment(name, artifacts)
        experiment = self.client.get_experiment_by_name(name)
        if experiment is None or experiment.lifecycle_stage != "active":
            raise InputError(
                f"The MLflow experiment {name!r} was deleted. "
                "Restore it, or name another with --experiment."
            )
        return experiment.experiment_id

    def experiments(self, name: str | None) -> dict[str, str]:
        """Return names by id: of this experiment if it exists, or with None of all of them."""
        if name is None:
            found = all_pages(self.client.search_experiments)
        else:
            found = filter(None, [self.client.get_experiment_by_name(name)])
        return {own.experiment_id: own.name for own in found}

    def runs(self, experiment: str | None, where: str, *, deleted_too: bool = False) -> list[Run]:
        """Return the experiment's runs that match MLflow's filter, oldest first. None is all."""
        if not (ids := list(self.experiments(experiment))):
            return []
        view = ViewType.ALL if deleted_too else ViewType.ACTIVE_ONLY
        runs = all_pages(self.client.search_runs, ids, where, view)
        return sorted(runs, key=lambda run: run.info.start_time)

    def log_values(
        self,
        run_id: str,
        params: Mapping[str, str],
        metrics: Mapping[str, float],
        tags: Mapping[str, str] | None = None,
        series: Mapping[str, Sequence[tuple[int, float]]] | None = None,
    ) -> None:
        """Log these to the run. A series is a metric given as pairs of a step and a value.

        Logging the same values again changes nothing, since they carry the run's start time.
        """
        started = self.client.get_run(run_id).info.start_time
        steps = {key: [(0, value)] for key, value in metrics.items()} | dict(series or {})
        self.client.log_batch(
            run_id,
            [Metric(key, value, started, step) for key in steps for step, value in steps[key]],
            [Param(key, value) for key, value in params.items()],
            [RunTag(key, value) for key, value in (tags or {}).items()],
        )

    def download(self, address: str | None, folder: Path | str) -> Path:
        """Copy the artifacts at this address into the folder, and return the copy's path."""
        fetch = patiently(download_artifacts)
        return Path(fetch(address, dst_path=str(folder), tracking_uri=self.address))


def all_pages(search: Callable[..., Any], *arguments: Any) -> list[Any]:
    """Return all that one of MLflow's searches finds, which it gives a page at a time."""
    found = list(page := search(*arguments))
    while page.token:
        found += (page := search(*arguments, page_token=page.token))
    return found


def _prepare_workspace_store(workspace: Workspace) -> str:
    """Return the address of the workspace's store, once it is fit to open."""
    database = workspace.folder("mlflow") / "mlflow.db"
    with workspace.lock("mlflow"):
        if not database.exists():
            with _draft_of(database) as draft:
                MlflowClient(sqlite_address(draft))  # it creates the tables
                draft.replace(database)
            _mark_of_fitness(database).touch()
        elif not _mark_of_fitness(database).exists():
            _migrate(database)
            _mark_of_fitness(database).touch()
        _follow_move(database, workspace)
    return sqlite_address(database)


def _artifact_root(workspace: Workspace) -> str:
    return (workspace.folder("mlflow") / "artifacts").as_uri()


def _mark_of_fitness(database: Path) -> Path:
    """Return the empty file that says that the installed MLflow wants this database's schema.

    MLflow has no public way to ask that, and merely opening an old store may migrate it in place.
    """
    return database.with_name(f"schema-{_revision(database)}-fits-{mlflow.__version__}")


def _revision(database: Path) -> str:
    with closing(sqlite3.connect(database, timeout=60)) as connection:
        return connection.execute("SELECT version_num FROM alembic_version").fetchone()[0]


@contextmanager
def _draft_of(database: Path) -> Iterator[Path]:
    """Yield a path to work at, since a store that was left half made can never be opened."""
    for leftover in database.parent.glob("partial*.db*"):
        leftover.unlink()
    # The name is new each time, because MLflow keeps its connection to every address.
    draft = database.with_name(f"partial-{secrets.token_hex(4)}.db")
    try:
        yield draft
    finally:
        draft.unlink(missing_ok=True)


def _migrate(database: Path) -> None:
    """Run `mlflow db upgrade` on a copy. If that changes it, keep the original as a backup."""
    from alembic.util import CommandError
    from mlflow.db import commands

    revision = _revision(database)
    with _draft_of(database) as draft:
        _copy(database, draft)
        try:
            commands.main(["upgrade", sqlite_address(draft)], standalone_mode=False)
        except CommandError:
            raise GibbscertError(
                f"A newer MLflow made {database}. Upgrade MLflow, or set GIBBSCERT_HOME to "
                "another workspace."
            ) from None
        if _revision(draft) != revision:
            _copy(database, database.with_name(f"mlflow-{revision}.backup.db"))
            draft.replace(database)


def _copy(database: Path, target: Path) -> None:
    with (
        closing(sqlite3.connect(database, timeout=60)) as original,
        closing(sqlite3.connect(target)) as copy,
    ):
        original.backup(copy)


def _follow_move(database: Path, workspace: Workspace) -> None:
    """Point the absolute paths that MLflow stores at the workspace, wherever that is now.

    The default experiment's path tells where they pointed. In a new store that is `./mlruns`.
    """
    with closing(sqlite3.connect(database, timeout=60)) as connection, connection:
        query = "SELECT artifact_location FROM experiments WHERE experiment_id = 0"
        old = connection.execute(query).fetchone()[0].removesuffix("/0")
        new = _artifact_root(workspace)
        if old == new:
            return
        for table, column in _PATH_COLUMNS:
            connection.execute(
                f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                f"WHERE substr({column}, 1, length(:old)) = :old",
                {"old": old, "new": new},
            )
