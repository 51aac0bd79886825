import json
import os
import signal
import sys
from dataclasses import dataclass

# Before NumPy loads. Tests run side by side, and their threads would only fight for the cores.
os.environ.setdefault("OMP_NUM_THREADS", "1")

import pytest
from hypothesis import settings
from support import signal_table

from gibbscert.cli import main
from gibbscert.configs.environment import set_library_defaults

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
    """Run a command in this process. Tracked commands need one of their own: see `support`."""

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
