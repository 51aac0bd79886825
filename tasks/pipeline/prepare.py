"""Everything that can be refused before training: the files, the learners and the plan."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import psutil
import pyarrow as pa

from ...configs.errors import InputError
from ...configs.learner import AUTO, neighbour_options
from ...configs.plan import Plan, Route, SettledPlan
from ...configs.reading import FileOptions
from ...configs.source import Query, Source, source_name
from ..bundle.folder import require_free
from ..bundle.signing import private_key
from ..certificate.attempt import Attempt
from ..checks.check import as_accepted_by, notice, require_no_objection
from ..checks.freshness import require_fresh
from ..checks.memorised import require_unseen
from ..checks.table_checks import extra_rows_check
from ..claims.route_table import route_of
from ..data.cells import Cells
from ..data.convert import features_of, required_groups
from ..data.profile import profile_of, surprise
from ..data.readers.files import read_cells
from ..data.schema import Schema
from ..data.table import Table, Unlabeled
from ..producers.existing_model import (
    holdout_plan,
    load_existing,
    looks_memorised,
    mistakes_of,
    schema_for,
)
from ..producers.labelled import Labelled, labelled_by, read_labelled
from ..producers.model_inputs import as_recorded
from ..producers.plan_names import in_table_terms
from ..routes.route import Shape
from ..training.default_learners import with_candidates
from ..training.learners import Learner, build_learner
from .issuing import learner_records
from .resolve_plan import settle


@dataclass(frozen=True)
class Prepared:
    plan: Plan
    labelled: Labelled
    unlabeled: Unlabeled | None
    learners: dict[str, Learner]
    """All but k-NN, which is never fitted."""
    points: list[SettledPlan]

    @property
    def attempt(self) -> Attempt:
        """What tells this run from others on the same table."""
        learners = learner_records(self.plan.learner, self.learners)
        unlabeled = self.unlabeled.sha256 if self.unlabeled else None
        return Attempt(self.points[0], self.labelled.data, learners, unlabeled)


def prepare(plan: Plan, model_file: Path | None = None) -> Prepared:
    """Read the plan's files. Raises InputError for all that is wrong before training."""
    if plan.out is not None:
        require_free(plan.out)
    if plan.sign is not None:
        private_key(plan.sign)
    if (plan.register_as or plan.promote) and plan.untracked:
        flag = "--promote" if plan.promote else "--register"
        raise InputError(f"{flag} needs MLflow. Leave out --untracked.")
    if plan.promote and plan.promote == plan.register_as:
        raise InputError("--register would take that alias with no comparison. Give it another.")
    if plan.margin and not plan.promote:
        raise InputError("--margin is for the comparison of --promote NAME@ALIAS. Leave it out.")
    source, name = plan.source, source_name(str(plan.data))
    if plan.unlabeled and plan.transductive:
        raise InputError("--unlabeled and --transductive are different claims. Pass one of them.")
    if model_file is not None:
        model = load_existing(model_file, allow_pickle=plan.allow_pickle)
        cells = read_cells(source, plan)
        known = plan.trained_on and partial(read_later_file, plan.trained_on, training=plan)
        return prepare_holdout(plan, model, cells, name, known or None)
    if plan.trained_on:
        raise InputError("--trained-on is about a model that already exists. Name it with --model.")
    learners = build_learners(plan.learner)
    labelled = read_labelled(read_cells(source, plan), plan, name)
    pa.default_memory_pool().release_unused()  # Arrow would keep what the cells took
    unlabeled, route = None, None
    if extra := plan.unlabeled or plan.transductive:
        schema = labelled.table.schema
        unlabeled = Unlabeled.from_cells(read_later_file(extra, schema, plan), labelled.table)
        route = "unlabeled" if plan.unlabeled else "transductive"
    return prepare_rows(plan, labelled, learners, unlabeled, route)


