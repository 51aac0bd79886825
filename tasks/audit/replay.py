"""The third level of an audit: train again, and compare the counts and the saved model."""

import ast
import random
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ...configs.errors import InputError
from ...configs.job_plans import AuditPlan
from ...configs.learner import EXISTING, GIVEN, blended, is_blend, with_parts
from ...configs.record import Record
from ..bundle.folder import LEARNERS, MODEL, Bundle
from ..bundle.model_files import load_model
from ..certificate.document import current_versions
from ..checks.freshness import require_fresh
from ..claims.agenda import allowed_losses
from ..claims.evidence import overall_evidence, with_every_claim
from ..claims.route_table import route_of
from ..claims.rule_search import passes_by_period
from ..data.readers.files import read_later_file
from ..data.table import Table, Unlabeled
from ..knn.options import neighbour_options
from ..models.feeding import Fed
from ..models.packing import Packed
from ..models.served import FittedMembers, Model
from ..pipeline.steps import Validated, validate_point
from ..predictions.held_out import Member
from ..producers.answer_columns import AnswerColumns
from ..producers.existing_model import ExistingModel
from ..producers.labelled import Labelled
from ..producers.model_file import FittedModel
from ..producers.producer import Producer, Workshop, temporary_workplace
from ..producers.records import LearnerRecord
from ..producers.training import Training
from ..routes.selection import member_at, shipped_members
from ..splits.schemes import scheme_of
from ..training.learners import (
    BuiltIn,
    Learner,
    build_blend,
    build_learner,
    is_built_in,
    is_on_allow_list,
)
from ..workspace import Progress
from .consistency import splits_of
from .findings import Finding, differences, first_few, judge, note
from .saved_model import other_models

_SHAPE_NO_MEMBER = ("python", "skops", "gibbscert")


def replay(bundle: Bundle, table: Table, audit: AuditPlan, progress: Progress) -> list[Finding]:
    """Train again, never from a cache, and compare the counts and the model with the bundle's."""
    certificate, evidence, plan = bundle.certificate, bundle.evidence, bundle.certificate.plan
    if plan.is_of_predictions:
        return _recount(bundle, table)
    route, splits = route_of(plan), splits_of(certificate)
    saved = load_model(bundle.path / MODEL, allow_pickle=audit.allow_pickle)
    producer = _producer(bundle, table, audit, saved)
    shipped = [Member(learner, split or 0) for learner, split in shipped_members(plan, evidence)]
    needs_all = (route.needs and route.needs.takes_all_members) or scheme_of(plan).is_exhaustive
    left_out = 0
    with (
        temporary_workplace(audit.workers, progress) as workplace,
        producer.at_work(plan, workplace) as workshop,
    ):
        if audit.sample is None or needs_all:
            again = validate_point(plan, workshop, splits, certificate.data.domain, evidence.race)
            wrong = _all_counts(bundle, again, producer)
            scope = "every past period" if plan.is_of_next_period else "every member"
            if evidence.race and not route.subject.is_tuned:
                scope += " of the race's winner"
        else:
            numbers = route.ensemble(plan, evidence).members
            # The auditor's own randomness, which the author could not foresee.
            sample = random.SystemRandom().sample(numbers, min(audit.sample, len(numbers)))
            wrong = _sampled_counts(bundle, workshop, sample)
            left_out = len(numbers) - len(sample)
            members = "past periods" if plan.is_of_next_period else "selected members"
            scope = f"{len(sample):,} of the {len(evidence.selected):,} {members}"
            if len(shipped) > 1:
                shipped = [member_at(plan, number) for number in sample]
        retrained = workshop.served(splits, shipped)
        strangers = first_few(
            other_models(
                saved.members, retrained, shipped, table.features, scored=plan.needs_scores
            )
        )

    learners = list(producer.estimators())
    drift = _version_drift(certificate.versions)
    unseeded = not all(map(is_built_in, learners)) and bundle.format.unseeded
    # Our k-NN is exact in any version.
    outcome = "inconclusive" if (drift and learners) or unseeded else "failed"
    same = f"Trained again, {scope} gave the recorded counts."
    alike = "The saved model predicts as the retrained one."
    if not scheme_of(plan).trains:
        same = "Asked again, the saved model gave the recorded counts."
        alike = "The saved model is the one that was asked. Its training cannot be replayed."
    findings = judge("replay", wrong, same, outcome)
    findings += judge("replay-model", strangers, alike, outcome)
    if left_out:
        findings.append(note("sample", f"The counts of the other {left_out:,} were not tested."))
    if drift and learners and (wrong or strangers):
        drift += " That can explain the differences: install those versions and audit again."
    if drift:
        findings.append(note("versions", drift))
    if unseeded and (wrong or strangers):
        findings.append(note("seeding", unseeded))
    if route.extra_rows and producer.extra_rows is None:
        message = "The claim also rests on the run's unlabeled rows. Give them with --unlabeled."
        findings.append(Finding(name="disagreement", outcome="inconclusive", message=message))
    return findings


