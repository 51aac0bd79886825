"""The third level of an audit: train again, and compare the counts and the saved model."""

import ast
import random
import tempfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...configs.errors import InputError
from ...configs.learner import GIVEN, neighbour_options
from ...configs.plan import AuditPlan, SettledPlan
from ...configs.record import Record
from ..bundle.folder import LEARNERS, MODEL, Bundle
from ..bundle.model_files import load_model
from ..certificate.document import current_versions
from ..checks.freshness import require_fresh
from ..claims.route_table import route_of
from ..data.table import Table
from ..data.unlabeled import Unlabeled
from ..models.feeding import Fed
from ..models.members import FittedMembers
from ..models.packing import Packed
from ..models.served import Model
from ..pipeline.gathering import Selection
from ..pipeline.prepare import read_later_file
from ..pipeline.steps import validate_point
from ..pipeline.validating import Validated, validator
from ..producers.existing_model import as_learner
from ..producers.training import Workshop
from ..routes.route import fixed_rule, scheme_of
from ..routes.selection import learner_and_split
from ..training.checkpoints import Checkpoints
from ..training.jobs import Workload
from ..training.learner_record import LearnerRecord
from ..training.learners import BuiltIn, Learner, build_learner, is_on_allow_list
from ..training.workers import local_pool
from ..workspace import Progress
from .consistency import splits_of
from .findings import Finding, differences, first_few, judge, note
from .saved_model import other_models

_SHAPE_NO_MEMBER = ("python", "skops", "gibbscert")


def replay(bundle: Bundle, table: Table, audit: AuditPlan, progress: Progress) -> list[Finding]:
    """Never from a cache: the point is to see it happen."""
    certificate, evidence, plan = bundle.certificate, bundle.evidence, bundle.certificate.plan
    route, fitted = (
        route_of(plan),
        (one for one in plan.raced_learners or plan.learner if not neighbour_options(one)),
    )
    saved = load_model(bundle.path / MODEL, allow_pickle=audit.allow_pickle)
    learners = {
        name: _as_recorded(_learner(bundle, name, audit, saved), certificate.learners.get(name))
        for name in fitted
    }
    unlabeled = _unlabeled(bundle, table, audit)
    workload = Workload(
        table, unlabeled, learners, not route.subject.is_retrained, True, True, plan.needs_scores
    )
    choices = [(name, split or 0) for name, split in route.choices(plan, evidence)]

    with tempfile.TemporaryDirectory(prefix="gibbscert-") as scratch:
        pool, checkpoints = local_pool(workload, audit.workers), Checkpoints(Path(scratch))
        rule = fixed_rule(plan, certificate.data.domain)
        workshop, splits = (
            Workshop(workload, pool, checkpoints, progress, plan.cost, rule),
            splits_of(certificate),
        )
        if audit.sample is None or route.replays_whole or scheme_of(plan).is_exhaustive:
            again, validated = validate_point(plan, workshop, splits, evidence.race)
            wrong, scope = _all_counts(bundle, again, validated, unlabeled), "every member"
            scope += " of the race's winner" * bool(evidence.race and not route.rehearses)
        else:
            validated = validator(workshop, plan.learner, splits)
            members = route.ensemble(plan, evidence).members
            # The auditor's own randomness, which the author could not foresee.
            sample = random.SystemRandom().sample(members, min(audit.sample, len(members)))
            wrong = _sampled_counts(bundle, validated, sample)
            scope = f"{len(sample):,} of the {len(evidence.selected):,} selected members"
            if len(choices) > 1:
                choices = [learner_and_split(plan, member) for member in sample]
        strangers = first_few(
            other_models(saved.members, validated.trainer, choices, scored=plan.needs_scores)
        )

    drift = _version_drift(certificate.versions)
    unseeded = not all(one.built_in for one in learners.values()) and bundle.format.unseeded
    # Our k-NN is exact in any version.
    outcome = "inconclusive" if (drift and learners) or unseeded else "failed"
    same = f"Trained again, {scope} gave the recorded counts."
    alike = "The saved model predicts as the retrained one."
    if not scheme_of(plan).trains:
        same = "Asked again, the saved model gave the recorded counts."
        alike = "The saved model is the one that was asked. Its training cannot be replayed."
    findings = judge("replay", wrong, same, outcome)
    findings += judge("replay-model", strangers, alike, outcome)
    if drift and learners and (wrong or strangers):
        drift += " That can explain the differences: install those versions and audit again."
    if drift:
        findings.append(note("versions", drift))
    if unseeded and (wrong or strangers):
        findings.append(note("seeding", unseeded))
    if route.extra_rows and unlabeled is None:
        message = "The claim also rests on the run's unlabeled rows. Give them with --unlabeled."
        findings.append(Finding(name="disagreement", outcome="inconclusive", message=message))
    return findings


