"""The fourth level of an audit: whether new labelled rows refute the certificate."""

import numpy as np

from ...configs.errors import InputError
from ...configs.phrases import listed
from ...configs.source import Source
from ..bundle.folder import MODEL, Bundle
from ..certificate.claim_words import bound_text, claim_name, value_text
from ..certificate.document import Certificate
from ..checks.freshness import require_fresh
from ..claims.agenda import topic_of
from ..claims.claim import Claim
from ..claims.refuting import least_loss
from ..measures.counting import Predictions, Truth, count, mean_over_units
from ..measures.counts import Counts
from ..measures.measure import Topic
from ..model.storage import load_model
from ..routes.catalogue import route_of
from ..routes.ensemble import one_model_bound
from ..steps.later_rows import LaterRows, with_labels
from ..steps.preparing import read_later_file
from ..table.arranged import Table
from ..table.unlabeled import Unlabeled
from .findings import Finding, first_few, judge, note

LEVEL = 0.01
"""The chance of refuting a true bound on the overall error. The other claims share another."""


def check_fresh(
    bundle: Bundle, source: Source, table: Table | None, allow_pickle: bool
) -> list[Finding]:
    """Given the training `table`, rows that are not new raise InputError."""
    certificate, plan = bundle.certificate, bundle.certificate.plan
    cells = read_later_file(source, certificate.data.columns, plan)
    if not len(usable := np.flatnonzero(with_labels(cells, certificate, source))):
        raise InputError(f"No block of time in {source} is over yet. Give later rows too.")
    model = load_model(bundle.path / MODEL, allow_pickle=allow_pickle)
    rows = LaterRows.of(cells, certificate, model, usable)
    truth, unlabeled = rows.truth, Unlabeled.of(rows.features, rows.groups)
    predictions = Predictions(
        np.arange(len(usable)), *model.answer(rows.features, scored=plan.needs_scores)
    )
    if not route_of(plan).is_about_new_rows:
        wrong = predictions.answers != truth.labels
        return _on_its_own_rows(bundle, unlabeled, mean_over_units(wrong, truth.groups)[0])

    notes = []
    if table is not None:
        require_fresh(unlabeled, table, "fresh")
    else:
        notes.append("Without --data, the fresh rows are taken to be new.")
    if plan.group_repeats:
        notes.append("Each fresh row is taken to be a case of its own.")
    if absent := sorted(certificate.data.slices.keys() - truth.slices.keys()):
        notes.append(f"The fresh rows lack {listed(absent)}, so those slices were not tested.")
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
        least = least_loss(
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