def _recount(bundle: Bundle, table: Table) -> list[Finding]:
    """Count a table of predictions again, and compare that with the evidence."""
    certificate = bundle.certificate
    producer = AnswerColumns(Labelled(table, certificate.data))
    with (
        temporary_workplace(1) as workplace,
        producer.at_work(certificate.plan, workplace) as workshop,
    ):
        again = validate_point(
            certificate.plan, workshop, splits_of(certificate), certificate.data.domain
        )
        wrong = _all_counts(bundle, again, producer)
    return judge("replay", wrong, "Counted again, the table's answers gave the recorded counts.")


def _producer(bundle: Bundle, table: Table, audit: AuditPlan, saved: Model) -> Producer:
    """Return the run's producer, as the certificate records it."""
    certificate, plan = bundle.certificate, bundle.certificate.plan
    labelled = Labelled(table, certificate.data)
    members = saved.members.get(EXISTING)
    if isinstance(members, FittedMembers) and not scheme_of(plan).trains:
        model = FittedModel.of(Fed.of(members.packed[0].load()).estimator, "saved")
        record = certificate.learners.get(EXISTING)
        return ExistingModel(
            labelled, replace(model, configuration=record.configuration if record else {})
        )
    learners: dict[str, Learner] = {}
    for name in with_parts(plan.raced_learners or plan.learner):
        if is_blend(name):
            build_learner(name)  # It refuses a part that is not built in.
            learners[name] = build_blend(name, [learners[part] for part in blended(name)])
        elif not neighbour_options(name):
            record = certificate.learners.get(name)
            learners[name] = _as_recorded(_learner(bundle, name, audit), record)
    return Training(labelled, learners, extra_rows=_unlabeled(bundle, table, audit))


def _learner(bundle: Bundle, name: str, audit: AuditPlan) -> Learner:
    plan = bundle.certificate.plan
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
    """Return the learner with the settings that the run had.

    Format 1 has no record of a user's own learner, and hid no values from it.
    """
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


def _all_counts(bundle: Bundle, again: Validated, producer: Producer) -> list[str]:
    plan, held_out, race = again
    table, unlabeled, problems = producer.labelled.table, producer.extra_rows, []
    if plan.learner != bundle.certificate.plan.learner:
        problems.append(
            f"The training rows choose {plan.learner[0]}, and not the certificate's learner."
        )
    if (rule := held_out.choice.rule) != bundle.certificate.rule:
        problems.append(f"Training again gives the rule {rule}, and not the certificate's.")
    try:
        if unlabeled:
            require_fresh(unlabeled, table, plan.route)
    except InputError as error:
        problems.append(str(error))
    overall = overall_evidence(plan, held_out, table.seed, race)
    found = with_every_claim(overall, plan, held_out, bundle.certificate.data.domain)
    route = route_of(plan)
    skipped = {route.needs.key} if route.needs and route.extra_rows and not unlabeled else set()
    stated, counted = (_as_stored(bundle, own, skipped) for own in (bundle.evidence, found))
    for path, recorded, actual in differences(stated, counted):
        problems.append(f"The evidence's {path} is {recorded}, but training again gives {actual}.")
    return first_few(problems)


def _as_stored(bundle: Bundle, record: Record, skipped: set[str]) -> dict[str, Any]:
    """Return the record's fields, less those that the bundle's format did not count."""
    if bundle.format.counts_every_claim:
        return record.model_dump(exclude=skipped)
    lacking: dict[str, Any] = dict.fromkeys({*skipped, "others", "confusion", "losses"}, True)
    return record.model_dump(
        exclude=lacking | {"members": {"losses"}, "by_class": {"__all__": {"losses"}}}
    )


def _sampled_counts(bundle: Bundle, workshop: Workshop, sample: list[int]) -> list[str]:
    evidence = bundle.evidence
    tallies = list(bundle.evidence.tallies())
    problems = []
    members = [member_at(bundle.certificate.plan, member) for member in sample]
    splits = splits_of(bundle.certificate)
    workshop.make(splits, members, "Train members")
    held_out = workshop.held_out(splits)
    if choice := evidence.choice:
        held_out.answer_by(choice)
    if choice and choice.by_period:
        allowed = allowed_losses(bundle.certificate.plan, bundle.certificate.data.domain)
        answers = list(map(held_out.own_answers, members))
        passes = passes_by_period(allowed, choice.rules, held_out.truth, answers)
        if passes != tuple(choice.by_period[number] for number in sample):
            problems.append("Training again gives other numbers of rules that pass in a period.")
    for member, (learner, split) in zip(sample, members, strict=True):
        recorded = [evidence.entries(tally, member) for tally in tallies]
        actual = held_out.count([tally.topic for tally in tallies], [Member(learner, split)])
        stated, again = (
            [_as_stored(bundle, counts, set()) for counts in side] for side in (recorded, actual)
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
