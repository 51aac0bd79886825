"""From prepared rows to a certified model: train, validate, select, bound."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from ...configs.learner import GIVEN
from ...configs.plan import Plan, SettledPlan
from ..certificate.budget import run_delta
from ..certificate.claims import headline, make_claims
from ..certificate.document import (
    Attempts,
    Certificate,
    Check,
    Data,
    Seed,
    Sweep,
    SweepPoint,
    assumptions_of,
    current_versions,
    gated,
)
from ..certificate.evidence import Evidence
from ..certificate.selection import model_choices
from ..checks.signs import baseline_check
from ..model.served import Model
from ..running.progress import Runner
from ..sampling.splits import Splits
from ..table.profile import profile_of
from ..training.checkpoints import Checkpoints
from ..training.fitting import Workload
from ..training.learners import keeps_rows
from ..training.pools import Pool, dask_pool, local_pool
from ..training.trainer import Trainer
from .gathering import gather
from .preparing import Prepared
from .validating import Scores, score, score_all_subsets


@dataclass(frozen=True)
class Certified:
    certificate: Certificate
    evidence: Evidence
    model: Model
    """Its fitted members are files in the scratch folder, and last only as long as that."""
    sweep: Sweep | None
    given: dict[str, Any]
    """The learners that came as objects, which a replay could not rebuild from their names."""


def certify_prepared(
    prepared: Prepared,
    plan: Plan,
    runner: Runner,
    scratch: Path,
    attempts: Attempts | None = None,
    *,
    in_memory: bool = False,
) -> Certified:
    """A sweep trains once for each validation share, and reads all of its points off that."""
    table, points, first = prepared.labelled.table, prepared.points, prepared.points[0]
    workload = Workload(
        table,
        prepared.unlabeled.features if prepared.unlabeled else None,
        prepared.learners,
        keep_members=first.subject != "full",
        allow_pickle=plan.allow_pickle,
        in_memory=in_memory,
    )
    found: list[tuple[SettledPlan, Evidence, Trainer]] = []
    with _pool(plan, workload, runner) as pool:
        for share in dict.fromkeys(point.validation for point in points):
            own = [point for point in points if point.validation == share]
            splits = Splits.of(own[0], table.units, table.seed)
            trainer = Trainer(workload, plan.learner, splits, pool, Checkpoints(scratch), runner)
            scores = train_and_score(trainer, plan.learner, max(one.splits for one in own), runner)
            select = partial(_gather_all, own, trainer, scores, prepared)
            found += runner.step("Select members", select)

        best, sweep = runner.step("Bound the error", lambda: _choose(found))
        chosen, evidence, trainer = found[best]
        model = assemble_model(chosen, evidence, trainer)

    labelled = prepared.labelled
    issue = partial(
        issue_certificate, chosen, evidence, labelled.data, table.seed, labelled.checks, attempts
    )
    given = {
        name: learner.estimator
        for name, learner in prepared.learners.items()
        if name.startswith(GIVEN)
    }
    return Certified(runner.step("Issue the certificate", issue), evidence, model, sweep, given)


def train_and_score(
    trainer: Trainer, learners: tuple[str, ...], splits: int, runner: Runner
) -> Scores:
    trainer.train([(learner, split) for split in range(splits) for learner in learners])
    if trainer.splits.scheme == "all-subsets":
        return runner.step("Validate on all subsets", lambda: score_all_subsets(trainer, learners))
    return runner.step("Validate members", lambda: score(trainer, learners, range(splits)))


def assemble_model(plan: SettledPlan, evidence: Evidence, trainer: Trainer) -> Model:
    choices = model_choices(plan, evidence)
    if plan.subject == "full":
        trainer.train_full(choices[0][0])
    members = {
        learner: trainer.members(
            learner, [s for own, s in choices if own == learner and s is not None]
        )
        for learner in dict(choices)
    }
    return Model(
        plan.subject, trainer.table.schema, members, choices, profile_of(trainer.table.features)
    )


def issue_certificate(
    plan: SettledPlan,
    evidence: Evidence,
    data: Data,
    seed: int,
    checks: list[Check],
    attempts: Attempts | None,
) -> Certificate:
    claims = make_claims(plan, evidence, data.class_counts)
    checks = [*checks, baseline_check(claims.bound, claims.baseline_error)]
    holds_rows = {keeps_rows(learner) for learner, _ in model_choices(plan, evidence)}
    return Certificate(
        **dict(gated(claims, plan, checks)),
        plan=plan,
        data=data,
        seed=Seed(value=seed, source="data" if plan.seed is None else "user"),
        checks=tuple(checks),
        assumptions=assumptions_of(plan),
        attempts=attempts or Attempts(counted=False, count=1, joint_confidence=1 - run_delta(plan)),
        contains_training_rows=True in holds_rows or (None if None in holds_rows else False),
        versions=current_versions(),
    )


@contextmanager
def _pool(plan: Plan, workload: Workload, runner: Runner) -> Iterator[Pool]:
    if plan.dask is None or not workload.learners:
        yield local_pool(workload, plan.workers)
        return
    runner.progress("Connect to Dask")
    with runner.dask_client(plan.dask, plan.workers) as client:
        yield dask_pool(workload, client)


def _gather_all(
    points: list[SettledPlan], trainer: Trainer, scores: Scores, prepared: Prepared
) -> list[tuple[SettledPlan, Evidence, Trainer]]:
    return [
        (point, gather(point, trainer, scores, prepared.unlabeled), trainer) for point in points
    ]


def _choose(found: list[tuple[SettledPlan, Evidence, Trainer]]) -> tuple[int, Sweep | None]:
    if found[0][0].sweep is None:
        return 0, None
    priced = [headline(point, evidence) for point, evidence, _ in found]
    best = min(range(len(found)), key=lambda place: priced[place][0])
    runs = (
        SweepPoint(
            **point.model_dump(include={"splits", "select", "validation", "learner"}),
            hypotheses=len(evidence.members.sizes),
            selected=len(evidence.selected),
            bound=bound,
            validation_error=terms.validation_error,
            terms=terms,
            chosen=place == best,
        )
        for place, ((point, evidence, _), (bound, terms)) in enumerate(
            zip(found, priced, strict=True)
        )
    )
    return best, Sweep(runs=tuple(runs))
