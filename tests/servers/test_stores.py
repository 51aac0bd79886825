"""MLflow's stores as people have them: guarded, busy, old, broken, apart, and in odd places."""

import json
import shutil
import sqlite3
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest
from alembic.command import downgrade
from mlflow import MlflowClient
from mlflow.store.db.utils import _get_alembic_config
from support import processes_of, run

from gibbscert.configs.environment import split_credentials
from gibbscert.tasks.workspace import sqlite_address

pytestmark = pytest.mark.slow
KNN = ("certify", "table.csv", "--learner", "knn")


@pytest.fixture
def gateway(team_servers):
    """In front of the real MLflow. `refuse(path)` gives a status to answer with, or None."""
    behind = team_servers["MLFLOW_TRACKING_URI"]

    class Gateway(BaseHTTPRequestHandler):
        def relay(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, content = server.refuse(self.path), b"No."
            if status is None:
                kind = {"Content-Type": self.headers.get("Content-Type", "")}
                url = behind + self.path
                answer = httpx.request(
                    self.command, url, content=body, headers=kind, timeout=60, trust_env=False
                )
                status, content = answer.status_code, answer.content
                status = server.lose_answer(self.path) or status
            self.send_response(status)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

        do_GET = do_POST = do_PUT = do_PATCH = relay

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Gateway) as server:
        server.refuse = server.lose_answer = lambda path: None
        server.env = {"MLFLOW_TRACKING_URI": f"http://127.0.0.1:{server.server_port}"}
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(("status", "cure"), [(401, "MLFLOW_TRACKING_TOKEN"), (403, "access")])
def test_a_refusal_is_not_taken_for_a_missing_model(command, home, gateway, status, cure):
    gateway.refuse = lambda path: status
    for flags in (KNN, ("predict", "models:/fruit@live", "table.csv")):
        err = command(*flags, status=1, env=gateway.env)[1]
        assert f"({status})" in err and cure in err


def test_a_429_is_waited_out_and_one_unreadable_run_hides_no_other(command, home, gateway):
    busy, experiment = [429] * 7, ("--experiment", "busy")
    gateway.refuse = lambda path: busy.pop() if busy and "log-batch" in path else None
    for seed in (1, 2):
        command(*KNN, "--seed", seed, *experiment, env=gateway.env)
    assert not busy
    first, _ = json.loads(command("runs", "--json", *experiment, env=gateway.env)[0])["runs"]
    gateway.refuse = lambda path: 403 if "artifacts" in path and first["run_id"] in path else None
    out = command("audit", "--all", "--json", *experiment, status=4, env=gateway.env)[0]
    assert out.count('"verdict": "inconclusive"') == out.count('"verdict": "passed"') == 1


def test_a_lost_answer_registers_no_second_version(command, home, gateway):
    statuses, name = [503], "lost"
    gateway.lose_answer = lambda path: (
        statuses.pop() if statuses and path.endswith("model-versions/create") else None
    )
    command(*KNN, "--register", f"{name}@live", env=gateway.env)
    client = MlflowClient(*[gateway.env["MLFLOW_TRACKING_URI"]] * 2)
    (version,) = client.search_model_versions(f"name = '{name}'")
    assert not statuses
    assert client.get_model_version_by_alias(name, "live").version == version.version


def test_the_registry_may_be_apart_and_a_profile_may_name_prefect(
    cli, home, team_servers, monkeypatch
):
    folder, servers = home.path.parent, dict(team_servers)
    profile = f'active = "team"\n[profiles.team]\nPREFECT_API_URL = "{servers["PREFECT_API_URL"]}"'
    (folder / "profiles.toml").write_text(profile)
    registry = sqlite_address(shutil.copy(home.path / "mlflow/mlflow.db", folder / "registry.db"))
    shutil.rmtree(home.path)
    env = servers | {"PREFECT_API_URL": None, "PREFECT_HOME": str(folder)}
    env["MLFLOW_REGISTRY_URI"] = registry
    run(home.path, *KNN, "--register", "apart@live", "--experiment", "apart", env=env)
    assert not (home.path / "prefect").exists()
    assert MlflowClient(registry, registry).get_model_version_by_alias("apart", "live").version == 1
    monkeypatch.setenv("MLFLOW_TRACKING_URI", split_credentials(servers["MLFLOW_TRACKING_URI"])[0])
    assert "no bundle's folder" in cli("audit", "apart@live", "--untracked").err
    monkeypatch.setenv("MLFLOW_REGISTRY_URI", registry)
    assert cli("audit", "apart@live", "--untracked").status == 0

    (folder / "profiles.toml").write_text(profile.replace("127.0.0.1:", "127.0.0.1:x"))
    assert "the Prefect profile 'team'" in run(home.path, *KNN, status=1, env=env)[1]


def test_a_workspace_works_at_an_odd_path_and_after_a_move_to_another(home):
    folder = home.path.parent
    first, second = home.path.rename(folder / "my runs %20 why?"), folder / "50% #2 %3F"
    run(first, *KNN, "--register", "odd@live")
    assert not processes_of(first)
    run(first.rename(second), "audit", "odd@live", "--data", "table.csv", "--untracked")
    assert sorted(entry.name for entry in folder.iterdir()) == [second.name, "table.csv"]


def test_an_old_store_is_migrated_and_a_broken_one_is_named(command, home):
    command(*KNN)
    database = home.path / "mlflow" / "mlflow.db"

    read_only = {"MLFLOW_TRACKING_URI": f"sqlite:///file:{database}?mode=ro&uri=true"}
    assert "read-only" in command(*KNN, "--seed", 1, status=1, env=read_only)[1]

    downgrade(_get_alembic_config(sqlite_address(database)), "-1")
    named = {"MLFLOW_TRACKING_URI": sqlite_address(shutil.copy(database, home.path / "old.db"))}
    assert "mlflow db upgrade" in run(home.path, "runs", status=1, env=named)[1]
    assert len(json.loads(run(home.path, "runs", "--json")[0])["runs"]) == 1
    assert len(list(database.parent.glob("*.backup.db"))) == 1

    with closing(sqlite3.connect(database)) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = 'future'")
    assert "A newer MLflow" in run(home.path, "runs", status=1)[1]
    database.write_bytes(b"ruined" * 1_000)
    assert "corrupt" in run(home.path, "runs", status=1)[1]
