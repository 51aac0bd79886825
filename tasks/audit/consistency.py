"""Whether a bundle's evidence could have come from its plan."""

from collections.abc import Iterator

import numpy as np

from ...configs.learner import EXISTING
from ...configs.limits import MAX_ROWS
from ...configs.measures import OVERALL, Topic
from ...configs.plan import ResolvedPlan
from ..bundle.folder import MODEL, Bundle
from ..certificate.document import Certificate, assumptions_of
from ..claims.agenda import other_topics
from ..claims.conditions import broken_conditions, unproved
from ..claims.evidence import Evidence
from ..claims.leaderboard import duel_misfits, has_leaderboard
from ..claims.route_table import ROUTES, route_of
from ..knn.options import neighbour_options
from ..predictions.counting import is_graded
from ..predictions.counts import Counts
from ..routes.member_evidence import Race
from ..routes.one_model import rule_of
from ..routes.selection import counted_members, drawn_member, select, shipped_members, subject_of
from ..splits.schemes import HoldoutRows, scheme_of
from ..splits.splits import Splits
from ..splits.streams import seed_of
from ..splits.walk import splits_for
from .periods import period_misfits, rule_misfits


def misfits(bundle: Bundle) -> list[str]:
    """Return each way in which the evidence or the certificate cannot have come from the plan."""
    certificate, evidence, plan = bundle.certificate, bundle.evidence, bundle.certificate.plan
    domain = certificate.data.domain
    try:
        problems = [
            *filter(None, [unproved(plan, domain)]),
            *broken_conditions(plan, evidence.units, domain),
        ]
    except (ValueError, LookupError):
        return ["The plan names a class or a column that the table does not have."]
    problems += [*_of_record(bundle), *period_misfits(certificate)]
    planned = plan.splits * len(plan.learner)
    present = len(evidence.members.errors)
    if present != planned or len(evidence.members.sizes) != planned:
        return [*problems, f"The plan has {planned:,} members, but the evidence has {present:,}."]
    costs = evidence.member_costs
    if (costs is None) != (plan.cost is None) or (
        costs and not costs.is_possible(planned, whole=False)
    ):
        return [*problems, "The evidence does not have a cost for just the plan's members."]
    if (race := evidence.race) and not _allows(plan, race):
        return [*problems, "The evidence has a race that the plan does not allow."]
    if evidence.selected != select(plan, costs or evidence.members, race):
        return [*problems, "The selected members are not those that the plan's rule selects."]
    return (
        problems
        or [*_of_counts(bundle), *_of_route(certificate, evidence)]
        or list(rule_misfits(certificate, evidence))
    )


def model_misfits(bundle: Bundle) -> Iterator[str]:
    """Yield each way in which model.json describes another model than the claims do."""
    certificate, card = bundle.certificate, bundle.model_card
    choices = shipped_members(certificate.plan, bundle.evidence)
    if (card.subject, list(card.choices)) != (certificate.subject, choices):
        yield "The saved model is not made of the members that the claim is about."
    if card.rule != certificate.rule:
        yield "The saved model does not answer by the rule that the claims are about."
    if card.columns != certificate.data.columns:
        yield "The saved model reads other columns or classes than the certificate's."
    if card.splits not in (
        None,
        Splits.of(certificate.plan, certificate.data.units, certificate.seed.value),
    ):
        yield "The saved model's splits are not the plan's."
    for learner, split in choices:
        saved = card.learners.get(learner)
        options = neighbour_options(learner)
        if saved is None or (saved.k != options.k if options else split not in saved.formats):
            yield f"The saved model lacks a member of {learner}."
            break
    for name in card.files:
        if f"{MODEL}/{name}" not in bundle.manifest.files:
            yield f"The model's file {name} is not in the manifest."


def splits_of(certificate: Certificate) -> Splits:
    """Return the splits that the certificate's plan and seed imply."""
    data = certificate.data
    return splits_for(certificate.plan, data.periods, data.units, certificate.seed.value)


def _allows(plan: ResolvedPlan, race: Race) -> bool:
    """Return whether just the plan's learners ran, and one of the last of them won."""
    is_single = subject_of(plan).is_tuned
    entered = set(plan.raced_learners if is_single else plan.learner)
    return (
        (is_single or plan.select == "best-learner")
        and {name for played in race.rounds for name in played.losses} == entered
        and race.winner in set(plan.learner) & set(race.rounds[-1].losses)
    )


