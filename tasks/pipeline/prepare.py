"""All that comes before training: read the rows, resolve the plan, and check the table."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace

import numpy as np
import psutil
import pyarrow as pa

from ...configs.errors import InputError
from ...configs.plan import Plan, ResolvedPlan
from ..bundle.attempt import Attempt
from ..bundle.folder import require_free
from ..bundle.signing import private_key
from ..checks.check import BeforeTraining, Check, require_no_objection
from ..checks.check_table import check_before_training, require_known_checks
from ..checks.freshness import require_fresh
from ..data.table import Table
from ..producers.answer_columns import read_answers
from ..producers.existing_model import read_with_model
from ..producers.labelled import Labelled
from ..producers.plan_names import in_table_terms
from ..producers.producer import Producer
from ..producers.training import read_for_training
from ..routes.defaults import Shape
from ..routes.selection import subject_of
from .resolve_plan import resolve_plan

PRODUCERS: dict[str, Callable[[Plan], Producer]] = {
    "predictions": read_answers,
    "score": read_answers,
    "model": read_with_model,
    "learner": read_for_training,
}
"""A plan is read by the first of these whose key it sets. Every plan has a `learner`."""


@dataclass(frozen=True)
class Prepared:
    """A run that nothing is known to be wrong with, ready to start."""

    plan: Plan
    producer: Producer
    points: list[ResolvedPlan]
    """One for a certification, and one for each point of a sweep's grid."""
    checks: list[Check]

    @property
    def labelled(self) -> Labelled:
        """The run's table, with its record."""
        return self.producer.labelled

    @property
    def attempt(self) -> Attempt:
        """What tells this run from others on the same table."""
        learners = self.producer.records(self.plan.learner)
        extra_rows = self.producer.extra_rows
        return Attempt(
            self.points[0], self.labelled.data, learners, extra_rows and extra_rows.sha256
        )

    def starting_workers(self) -> AbstractContextManager[None]:
        """Return a context during which the run's worker processes start, if it needs any."""
        return self.producer.starting_workers(self.plan, max(point.splits for point in self.points))


def prepare(plan: Plan, read: Callable[[Plan], Producer] | None = None) -> Prepared:
    """Read the plan's files, with `read` if that is given, and else by `PRODUCERS`.

    Raises InputError for all that can be refused before training.
    """
    _require_sound_settings(plan)
    read = read or next(own for key, own in PRODUCERS.items() if getattr(plan, key))
    prepared = prepare_rows(plan, read(plan))
    pa.default_memory_pool().release_unused()  # Arrow would keep what the cells took
    return prepared


def check_table(plan: ResolvedPlan, producer: Producer) -> list[Check]:
    """Return the outcome of each check that needs no training."""
    labelled = producer.labelled
    assert labelled.cells is not None
    pa.default_memory_pool().release_unused()  # what parsing took, before the checks take more
    held_out = producer.held_out_in_advance(plan)
    return check_before_training(
        BeforeTraining(plan, labelled.table, labelled.cells, held_out, producer)
    )


def prepare_rows(
    plan: Plan,
    producer: Producer,
    check: Callable[[ResolvedPlan, Producer], list[Check]] = check_table,
) -> Prepared:
    """Resolve the plan for rows that have been read, and check them. Raises as `prepare` does.

    The simulations give another `check`, since a bound must hold with no help from the checks.
    """
    require_known_checks(plan)
    plan = plan.model_copy(update=producer.labelled.settings)
    plan, producer = producer.with_learners(in_table_terms(plan, producer.labelled.table.schema))
    labelled, table = producer.labelled, producer.labelled.table
    shape = Shape(
        units=table.units,
        domain=table.domain,
        has_numbers=bool(table.schema.named("numeric")),
        extra_rows=producer.extra_key,
        scheme=producer.scheme,
        earlier=table.earlier,
    )
    points = resolve_plan(plan, shape)
    _require_promotable(plan, points[0])
    _require_restatable(plan, table)
    checks = check(points[0], producer)
    require_no_objection(checks)
    if producer.extra_rows is not None:
        require_fresh(producer.extra_rows, table, str(producer.extra_key))
    _require_memory(points, table)
    if table.timeline is None:
        producer = replace(producer, labelled=replace(labelled, cells=None))
    elif table.periods:
        producer = replace(producer, labelled=replace(labelled, table=table.in_time_order()))
    return Prepared(plan, producer, points, checks)


def _require_sound_settings(plan: Plan) -> None:
    """Raise InputError for what is wrong whatever the table, so that it is reported at once."""
    require_known_checks(plan)
    if plan.out is not None:
        require_free(plan.out)
    if plan.sign is not None:
        private_key(plan.sign)
    if (plan.register_as or plan.promote) and plan.untracked:
        flag = "--promote" if plan.promote else "--register"
        raise InputError(f"{flag} needs MLflow. Leave out --untracked.")
    if plan.promote and plan.promote == plan.register_as:
        raise InputError("--register would take that alias with no comparison. Give it another.")
    if plan.promote and plan.prevalence:
        raise InputError(
            "--promote would compare at the table's mix of classes, and not at --prevalence. Use "
            "`gibbscert compare`, with rows of the real mix or with --measure 'recall(CLASS)'."
        )
    if plan.margin and not plan.promote:
        raise InputError("--margin is for the comparison of --promote NAME@ALIAS. Leave it out.")
    _ = plan.source  # raises if the plan names no table
    if plan.unlabeled and plan.transductive:
        raise InputError("--unlabeled and --transductive are different claims. Pass one of them.")


def _require_promotable(plan: Plan, point: ResolvedPlan) -> None:
    has_window = plan.time and subject_of(point).is_tuned and point.validation == 1
    if plan.promote and not has_window:
        raise InputError(
            "--promote compares on rows that neither model has seen, which a run has only with "
            "--time and a single model. Otherwise, use `gibbscert compare` on new rows."
        )


def _require_restatable(plan: Plan, table: Table) -> None:
    """Refuse a prevalence for groups of several classes, whose error is no mix of the classes'."""
    if plan.prevalence is None or table.groups is None:
        return
    last_label = np.empty(table.units, table.labels.dtype)
    last_label[table.groups] = table.labels
    if (table.labels != last_label[table.groups]).any():
        raise InputError(
            "With groups, --prevalence gives each class's share of the groups, but some groups "
            "here have rows of several classes. Leave it out, and require recalls, which do not "
            "depend on how common a class is."
        )


def _require_memory(points: list[ResolvedPlan], table: Table) -> None:
    """Refuse only what plainly cannot fit: these are lower estimates."""
    largest = max(points, key=lambda point: point.splits)
    classes = len(table.schema.classes)
    cells = 0 if table.schema.container == "sparse" else table.rows * len(table.schema.features)
    needs = {
        "Lower --splits.": 80 * largest.splits * len(largest.learner) * classes,
        "Use fewer rows or columns.": 40 * cells,
    }
    needed = sum(needs.values())
    present = psutil.virtual_memory().total
    if needed > present:
        raise InputError(
            f"This plan needs at least {needed / 1e9:.0f} GB of memory, and this machine has "
            f"{present / 1e9:.0f} GB. {max(needs, key=needs.__getitem__)}"
        )
