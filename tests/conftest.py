import json
import os
import re
import shlex
import shutil
import signal
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from unittest.mock import patch

# Before NumPy loads. Tests run side by side, and their threads would only fight for the cores.
os.environ.setdefault("OMP_NUM_THREADS", "1")

import pytest
from hypothesis import settings
from support import PASSWORD, Home, signal_table

from gibbscert.cli import main
from gibbscert.configs.environment import set_library_defaults
from gibbscert.flows.servers import leased_server, secret_file, wait_until_ready
from gibbscert.tasks.workspace import Workspace

set_library_defaults()
# A developer's own servers are never tested on.
for name in ("MLFLOW_TRACKING_URI", "MLFLOW_REGISTRY_URI", "PREFECT_API_AUTH_STRING"):
    os.environ.pop(name, None)
os.environ["PREFECT_API_URL"] = ""

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@dataclass
class Ended:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.out, self.err
        return json.loads(self.out)


@pytest.fixture
def here(tmp_path, monkeypatch):
    """An empty current folder, with a workspace of its own."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GIBBSCERT_HOME", str(tmp_path / "home"))
    return tmp_path


@pytest.fixture
def cli(here, capsys, monkeypatch):
    """Run a command in this process. For one that is tracked, see `command`."""

    monkeypatch.setattr(signal, "signal", lambda *_: None)  # pytest keeps its own Ctrl-C

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["gibbscert", *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as ended:
            main()
        return Ended(ended.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def certify(cli):
    return lambda *flags: cli("certify", *flags, "--untracked", "--workers", 1)


@pytest.fixture
def audit(cli):
    return lambda *flags: cli("audit", *flags, "--untracked", "--workers", 1, "--json")


@pytest.fixture
def table(here):
    signal_table().to_csv(here / "table.csv", index=False)
    return here / "table.csv"


@dataclass
class Prefect(Home):
    """A Prefect server that is up, with the workspace that holds its database."""

    env: dict


@pytest.fixture(scope="session")
def prefect_server(tmp_path_factory):
    """One for all the tests of this process, since starting it takes longer than most of them."""
    from gibbscert.tasks.tracking.store import Store

    workspace = Workspace(tmp_path_factory.mktemp("prefect") / "home")
    with leased_server(workspace) as server:
        Store.open(workspace)
        wait_until_ready(server, workspace)
        _keep_stores(workspace.home, workspace.home.with_name("empty"))
        env = {
            "PREFECT_API_URL": f"{server.url}/api",
            "PREFECT_API_AUTH_STRING": secret_file(workspace).read_text(),
            "PREFECT_HOME": str(workspace.home.with_name("client")),
            "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL",
            "PREFECT_LOGGING_INTERNAL_LEVEL": "CRITICAL",
            "no_proxy": "127.0.0.1",
        }
        yield Prefect(workspace.home, env)


def _keep_stores(home, copy):
    shutil.copytree(home / "mlflow", copy / "mlflow")
    (copy / "prefect").mkdir()
    (copy / "prefect" / "created").touch()
    with (
        closing(sqlite3.connect(home / "prefect" / "prefect.db")) as open_database,
        closing(sqlite3.connect(copy / "prefect" / "prefect.db")) as database,
    ):
        open_database.backup(database)


@pytest.fixture(scope="session")
def empty_stores(prefect_server):
    """A workspace to copy, with the databases of MLflow and Prefect and no run in them."""
    return prefect_server.path.with_name("empty")


@pytest.fixture
def tracking(here, prefect_server, empty_stores):
    """Flows that are called in this process go to the real servers."""
    shutil.copytree(empty_stores / "mlflow", here / "home" / "mlflow", dirs_exist_ok=True)
    with patch.dict(os.environ, prefect_server.env):
        from prefect.context import use_profile
        from prefect.settings import Profile

        settings = {
            key: value for key, value in os.environ.items() if key.startswith("PREFECT_API")
        }
        with use_profile(Profile(name="tests", settings=settings), True):
            yield Home(here / "home")


@pytest.fixture
def command(cli, tracking):
    """Like `support.run`, but in this process, which spares each command its imports."""

    def run(*arguments, status=0, env=()):
        with patch.dict(os.environ, env):
            ended = cli(*arguments)
        assert ended.status == status, ended.out + ended.err
        return ended.out, ended.err

    return run


@pytest.fixture
def webhook():
    """A server on loopback that keeps the JSON that it is posted, if its `status` is 200."""

    class Keeper(BaseHTTPRequestHandler):
        def do_POST(self):
            message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if server.status == 200:
                server.messages.append(message)
            self.send_response(server.status)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Keeper) as server:
        server.status, server.messages = 200, []
        server.address = f"json://127.0.0.1:{server.server_port}/{PASSWORD}"
        server.words = lambda: [own["title"].partition(":")[0] for own in server.messages]
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def run_script(command):
    """Run a page's commands as a shell would, against the real servers. Returns what they print."""

    def run(script):
        said = []
        for line in re.split(r"^(?=gibbscert |python )", script.replace("\\\n", ""), flags=re.M)[
            1:
        ]:
            program, *arguments = shlex.split(line, comments=True)
            if program == "python":
                subprocess.check_call([sys.executable, *arguments])
            elif arguments[-2:-1] == [">"]:
                Path(arguments[-1]).write_text(command(*arguments[:-2])[0])
            else:
                said.append(command(*arguments)[0])
        return "".join(said)

    return run
