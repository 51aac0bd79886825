"""Show an experiment's bounds among Prefect's artifacts."""

from prefect.artifacts import create_markdown_artifact

from ..tasks.certificate.wording import history_note
from ..tasks.tracking.history import PastRun, certified_runs
from ..tasks.tracking.run_fields import as_markdown
from ..tasks.tracking.store import Store
from ..tasks.workspace import Workspace

_HISTORY_ROWS = 104


def show_history(experiment: str) -> None:
    """Publish the experiment's latest bounds as a table among Prefect's artifacts."""
    runs = [PastRun.of(run) for run in certified_runs(Store.open(Workspace()), experiment)]
    lines = ["| started (UTC) | data | subject | bound | warnings |", "|" + " --- |" * 5]
    for run in runs[-_HISTORY_ROWS:]:
        cells = (
            as_markdown(run.params["data"]),
            run.params["subject"],
            run.bound_text,
            ", ".join(run.warnings),
        )
        lines.append(f"| {run.started:%Y-%m-%d %H:%M} | {' | '.join(cells)} |")
    text = "\n".join([*lines, "", history_note([run.metrics["confidence"] for run in runs])])
    create_markdown_artifact(text, key="bound-history", description="The bound over time")
