"""The flows that certify and sweep."""

from contextvars import ContextVar

from prefect import flow
from prefect.artifacts import create_markdown_artifact

from ..configs.errors import GibbscertError, InputError
from ..configs.loading import load_plan
from ..configs.plan import Plan
from ..tasks.bundle.folder import Bundle
from ..tasks.certificate.document import Attempts
from ..tasks.certificate.wording import in_brief
from ..tasks.pipeline.prepare import Prepared
from ..tasks.pipeline.run import certify_to_bundle
from ..tasks.tracking.entry import prepare_plan
from ..tasks.tracking.run_fields import as_markdown
from ..tasks.tracking.tracker import RunTracker
from .comparing import promote_if_better
from .flow_runs import run_name, tracked
from .handles import TaskRunner, announce, progress


class LimitMissed(GibbscertError):
    """The run was logged, but its certificate's verdict is missed or withheld."""

    def __init__(self, bundle: Bundle) -> None:
        super().__init__(bundle)
        self.bundle = bundle

    def __str__(self) -> str:
        return " ".join(in_brief(self.bundle.certificate)[1:])


class NotPromoted(LimitMissed):
    """The run passed its gate, but was not shown to beat the model that has `promote`'s alias."""

    def __str__(self) -> str:
        return "The champion keeps its alias."


already_read: ContextVar[Prepared | None] = ContextVar("already_read", default=None)
"""A command reads the table before it starts any server, so that a mistake is reported at once."""


def _pipeline(plan: Plan, tracker: RunTracker) -> tuple[Bundle, Prepared]:
    """Run the pipeline's steps as tasks, between reading the table and logging the result."""
    task = TaskRunner()
    prepared = task("Read and check the table", _read, plan)
    attempts = task("Count attempts", _count_attempts, prepared, tracker, talks_to_server=True)
    bundle = certify_to_bundle(prepared, progress.get(), task, attempts)
    task("Log to MLflow", RunTracker.finish, tracker, bundle, plan.source, talks_to_server=True)
    return bundle, prepared


def _read(plan: Plan) -> Prepared:
    return already_read.get() or prepare_plan(plan)


def _count_attempts(prepared: Prepared, tracker: RunTracker) -> Attempts:
    return tracker.begin(prepared.attempt)


@flow(flow_run_name=run_name("certify", lambda plan: plan.data), persist_result=False)
def certify(plan: Plan | str) -> Bundle:
    """Certify a plan, or the YAML file that holds one. Raises LimitMissed unless it passes."""
    return certify_tracked(plan if isinstance(plan, Plan) else load_plan(plan))


@flow(flow_run_name=run_name("sweep", lambda plan: plan.data), persist_result=False)
def sweep(plan: Plan | str) -> Bundle:
    """Run a plan's grid, and certify its best point. Raises LimitMissed unless it passes."""
    plan = plan if isinstance(plan, Plan) else load_plan(plan, sweep=True)
    if plan.sweep is None:
        raise InputError("The plan has no grid. Make it with load_plan(..., sweep=True).")
    return certify_tracked(plan)


def certify_tracked(plan: Plan, *, skip_unchanged: bool = False) -> Bundle:
    """Certify and log a plan within a flow run. Raises LimitMissed unless it passes.

    With `skip_unchanged`, a run that repeats the last one raises Unchanged.
    """
    if plan.untracked:
        raise InputError("A flow always logs to MLflow. Remove `untracked` from the plan.")
    with tracked(plan.experiment) as (store, tags):
        tracker = RunTracker(
            store, plan.experiment, tags, plan.register_as, skip_unchanged=skip_unchanged
        )
        with tracker.ending_runs():
            bundle, rows = _pipeline(plan, tracker)
        if tracker.registration:
            announce(tracker.registration)
        passes = bundle.certificate.verdict == "passed"
        loses = (
            passes
            and plan.promote
            and not promote_if_better(store, tags, plan, bundle, rows.labelled)
        )
    said = map(as_markdown, in_brief(bundle.certificate))
    claim = "\n\n".join([*said, f"MLflow run `{tracker.run_id}`"])
    create_markdown_artifact(claim, key="certificate", description="The claim of this run")
    if loses or not passes:
        raise (NotPromoted if loses else LimitMissed)(bundle)
    return bundle
