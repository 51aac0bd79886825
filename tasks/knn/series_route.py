"""The full k-NN classifier from every subset, by the members' corrected losses.

G/ρ is a series cut off after one term. More terms allow for the neighbours that a member lacks, so
members can withhold several times as many rows, and the margin shrinks.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, cast

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from ...bounds.bonferroni import loss_range, series_bound
from ...configs.limits import MAX_SERIES_K
from ...configs.measures import Topic
from ...configs.plan import ResolvedPlan
from ...configs.record import Record
from ..data.domain import Domain
from ..predictions.counts import Count
from ..predictions.held_out import HeldOut
from ..routes.ensemble import Ensemble
from ..routes.member_evidence import MemberEvidence, Tally
from ..routes.route import OwnEvidence, Route, own_bound_objections
from ..routes.selection import FULL_CLASSIFIER, leading_learner
from ..splits.schemes import validation_size
from .conditions import locality_objections
from .locality_routes import AllSubsets
from .options import ORDER, k_of

if TYPE_CHECKING:  # so that pricing loads no pandas
    from .predictions import HeldOutOfAllSubsets

STEPS = 1024  # in a loss of 1; a loss is rounded up to a step
_DRAWS_PER_WITHHELD_ROW = 100  # so that the luck of the draws is a tenth of the rows' own
_HIGHEST_TOP = 10  # past which the series is far wider than G/ρ


class Part(Record, frozen=True):
    """The draws for one class's rows, in one slice or in all."""

    label: Count
    slice: tuple[str, str] | None
    losses: tuple[tuple[int, Count], ...]
    """Each corrected loss but zero, in steps of 1/1024, and how many draws had it."""


class Draws(Record, frozen=True):
    """Of members of the selected learner."""

    per_row: Annotated[int, Field(ge=1)]
    parts: tuple[Part, ...]

    def losses(self, topic: Topic) -> Counter[int]:
        """Return how many draws had each loss, within the topic's base."""
        total: Counter[int] = Counter()
        for part in self.parts:
            if part.slice == topic.slice and topic.label in (None, part.label):
                total.update(dict(part.losses))
        return total

    def is_possible(self, class_rows: Sequence[int], domain: Domain, steps: range) -> bool:
        """Return whether no class has more draws than its rows give, and its slices add up."""
        by_label: dict[int, dict[str | None, Counter[int]]] = defaultdict(
            lambda: defaultdict(Counter)
        )
        for part in self.parts:
            if part.label >= len(class_rows) or any(loss not in steps for loss, _ in part.losses):
                return False
            if part.slice and part.slice[1] not in domain.slices.get(part.slice[0], ()):
                return False
            by_label[part.label][part.slice and part.slice[0]].update(dict(part.losses))
        return all(
            own[None].total() <= class_rows[label] * self.per_row
            and all(own[column] == own[None] for column in domain.slices)
            for label, own in by_label.items()
        )


@dataclass(frozen=True)
class SeriesDesign:
    """All that is fixed before any draw."""

    k: int
    withheld: int
    pool: int

    @classmethod
    def of(cls, plan: ResolvedPlan, learner: str, units: int) -> "SeriesDesign":
        """Return the design for one learner of the plan, on a table of so many units."""
        pool = units - plan.reserved
        return cls(k_of(learner), validation_size(plan.validation, pool), pool)

    @property
    def per_row(self) -> int:
        """How many members are drawn for each row."""
        return math.ceil(_DRAWS_PER_WITHHELD_ROW * self.withheld / self.pool)

    @property
    def steps(self) -> range:
        """Every loss that a draw can have."""
        low, high = loss_range(self.k, ORDER, self.withheld, self.pool)
        return range(math.floor(low * STEPS), math.ceil(high * STEPS) + 1)

    @property
    def top(self) -> int:
        """The highest loss that a draw can have, in steps."""
        return self.steps[-1]

    def bound(self, losses: dict[int, int], delta: float) -> float:
        """Return b such that P(the full classifier's error > b) ≤ delta, from the draws' losses."""
        values = np.array(list(losses)) / STEPS
        draws = self.per_row * self.pool
        counts = list(losses.values())
        return series_bound(values, counts, draws, self.withheld, self.top / STEPS, delta)