def _learner(bundle: Bundle, name: str, audit: AuditPlan, saved: Model) -> Learner:
    plan = bundle.certificate.plan
    if isinstance(members := saved.members.get(name), FittedMembers) and not scheme_of(plan).trains:
        return as_learner(Fed.of(members.packed[0].load()).estimator, "saved")
    if name.startswith(GIVEN):
        place = (plan.raced_learners or plan.learner).index(name)
        packed = Packed.at(bundle.path / LEARNERS / str(place))
        if packed.format == "pickle" and not audit.allow_pickle:
            raise InputError(f"The {name} is a pickle. If you trust it, pass --allow-pickle.")
        return build_learner(name, packed.load())
    record = bundle.certificate.learners.get(name)
    for path in (name, record.kind) if record else (name,):
        if not audit.allow_import and not is_on_allow_list(path):
            raise InputError(
                f"A replay would import and run {path}, which is not one of scikit-learn's "
                "classifiers. If you trust that code, pass --allow-import."
            )
    return build_learner(name, meaning=record and _meaning(record))


def _as_recorded(learner: Learner, record: LearnerRecord | None) -> Learner:
    """Format 1 has no record of a user's own learner, and hid no values from it."""
    if record is None:
        return replace(learner, hides_rare_values=False)
    return replace(
        learner, configuration=record.configuration, hides_rare_values=record.hides_rare_values
    )


def _meaning(record: LearnerRecord) -> BuiltIn:
    plain: dict[str, Any] = {}
    for key, written in record.settings.items():
        with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            plain[key] = ast.literal_eval(written)
    return BuiltIn(record.kind, record.prepare, plain)


def _unlabeled(bundle: Bundle, table: Table, audit: AuditPlan) -> Unlabeled | None:
    plan = bundle.certificate.plan
    if audit.unlabeled is None or route_of(plan).extra_rows is None:
        return None
    return Unlabeled.from_cells(read_later_file(audit.unlabeled, table.schema, plan), table)


def _all_counts(
    bundle: Bundle, plan: SettledPlan, validated: Validated, unlabeled: Unlabeled | None
) -> list[str]:
    problems = []
    if plan.learner != bundle.certificate.plan.learner:
        problems.append(
            f"The training rows choose {plan.learner[0]}, and not the certificate's learner."
        )
    if (rule := validated.trainer.rule) != bundle.certificate.rule:
        problems.append(f"Training again gives the rule {rule}, and not the certificate's.")
    try:
        if unlabeled:
            require_fresh(unlabeled, validated.trainer.table, plan.route)
    except InputError as error:
        problems.append(str(error))
    found = Selection.of(plan, validated).whole_evidence(bundle.certificate.data.domain)
    route = route_of(plan)
    skipped = {route.evidence_key or ""} if route.extra_rows and not unlabeled else set()
    stated, again = (_as_stored(bundle, one, skipped) for one in (bundle.evidence, found))
    for path, recorded, actual in differences(stated, again):
        problems.append(f"The evidence's {path} is {recorded}, but training again gives {actual}.")
    return first_few(problems)


def _as_stored(bundle: Bundle, record: Record, skipped: set[str]) -> dict[str, Any]:
    """Less what the bundle's format did not count."""
    if bundle.format.counts_every_claim:
        return record.model_dump(exclude=skipped)
    lacking: dict[str, Any] = dict.fromkeys({*skipped, "others", "confusion", "losses"}, True)
    return record.model_dump(
        exclude=lacking | {"members": {"losses"}, "by_class": {"__all__": {"losses"}}}
    )


def _sampled_counts(bundle: Bundle, validated: Validated, sample: list[int]) -> list[str]:
    evidence, tallies, problems = bundle.evidence, list(bundle.evidence.tallies()), []
    members = [learner_and_split(bundle.certificate.plan, member) for member in sample]
    validated.trainer.train(members)
    for member, (learner, split) in zip(sample, members, strict=True):
        recorded = [evidence.entries(one, member) for one in tallies]
        actual = validated.count([one.topic for one in tallies], [(learner, split)])
        stated, again = (
            [_as_stored(bundle, one, set()) for one in own] for own in (recorded, actual)
        )
        if any(differences(stated, again)):
            problems.append(
                f"The evidence gives {learner} {recorded[0].errors[0]:g} errors on split "
                f"{split + 1}, but training again gives {actual[0].errors[0]:g}, or spreads them "
                "otherwise over the claims."
            )
    return first_few(problems)


def _version_drift(recorded: dict[str, str]) -> str:
    libraries = recorded.keys() - _SHAPE_NO_MEMBER
    here = current_versions(libraries)
    differing = [
        f"{name} {recorded[name]} (here {here.get(name, 'none')})"
        for name in sorted(libraries)
        if recorded[name] != here.get(name)
    ]
    return f"The run used {', '.join(differing)}." if differing else ""
