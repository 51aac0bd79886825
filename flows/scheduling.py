"""Serve a plan on a schedule, and run each firing of it.

Stored deployments name the flow `scheduled` by this module, so it must stay here.
"""

import os
import re
import socket
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from filelock import Timeout
from prefect import State, flow
from prefect.artifacts import create_markdown_artifact
from prefect.runtime import flow_run
from prefect.schedules import Cron, Interval
from prefect.states import Cancelled, Completed, Failed
from prefect.types.entrypoint import EntrypointType

from ..configs.environment import redacted
from ..configs.errors import GibbscertError, InputError
from ..configs.job_plans import AuditPlan, ComparePlan, MonitorPlan, Timing
from ..configs.loading import Job, load_job
from ..configs.record import digest
from ..tasks.certificate.wording import history_note, in_brief
from ..tasks.tracking.history import PastRun, certified_runs
from ..tasks.tracking.run_fields import as_markdown
from ..tasks.tracking.store import Store
from ..tasks.tracking.tracker import Unchanged
from ..tasks.training.workers import end_workers
from ..tasks.workspace import Workspace
from .auditing import audit_tracked
from .certification import NotPromoted, certify_tracked
from .comparing import compare_tracked
from .handles import announcing, without_braces
from .monitoring import monitor_tracked

_HISTORY_ROWS = 104


def _run_name() -> str:
    name = without_braces(Path(flow_run.parameters["plan_file"]).stem)
    return f"{name} {flow_run.scheduled_start_time:%Y-%m-%d %H:%M:%S}"


@flow(flow_run_name=_run_name, persist_result=False)
def scheduled(plan_file: str, print_result: bool = False) -> State[Any]:
    """One firing of any job. It reads the plan and the data anew."""
    announced: list[str] = []
    state = Failed(message="It was stopped, or ended in an error that Prefect's page has.")
    try:
        with announcing(announced):
            state = _fire_alone(Path(plan_file).resolve())
        state.message = " ".join([str(state.message), *announced])
        return state
    finally:
        if print_result:
            line = f"{datetime.now():%Y-%m-%d %H:%M:%S} {state.name}: {state.message}"
            print("".join(mark if mark.isprintable() else " " for mark in line), flush=True)
        end_workers()


def serve(plan_file: Path, timing: Timing) -> None:
    """Serve the deployment until the process is stopped, which pauses its schedule.

    Raises InputError if Prefect refuses the timing.
    """
    try:
        if timing.cron:
            schedule = Cron(timing.cron, timezone=timing.timezone)
        else:
            schedule = Interval(timedelta(seconds=timing.seconds), timezone=timing.timezone)
    except ValueError as error:
        raise InputError(f'{error} A cron line has five fields, as in "0 6 * * MON".') from None
    path = str(plan_file.resolve())
    stem = re.sub(r"\W", "-", plan_file.stem)
    with _children_complain_to(Workspace().folder("prefect") / "firings.log"):
        scheduled.serve(
            # A deployment replaces any other of its name, from whichever folder or machine.
            name=f"{stem}-{digest(socket.gethostname(), path)[:8]}",
            schedule=schedule,
            parameters={"plan_file": path, "print_result": True},
            entrypoint_type=EntrypointType.MODULE_PATH,
            limit=2,  # the second finds the lock taken and skips, so no backlog builds up
            print_starting_message=False,
        )


@contextmanager
def _children_complain_to(log: Path) -> Iterator[None]:
    """Send the standard error of child processes to the log, and keep our own where it is.

    Each firing is a process of Prefect's, which prints a traceback when it is stopped.
    """
    with log.open("ab") as file, os.fdopen(os.dup(2), "w") as stderr, redirect_stderr(stderr):
        os.dup2(file.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(stderr.fileno(), 2)


def _fire_alone(path: Path) -> State[Any]:
    """Run the plan in this file, unless its previous firing is still running."""
    try:
        # Not Prefect's concurrency limit, which a killed run would go on holding.
        with Workspace().lock(f"schedule-{digest(str(path))[:16]}").acquire(blocking=False):
            return _fire(load_job(path))
    except Timeout:
        return Cancelled(name="Skipped", message="The previous firing is still running.")
    except GibbscertError as error:
        return Failed(message=redacted(error))


def _fire(plan: Job) -> State[Any]:
    """Run a job of any kind, and return the state that Prefect shows for the firing."""
    if isinstance(plan, MonitorPlan):
        looked = monitor_tracked(plan)
        name = "Completed" if looked.new_rows else "Unchanged"
        return Completed(name=name, message=" ".join([looked.standing, *looked.notices]))
    if isinstance(plan, ComparePlan):
        # Each firing is another look, which only this bound allows for.
        contest = compare_tracked(plan.model_copy(update={"growing": True}))
        said = " ".join([*contest.in_brief, *contest.notices])
        return Completed(name="Completed" if contest.better else "Kept", message=said)
    if isinstance(plan, AuditPlan):
        audits = audit_tracked(plan)
        noted = [f"{audit.audited}: {audit.reservations}" for audit in audits if audit.reservations]
        return Completed(message=" ".join([f"Audits passed: {len(audits)}.", *noted]))
    try:
        bundle = certify_tracked(plan.model_copy(update={"out": None}), skip_unchanged=True)
    except NotPromoted as kept:
        return Completed(name="Kept", message=" ".join(in_brief(kept.bundle.certificate)))
    except Unchanged as unchanged:
        if unchanged.missed_limit:
            return Failed(message=f"{unchanged.reason} {unchanged}")
        return Completed(name="Unchanged", message=str(unchanged))
    finally:
        _show_history(plan.experiment)
    return Completed(message=" ".join(in_brief(bundle.certificate)))


def _show_history(experiment: str) -> None:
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
