"""The steps from a prepared run to its certificate: split, train and validate, select, bound."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from ...configs.plan import ResolvedPlan
from ..bundle.row_hashes import SeenRows
from ..certificate.document import (
    Attempts,
    Certificate,
    Seed,
    Sweep,
    assumptions_of,
    current_versions,
)
from ..certificate.next_period import next_period_of
from ..certificate.verdict import decide
from ..checks.check import AfterTraining
from ..checks.check_table import check_after_training
from ..claims.conclude import conclude
from ..claims.evidence import Evidence, overall_evidence, with_every_claim
from ..data.domain import Domain
from ..data.profile import profile_of
from ..models.column_model import column_model
from ..models.served import Model, draws
from ..predictions.changed_answers import changed_share
from ..predictions.held_out import HeldOut, Member
from ..producers.producer import Workplace, Workshop
from ..routes.member_evidence import Race
from ..routes.selection import counted_members, member_at, shipped_members, subject_of
from ..splits.schemes import scheme_of
from ..splits.splits import FULL, Splits
from ..splits.walk import splits_for
from ..training.describing import libraries_of
from ..training.learners import keeps_rows
from .prepare import Prepared
from .race import race_ensemble
from .sweep import Selection, chosen_point
from .tuning import tune


class RunStep(Protocol):
    """Runs one step of the pipeline. The flows give one that makes each step a Prefect task."""

    def __call__(self, name: str, work: Callable[..., Any], *inputs: Any) -> Any: ...


def run_quietly(name: str, work: Callable[..., Any], *inputs: Any) -> Any:
    """Run a step as a plain call."""
    return work(*inputs)


class Validated(NamedTuple):
    """One point of a run, with its members ready to be counted."""

    plan: ResolvedPlan
    """With any learner that its training rows chose."""
    held_out: HeldOut
    race: Race | None


@dataclass(frozen=True)
class Certified:
    """The result of a run, with all that its bundle will hold."""

    certificate: Certificate
    evidence: Evidence
    model: Model
    """Its fitted members are files in the scratch folder, and last only as long as that."""
    sweep: Sweep | None
    given: dict[str, Any]
    """The learners that came as objects, which a replay could not rebuild from their names."""
    seen: SeenRows | None
    """None for a table of predictions, whose rows cannot be told from new ones."""


def certify_once(
    prepared: Prepared,
    workplace: Workplace,
    run_step: RunStep = run_quietly,
    attempts: Attempts | None = None,
) -> Certified:
    """Run the four steps. With no `attempts`, the certificate says that none were counted."""
    with prepared.producer.at_work(prepared.points[0], workplace) as workshop:
        splits = run_step("Split", draw_splits, prepared)
        validated = run_step("Train and validate", train_and_validate, splits, workshop, prepared)
        selections = run_step("Select members", select_members, validated, prepared)
        return run_step("Bound", bound_best, selections, workshop, prepared, attempts)


def draw_splits(prepared: Prepared) -> dict[Splits, list[ResolvedPlan]]:
    """Return a sequence of splits for each validation share, with the points that share it."""
    table, points = prepared.labelled.table, {}
    for point in prepared.points:
        splits = splits_for(point, table.periods, table.units, table.seed)
        points.setdefault(splits, []).append(point)
    return points


def train_and_validate(
    splits: dict[Splits, list[ResolvedPlan]], workshop: Workshop, prepared: Prepared
) -> list[Validated]:
    """Return each point's held-out predictions. A member that points share is trained once."""
    found, domain = [], prepared.labelled.data.domain
    for sequence, points in splits.items():
        if subject_of(points[0]).is_tuned:
            found += (validate_point(point, workshop, sequence, domain) for point in points)
            continue
        held_out = workshop.held_out(sequence)
        race = race_ensemble(points, workshop, held_out, domain)
        learners = [race.winner] if race else points[0].candidates
        most = max(point.splits for point in points)
        members = [Member(learner, split) for split in range(most) for learner in learners]
        workshop.make(sequence, members, "Train members")
        held_out.errors(members)  # Counted in this order, each split is drawn only once.
        found += (Validated(point, held_out, race) for point in points)
    return found


def validate_point(
    plan: ResolvedPlan, workshop: Workshop, splits: Splits, domain: Domain, race: Race | None = None
) -> Validated:
    """Return one point's held-out predictions, after any tuning within its training rows.

    An ensemble's `race` is taken as given, since its bound holds whichever learner won.
    """
    held_out = workshop.held_out(splits)
    if subject_of(plan).is_tuned:
        plan, race = tune(plan, workshop, held_out, domain)
    members = [member_at(plan, number) for number in counted_members(plan, race)]
    if plan.is_of_next_period:  # The model of all rows takes longest, so it starts first.
        workshop.make(splits, [Member(plan.learner[0], FULL), *members], "Walk forward")
    else:
        workshop.make(splits, members, "Train members")
    return Validated(plan, held_out, race)


def select_members(points: list[Validated], prepared: Prepared) -> list[Selection]:
    """Return each point's selected members, with the evidence that its route needs about them."""
    seed = prepared.labelled.table.seed
    return [
        Selection(plan, held_out, overall_evidence(plan, held_out, seed, race))
        for plan, held_out, race in points
    ]


def bound_best(
    selections: list[Selection], workshop: Workshop, prepared: Prepared, attempts: Attempts | None
) -> Certified:
    """Return the certificate and the model of the chosen point."""
    producer, table, data = prepared.producer, prepared.labelled.table, prepared.labelled.data
    (plan, held_out, overall), sweep = chosen_point(selections, workshop, table)
    evidence = with_every_claim(overall, plan, held_out, data.domain)
    conclusions = conclude(plan, evidence, data.domain)
    late_checks = check_after_training(AfterTraining(plan, table, held_out, evidence, conclusions))
    shipped = shipped_members(plan, evidence)
    holds_rows = {keeps_rows(learner) for learner, _ in shipped if not plan.is_of_predictions}
    libraries = libraries_of(producer.estimators().values(), table.schema.container)
    certificate = Certificate(
        **dict(conclusions) | decide(conclusions, plan, [*prepared.checks, *late_checks]),
        plan=plan,
        learners=producer.records(plan.candidates),
        data=data,
        seed=Seed(value=table.seed, source="data" if plan.seed is None else "user"),
        assumptions=assumptions_of(plan),
        attempts=attempts or Attempts(counted=False, count=1, joint_confidence=1 - plan.risk),
        contains_training_rows=True in holds_rows or (None if None in holds_rows else False),
        versions=current_versions(libraries),
        next_period=next_period_of(plan, data, evidence),
        changed_answers=_changed_answers(plan, held_out, evidence),
    )
    if plan.is_of_predictions:
        model = column_model(plan, table.schema, shipped, conclusions.rule)
        return Certified(certificate, evidence, model, sweep, {}, None)
    members = workshop.served(Splits.of(plan, table.units, table.seed), shipped)
    profile = profile_of(table.features, table.schema.free_text)
    model = Model(plan.subject, table.schema, members, shipped, profile, conclusions.rule)
    seen = SeenRows(table, producer.trained_on())
    return Certified(certificate, evidence, model, sweep, producer.kept_for_replay(), seen)


def _changed_answers(plan: ResolvedPlan, held_out: HeldOut, evidence: Evidence) -> float | None:
    """Return the estimate for a model that we trained and that draws its members, or else None."""
    scheme = scheme_of(plan)
    if not draws(plan.subject) or not (scheme.is_ours and scheme.trains) or scheme.is_exhaustive:
        return None
    return changed_share(held_out, [member_at(plan, number) for number in evidence.selected])
