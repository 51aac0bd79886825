"""The steps from prepared rows to a certified model: split, train and validate, select, bound."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ...configs.learner import GIVEN
from ...configs.plan import SettledPlan
from ..certificate.document import Attempts, Certificate, Sweep
from ..checks.row_hashes import SeenRows, seen_rows
from ..claims.evidence import Evidence
from ..claims.route_table import route_of
from ..data.profile import profile_of
from ..models.served import Model
from ..producers.training import Trainer, Workshop
from ..routes.route import fixed_rule
from ..routes.selection import counted_members, learner_and_split
from ..routes.validation import Race
from ..splits.splits import Splits
from ..training.checkpoints import Checkpoints
from ..training.jobs import Workload
from ..training.workers import dask_pool, local_pool
from ..workspace import Progress, silent
from .gathering import Selection
from .issuing import issue_certificate
from .prepare import Prepared
from .race import race_ensemble
from .sweep import best_point
from .tuning import rehearse
from .validating import Validated, validator


@dataclass(frozen=True)
class Certified:
    certificate: Certificate
    evidence: Evidence
    model: Model
    """Its fitted members are files in the scratch folder, and last only as long as that."""
    sweep: Sweep | None
    given: dict[str, Any]
    """The learners that came as objects, which a replay could not rebuild from their names."""
    seen: SeenRows


@contextmanager
def open_workshop(
    prepared: Prepared,
    scratch: Path,
    progress: Progress = silent,
    *,
    in_memory: bool = False,
) -> Iterator[Workshop]:
    """Workers for the plan's learners, with checkpoints in `scratch`."""
    plan, subject = prepared.plan, route_of(prepared.points[0]).subject
    workload = Workload(
        prepared.labelled.table,
        prepared.unlabeled,
        prepared.learners,
        keep_members=not subject.is_retrained,
        allow_pickle=plan.allow_pickle,
        in_memory=in_memory,
        scored=plan.needs_scores,
    )
    with ExitStack() as stack:
        pool = local_pool(workload, plan.workers)
        if plan.dask is not None and workload.learners:
            progress("Connect to Dask")
            pool = stack.enter_context(dask_pool(workload, plan.dask, plan.workers))
        rule = fixed_rule(prepared.points[0], prepared.labelled.data.domain)
        yield Workshop(workload, pool, Checkpoints(scratch), progress, plan.cost, rule)


def draw_splits(prepared: Prepared) -> dict[Splits, list[SettledPlan]]:
    """A sequence of splits for each validation share, with the points that are read off it."""
    table, points = prepared.labelled.table, {}
    for point in prepared.points:
        points.setdefault(Splits.of(point, table.units, table.seed), []).append(point)
    return points


def train_and_validate(
    splits: dict[Splits, list[SettledPlan]], workshop: Workshop
) -> list[tuple[SettledPlan, Validated]]:
    """Each point with its members. A member that several points share is trained once."""
    found = []
    for sequence, points in splits.items():
        if route_of(points[0]).rehearses:
            found += (validate_point(point, workshop, sequence) for point in points)
            continue
        learners = points[0].candidates
        validated = validator(workshop, learners, sequence)
        validated.race = race = race_ensemble(points, validated.trainer)
        most, left = (
            range(max(point.splits for point in points)),
            [race.winner] if race else learners,
        )
        validated.overall([(learner, split) for split in most for learner in left])
        found += [(point, validated) for point in points]
    return found


def validate_point(
    plan: SettledPlan, workshop: Workshop, splits: Splits, race: Race | None = None
) -> tuple[SettledPlan, Validated]:
    """One point on its own, with any choice that its training rows make written into its plan.

    An ensemble's `race` is taken as given, since its bound holds whichever learner won.
    """
    validated = validator(workshop, plan.raced_learners or plan.learner, splits)
    if route_of(plan).rehearses:
        plan = rehearse(plan, validated)
    else:
        validated.race = race
    validated.overall(
        [learner_and_split(plan, one) for one in counted_members(plan, validated.race)]
    )
    return plan, validated


def select_members(points: list[tuple[SettledPlan, Validated]]) -> list[Selection]:
    """Each point's selected members, with the evidence that its route needs about them."""
    return [Selection.of(*point) for point in points]


def bound_best(
    selections: list[Selection], prepared: Prepared, attempts: Attempts | None = None
) -> Certified:
    """The certificate and the model of the best point."""
    domain = prepared.labelled.data.domain
    best, sweep = best_point(selections, domain)
    evidence = best.whole_evidence(domain)
    model = assemble_model(best.plan, evidence, best.validated.trainer)
    labelled = prepared.labelled
    if labelled.table.timeline:
        labelled = replace(labelled, checks=[*labelled.checks, best.error_runs()])
    certificate = issue_certificate(best.plan, evidence, labelled, prepared.learners, attempts)
    learners = prepared.learners.items()
    given = {
        name: learner.estimator
        for name, learner in learners
        if name.startswith(GIVEN) and learner.fingerprint is None
    }
    seen = seen_rows(labelled.table, labelled.trained_on)
    return Certified(certificate, evidence, model, sweep, given, seen)


def certify_prepared(prepared: Prepared, workshop: Workshop) -> Certified:
    """The four steps in one, where nothing has to watch them."""
    validated = train_and_validate(draw_splits(prepared), workshop)
    workshop.progress("Select members, and bound the error")
    return bound_best(select_members(validated), prepared)


def assemble_model(plan: SettledPlan, evidence: Evidence, trainer: Trainer) -> Model:
    """The very model that the claims are about."""
    choices, table = route_of(plan).choices(plan, evidence), trainer.table
    members = {
        learner: trainer.members(
            learner, [s for own, s in choices if own == learner and s is not None]
        )
        for learner in dict(choices)
    }
    return Model(
        plan.subject, table.schema, members, choices, profile_of(table.features), trainer.rule
    )
