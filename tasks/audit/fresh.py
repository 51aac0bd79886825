"""The fourth level of an audit: whether new labelled rows refute the certificate."""

from pathlib import Path

import numpy as np

from ...configs.errors import InputError
from ..bundle.folder import MODEL, Bundle
from ..certificate.claim_words import bound_text, claim_name, value_text
from ..certificate.document import Certificate
from ..checks.freshness import require_fresh
from ..claims.agenda import topic_of
from ..claims.claim import Claim
from ..measures.counting import Predictions, Truth, count, mean_over_units
from ..measures.counts import GROUP_STEPS, Counts
from ..measures.measure import Topic
from ..model.storage import load_model
from ..routes.catalogue import route_of
from ..routes.ensemble import one_model_bound
from ..steps.preparing import read_later_file
from ..table.arranged import Table, label_codes
from ..table.cells import listed, match_names
from ..table.convert import features_of, labels_of, required_groups, slices_of
from ..table.features import take
from ..table.profile import as_trained
from ..table.unlabeled import Unlabeled
from .findings import Finding, first_few, judge, note

LEVEL = 0.01
"""The chance of refuting a true bound on the overall error. The other claims share another."""


def check_fresh(
    bundle: Bundle, source: Path, table: Table | None, allow_pickle: bool
) -> list[Finding]:
    """Given the training `table`, rows that are not new raise InputError."""
    certificate, plan = bundle.certificate, bundle.certificate.plan
    schema, domain = certificate.data.columns, certificate.data.domain
    cells = read_later_file(source, schema, plan)
    written = labels_of(cells, schema)
    rows = np.flatnonzero(written.notna())
    if not len(rows):
        raise InputError(f"{source} has no labels in {schema.target!r}, so it can refute nothing.")
    labels = label_codes(written, schema)[rows]
    if (labels < 0).mean() > 0.5:
        raise InputError(
            f"Most labels in {source} are not among the classes, {listed(schema.classes)}. "
            "Spell them as the training table did."
        )
    named_groups = required_groups(cells, schema, rows)
    groups = None if named_groups is None else named_groups.cat.codes.to_numpy(np.intp)
    model = load_model(bundle.path / MODEL, allow_pickle=allow_pickle)
    features = as_trained(take(features_of(cells, schema), rows), model.profile)
    predictions = Predictions(
        np.arange(len(rows)), *model.answer(features, scored=plan.needs_scores)
    )
    if not route_of(plan).is_about_new_rows:
        wrong = predictions.answers != labels
        return _on_its_own_rows(
            bundle, Unlabeled.of(features, named_groups), mean_over_units(wrong, groups)[0]
        )

    notes = []
    if table is not None:
        require_fresh(Unlabeled.of(features, named_groups), table, "fresh")
    else:
        notes.append("Without --data, the fresh rows are taken to be new.")
    if plan.group_repeats:
        notes.append("Each fresh row is taken to be a case of its own.")
    present = list(match_names(domain.slices, cells.frame.columns))
    if absent := sorted(domain.slices.keys() - present):
        notes.append(f"The fresh rows lack {listed(absent)}, so those slices were not tested.")
    truth = Truth(labels, domain.costs(plan.cost), groups, slices_of(cells, schema, present, rows))
    findings = _test_claims(certificate, truth, predictions, are_new=table is not None)
    return findings + [note("fresh", text) for text in notes]


def _test_claims(
    certificate: Certificate, truth: Truth, predictions: Predictions, *, are_new: bool
) -> list[Finding]:
    claims = [one for one in certificate.claims if set(one.slice or ()) <= set(truth.slices)]
    topics = [topic_of(one, certificate.plan, certificate.data.domain) for one in claims]
    tallies, top, refuted = count(topics, truth, [predictions]), float(truth.costs.max()), []

    def seen(claim: Claim, topic: Topic, counts: Counts) -> str:
        value = topic.kind.estimate(counts.mean_rate, top)
        name = claim_name(claim, certificate.plan)
        return f"On {len(truth.labels):,} fresh rows the {name} is {value_text(claim, value)}"

    for place, (claim, topic, counts) in enumerate(zip(claims, topics, tallies, strict=True)):
        least = _least_loss(
            topic,
            counts,
            LEVEL / (len(claims) - 1 if place else 1),
            grouped=truth.groups is not None,
        )
        if least > topic.kind.loss_at(claim.bound, top):
            refuted.append(
                f"{seen(claim, topic, counts)}, which refutes the bound of {bound_text(claim)}."
            )
    confirms = are_new and one_model_bound(topics[0], tallies[0], LEVEL) <= claims[0].bound
    strength = "confirms the bound by itself" if confirms else "is consistent with the bound"
    all_well = f"{seen(claims[0], topics[0], tallies[0])}, which {strength}. No claim is refuted."
    return judge("fresh", first_few(refuted), all_well)


def _least_loss(topic: Topic, counts: Counts, level: float, *, grouped: bool) -> float:
    """P(true mean loss < this) ≤ level: one less the upper bound on what is left of the loss."""
    losses = counts.losses and tuple(
        tuple((1 - value, n) for value, n in own) for own in counts.losses
    )
    errors = tuple(max(0.0, n - k) for k, n in zip(counts.errors, counts.sizes, strict=True))
    rest = one_model_bound(topic, Counts(errors=errors, sizes=counts.sizes, losses=losses), level)
    return 1 - rest - (1 / GROUP_STEPS if grouped else 0)  # the groups' losses were rounded up


def _on_its_own_rows(bundle: Bundle, rows: Unlabeled, error: float) -> list[Finding]:
    seen = bundle.evidence.disagreement
    if seen is None or seen.sha256 != rows.sha256:
        raise InputError(
            "A transductive certificate is about its own rows and no others. "
            "Give --fresh exactly those rows, with their labels."
        )
    found = f"The model errs on {error:.2%} of the given rows"
    refuted = [f"{found}, which refutes the bound."] if error > bundle.certificate.bound else []
    return judge("fresh", refuted, f"{found}, within the bound.")