def _of_record(bundle: Bundle) -> Iterator[str]:
    certificate, evidence = bundle.certificate, bundle.evidence
    plan, data, seed = certificate.plan, certificate.data, certificate.seed
    expected = (seed_of(data.sha256), "data") if plan.seed is None else (plan.seed, "user")
    if (seed.value, seed.source) != expected:
        yield f"The seed is {seed.value}, but the plan and the data's SHA-256 give {expected[0]}."
    counts = tuple(data.class_counts.values())
    by_rows = (data.rows, counts) == (evidence.units, evidence.class_units)
    if data.period:
        by_rows = data.period.window_rows == evidence.sampled == sum(evidence.class_units)
    is_timed = plan.time is not None
    if {data.period is not None, data.columns.time is not None} != {is_timed} or (
        evidence.earlier != plan.reserved * is_timed
    ):
        yield "The plan, the table and the evidence do not agree on the rows before the window."
    if (
        not evidence.units == data.units <= data.rows == sum(counts) <= MAX_ROWS
        or tuple(data.class_counts) != data.columns.classes
        or not len(counts) == len(evidence.class_units) == len(evidence.by_class)
        or not (plan.grouped or by_rows)
        or (plan.group is None) != (data.columns.group is None)
    ):
        yield "The numbers of rows, groups and classes do not agree with each other."
    if certificate.format != bundle.format.number:
        yield "The certificate and the manifest name different formats."
    if {*certificate.assumptions, *bundle.format.unlisted_assumptions} != set(assumptions_of(plan)):
        yield "The certificate does not list the assumptions that its plan makes."
    if certificate.attempts.joint_confidence > 1 - plan.risk + 1e-12:
        yield "The confidence over all attempts is higher than this one's own."
    made_elsewhere = plan.column_learners if plan.is_of_predictions else (EXISTING,)
    if not scheme_of(plan).trains and plan.learner != made_elsewhere:
        yield "The plan names a learner, but its model was trained elsewhere."
    if not _reads_the_plans_answers(certificate):
        yield "The plan, the table and the leaderboard do not agree on the columns of answers."
    if not scheme_of(plan).is_ours:
        yield "The members were trained elsewhere, so no bundle can vouch for their splits."


def _reads_the_plans_answers(certificate: Certificate) -> bool:
    plan, schema = certificate.plan, certificate.data.columns
    if bool(certificate.leaderboard) != has_leaderboard(plan):
        return False
    if not plan.is_of_predictions:
        return schema.container != "answers"
    return (
        schema.container == "answers"
        and plan.scheme == HoldoutRows.name
        and (plan.splits == 1 or plan.is_of_next_period)
        and schema.named("categorical") == list(plan.predictions)
        and schema.named("numeric") == ([] if plan.score is None else [plan.score])
        and not (has_leaderboard(plan) and (plan.score or plan.time))
    )


def _of_counts(bundle: Bundle) -> Iterator[str]:
    certificate, evidence = bundle.certificate, bundle.evidence
    plan, members, holdout = certificate.plan, evidence.members, evidence.holdout
    is_exhaustive = scheme_of(plan).is_exhaustive
    classes = len(evidence.class_units)

    def is_possible(topic: Topic, counts: Counts, members: int) -> bool:
        graded = is_graded(topic, grouped=plan.grouped)
        entries = members * (classes if topic.kind.averages_classes else 1)
        whole = not (graded or is_exhaustive or topic.kind.ranks)
        has_losses = (counts.losses is not None) == (graded and bundle.format.counts_every_claim)
        return has_losses and counts.is_possible(entries, whole=whole)

    expected = (
        other_topics(plan, certificate.data.domain) if bundle.format.counts_every_claim else []
    )
    if [tally.topic for tally in evidence.others] != expected:
        yield "The evidence does not have counts for just the plan's claims."
        return
    selected = (
        is_possible(tally.topic, tally.counts, len(evidence.selected))
        for tally in evidence.tallies()
    )
    if not is_possible(OVERALL, members, len(members.sizes)) or not all(selected):
        yield "Some member's errors are not a possible count of its validation rows."
        return
    sizes = np.repeat(splits_of(certificate).validation_sizes(plan.splits), len(plan.learner))
    is_counted = np.isin(np.arange(len(sizes)), counted_members(plan, evidence.race))
    if members.sizes != tuple(sizes * is_counted):
        yield "The validation sizes are not those that the plan's splits have."
    overall = np.take(members.errors, evidence.selected)
    summed = np.sum([counts.errors for counts in evidence.by_class], axis=0)
    if not plan.grouped and not np.allclose(summed, overall):
        yield "The selected members' errors are not the sums of their errors on each class."
    yield from duel_misfits(plan, evidence, evidence.duels)
    drawn = drawn_member(evidence.selected, certificate.seed.value)
    errors = holdout.errors if is_exhaustive else members.errors[drawn]
    if (holdout.member, holdout.errors, holdout.size) != (drawn, errors, members.sizes[drawn]):
        yield "The drawn member is not the one that the seed draws, with its own count."


def _of_route(certificate: Certificate, evidence: Evidence) -> Iterator[str]:
    plan, domain = certificate.plan, certificate.data.domain
    route = route_of(plan)
    keys = {other.needs.key for other in ROUTES if other.needs}
    expected = {route.needs.key} if route.needs else set()
    if {key for key in keys if getattr(evidence, key)} != expected:
        yield f"The evidence is not of the kind that the {route.name} route gathers."
        return
    ensemble = route.ensemble(plan, evidence)
    problems = list(route.needs.misfits(ensemble, domain)) if route.needs else []
    yield from problems
    # Exactly, since the least change can move a threshold past a tied score.
    if not problems and certificate.rule != rule_of(plan, evidence, domain)[0]:
        yield "The certificate's rule is not the one that was validated."
