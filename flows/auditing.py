"""The Prefect flow that audits bundles and runs, and logs each verdict to MLflow."""

from collections import deque

from prefect import flow

from ..configs.errors import GibbscertError
from ..configs.job_plans import AuditPlan
from ..configs.loading import load_audit_plan
from ..tasks.audit.levels import check_audit_plan
from ..tasks.audit.result import Audit
from ..tasks.tracking.audit_log import log_audit
from ..tasks.tracking.audits import audits_of
from ..tasks.unattended.decision import on_audits
from .flow_runs import run_name, tracked
from .handles import announce, progress, step


class AuditFailed(GibbscertError):
    """At least one of `audits` did not pass. All of them were logged."""

    def __init__(self, audits: list[Audit]) -> None:
        super().__init__(audits)
        self.audits = audits

    def __str__(self) -> str:
        failed = (audit for audit in self.audits if audit.objections)
        return " ".join(f"{audit.title}: {audit.objections[0]}" for audit in failed)


_run_name = run_name(
    "audit",
    lambda plan: plan.audit or ("the registry" if plan.registry else f"all of {plan.experiment}"),
)


@flow(flow_run_name=_run_name, persist_result=False)
def audit(plan: AuditPlan | str) -> list[Audit]:
    """Audit a bundle, a run, a registered model or a YAML plan. A failure raises AuditFailed."""
    return audit_tracked(plan if isinstance(plan, AuditPlan) else load_audit_plan(plan))


def audit_tracked(plan: AuditPlan) -> list[Audit]:
    """Do the work of `audit` inside the current flow run, as a schedule's firing does."""
    with tracked(plan, "audit") as (store, tags, decisions):
        check_audit_plan(plan)
        found = step("Audit", lambda: list(audits_of(store, plan, progress.get())))()
        waiting = deque(found.value)

        def log() -> None:
            """Log them all in one task, as hundreds would stall Prefect. A retry goes on."""
            while waiting:
                for line in log_audit(store, *waiting[0], plan.experiment, tags):
                    announce(line)
                waiting.popleft()

        step("Log the verdict", log, talks_to_server=True)(wait_for=[found])
        audits = [result for result, _ in found.value]
        decisions += on_audits(audits)
    if any(result.verdict != "passed" for result in audits):
        raise AuditFailed(audits)
    return audits