def prepare_holdout(
    plan: Plan,
    model: Learner,
    cells: Cells,
    name: str,
    read_training: Callable[[Schema], Cells] | None,
    as_given: Callable[[Schema], Schema] | None = None,
    *,
    has_the_models_features: bool = True,
) -> Prepared:
    """For a model that already exists, given the rows that it was trained on or not.

    `as_given` adds the types and the container that the rows came in. Where the cells only
    summarise the model's rows, nothing shows whether it has seen them.
    """
    plan = holdout_plan(plan)
    cells, schema, notices = schema_for(model.estimator, cells, plan)
    schema = as_given(schema) if as_given else as_recorded(schema, model.estimator, cells, plan)
    labelled = labelled_by(schema, cells, plan, name, notices, partial(mistakes_of, model))
    if not has_the_models_features:
        check = notice(
            "training-rows", "The rows are no table, so it is taken on trust that they are new."
        )
    elif read_training is None:
        check = looks_memorised(model, labelled.table)
    else:
        training = read_training(schema)
        known = Unlabeled.of(features_of(training, schema), required_groups(training, schema))
        check = require_unseen(labelled.table, cells, training, known)
        labelled = replace(labelled, trained_on=known)
    labelled = replace(labelled, checks=[*labelled.checks, check])
    return prepare_rows(plan, labelled, {model.name: model}, None, None)


def prepare_rows(
    plan: Plan,
    labelled: Labelled,
    learners: dict[str, Learner],
    unlabeled: Unlabeled | None,
    route: Route | None,
) -> Prepared:
    """The same, for rows that are already in memory."""
    table, schema = labelled.table, labelled.table.schema
    is_holdout, named = any(one.fingerprint is not None for one in learners.values()), plan.learner
    plan, notices = with_candidates(in_table_terms(plan, schema), schema, table.rows)
    learners = learners | build_learners([name for name in plan.learner if name not in named])
    data = labelled.data.model_copy(update={"notices": (*labelled.data.notices, *notices)})
    labelled = replace(labelled, data=data)
    has_numbers = bool(schema.named("numeric"))
    shape = Shape(table.units, data.domain, has_numbers, route, is_holdout, table.earlier)
    points = settle(plan, shape)
    if plan.promote and not (
        plan.time and route_of(points[0]).rehearses and points[0].validation == 1
    ):
        raise InputError(
            "--promote compares on rows that neither model has seen, which a run has only with "
            "--time and a single model. Otherwise, use `gibbscert compare` on new rows."
        )
    require_no_objection(as_accepted_by(plan, labelled.checks))
    if unlabeled is not None:
        require_fresh(unlabeled, table, str(route))
        check = extra_rows_check(
            surprise(unlabeled.features, profile_of(table.features)), str(route)
        )
        labelled = replace(labelled, checks=[*labelled.checks, check])
    _require_memory(points, table)
    return Prepared(plan, labelled, unlabeled, learners, points)


def build_learners(names: Sequence[str], given: dict[str, Any] | None = None) -> dict[str, Learner]:
    """All but k-NN and `auto`. `given` has those that came as objects."""
    return {
        name: build_learner(name, (given or {}).get(name))
        for name in names
        if name != AUTO and neighbour_options(name) is None
    }


def read_later_file(
    source: Source, schema: Schema, training: FileOptions, given: FileOptions | None = None
) -> Cells:
    """Other rows for the same model, which may or may not be saved as the training file was."""
    options = given.model_dump(include=set(FileOptions.model_fields)) if given else {}
    if any(value is not None for value in options.values()):
        return read_cells(source, FileOptions(**options), schema)
    try:
        return read_cells(source, FileOptions(decimal=training.decimal), schema)
    except InputError:
        if isinstance(source, Query):
            raise
        return read_cells(source, training, schema)


def _require_memory(points: list[SettledPlan], table: Table) -> None:
    """Refuse only what plainly cannot fit: these are lower estimates."""
    largest, classes = max(points, key=lambda point: point.splits), len(table.schema.classes)
    cells = 0 if table.schema.container == "sparse" else table.rows * len(table.schema.features)
    needs = {
        "Lower --splits.": 80 * largest.splits * len(largest.learner) * classes,
        "Use fewer rows or columns.": 40 * cells,
    }
    needed, present = sum(needs.values()), psutil.virtual_memory().total
    if needed > present:
        raise InputError(
            f"This plan needs at least {needed / 1e9:.0f} GB of memory, and this machine has "
            f"{present / 1e9:.0f} GB. {max(needs, key=needs.__getitem__)}"
        )
