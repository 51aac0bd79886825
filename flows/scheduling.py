"""A plan on a schedule."""

from datetime import timedelta
from pathlib import Path
from typing import Any

from filelock import Timeout
from prefect import State, flow
from prefect.artifacts import create_markdown_artifact
from prefect.runtime import flow_run
from prefect.schedules import Cron, Interval
from prefect.states import Cancelled, Completed, Failed
from prefect.types.entrypoint import EntrypointType

from ..configs.errors import GibbscertError, InputError
from ..configs.loading import load_job
from ..configs.plan import AuditPlan, Plan
from ..configs.record import digest
from ..configs.timing import Timing
from ..tasks.certificate.wording import bound_percent, history_note, in_brief
from ..tasks.running.workspace import Workspace
from ..tasks.tracking.history import PastRun, certified_runs
from ..tasks.tracking.store import Store
from ..tasks.tracking.summary import as_markdown
from ..tasks.tracking.tracker import Unchanged
from .auditing import audit_tracked
from .certification import certify_tracked
from .handles import without_braces

_HISTORY_ROWS = 104


def _run_name() -> str:
    name = without_braces(Path(flow_run.parameters["plan_file"]).stem)
    return f"{name} {flow_run.scheduled_start_time:%Y-%m-%d %H:%M:%S}"


@flow(flow_run_name=_run_name, persist_result=False)
def scheduled(plan_file: str) -> State[Any]:
    """One firing of a certification, sweep or audit. It reads the plan and the data anew."""
    path = Path(plan_file).resolve()
    try:
        # Not Prefect's concurrency limit, which a killed run would go on holding.
        with Workspace().lock(f"schedule-{digest(str(path))[:16]}").acquire(blocking=False):
            return _fire(load_job(path))
    except Timeout:
        return Cancelled(name="Skipped", message="The previous firing is still running.")
    except GibbscertError as error:
        return Failed(message=str(error))


def serve(plan_file: Path, timing: Timing) -> None:
    """Serve the deployment until the process is stopped, which pauses its schedule."""
    try:
        if timing.cron:
            schedule = Cron(timing.cron, timezone=timing.timezone)
        else:
            schedule = Interval(timedelta(seconds=timing.seconds), timezone=timing.timezone)
    except ValueError as error:
        raise InputError(f'{error} A cron line has five fields, as in "0 6 * * MON".') from None
    scheduled.serve(
        name="".join(mark if mark.isalnum() else "-" for mark in plan_file.stem),
        schedule=schedule,
        parameters={"plan_file": str(plan_file.resolve())},
        entrypoint_type=EntrypointType.MODULE_PATH,
        limit=2,  # the second finds the lock taken and skips, so no backlog builds up
        print_starting_message=False,
    )


def _fire(plan: Plan | AuditPlan) -> State[Any]:
    if isinstance(plan, AuditPlan):
        audits = audit_tracked(plan)
        noted = (f"{one.audited}: {one.reservations}" for one in audits if one.reservations)
        return Completed(message=" ".join([f"Audits passed: {len(audits)}.", *noted]))
    try:
        bundle = certify_tracked(plan.model_copy(update={"out": None}), skip_unchanged=True)
    except Unchanged as unchanged:
        if unchanged.missed_limit:
            return Failed(message=f"{unchanged.verdict} {unchanged}")
        return Completed(name="Unchanged", message=str(unchanged))
    finally:
        _show_history(plan.experiment)
    return Completed(message=" ".join(in_brief(bundle.certificate)))


def _show_history(experiment: str) -> None:
    runs = [PastRun.of(run) for run in certified_runs(Store.open(Workspace()), experiment)]
    lines = ["| started (UTC) | data | subject | bound | warnings |", "|" + " --- |" * 5]
    for run in runs[-_HISTORY_ROWS:]:
        cells = (
            as_markdown(run.params["data"]),
            run.params["subject"],
            bound_percent(run.metrics["bound"]),
            ", ".join(run.warnings),
        )
        lines.append(f"| {run.started:%Y-%m-%d %H:%M} | {' | '.join(cells)} |")
    text = "\n".join([*lines, "", history_note([run.metrics["confidence"] for run in runs])])
    create_markdown_artifact(text, key="bound-history", description="The bound over time")
