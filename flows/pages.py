"""MLflow's pages for the workspace's store."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from ..configs.errors import GibbscertError
from ..tasks.running.health import is_ready
from ..tasks.running.workspace import Workspace
from ..tasks.tracking.address import REGISTRY, named_store

_START_SECONDS = 120


@contextmanager
def mlflow_pages(workspace: Workspace, experiment: str) -> Iterator[str]:
    """The address of the experiment's runs, or of the list of experiments if it has none."""
    from ..tasks.tracking.failures import explained
    from ..tasks.tracking.store import Store

    store = Store.open(workspace)
    with explained("Cannot read MLflow's experiments"):
        address, found = store.address, store.client.get_experiment_by_name(experiment)
    runs = f"/{found.experiment_id}/runs" if found else ""
    # MLflow otherwise opens in its mode for language models, with the runs out of sight.
    page = f"/#/experiments{runs}?workflowType=machine_learning"
    if address.startswith("http"):
        yield address.rstrip("/") + page
        return
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    folder, url = workspace.folder("mlflow"), f"http://127.0.0.1:{port}"
    options = ["--host", "127.0.0.1", "--port", str(port), "--workers", "1", "--no-serve-artifacts"]
    stores = {"MLFLOW_BACKEND_STORE_URI": address, "MLFLOW_REGISTRY_STORE_URI": address}
    if (registry := named_store(REGISTRY)) and not registry.startswith(("http", "databricks")):
        stores["MLFLOW_REGISTRY_STORE_URI"] = registry
    with (folder / "server.log").open("wb") as log:
        child = subprocess.Popen(
            [sys.executable, "-P", "-m", "mlflow", "server", *options],
            # Not on the command line, where anyone could read a password.
            env=os.environ | stores,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    try:
        deadline = time.monotonic() + _START_SECONDS
        while not is_ready(url):
            if child.poll() is not None or time.monotonic() > deadline:
                raise GibbscertError(f"MLflow's server did not start. See {log.name}.")
            time.sleep(0.3)
        yield url + page
    finally:
        with suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGTERM)
        child.wait()