@dataclass(frozen=True)
class Corrected(Ensemble):
    """All subsets, with corrected losses in place of their errors."""

    @property
    def method(self) -> str:
        return "series"

    @property
    def design(self) -> SeriesDesign:
        """The design of the selected learner."""
        return SeriesDesign.of(
            self.plan, leading_learner(self.plan, self.members), self.evidence.units
        )

    def estimate(self, tally: Tally) -> float | None:
        total = sum(loss * count for loss, count in self._losses(tally).items()) / STEPS
        draws = self.design.per_row * self.design.pool * tally.units / self.evidence.sampled
        return min(max(total / draws, 0.0), 1.0) if draws else None

    def bound(self, tally: Tally, delta: float, *, unselected: bool = False) -> float:
        weight = 1 if unselected else 1 / self.tried
        losses = self._losses(tally)
        return self.on_base(tally, delta, lambda own: self.design.bound(losses, own * weight))

    def _losses(self, tally: Tally) -> Counter[int]:
        return _DRAWS.read(self.evidence).losses(tally.topic)


class SeriesDraws(OwnEvidence[Draws]):
    """The corrected losses of members that are drawn for each row."""

    key = "series"

    def gather(self, plan: ResolvedPlan, selected: Sequence[int], held_out: HeldOut) -> Draws:
        learner = leading_learner(plan, selected)
        truth = held_out.truth
        design = SeriesDesign.of(plan, learner, len(truth.labels))
        drawn = cast("HeldOutOfAllSubsets", held_out).corrected_losses(learner, design.per_row)
        rows, draws = np.nonzero(drawn)
        steps = np.ceil(drawn[rows, draws] * STEPS + 1e-6).clip(max=design.top).astype(int)
        rows += plan.reserved
        parts = list(_parts(truth.labels[rows], steps, None))
        for column, (codes, values) in truth.slices.items():
            for code in np.unique(codes[rows]):
                inside = codes[rows] == code
                parts += _parts(truth.labels[rows[inside]], steps[inside], (column, values[code]))
        return Draws(per_row=design.per_row, parts=tuple(parts))

    def misfits(self, ensemble: Ensemble, domain: Domain) -> Iterator[str]:
        design = Corrected(ensemble.plan, ensemble.evidence).design
        draws = self.read(ensemble.evidence)
        if draws.per_row != design.per_row:
            yield f"The series takes {design.per_row} draws for each row, not {draws.per_row}."
        if not draws.is_possible(ensemble.evidence.class_units, domain, design.steps):
            yield "The series' losses are not possible draws for the table's rows."


_DRAWS = SeriesDraws()


class Series(Route):
    """The corrected losses bound the full classifier's own error, so there is no further price."""

    name = "series"
    subject = FULL_CLASSIFIER
    needs = _DRAWS
    takes_all_subsets = True
    has_own_price = False

    def objections(self, plan: ResolvedPlan, units: int) -> Iterator[str]:
        yield from locality_objections(plan, self)
        yield from own_bound_objections(plan)
        design = SeriesDesign.of(plan, max(plan.learner, key=k_of), units)
        if design.k > MAX_SERIES_K:
            yield f"The series takes k up to {MAX_SERIES_K}. Use --route all-subsets."
        elif design.pool - design.withheld < design.k + ORDER or design.top > _HIGHEST_TOP * STEPS:
            yield "Members keep too few rows for the series. Lower --validation, or omit --route."

    def refusal(self, plan: ResolvedPlan, topic: Topic) -> str | None:
        return AllSubsets().refusal(plan, topic)

    def ensemble(self, plan: ResolvedPlan, evidence: MemberEvidence) -> Corrected:
        return Corrected(plan, evidence)


def _parts(labels: NDArray, steps: NDArray, where: tuple[str, str] | None) -> Iterator[Part]:
    for label in np.unique(labels).tolist():
        values, counts = np.unique(steps[labels == label], return_counts=True)
        losses = tuple(zip(values.tolist(), counts.tolist(), strict=True))
        yield Part(label=label, slice=where, losses=losses)
