"""The flows that certify and sweep."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial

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
from ..tasks.tracking.job_notes import note_decision, note_unchanged
from ..tasks.tracking.period_record import update_record
from ..tasks.tracking.registry import alias_news
from ..tasks.tracking.renewals import prepare_renewal, series_key
from ..tasks.tracking.run_fields import as_markdown
from ..tasks.tracking.tracker import RunTracker, Unchanged
from ..tasks.unattended.decision import alarm, on_certificate
from .comparing import promote_if_better
from .flow_runs import Tracking, run_name, tracked
from .handles import TaskRunner, announce, progress, step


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


_already_read: ContextVar[Prepared | None] = ContextVar("already_read", default=None)


@contextmanager
def already_read(prepared: Prepared | None) -> Iterator[None]:
    """Have the flow in this block use any table that was read before any server started."""
    token = _already_read.set(prepared)
    try:
        yield
    finally:
        _already_read.reset(token)


def _pipeline(
    plan: Plan, tracker: RunTracker, read: Callable[[Plan], Prepared]
) -> tuple[Bundle, Prepared]:
    """Run the pipeline's steps as tasks, between reading the table and logging the result."""
    task = TaskRunner()
    prepared = task("Read and check the table", read, plan)
    count = partial(_count_attempts, series=series_key(plan))
    attempts = task("Count attempts", count, prepared, tracker, talks_to_server=True)
    bundle = certify_to_bundle(prepared, progress.get(), task, attempts)
    task("Log to MLflow", RunTracker.finish, tracker, bundle, plan.source, talks_to_server=True)
    return bundle, prepared


def _read(plan: Plan) -> Prepared:
    return _already_read.get() or prepare_plan(plan)


def _count_attempts(prepared: Prepared, tracker: RunTracker, series: str) -> Attempts:
    return tracker.begin(prepared.attempt, series)


@flow(flow_run_name=run_name("certify", lambda plan: plan.data), persist_result=False)
def certify(plan: Plan | str) -> Bundle:
    """Certify a plan, or the YAML file that holds one. Raises LimitMissed unless it passes."""
    bundle = certify_tracked(plan if isinstance(plan, Plan) else load_plan(plan))
    assert bundle is not None
    return bundle


@flow(flow_run_name=run_name("sweep", lambda plan: plan.data), persist_result=False)
def sweep(plan: Plan | str) -> Bundle:
    """Run a plan's grid, and certify one point. Raises LimitMissed unless it passes."""
    plan = plan if isinstance(plan, Plan) else load_plan(plan, sweep=True)
    if plan.sweep is None:
        raise InputError("The plan has no grid. Make it with load_plan(..., sweep=True).")
    bundle = certify_tracked(plan)
    assert bundle is not None
    return bundle


def certify_tracked(plan: Plan, *, is_firing: bool = False) -> Bundle | None:
    """Certify and log a plan within a flow run. Raises LimitMissed unless it passes.

    A schedule's firing renews any certificate of the last period, and returns None if it would
    only repeat the last run.
    """
    if plan.untracked:
        raise InputError("A flow always logs to MLflow. Remove `untracked` from the plan.")
    with tracked(plan, "sweep" if plan.sweep else "certify") as tracking:
        try:
            bundle, run_id = _certify(plan, tracking, is_firing=is_firing)
        except Unchanged as unchanged:
            note_unchanged(tracking.store, unchanged.run.info.run_id)
            tracking.decisions.append(unchanged.decision)
            return None
    said = map(as_markdown, in_brief(bundle.certificate))
    claim = "\n\n".join([*said, f"MLflow run `{run_id}`"])
    create_markdown_artifact(claim, key="certificate", description="The claim of this run")
    if bundle.certificate.verdict != "passed":
        raise LimitMissed(bundle)
    if tracking.decisions[-1].word == "Kept":
        raise NotPromoted(bundle)
    return bundle


def _certify(plan: Plan, tracking: Tracking, *, is_firing: bool) -> tuple[Bundle, str]:
    """Run the plan and note its decisions. Returns the bundle, and the id of its MLflow run."""
    store, tags, decisions = tracking
    tracker = RunTracker(store, plan.experiment, tags, plan.register_as, skip_unchanged=is_firing)
    read = partial(prepare_renewal, store) if is_firing and plan.time else _read
    with tracker.ending_runs():
        bundle, rows = _pipeline(plan, tracker, read)
    if tracker.registration:
        announce(tracker.registration)
    of_alias = None
    if bundle.certificate.verdict == "passed" and plan.model_name:
        wins = not plan.promote or promote_if_better(store, tags, plan, bundle, rows.labelled)
        of_alias = ("Promoted" if wins else "Kept", alias_news(store, plan.model_name, moved=wins))
    # At once, so that word of a moved alias is sent even if a later step fails.
    decisions.append(on_certificate(bundle.certificate, bundle.sha256, of_alias))
    if of_alias:
        note_decision(store, tracker.run_id, of_alias[0])
    if bundle.certificate.next_period:
        judge = partial(update_record, store, plan, rows.labelled, tags)
        said, broken = step("Judge earlier periods", judge, talks_to_server=True)().value
        decisions[:0] = (alarm(sha256, account) for sha256, account in broken.items())
        for line in said:
            announce(line)
    return bundle, tracker.run_id
