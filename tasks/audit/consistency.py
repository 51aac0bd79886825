"""Whether a bundle's evidence could have come from its plan."""

from collections.abc import Iterator

import numpy as np

from ...configs.learner import neighbour_options
from ...configs.limits import MAX_ROWS
from ..bundle.folder import MODEL, Bundle
from ..certificate.budget import run_delta
from ..certificate.conditions import broken_conditions
from ..certificate.document import Certificate, assumptions_of
from ..certificate.evidence import Counts, Evidence
from ..certificate.locality import k_of
from ..certificate.selection import (
    drawn_member,
    leading_learner,
    learner_and_split,
    model_choices,
    select,
)
from ..sampling.splits import Splits
from ..sampling.streams import seed_of


def misfits(certificate: Certificate, evidence: Evidence) -> list[str]:
    plan = certificate.plan
    problems = [*broken_conditions(plan, evidence.units), *_of_record(certificate, evidence)]
    planned, present = plan.splits * len(plan.learner), len(evidence.members.errors)
    if present != planned or len(evidence.members.sizes) != planned:
        return [*problems, f"The plan has {planned:,} members, but the evidence has {present:,}."]
    if evidence.selected != select(plan, evidence.members):
        return [*problems, "The selected members are not those that the plan's rule selects."]
    return problems or [*_of_counts(certificate, evidence), *_of_route(certificate, evidence)]


def model_misfits(bundle: Bundle) -> Iterator[str]:
    certificate, card = bundle.certificate, bundle.model_card
    choices = model_choices(certificate.plan, bundle.evidence)
    if (card.subject, list(card.choices)) != (certificate.subject, choices):
        yield "The saved model is not made of the members that the claim is about."
    if card.columns != certificate.data.columns:
        yield "The saved model reads other columns or classes than the certificate's."
    if card.splits not in (None, splits_of(certificate)):
        yield "The saved model's splits are not the plan's."
    for learner, split in choices:
        saved, options = card.learners.get(learner), neighbour_options(learner)
        if saved is None or (saved.k != options.k if options else split not in saved.formats):
            yield f"The saved model lacks a member of {learner}."
            break
    for name in card.files:
        if f"{MODEL}/{name}" not in bundle.manifest.files:
            yield f"The model's file {name} is not in the manifest."


def splits_of(certificate: Certificate) -> Splits:
    return Splits.of(certificate.plan, certificate.data.units, certificate.seed.value)


def _of_record(certificate: Certificate, evidence: Evidence) -> Iterator[str]:
    plan, data, seed = certificate.plan, certificate.data, certificate.seed
    expected = (seed_of(data.sha256), "data") if plan.seed is None else (plan.seed, "user")
    if (seed.value, seed.source) != expected:
        yield f"The seed is {seed.value}, but the plan and the data's SHA-256 give {expected[0]}."
    counts = tuple(data.class_counts.values())
    by_rows = (data.rows, counts) == (evidence.units, evidence.class_units)
    if (
        not evidence.units == data.units <= data.rows == sum(counts) <= MAX_ROWS
        or tuple(data.class_counts) != data.columns.classes
        or not len(counts) == len(evidence.class_units) == len(evidence.by_class)
        or not (plan.grouped or by_rows)
        or (plan.group is None) != (data.columns.group is None)
    ):
        yield "The numbers of rows, groups and classes do not agree with each other."
    if certificate.assumptions != assumptions_of(plan, certificate.format):
        yield "The certificate does not list the assumptions that its plan makes."
    if certificate.attempts.joint_confidence > 1 - run_delta(plan) + 1e-12:
        yield "The confidence over all attempts is higher than this one's own."
    if plan.scheme == "external":
        yield "The members were trained elsewhere, so no bundle can vouch for their splits."


def _of_counts(certificate: Certificate, evidence: Evidence) -> Iterator[str]:
    plan, members, holdout = certificate.plan, evidence.members, evidence.holdout
    whole = not plan.grouped and plan.scheme != "all-subsets"
    if not _possible(members, len(members.sizes), whole) or not all(
        _possible(counts, len(evidence.selected), whole) for counts in evidence.by_class
    ):
        yield "Some member's errors are not a possible count of its validation rows."
        return
    splits = splits_of(certificate)
    if members.sizes != tuple(np.repeat(splits.validation_sizes(plan.splits), len(plan.learner))):
        yield "The validation sizes are not those that the plan's splits have."
    overall = np.take(members.errors, evidence.selected)
    summed = np.sum([counts.errors for counts in evidence.by_class], axis=0)
    if not plan.grouped and not np.allclose(summed, overall):
        yield "The selected members' errors are not the sums of their errors on each class."
    drawn = drawn_member(evidence.selected, certificate.seed.value)
    errors = holdout.errors if plan.scheme == "all-subsets" else members.errors[drawn]
    if (holdout.member, holdout.errors, holdout.size) != (drawn, errors, members.sizes[drawn]):
        yield "The drawn member is not the one that the seed draws, with its own count."


def _of_route(certificate: Certificate, evidence: Evidence) -> Iterator[str]:
    plan, selected = certificate.plan, evidence.selected
    if (evidence.disagreement is None) == (plan.route in ("unlabeled", "transductive")):
        yield f"The evidence of disagreement does not fit the {plan.route} route."
    if plan.route == "tandem":
        pairs, diagonal = evidence.pairs, np.equal(*np.triu_indices(len(selected)))
        if pairs is None or not _possible(pairs, len(diagonal), not plan.grouped):
            yield "The tandem route needs a possible count for every pair of selected members."
        elif not np.allclose(
            np.compress(diagonal, pairs.errors), np.take(evidence.members.errors, selected)
        ):
            yield "A member paired with itself does not have its own errors."
    if plan.route == "local":
        leader, missed = leading_learner(plan, selected), evidence.missed_most
        own = [one for one in selected if learner_and_split(plan, one)[0] == leader]
        mean = sum(evidence.members.sizes[one] for one in own) / splits_of(certificate).pool
        if len(missed) != min(k_of(leader), certificate.data.rows) or missed[0] < mean:
            yield "The local route's rows are missed less often than the splits withhold them."


def _possible(counts: Counts, length: int, whole: bool) -> bool:
    if not len(counts.errors) == len(counts.sizes) == length:
        return False
    errors = np.array(counts.errors)
    return bool((errors <= counts.sizes).all() and not (whole and (errors % 1).any()))
