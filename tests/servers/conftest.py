"""Real servers, on loopback."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from support import (
    PASSWORD,
    Home,
    answers,
    background,
    end,
    eventually,
    free_port,
    processes_of,
    saved,
    signal_table,
)


def new_home(folder):
    saved(signal_table(), folder / "table.csv")
    home = Home(folder / "home")
    yield home
    for process in processes_of(home.path):
        if process.pid != os.getpid():
            end(process)


@pytest.fixture
def unused_home(tmp_path):
    yield from new_home(tmp_path)


@pytest.fixture
def home(unused_home, empty_stores):
    """Its stores are made already, which saves each test the time of a first start."""
    shutil.copytree(empty_stores, unused_home.path, dirs_exist_ok=True)
    return unused_home


@pytest.fixture(scope="module")
def shared_home(tmp_path_factory):
    yield from new_home(tmp_path_factory.mktemp("shared"))


@pytest.fixture(scope="module")
def postgres():
    """The address of a new PostgreSQL server, less its scheme and database."""
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")) or [shutil.which("initdb")]
    assert found[-1], "Install PostgreSQL, as .ci/run does."
    tools, port = Path(found[-1]).parent, free_port()
    owner = {"user": "postgres"} if os.geteuid() == 0 else {}  # it will not run as root
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "password").write_text(PASSWORD)
        if owner:
            shutil.chown(folder, "postgres")
        create = [
            tools / "initdb",
            "-D",
            "data",
            "-U",
            "tester",
            "-A",
            "password",
            "--pwfile=password",
            "-N",
        ]
        subprocess.run(create, cwd=folder, check=True, capture_output=True, **owner)
        serve = [tools / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", port, "-k", "", "-F"]
        with background(serve, folder / "log", cwd=folder, **owner):
            where = ["-h", "127.0.0.1", "-p", str(port), "-U", "tester"]
            eventually(lambda: not subprocess.call([tools / "pg_isready", "-q", *where]))
            for database in ("mlflow", "prefect"):
                subprocess.check_call(
                    [tools / "createdb", *where, database], env={"PGPASSWORD": PASSWORD}
                )
            yield f"tester:{PASSWORD}@127.0.0.1:{port}"


@pytest.fixture(scope="module")
def team_servers(postgres, tmp_path_factory):
    """The environment that points at an MLflow and a Prefect server, both on PostgreSQL."""
    folder, mlflow_port, prefect_port = tmp_path_factory.mktemp("servers"), free_port(), free_port()
    mlflow = [
        sys.executable,
        "-m",
        "mlflow",
        "server",
        "--host",
        "127.0.0.1",
        "--port",
        mlflow_port,
    ]
    mlflow += ["--workers", 1, "--backend-store-uri", f"postgresql+psycopg://{postgres}/mlflow"]
    prefect = [
        sys.executable,
        "-m",
        "prefect",
        "server",
        "start",
        "--host",
        "127.0.0.1",
        "--port",
        prefect_port,
    ]
    settings = os.environ | {
        "PREFECT_HOME": str(folder),
        "PREFECT_SERVER_DATABASE_CONNECTION_URL": f"postgresql+asyncpg://{postgres}/prefect",
        "PREFECT_SERVER_API_AUTH_STRING": f"team:{PASSWORD}",
        "PREFECT_SERVER_UI_ENABLED": "false",
    }
    with (
        background(mlflow, folder / "mlflow.log", cwd=folder),
        background(prefect, folder / "prefect.log", cwd=folder, env=settings),
    ):
        eventually(lambda: answers(f"http://127.0.0.1:{mlflow_port}/health"))
        eventually(lambda: answers(f"http://127.0.0.1:{prefect_port}/api/health"))
        yield {
            "MLFLOW_TRACKING_URI": f"http://team:{PASSWORD}@127.0.0.1:{mlflow_port}",
            "PREFECT_API_URL": f"http://team:{PASSWORD}@127.0.0.1:{prefect_port}/api",
            "PREFECT_HOME": str(folder / "client"),
        }
