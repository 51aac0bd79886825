"""The flow that watches a certificate's claims."""

from contextlib import ExitStack
from functools import partial
from pathlib import Path

from prefect import flow
from prefect.runtime import flow_run

from ..configs.errors import GibbscertError
from ..configs.job_plans import MonitorPlan
from ..configs.loading import load_monitor_plan
from ..tasks.bundle.folder import Bundle
from ..tasks.production.monitor import Looked, look
from ..tasks.tracking.entry import opened_bundle
from ..tasks.tracking.history import any_refutation, run_of
from ..tasks.tracking.watches import log_looks
from .handles import announce, step, without_braces
from .ledger import tracked


class AlarmRaised(GibbscertError):
    """At this look or an earlier one, or by an audit or another monitor. The look was logged."""

    def __init__(self, looked: Looked) -> None:
        super().__init__(looked)
        self.looked = looked

    def __str__(self) -> str:
        return self.looked.standing


def _run_name() -> str:
    plan = flow_run.parameters["plan"]
    name = plan.monitor if isinstance(plan, MonitorPlan) else plan
    return without_braces(f"monitor {Path(name).name}")


@flow(flow_run_name=_run_name, persist_result=False)
def monitor(plan: MonitorPlan | str) -> Looked:
    """One look, by a plan or its YAML file. An alarm raises AlarmRaised."""
    return monitor_tracked(plan if isinstance(plan, MonitorPlan) else load_monitor_plan(plan))


def monitor_tracked(plan: MonitorPlan) -> Looked:
    """The body of `monitor`, for use inside another flow run."""
    with tracked(plan.experiment) as (store, tags), ExitStack() as stack:

        def fetch() -> Bundle:
            return stack.enter_context(opened_bundle(plan.monitor, plan.experiment))

        def log(looked: Looked, bundle: Bundle) -> None:
            certified = run_of(store, bundle, plan.experiment)
            for line in log_looks(store, looked, bundle, certified, plan.experiment, tags):
                announce(line)

        bundle = step("Fetch the model", fetch, talks_to_server=True)()
        ask = partial(any_refutation, store, experiment=plan.experiment)
        refutation = step("Check for a refutation", ask, talks_to_server=True)(bundle)
        looked = step("Look", look)(bundle, plan, refutation)
        step("Log the look", log, talks_to_server=True)(looked, bundle)
    if looked.value.is_refuted:
        raise AlarmRaised(looked.value)
    return looked.value
