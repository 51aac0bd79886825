"""The workspace's SQLite store: made, migrated, and told where the workspace is now."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from alembic.util import CommandError
from mlflow.store.db.utils import _get_latest_schema_revision, _upgrade_db
from sqlalchemy import create_engine

from ...configs.errors import GibbscertError
from ..running.workspace import Workspace, sqlite_address

_PATH_COLUMNS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
)


def own_store(workspace: Workspace) -> str:
    """Its address, once it is fit to open."""
    database = workspace.folder("mlflow") / "mlflow.db"
    with workspace.lock("mlflow"):
        if not database.exists():
            _create(database, workspace)
        _migrate(database)
        _follow_move(database, workspace)
    return sqlite_address(database)


def artifact_root(workspace: Workspace) -> str:
    """For every experiment whose store serves no artifacts."""
    return (workspace.folder("mlflow") / "artifacts").as_uri()


@contextmanager
def _replacing(database: Path) -> Iterator[Path]:
    """Under another name first: a store whose making was cut short can never be opened."""
    for leftover in database.parent.glob("partial.db*"):
        leftover.unlink()
    yield (partial := database.with_name("partial.db"))
    partial.replace(database)


def _create(database: Path, workspace: Workspace) -> None:
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

    with _replacing(database) as partial:
        SqlAlchemyStore(sqlite_address(partial), artifact_root(workspace)).engine.dispose()


def _migrate(database: Path) -> None:
    with closing(sqlite3.connect(database, timeout=60)) as connection:
        (revision,) = connection.execute("SELECT version_num FROM alembic_version").fetchone()
        if revision == _get_latest_schema_revision():
            return
        backup = database.with_name(f"mlflow-{revision}.backup.db")
        with closing(sqlite3.connect(backup)) as copy:
            connection.backup(copy)
    with _replacing(database) as partial:
        engine = create_engine(sqlite_address(shutil.copyfile(backup, partial)))
        try:
            _upgrade_db(engine)
        except CommandError:
            raise GibbscertError(
                f"A newer MLflow made {database}. Upgrade MLflow, or set GIBBSCERT_HOME to "
                "another workspace."
            ) from None
        finally:
            engine.dispose()


def _follow_move(database: Path, workspace: Workspace) -> None:
    """MLflow stores absolute paths. The first experiment's tells where the workspace used to be."""
    with closing(sqlite3.connect(database, timeout=60)) as connection, connection:
        query = "SELECT artifact_location FROM experiments WHERE experiment_id = 0"
        old = connection.execute(query).fetchone()[0].removesuffix("/0")
        new = artifact_root(workspace)
        for table, column in _PATH_COLUMNS if old != new else ():
            connection.execute(
                f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                f"WHERE substr({column}, 1, length(:old)) = :old",
                {"old": old, "new": new},
            )
