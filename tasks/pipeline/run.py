"""The one pipeline, from a prepared run to its bundle or to a result in memory.

The flows and an untracked command call `certify_to_bundle`, and the estimator `certify_in_memory`.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from ...configs.plan import Plan
from ...configs.record import digest
from ..bundle.folder import Bundle
from ..certificate.document import Attempts, current_versions
from ..checks.check import require_no_objection
from ..models.served import FittedMembers
from ..producers.producer import Workplace, temporary_workplace
from ..training.describing import libraries_of
from ..training.learners import is_on_allow_list
from ..workspace import Progress, Workspace
from .backtest import backtested
from .bundles import write_bundle
from .prepare import Prepared
from .steps import Certified, RunStep, certify_once, run_quietly

_SHOWN_STEPS = {
    "Select members": "Select members, and bound the error",
    "Write the bundle": "Write the bundle",
}
"""What an untracked run shows of its steps. The others are quick, or show their own progress."""


def certify_to_bundle(
    prepared: Prepared,
    progress: Progress,
    run_step: RunStep | None = None,
    attempts: Attempts | None = None,
) -> Bundle:
    """Certify the run, and write its bundle at the plan's `out`, or else in the workspace."""

    def run_aloud(name: str, work: Callable[..., Any], *inputs: Any) -> Any:
        if name in _SHOWN_STEPS:
            progress(_SHOWN_STEPS[name])
        return work(*inputs)

    plan, run_step = prepared.plan, run_step or run_aloud
    with _resumable_scratch(prepared) as scratch:
        workplace = Workplace(scratch, progress, plan.workers, plan.dask, plan.allow_pickle)
        certified = _certify(prepared, workplace, run_step, attempts)
        return run_step("Write the bundle", _write, certified, plan)


def certify_in_memory(prepared: Prepared) -> Certified:
    """Certify the run, and leave no file behind. Raises Objection if it is withheld."""
    with temporary_workplace(prepared.plan.workers, dask=prepared.plan.dask) as workplace:
        certified = _certify(prepared, workplace, run_quietly, None)
        for members in certified.model.members.values():
            if isinstance(members, FittedMembers):
                members.read_files()
    require_no_objection(certified.certificate.checks)
    return certified


def _certify(
    prepared: Prepared, workplace: Workplace, run_step: RunStep, attempts: Attempts | None
) -> Certified:
    certified = certify_once(prepared, workplace, run_step, attempts)
    if prepared.plan.time is None or prepared.plan.is_of_next_period:
        return certified
    return run_step("Backtest", backtested, certified, prepared, workplace.progress)


def _write(certified: Certified, plan: Plan) -> Bundle:
    """Write the bundle at the plan's `out`, or else in the workspace."""
    path = plan.out or Workspace().new_bundle_path(certified.certificate.data.name)
    return write_bundle(certified, path, sign=plan.sign, allow_pickle=plan.allow_pickle)


def _resumable_scratch(prepared: Prepared) -> AbstractContextManager[Path]:
    """Return a folder for finished members, which a later run can take up again.

    A learner of the user's always starts again, since its code may have changed unseen.
    """
    plan, attempt = prepared.plan, prepared.attempt
    if not all(map(is_on_allow_list, plan.learner)):
        return Workspace().scratch(None)
    columns = attempt.data.columns.model_dump()
    kept = (plan.allow_pickle, plan.needs_scores)
    if plan.is_of_next_period:
        # A walk's fits are named by their own rows, so that next period's run finds them again.
        libraries = libraries_of(prepared.producer.estimators().values(), columns["container"])
        return Workspace().kept_scratch(
            digest(columns, kept, plan.seed, current_versions(libraries))
        )
    key = digest(attempt.key, attempt.variant, columns, kept, current_versions())
    return Workspace().scratch(key[:32])
