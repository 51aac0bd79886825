"""One firing of a schedule.

Stored deployments name the flow `scheduled` by this module, so it must stay here.
"""

from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from filelock import Timeout
from prefect import State, flow
from prefect.client.schemas.objects import FlowRun
from prefect.runtime import flow_run
from prefect.states import Cancelled, Completed, Failed

from ..configs.errors import GibbscertError, InputError
from ..configs.job_plans import AuditPlan, ComparePlan, MonitorPlan
from ..configs.loading import load_job, remains_of
from ..configs.record import digest
from ..configs.settings import JobSettings
from ..tasks.training.workers import end_workers
from ..tasks.unattended.decision import BAD_NEWS, Decision, failure
from ..tasks.workspace import Workspace
from .auditing import audit_tracked
from .bound_history import show_history
from .certification import certify_tracked
from .comparing import compare_tracked
from .flow_runs import tracked
from .handles import announcing, without_braces
from .monitoring import monitor_tracked
from .reporting import NOT_SENT, hearing


def _run_name() -> str:
    name = without_braces(Path(flow_run.parameters["plan_file"]).stem)
    return f"{name} {flow_run.scheduled_start_time:%Y-%m-%d %H:%M:%S}"


def _report_crash(flow: Any, flow_run: FlowRun, state: State[Any]) -> None:
    """Report a firing that was stopped or killed. For a killed one, its runner calls this."""
    crash = GibbscertError("The firing was stopped or killed, which a lack of memory can cause.")
    with suppress(GibbscertError), tracked(_job_or_remains(Path(flow_run.parameters["plan_file"]))):
        raise crash


@flow(flow_run_name=_run_name, persist_result=False, on_crashed=[_report_crash])
def scheduled(plan_file: str, print_result: bool = False) -> State[Any]:
    """One firing of any job. It reads the plan and the data anew."""
    announced: list[str] = []
    with announcing(announced), hearing() as decisions:
        try:
            _fire_alone(Path(plan_file).resolve(), decisions)
        finally:
            if print_result:
                _print_lines(decisions, announced)
            end_workers()
    return _state_of(decisions, announced)


def _fire_alone(path: Path, decisions: list[Decision]) -> None:
    """Run the plan in this file, unless its previous firing is still running."""
    try:
        # Not Prefect's concurrency limit, which a killed run would go on holding.
        with Workspace().lock(f"schedule-{digest(str(path))[:16]}").acquire(blocking=False):
            _fire(path)
    except Timeout:
        decisions.append(Decision(word="Skipped", summary="The previous firing is still running."))
    except GibbscertError as error:
        if not decisions:  # as a rule, the job has reported it already
            decisions.append(failure(error))


def _fire(path: Path) -> None:
    try:
        plan = load_job(path)
    except InputError:
        with tracked(remains_of(path)):
            raise
    if isinstance(plan, MonitorPlan):
        monitor_tracked(plan)
    elif isinstance(plan, ComparePlan):
        # Each firing is another look, which only this bound allows for.
        compare_tracked(plan.model_copy(update={"growing": True}))
    elif isinstance(plan, AuditPlan):
        audit_tracked(plan)
    else:
        try:
            certify_tracked(plan.model_copy(update={"out": None}), is_firing=True)
        finally:
            show_history(plan.experiment)


def _job_or_remains(path: Path) -> JobSettings:
    try:
        return load_job(path)
    except InputError:
        return remains_of(path)


def _state_of(decisions: list[Decision], announced: list[str]) -> State[Any]:
    """Return the state that Prefect shows for the firing. Its message starts with the decision."""
    *others, main = decisions
    said = [main.summary, *main.details, *(other.summary for other in others), *announced]
    message = " ".join(dict.fromkeys(said))
    if main.word in BAD_NEWS:
        return Failed(message=f"{main.word}: {message}")
    if main.word == "Skipped":
        return Cancelled(name=main.word, message=message)
    name = "Completed" if main.word in ("Certified", "Promoted") else main.word
    return Completed(name=name, message=message)


def _print_lines(decisions: list[Decision], announced: list[str]) -> None:
    """Print a line for each decision, the main one first, and one for word that was not sent."""
    lines = [f"{decision.word}: {decision.summary}" for decision in reversed(decisions)]
    unsent = [line for line in announced if line.startswith(NOT_SENT)]
    for line in [*(lines or ["Failed: It was stopped."]), *unsent]:
        plain = "".join(mark if mark.isprintable() else " " for mark in line)
        print(f"{datetime.now():%Y-%m-%d %H:%M:%S} {plain}", flush=True)
