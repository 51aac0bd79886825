"""The Prefect flow that tests a certificate's claims on newly labelled rows."""

from contextlib import ExitStack
from functools import partial

from prefect import flow

from ..configs.errors import GibbscertError
from ..configs.job_plans import MonitorPlan
from ..configs.loading import load_monitor_plan
from ..tasks.bundle.folder import Bundle
from ..tasks.production.alarm_words import without_alarm_word
from ..tasks.production.monitor import Looked, look
from ..tasks.tracking.entry import opened_bundle
from ..tasks.tracking.history import any_refutation, run_of
from ..tasks.tracking.monitors import log_looks
from ..tasks.unattended.decision import Decision, alarm
from .flow_runs import run_name, tracked
from .handles import announce, step


class AlarmRaised(GibbscertError):
    """The model is refuted: by this look, an earlier one, an audit or another monitor.

    The look was logged all the same, and `looked` holds its result.
    """

    def __init__(self, looked: Looked) -> None:
        super().__init__(looked)
        self.looked = looked

    def __str__(self) -> str:
        return self.looked.standing


@flow(flow_run_name=run_name("monitor", lambda plan: plan.monitor), persist_result=False)
def monitor(plan: MonitorPlan | str) -> Looked:
    """One look, by a plan or its YAML file. An alarm raises AlarmRaised."""
    return monitor_tracked(plan if isinstance(plan, MonitorPlan) else load_monitor_plan(plan))


def monitor_tracked(plan: MonitorPlan) -> Looked:
    """Do the work of `monitor` inside the current flow run, as a schedule's firing does."""
    with tracked(plan, "monitor") as (store, tags, decisions), ExitStack() as stack:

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
        decisions.append(_decision(looked.value, bundle.value))
    if looked.value.is_refuted:
        raise AlarmRaised(looked.value)
    return looked.value


def _decision(looked: Looked, bundle: Bundle) -> Decision:
    if looked.is_refuted:
        summary = without_alarm_word(looked.standing)
        return alarm(bundle.sha256, summary, [*looked.notices, f"Its page: {looked.page}"])
    word = "Expired" if looked.has_run_out else "Completed" if looked.new_rows else "Unchanged"
    return Decision(word=word, summary=looked.standing, details=tuple(looked.notices))
