"""Whether a challenger does better than a champion, on rows that neither has seen."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...bounds import gaffke_bound, round_up
from ...bounds.betting import bound_at_every_look
from ...bounds.rounding import confidence_percent
from ...configs.errors import InputError, counted, listed
from ...configs.job_plans import ComparePlan
from ...configs.record import Record
from ..bundle.folder import Bundle
from ..bundle.row_hashes import has_alike_rows
from ..claims.agenda import claim_delta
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
from ..predictions.counting import Truth, unit_means
from ..predictions.counts import GROUP_STEPS
from ..producers.labelled import Labelled

_MOST_WITHOUT_LABEL = 0.02  # of the rows


class Contest(Record, frozen=True):
    """With chance `confidence`, the challenger's true loss less the champion's is ≤ `bound`."""

    challenger: str
    champion: str
    measure: Literal["error", "cost"]
    rows: int
    units: int
    rows_sha256: str
    challenger_estimate: float
    champion_estimate: float
    difference: float
    bound: float
    margin: float
    confidence: float
    attempts: int
    growing: bool
    better: bool
    """The bound is below the margin."""
    notices: tuple[str, ...] = ()
    promoted: bool = False

    def amount(self, value: float) -> str:
        """Return a value of the measure as text, in its own unit."""
        return f"{value:.2%}" if self.measure == "error" else f"{value:.4g}"

    @property
    def in_brief(self) -> list[str]:
        """The verdict, then the claim that it rests on."""
        aim = f"within {self.amount(self.margin)} of" if self.margin else "better than"
        aim = "better than" if self.bound < 0 else aim
        bound = round_up(self.bound, 4)
        shown = f"{bound:+.2%}" if self.measure == "error" else f"{bound:+.4f}"
        groups = f" in {self.units:,} groups" if self.units != self.rows else ""
        looks = ", at every look" if self.growing else ""
        ours, theirs = map(self.amount, (self.challenger_estimate, self.champion_estimate))
        return [
            f"The challenger {'is' if self.better else 'was not shown to be'} {aim} the champion.",
            f"On {counted(self.rows, 'row')}{groups}, its {self.measure} is {ours} against "
            f"{theirs}. With {confidence_percent(self.confidence)} confidence"
            f"{looks}, the difference is at most {shown}.",
        ]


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


def paired_bound(differences: NDArray[np.float64], delta: float, *, growing: bool) -> float:
    """Return b such that P(true mean > b) ≤ delta, for i.i.d. differences of losses in [0, 1]."""
    rounded_up = np.ceil(differences * GROUP_STEPS - 1e-9) / GROUP_STEPS
    values, counts = np.unique(rounded_up, return_counts=True)
    slack = float((differences - rounded_up).max(initial=0))
    if growing:
        return bound_at_every_look(values, counts.astype(np.float64), delta) + slack
    return gaffke_bound(values, counts, delta=delta) + slack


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
    delta = round(1 - plan.confidence, 15) / plan.attempts
    return _contest(rivals, plan, cells, np.flatnonzero(usable), delta, is_own_window=False)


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
    read, wrong, notices = [], [], [*cells.notices]
    for role, bundle in rivals._asdict().items():
        model = model_for_new_rows(bundle, allow_pickle=plan.allow_pickle)
        read.append(own := NewRows.of(cells, bundle, model, rows))
        if not (is_own_window and role == "challenger"):
            notices += check_unseen(own, bundle, role) + _taken_on_trust(own, bundle, role)
        unlike = filter(None, [surprise(own.features, model.profile), *unknown_classes(own)])
        notices += [f"For the {role}: {found}" for found in unlike]
        wrong.append(own.held_out(keys=map(str, row_keys(own.digests))).mistakes())

    truth, has_costs = read[0].truth, certificates[0].plan.cost is not None
    groups = next((as_read.truth.groups for as_read in read if as_read.groups is not None), None)
    if rivals.challenger.sha256 == rivals.champion.sha256:
        notices.append("Both names stand for the same model.")
    if any(certificate.rule.abstain is not None for certificate in certificates):
        notices.append("No answer counts as a mistake here.")
    if not has_costs and any(
        certificate.rule.threshold is not None for certificate in certificates
    ):
        notices.append(
            "This compares errors, which a threshold gives up for recall. To weigh the classes, "
            "certify the challenger with --cost."
        )
    truth = replace(truth, groups=groups)
    rows_sha256 = table_sha256(read[1].digests)
    return contest_of(wrong, truth, plan, delta, rows_sha256, notices, has_costs=has_costs)


def contest_of(
    wrong: Sequence[NDArray[np.bool_]],
    truth: Truth,
    plan: ComparePlan,
    delta: float,
    rows_sha256: str,
    notices: Sequence[str],
    *,
    has_costs: bool,
) -> Contest:
    """Return the verdict on which rows the challenger, and then the champion, gets `wrong`."""
    top = truth.costs.max()
    at_stake = np.append(truth.costs, truth.costs.min())[truth.labels]
    ours, theirs = (unit_means(mistakes * at_stake / top, truth.groups) for mistakes in wrong)
    bound = top * paired_bound(ours - theirs, delta, growing=plan.growing)
    return Contest(
        challenger=plan.challenger,
        champion=plan.champion,
        measure="cost" if has_costs else "error",
        rows=len(truth.labels),
        units=len(ours),
        rows_sha256=rows_sha256,
        challenger_estimate=top * ours.mean(),
        champion_estimate=top * theirs.mean(),
        difference=top * (ours - theirs).mean(),
        bound=bound,
        margin=plan.margin,
        confidence=plan.confidence,
        attempts=plan.attempts,
        growing=plan.growing,
        better=bound < plan.margin,
        notices=tuple(notices),
    )


def with_notice_of_gaps(cells: Cells, has_label: NDArray[np.bool_], cure: str) -> Cells:
    """Note any rows without a label. Raises InputError if they are enough to turn a verdict."""
    if not (lacking := int((~has_label).sum())):
        return cells
    found = f"No label is given for {counted(lacking, 'row')} of {len(has_label):,}."
    if lacking > _MOST_WITHOUT_LABEL * len(has_label):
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
