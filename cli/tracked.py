"""What every command does around a flow."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from .output import complain, say

if TYPE_CHECKING:
    from ..tasks.running.progress import Progress


@contextmanager
def with_servers(flow_module: str, watch: "Progress", announced: list[str]) -> Iterator[None]:
    """Flows can run in this block. `announced` is given what they change in the registry."""
    from ..flows.session import session

    watch("Start Prefect and MLflow")
    with session(preload=f".{flow_module}"):
        from ..flows.handles import announcing, watched

        with watched(watch), announcing(announced):
            yield


def show_announced(lines: list[str], *, as_json: bool) -> None:
    """On standard error where standard output is for JSON."""
    for line in lines:
        (complain if as_json else say)(line, "bold")
