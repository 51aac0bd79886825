"""The order of a run's steps, written once, whether Prefect runs them or not."""

from typing import Protocol

from ...configs.errors import InputError
from ...configs.plan import Plan, SettledPlan
from ...configs.record import digest
from ..bundle.folder import Bundle, require_free
from ..bundle.signing import private_key
from ..certificate.document import Attempts, Data, current_versions
from ..running.progress import Runner
from ..running.workspace import Workspace
from ..training.learners import is_on_allow_list
from .bundling import write_bundle
from .certifying import certify_prepared
from .preparing import Prepared, prepare


class Tracker(Protocol):
    def begin(self, plan: SettledPlan, data: Data, key: str) -> Attempts:
        """Record that this plan is being tried, and count the attempts on its table."""
        ...

    def finish(self, bundle: Bundle) -> None: ...


def check_plan(plan: Plan) -> Prepared:
    """Raise InputError for all that can be known to be wrong before training."""
    if plan.out is not None:
        require_free(plan.out)
    if plan.sign is not None:
        private_key(plan.sign)
    if plan.register_as and plan.untracked:
        raise InputError("--register needs MLflow. Leave out --untracked.")
    return prepare(plan)


def run_plan(
    plan: Plan, runner: Runner, tracker: Tracker | None = None, prepared: Prepared | None = None
) -> Bundle:
    workspace = Workspace()
    prepared = prepared or runner.step("Read and check the table", lambda: check_plan(plan))
    attempts, attempt = None, (prepared.points[0], prepared.labelled.data, prepared.attempt_key)
    if tracker:
        attempts = runner.step("Count attempts", lambda: tracker.begin(*attempt))
    with workspace.scratch(_resume_key(plan, prepared)) as scratch:
        certified = certify_prepared(prepared, plan, runner, scratch, attempts)
        path = plan.out or workspace.new_bundle_path(prepared.labelled.data.name)
        bundle = runner.step(
            "Write the bundle",
            lambda: write_bundle(certified, path, sign=plan.sign, allow_pickle=plan.allow_pickle),
        )
    if tracker:
        runner.step("Log to MLflow", lambda: tracker.finish(bundle))
    return bundle


def _resume_key(plan: Plan, prepared: Prepared) -> str | None:
    """None for a learner of the user's, whose code may have changed without our seeing it."""
    if not all(map(is_on_allow_list, plan.learner)):
        return None
    table = prepared.labelled.table
    settings = {
        name: (repr(one.estimator.get_params()), one.prepare)
        for name, one in prepared.learners.items()
    }
    rows = (table.schema.model_dump(), table.layout_sha256)
    return digest(prepared.attempt_key, rows, settings, plan.allow_pickle, current_versions())[:32]
