"""What every command does around a flow."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TYPE_CHECKING

from .output import complain, say

if TYPE_CHECKING:
    from ..flows.server import Server
    from ..tasks.running.progress import Progress


def head_start(*, untracked: bool) -> "AbstractContextManager[Server | None]":
    """For `with_servers`. An untracked run imports nothing for it."""
    if untracked:
        return nullcontext()
    from ..flows import session

    return session.head_start()


@contextmanager
def with_servers(
    flow_module: str, watch: "Progress", announced: list[str], started: "Server | None" = None
) -> Iterator[None]:
    """Flows can run in this block. `announced` is given what they change in the registry."""
    from ..flows.session import session

    watch("Start Prefect and MLflow")
    with session(preload=f".{flow_module}", started=started):
        from ..flows.handles import announcing, watched

        with watched(watch), announcing(announced):
            yield


def show_announced(lines: list[str], *, as_json: bool) -> None:
    """On standard error where standard output is for JSON."""
    for line in lines:
        (complain if as_json else say)(line, "bold")
