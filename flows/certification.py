"""The flows that certify and sweep."""

from contextvars import ContextVar

from prefect import flow
from prefect.artifacts import create_markdown_artifact
from prefect.runtime import flow_run

from ..configs.errors import GibbscertError, InputError
from ..configs.loading import load_plan
from ..configs.plan import Plan
from ..configs.source import source_name
from ..tasks.bundle.folder import Bundle
from ..tasks.certificate.wording import in_brief
from ..tasks.pipeline import steps as certifying
from ..tasks.pipeline.backtest import backtested
from ..tasks.pipeline.bundles import write_planned_bundle
from ..tasks.pipeline.prepare import Prepared
from ..tasks.pipeline.resuming import scratch_for
from ..tasks.tracking.entry import prepare_plan
from ..tasks.tracking.run_fields import as_markdown
from ..tasks.tracking.tracker import RunTracker
from .comparing import promote_if_better
from .flow_runs import tracked
from .handles import Handle, announce, progress, step, without_braces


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

read = step("Read and check the table", lambda plan: already_read.get() or prepare_plan(plan))
count_attempts = step(
    "Count attempts", lambda rows, tracker: tracker.begin(rows.attempt), talks_to_server=True
)
split = step("Split", certifying.draw_splits)
train = step("Train and validate", certifying.train_and_validate)
select = step("Select members", certifying.select_members)
bound = step("Bound", certifying.bound_best)
backtest = step("Backtest", backtested)
write = step("Write the bundle", write_planned_bundle)
log = step("Log to MLflow", RunTracker.finish, talks_to_server=True)


def _pipeline(plan: Plan, tracker: RunTracker) -> tuple[Bundle, Prepared]:
    rows = read(plan)
    attempts = count_attempts(rows, Handle(tracker))
    with (
        scratch_for(rows.value) as scratch,
        certifying.open_workshop(rows.value, scratch, progress.get()) as shop,
    ):
        members = train(split(rows), Handle(shop))
        certified = bound(select(members), rows, attempts)
        if plan.time is not None:
            certified = backtest(certified, rows, Handle(progress.get()))
        bundle = write(certified, plan)
    log(Handle(tracker), bundle, Handle(plan.source))
    return bundle.value, rows.value


def _run_name() -> str:
    plan = flow_run.parameters["plan"]
    source = plan.data if isinstance(plan, Plan) else plan
    name = without_braces(source_name(str(source)))
    return f"{flow_run.flow_name} {name}"


@flow(flow_run_name=_run_name, persist_result=False)
def certify(plan: Plan | str) -> Bundle:
    """Certify a plan, or the YAML file that holds one. Raises LimitMissed unless it passes."""
    return certify_tracked(plan if isinstance(plan, Plan) else load_plan(plan))


@flow(flow_run_name=_run_name, persist_result=False)
def sweep(plan: Plan | str) -> Bundle:
    """Run a plan's grid, and certify its best point. Raises LimitMissed unless it passes."""
    plan = plan if isinstance(plan, Plan) else load_plan(plan, sweep=True)
    if plan.sweep is None:
        raise InputError("The plan has no grid. Make it with load_plan(..., sweep=True).")
    return certify_tracked(plan)


def certify_tracked(plan: Plan, *, skip_unchanged: bool = False) -> Bundle:
    """The body of both flows. With `skip_unchanged`, a repeated run raises Unchanged."""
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
