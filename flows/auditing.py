"""The flow that audits."""

from functools import partial
from pathlib import Path

from prefect import flow
from prefect.runtime import flow_run

from ..configs.errors import GibbscertError
from ..configs.job_plans import AuditPlan
from ..configs.loading import load_audit_plan
from ..tasks.audit.findings import Audit
from ..tasks.audit.levels import check_audit_plan
from ..tasks.tracking.audits import audits_of, log_audit
from .handles import announce, progress, step, without_braces
from .ledger import tracked


class AuditFailed(GibbscertError):
    """At least one of `audits` did not pass. All of them were logged."""

    def __init__(self, audits: list[Audit]) -> None:
        super().__init__(audits)
        self.audits = audits

    def __str__(self) -> str:
        failed = (audit for audit in self.audits if audit.objections)
        return " ".join(f"{audit.audited}: {audit.objections[0]}" for audit in failed)


def _run_name() -> str:
    plan = flow_run.parameters["plan"]
    name = plan.audit or f"all of {plan.experiment}" if isinstance(plan, AuditPlan) else plan
    return without_braces(f"audit {Path(name).name}")


@flow(flow_run_name=_run_name, persist_result=False)
def audit(plan: AuditPlan | str) -> list[Audit]:
    """Audit a bundle, a run, a registered model or a YAML plan. A failure raises AuditFailed."""
    return audit_tracked(plan if isinstance(plan, AuditPlan) else load_audit_plan(plan))


def audit_tracked(plan: AuditPlan) -> list[Audit]:
    """The body of `audit`, for use inside another flow run."""
    check_audit_plan(plan)
    with tracked(plan.experiment) as (store, tags):
        found = step("Audit", lambda: list(audits_of(store, plan, progress.get())))()
        for one, run in found.value:
            log = partial(log_audit, store, one, run, plan.experiment, tags)
            for line in step("Log the verdict", log, talks_to_server=True)(wait_for=[found]).value:
                announce(line)
    audits = [one for one, _ in found.value]
    if any(one.verdict != "passed" for one in audits):
        raise AuditFailed(audits)
    return audits
