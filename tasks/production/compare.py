"""Whether a challenger does better than a champion, on rows that neither has seen."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.stats import binom

from ...configs.errors import InputError, counted, listed
from ...configs.job_plans import ComparePlan
from ...configs.measures import SYNONYMS, Outcomes, Topic
from ..bundle.folder import Bundle
from ..bundle.row_hashes import has_alike_rows
from ..certificate.document import Certificate
from ..claims.agenda import claim_delta
from ..claims.combined import is_alike_in_any_mix
from ..data.cells import Cells
from ..data.convert import labels_of
from ..data.features import Rows
from ..data.fingerprint import table_sha256
from ..data.profile import surprise
from ..data.readers.files import read_later_file
from ..data.spellings import meaning_of
from ..pipeline.bundles import model_for_new_rows
from ..pipeline.new_rows import (
    NewRows,
    after_window,
    check_unseen,
    clock_for,
    row_keys,
    unknown_classes,
    with_labels,
)
from ..predictions.counting import Truth
from ..producers.labelled import Labelled
from .compare_terms import MOST_WITHOUT_LABEL, segments_of, yardstick_of
from .contest import Contest
from .differences import Answers, contest_of

_SAMPLED_ON_THE_LABEL = 1e-3  # the chance of so many rows of a class


class Rivals(NamedTuple):
    """The two bundles of a comparison."""

    challenger: Bundle
    champion: Bundle

    @property
    def ids(self) -> "RivalIds":
        """The two bundles' SHA-256."""
        return RivalIds(self.challenger.sha256, self.champion.sha256)


class RivalIds(NamedTuple):
    """What MLflow knows two models by, so that it can count their comparisons."""

    challenger: str
    champion: str


def contest_on_new_rows(rivals: Rivals, plan: ComparePlan) -> Contest:
    """Compare the models on the plan's rows. Raises InputError if either has seen some."""
    _require_comparable(rivals)
    first = rivals.challenger.certificate
    cells = read_later_file(plan.source, first.data.columns, first.plan, given=plan)
    usable = np.logical_and(
        *(with_labels(cells, bundle.certificate, plan.data) for bundle in rivals)
    )
    if not usable.any():
        raise InputError("No block of time is over yet. Compare when there are later rows.")
    has_label = labels_of(cells, first.data.columns).notna().to_numpy()
    cells = with_notice_of_gaps(cells, has_label, "a period, or a random sample,")
    return _contest(rivals, plan, cells, np.flatnonzero(usable), plan.risk, is_own_window=False)


def contest_on_window(rivals: Rivals, plan: ComparePlan, run: Labelled) -> Contest | None:
    """Compare the models on the part of the challenger's window that the champion has not seen.

    It returns None if there is no such part. The challenger never trained on those rows. If they
    chose its rule, the rules share δ.
    """
    cells, choice = run.cells, rivals.challenger.evidence.choice
    assert cells is not None
    ours, champion = rivals.challenger.certificate, rivals.champion.certificate
    clock, period = clock_for(cells, ours), ours.data.period
    assert clock is not None and period is not None
    _require_comparable(rivals)
    in_window = (clock.times >= period.window_from) & (clock.times <= period.window_until)
    is_new = in_window & after_window(cells, rivals.champion)
    has_label = labels_of(cells, ours.data.columns).notna().to_numpy()
    rows = np.flatnonzero(is_new & has_label & with_labels(cells, champion, run.data.name))
    if not len(rows):
        return None
    cells = with_notice_of_gaps(cells, has_label[is_new], "--window and --until for a period")
    delta = claim_delta(ours.plan) / (len(choice.rules) if choice else 1)
    return _contest(rivals, plan, cells, rows, delta, is_own_window=True)


def _contest(
    rivals: Rivals,
    plan: ComparePlan,
    cells: Cells,
    rows: Rows,
    delta: float,
    *,
    is_own_window: bool,
) -> Contest:
    certificates = [rivals.challenger.certificate, rivals.champion.certificate]
    first, schema = certificates[0], certificates[0].data.columns
    classes, places = _common_classes(schema.classes, certificates[1].data.columns.classes)
    schema = schema.model_copy(update={"classes": classes})
    yardstick = yardstick_of(plan, schema, first.plan.cost, _positive_of(first))
    segments = segments_of(plan, cells, schema, rows)
    read, given, notices = [], [], [*cells.notices]
    for role, bundle in rivals._asdict().items():
        model = model_for_new_rows(bundle, allow_pickle=plan.allow_pickle)
        read.append(own := NewRows.of(cells, bundle, model, rows))
        if not (is_own_window and role == "challenger"):
            notices += check_unseen(own, bundle, role) + _taken_on_trust(own, bundle, role)
        unlike = filter(None, [surprise(own.features, model.profile), *unknown_classes(own)])
        notices += [f"For the {role}: {found}" for found in unlike]
        given.append(own.held_out(keys=map(str, row_keys(own.digests))).answers().answers)

    if rivals.challenger.sha256 == rivals.champion.sha256:
        notices.append("Both names stand for the same model.")
    notices += _about_the_measure(yardstick.topic, certificates)
    notices += _about_the_mix(yardstick.topic, first, read[0].truth)
    truth = _common_truth(read[0].truth, read[1].truth, places, len(classes))
    answers = Answers(truth, given[0], places[given[1]])
    rows_sha256 = table_sha256(read[1].digests)
    return contest_of(answers, yardstick, segments, plan, delta, rows_sha256, notices)


