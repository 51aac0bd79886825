"""The Prefect flow that audits bundles and runs, and logs each verdict to MLflow."""

from functools import partial

from prefect import flow

from ..configs.errors import GibbscertError
from ..configs.job_plans import AuditPlan
from ..configs.loading import load_audit_plan
from ..tasks.audit.findings import Audit
from ..tasks.audit.levels import check_audit_plan
from ..tasks.tracking.audits import audits_of, log_audit
from .flow_runs import run_name, tracked
from .handles import announce, progress, step


class AuditFailed(GibbscertError):
    """At least one of `audits` did not pass. All of them were logged."""

    def __init__(self, audits: list[Audit]) -> None:
        super().__init__(audits)
        self.audits = audits

    def __str__(self) -> str:
        failed = (audit for audit in self.audits if audit.objections)
        return " ".join(f"{audit.audited}: {audit.objections[0]}" for audit in failed)


_run_name = run_name("audit", lambda plan: plan.audit or f"all of {plan.experiment}")


@flow(flow_run_name=_run_name, persist_result=False)
def audit(plan: AuditPlan | str) -> list[Audit]:
    """Audit a bundle, a run, a registered model or a YAML plan. A failure raises AuditFailed."""
    return audit_tracked(plan if isinstance(plan, AuditPlan) else load_audit_plan(plan))


def audit_tracked(plan: AuditPlan) -> list[Audit]:
    """Do the work of `audit` inside the current flow run, as a schedule's firing does."""
    check_audit_plan(plan)
    with tracked(plan.experiment) as (store, tags):
        found = step("Audit", lambda: list(audits_of(store, plan, progress.get())))()
        for result, run in found.value:
            log = partial(log_audit, store, result, run, plan.experiment, tags)
            for line in step("Log the verdict", log, talks_to_server=True)(wait_for=[found]).value:
                announce(line)
    audits = [result for result, _ in found.value]
    if any(result.verdict != "passed" for result in audits):
        raise AuditFailed(audits)
    return audits
