"""Shared servers on PostgreSQL, a work pool, and a Dask cluster."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
from contextlib import ExitStack

import httpx
import pytest
from support import (
    PASSWORD,
    ROOT,
    answers,
    background,
    end,
    eventually,
    finish,
    free_port,
    run,
    start,
)

from gibbscert.configs.environment import split_credentials

pytestmark = pytest.mark.slow
FOREST = (
    "certify",
    "table.csv",
    "--learner",
    "random-forest:n_estimators=20",
    "--splits",
    40,
    "--json",
)


def prefect_records(servers, kind):
    return httpx.post(f"{servers['PREFECT_API_URL']}/{kind}/filter", trust_env=False)


def test_the_same_commands_work_on_shared_servers_and_leak_no_password(
    unused_home, team_servers, postgres
):
    home = unused_home
    direct = team_servers | {"MLFLOW_TRACKING_URI": f"postgresql+psycopg://{postgres}/mlflow"}
    flags = ("certify", "table.csv", "--learner", "knn")
    said = [
        *run(home.path, *flags, "--register", "shared", env=team_servers),
        *run(home.path, "audit", "shared@certified", env=team_servers),
        *run(home.path, *flags, "--experiment", "direct", env=direct),
        *run(home.path, "runs", env=direct),
        *run(
            home.path,
            *flags,
            status=1,
            env=team_servers
            | {"PREFECT_API_URL": team_servers["PREFECT_API_URL"].replace("team:", "other:")},
        ),
        *(prefect_records(team_servers, kind).text for kind in ("flow_runs", "logs", "artifacts")),
    ]
    assert "table.csv" in said[6]
    assert "PREFECT_API_AUTH_STRING" in said[9]
    assert [one["state_type"] for one in prefect_records(team_servers, "flow_runs").json()] == [
        "COMPLETED"
    ] * 3
    assert not (home.path / "prefect").exists()
    written = [file.read_bytes() for file in home.path.rglob("*") if file.is_file()]
    assert PASSWORD.encode() not in b"".join([*written, *map(str.encode, said)])


def test_a_process_worker_runs_the_deployment_of_prefect_yaml(home, team_servers):
    project = home.path.parent
    shutil.copy(ROOT / "prefect.yaml", project)
    shutil.copytree(ROOT / "configs", project / "configs", ignore=shutil.ignore_patterns("*.py*"))
    env = (
        os.environ
        | team_servers
        | {"GIBBSCERT_PROJECT": str(project), "GIBBSCERT_HOME": str(home.path)}
    )
    env |= {
        "PREFECT_API_URL": env["PREFECT_API_URL"].replace(f"team:{PASSWORD}@", ""),
        "PREFECT_API_AUTH_STRING": f"team:{PASSWORD}",
    }
    for arguments in (
        "work-pool create gibbscert --type process",
        "deploy --all",
        "deployment run scheduled/weekly",
        "worker start --pool gibbscert --run-once",
    ):
        command = [sys.executable, "-m", "prefect", "--no-prompt", *arguments.split()]
        done = subprocess.run(
            command, cwd=project, env=env, capture_output=True, text=True, timeout=400
        )
        assert done.returncode == 0, done.stdout + done.stderr
    assert len(list(home.path.glob("bundles/*/certificate.json"))) == 1, done.stdout + done.stderr


@pytest.mark.parametrize("server", ["mlflow", "prefect"])
def test_a_server_that_goes_away_costs_no_bundle(command, home, team_servers, server):
    folder, port = home.path.parent, free_port()
    if server == "mlflow":
        serve = ["mlflow", "server", "--workers", 1, "--backend-store-uri", "sqlite:///store.db"]
        shutil.copy(home.path / "mlflow" / "mlflow.db", folder / "store.db")
        own, health = {"MLFLOW_TRACKING_URI": f"http://127.0.0.1:{port}"}, "health"
    else:
        serve = ["prefect", "server", "start", "--no-ui", "--no-services"]
        own, health = {"PREFECT_API_URL": f"http://127.0.0.1:{port}/api"}, "api/health"
    env = os.environ | {
        "PREFECT_HOME": str(home.path / "prefect"),
        "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
    }
    with background(
        [sys.executable, "-m", *serve, "--host", "127.0.0.1", "--port", port],
        folder / "log",
        cwd=folder,
        env=env,
    ):
        eventually(lambda: answers(f"http://127.0.0.1:{port}/{health}"))
        started = start(
            home.path, *FOREST, "--out", "b", "--experiment", server, env=team_servers | own
        )
        eventually(lambda: list(home.path.glob("work/*/*.npy")))
    assert "kept" in finish(started, status=1)[1]
    assert "Logged as" in command("log", "b", "--experiment", server, env=team_servers)[0]


def test_dask_gives_the_same_claims_though_a_worker_is_killed(
    cli, home, team_servers, tmp_path_factory
):
    port, elsewhere = free_port(), tmp_path_factory.mktemp("workers")
    address, dask = f"tcp://127.0.0.1:{port}", [sys.executable, "-m", "dask"]
    loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with ExitStack() as stack:
        stack.enter_context(
            background(
                [*dask, "scheduler", *loopback, "--port", port], elsewhere / "log", cwd=elsewhere
            )
        )
        worker = [*dask, "worker", address, *loopback, "--nthreads", 1, "--no-nanny"]
        first, _ = (
            stack.enter_context(background(worker, elsewhere / name, cwd=elsewhere))
            for name in "ab"
        )
        eventually(lambda: all("Registered to" in (elsewhere / name).read_text() for name in "ab"))
        command = start(
            home.path, *FOREST, "--dask", address, "--experiment", "dask", env=team_servers
        )
        eventually(lambda: list(home.path.glob("work/*/*.npy")))
        end(first)
        assert len(list(home.path.glob("work/*/*.npy"))) < 40
        on_cluster = json.loads(finish(command)[0])
    on_cores = cli(*FOREST, "--untracked").json
    local_cluster = json.loads(run(home.path, *FOREST, "--untracked", "--dask", "local")[0])
    differing = {"attempts": None, "bundle": None}
    assert on_cluster | differing == on_cores | differing == local_cluster | differing
    assert "Cannot reach the Dask scheduler" in cli(*FOREST, "--untracked", "--dask", address).err


def test_the_given_scheduler_is_used_beside_a_default_client_and_must_have_the_package(
    home, team_servers
):
    port, folder = free_port(), home.path.parent
    # With -S no .pth file is read, and it is one that finds a project installed for editing.
    bare = [sys.executable, "-S", "-m", "dask", "scheduler", "--host", "127.0.0.1", "--port", port]
    bare += ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    env = os.environ | {"PYTHONPATH": sysconfig.get_path("purelib")}
    script = f"""
from gibbscert.configs import load_plan
from gibbscert.flows import certify
from distributed import Client
with Client(processes=False, protocol="tcp", host="127.0.0.1", dashboard_address="127.0.0.1:0"):
    certify(load_plan("table.csv", learner="tree", dask="tcp://127.0.0.1:{port}"))
"""
    with background(bare, folder / "log", cwd=folder, env=env):
        eventually(lambda: "Scheduler at" in (folder / "log").read_text())
        address, secret = split_credentials(team_servers["PREFECT_API_URL"])
        own = os.environ | team_servers | {"GIBBSCERT_HOME": str(home.path)}
        own |= {"PREFECT_API_URL": address, "PREFECT_API_AUTH_STRING": ":".join(secret)}
        done = subprocess.run(
            [sys.executable, "-c", script], cwd=folder, env=own, capture_output=True, text=True
        )
    assert "the scheduler lacks gibbscert" in done.stderr
