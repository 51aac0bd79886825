"""How the certified period turned out, which a monitor, an audit and a renewal all ask.

Its claims are about the rate in that one period, so they are tested by a plain comparison. That
can be made only once the period is over and its labels are in.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import bdtrc

from ...configs.errors import InputError, counted
from ..bundle.folder import Bundle
from ..certificate.claim_words import bound_text, claim_name, value_text
from ..certificate.document import Certificate
from ..certificate.period_words import certified_span, says_nothing
from ..claims.agenda import topic_of
from ..claims.claim import Claim
from ..data.cells import Cells
from ..data.fingerprint import row_digests
from ..data.timeline import as_names, stray_times
from ..models.served import Model
from ..predictions.held_out import ONLY_MEMBER
from ..routes.period_series import losses_by_period
from .new_rows import NewRows, clock_for

_NEARLY_ALL, _SMALL_PERIODS = 0.9, 0.1  # Nine tenths of a small past period's rows will do.
_FEW_UNLABELLED, _BY_CHANCE = 0.005, 0.01
_ROUNDING = 1e-12


@dataclass(frozen=True)
class PeriodRows:
    """Where some rows lie, against the certified period."""

    is_inside: NDArray[np.bool_]
    before: int
    after: int
    reached: float
    """The latest time among them, but for any that looks mistyped."""

    @classmethod
    def of(cls, cells: Cells, certificate: Certificate) -> "PeriodRows":
        """Sort the rows by their times. Raises InputError if they have none."""
        periods, clock = certificate.data.periods, clock_for(cells, certificate)
        assert periods is not None
        if clock is None:
            raise InputError(
                f"The certificate is for the rows {certified_span(certificate)}. Give the column "
                f"{certificate.data.columns.time!r} too, which tells which rows those are."
            )
        is_before, is_after = clock.times < periods.start, clock.times >= periods.end
        reached = float(clock.times[~stray_times(clock)].max())
        return cls(~is_before & ~is_after, int(is_before.sum()), int(is_after.sum()), reached)


@dataclass(frozen=True)
class Outcome:
    """One claim, and its measure on the period's rows."""

    claim: Claim
    name: str
    value: float | None
    """None if the period has no row that counts for the claim, which then holds."""

    @classmethod
    def of(cls, claim: Claim, loss: float | None, certificate: Certificate) -> "Outcome":
        """Return the outcome of a claim at this mean loss."""
        plan, domain = certificate.plan, certificate.data.domain
        measure = topic_of(claim, plan, domain).kind
        value = measure.estimate(loss, domain.highest_cost(plan.cost))
        return cls(claim, claim_name(claim, plan), value)

    @property
    def holds(self) -> bool:
        """Whether the measure is on the good side of the bound."""
        if self.value is None:
            return True
        excess = (self.value - self.claim.bound) * (1 if self.claim.side == "upper" else -1)
        return excess <= _ROUNDING

    def __str__(self) -> str:
        value = value_text(self.claim, self.value)
        return f"the {self.name} is {value}, against {bound_text(self.claim)}"


def worst_of(outcomes: Sequence[Outcome]) -> Outcome:
    """Return the outcome that is furthest beyond its bound, or the first if all of them hold."""
    broken = (own for own in outcomes if not own.holds)
    return max(broken, key=lambda own: abs((own.value or 0) - own.claim.bound), default=outcomes[0])


def deciding_claims(certificate: Certificate) -> list[Claim]:
    """Return the claims whose failure refutes the certificate: the error, and the requirements.

    The others each hold on their own, so in most periods one of many would fail by chance.
    """
    claims = certificate.error_and_required
    return [claim for claim in claims if not says_nothing(claim, certificate)] or claims[:1]


def is_over(certificate: Certificate, reached: float) -> bool:
    """Return whether rows up to this time can be all of the certified period's."""
    periods = certificate.data.periods
    assert periods is not None
    return reached + periods.slack >= periods.end


def why_unjudged(certificate: Certificate, reached: float, rows: int, waiting: int) -> str | None:
    """Return why so many labelled rows cannot test the claims yet, or None if they can."""
    periods = certificate.data.periods
    assert periods is not None
    if not is_over(certificate, reached):
        return "the rows do not reach the period's end"
    usually_lacking = max(periods.unlabelled_share, _FEW_UNLABELLED)
    if bdtrc(waiting - 1, rows + waiting, usually_lacking) < _BY_CHANCE:
        return f"the period lacks the labels of {counted(waiting, 'row')}"
    small = np.quantile([step.rows for step in periods.steps], _SMALL_PERIODS)
    usual = periods.expected_rows
    if rows < max(usual / 2, _NEARLY_ALL * min(small, usual)):
        return f"only {rows:,} of the period's rows were given, where about {usual:,} are usual"
    return None


def cases_of(rows: NewRows) -> NDArray[np.uint64]:
    """Return a number for each row, which it keeps when its label arrives."""
    assert rows.times is not None
    digests = row_digests(rows.features, as_names(rows.times), *rows.other_cells.values())
    return digests.view("<u8")[::4]


def outcomes_in(cells: Cells, bundle: Bundle, model: Model) -> tuple[list[Outcome], NewRows]:
    """Return how each deciding claim fared, and the period's rows, from a table with all of them.

    Raises InputError if the table cannot tell, for want of rows, labels or a slice's column.
    """
    certificate = bundle.certificate
    found = PeriodRows.of(cells, certificate)
    rows = NewRows.of(cells, bundle, model, np.flatnonzero(found.is_inside))
    has_label, cases = pd.notna(rows.labels).to_numpy(), cases_of(rows)
    waiting = int((~has_label & ~np.isin(cases, cases[has_label])).sum())
    reason = why_unjudged(certificate, found.reached, int(has_label.sum()), waiting)
    claims = deciding_claims(certificate)
    if absent := {claim.slicing for claim in claims if claim.slicing} - set(rows.truth.slices):
        reason = f"the table lacks {min(absent)!r}"
    if reason:
        raise InputError(
            f"The certificate is for the rows {certified_span(certificate)}, and cannot be tested "
            f"because {reason}. Give all the rows of that period, with their labels."
        )
    plan = certificate.plan
    held_out = rows.held_out(np.flatnonzero(has_label), scored=plan.needs_scores)
    topics = [topic_of(claim, plan, certificate.data.domain) for claim in claims]
    losses = (float(losses_by_period(own, 1)[0]) for own in held_out.count(topics, [ONLY_MEMBER]))
    outcomes = [
        Outcome.of(claim, None if math.isnan(loss) else loss, certificate)
        for claim, loss in zip(claims, losses, strict=True)
    ]
    return outcomes, rows