def _common_classes(ours: Sequence[str], theirs: Sequence[str]) -> tuple[tuple[str, ...], NDArray]:
    """Return the challenger's classes and then any others, and the place of each of the champion's.

    The places end with −1, so that no answer stays no answer.
    """
    classes, places = list(ours), []
    unmatched = [name for name in ours if name not in theirs]
    for name in theirs:
        alike = [own for own in unmatched if meaning_of(own) == meaning_of(name)]
        spelt = alike[0] if name not in ours and len(alike) == 1 else name
        if spelt not in classes:
            classes.append(spelt)
        places.append(classes.index(spelt))
    return tuple(classes), np.array([*places, -1])


def _common_truth(ours: Truth, theirs: Truth, places: NDArray, classes: int) -> Truth:
    """Return the truth in terms of both models' classes, with the challenger's costs.

    A class that the challenger lacks is its cheapest to miss, and its worst answer to give.
    """
    known, matrix = ours.classes, None
    costs = np.append(ours.costs, np.full(classes - known, ours.costs.min()))
    if ours.cost_matrix is not None:
        matrix = costs[:, None] * (1 - np.eye(classes))
        matrix[:known, :known] = ours.cost_matrix
    labels = np.where(ours.labels >= 0, ours.labels, places[theirs.labels])
    groups = theirs.groups if ours.groups is None else ours.groups
    return Truth(labels, costs, groups, cost_matrix=matrix)


def _positive_of(certificate: Certificate) -> str | None:
    """Return the class that the certificate's threshold or sensitivity is for, if there is one."""
    named = {own.label for own in certificate.plan.requirements if own.measure in SYNONYMS}
    return certificate.plan.positive or (named.pop() if len(named) == 1 else None)


def _about_the_measure(topic: Topic, certificates: Sequence[Certificate]) -> list[str]:
    measure, rules = topic.kind, [certificate.rule for certificate in certificates]
    is_error = measure.is_misclassification and topic.label is None
    may_abstain = any(rule.abstain is not None for rule in rules)
    silence_is_free = not measure.loss(Outcomes(np.array([0]), np.array([-1])), topic.label).any()
    notices = {
        "No answer counts as a mistake here.": (
            may_abstain and (measure.is_misclassification or measure.is_costed)
        ),
        "A row with no answer is not flagged, so abstaining helps a model here.": (
            may_abstain and silence_is_free
        ),
        "This compares errors, which a threshold gives up for recall. Pass --measure to compare "
        "recalls, or to weigh the classes, certify the challenger with --cost.": (
            is_error and any(rule.threshold is not None for rule in rules)
        ),
    }
    return [text for text, applies in notices.items() if applies]


def _about_the_mix(topic: Topic, challenger: Certificate, truth: Truth) -> list[str]:
    """Return a notice if the rows' mix of classes matters. Raises InputError if it is far off."""
    domain, prevalence = challenger.data.domain, challenger.plan.prevalence
    if prevalence is None or is_alike_in_any_mix(topic, domain):
        return []
    counts = np.bincount(truth.labels[truth.labels >= 0], minlength=len(domain.classes))
    shares = domain.mix(prevalence)
    # Twice the stated share allows for a prevalence that is only roughly known.
    chances = binom.sf(counts - 1, counts.sum(), np.minimum(2 * shares, (1 + shares) / 2))
    if chances[place := int(chances.argmin())] < _SAMPLED_ON_THE_LABEL:
        raise InputError(
            f"The challenger was certified where {100 * shares[place]:.3g}% of the rows are "
            f"{domain.classes[place]!r}, and here {counts[place] / counts.sum():.1%} are, so the "
            "worse model could win. Give rows with the real mix, or compare one class's recall "
            "with --measure."
        )
    return ["The comparison is at these rows' own mix of classes, and not at --prevalence."]


def with_notice_of_gaps(cells: Cells, has_label: NDArray[np.bool_], cure: str) -> Cells:
    """Note any rows without a label. Raises InputError if they are enough to turn a verdict."""
    if not (lacking := int((~has_label).sum())):
        return cells
    found = f"No label is given for {counted(lacking, 'row')} of {len(has_label):,}."
    if lacking > MOST_WITHOUT_LABEL * len(has_label):
        raise InputError(
            f"{found} The labels that come first are seldom a fair sample, so the models were not "
            f"compared. Give {cure} whose labels are complete."
        )
    return replace(cells, notices=(*cells.notices, f"{found} The verdict is about the others."))


def _require_comparable(rivals: Rivals) -> None:
    ours, theirs = rivals.challenger.certificate, rivals.champion.certificate
    if ours.data.columns.target != theirs.data.columns.target:
        raise InputError(
            f"The challenger predicts {ours.data.columns.target!r}, and the champion "
            f"{theirs.data.columns.target!r}. Compare two models for one job."
        )
    spelt = [set(map(meaning_of, run.data.columns.classes)) for run in (ours, theirs)]
    if spelt[0] - spelt[1] and spelt[1] - spelt[0]:
        raise InputError(
            f"The challenger answers {listed(ours.data.columns.classes)}, and the champion "
            f"{listed(theirs.data.columns.classes)}. Spell the labels alike, or if the classes "
            "have changed, give the alias with --register."
        )
    groupings = {(run.data.columns.group, run.plan.block) for run in (ours, theirs)}
    if len(groupings - {(None, None)}) > 1:
        raise InputError("The two models count different groups. Certify them with the same ones.")


def _taken_on_trust(rows: NewRows, bundle: Bundle, role: str) -> list[str]:
    certificate = bundle.certificate
    doubts = {
        f"Some rows of the {role}'s table are alike, so a few that it saw could pass as new.": (
            has_alike_rows(bundle) and rows.times is None
        ),
        f"The groups are taken to be new to the {role}.": certificate.data.columns.group,
        f"Each row is taken to be a case of its own, though the {role}'s table had copies.": (
            certificate.plan.group_repeats
        ),
    }
    return [text for text, applies in doubts.items() if applies]
