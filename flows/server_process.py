"""The process of the workspace's Prefect server. It ends by itself once no command needs it."""

import gc
import os
import socket
import sys
import threading
import time

from ..tasks.running.workspace import Workspace
from .server import leases


def _end_when_unused(workspace: Workspace) -> None:
    """For when the last command was killed, and could not stop us."""
    try:
        while (workspace.home / "prefect").is_dir():
            with workspace.lock("prefect"):
                if not leases(workspace):
                    os._exit(0)  # with the lock held, so that no command adopts a dying server
            time.sleep(2)
    finally:
        os._exit(0)


def main(listener: socket.socket) -> None:
    """Serve on a socket that the command has already bound to loopback."""
    threading.Thread(target=_end_when_unused, args=[Workspace()], daemon=True).start()
    gc.set_threshold(100_000)  # starting makes millions of objects, and hardly any garbage
    import uvicorn
    from prefect.server.api.server import create_app

    config = uvicorn.Config(create_app(), log_level="warning", timeout_graceful_shutdown=1)
    uvicorn.Server(config).run([listener])


if __name__ == "__main__":
    main(socket.socket(fileno=int(sys.argv[1])))
