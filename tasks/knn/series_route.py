"""The full k-NN classifier from every subset, by the members' corrected losses.

G/ρ is a series cut off after one term. More terms allow for the neighbours that a member lacks, so
members can withhold several times as many rows, and the margin shrinks.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from ...bounds.bonferroni import loss_range, series_bound
from ...configs.limits import MAX_SERIES_K
from ...configs.measures import Topic
from ...configs.plan import Recipe, SettledPlan
from ...configs.record import Record
from ..data.domain import Domain
from ..predictions.counts import Count
from ..routes.ensemble import Ensemble
from ..routes.route import FULL_CLASSIFIER, Route, Shape, Trained, own_bound_objections
from ..routes.selection import leading_learner
from ..routes.validation import Tally, Validation
from ..splits.schemes import EverySubset, Scheme, validation_size
from .locality_routes import (
    AllSubsets,
    best_validation_size,
    k_of,
    locality_objections,
    most_decisive,
)

ORDER = 4
_STEPS = 1024  # in a loss of 1; a loss is rounded up to a step
_DRAWS_PER_WITHHELD_ROW = 100  # so that the luck of the draws is a tenth of the rows' own
_FEWEST_ROWS = 100
_HIGHEST_TOP = 10  # past which the series is far wider than G/ρ
_TYPICAL_LOSS = 1.1  # where there is one; this matches the variance on public tables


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
        """How many draws had each loss, within the topic's base."""
        total: Counter[int] = Counter()
        for part in self.parts:
            if part.slice == topic.slice and topic.label in (None, part.label):
                total.update(dict(part.losses))
        return total

    def is_possible(self, class_rows: Sequence[int], domain: Domain, steps: range) -> bool:
        """Whether each class has no more draws than its rows give, and its slices add up to it."""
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
class _Design:
    """All that is fixed before any draw."""

    k: int
    withheld: int
    pool: int

    @classmethod
    def of(cls, plan: SettledPlan, learner: str, units: int) -> "_Design":
        pool = units - plan.reserved
        return cls(k_of(learner), validation_size(plan.validation, pool), pool)

    @property
    def per_row(self) -> int:
        return math.ceil(_DRAWS_PER_WITHHELD_ROW * self.withheld / self.pool)

    @property
    def steps(self) -> range:
        """Every loss that a draw can have."""
        low, high = loss_range(self.k, ORDER, self.withheld, self.pool)
        return range(math.floor(low * _STEPS), math.ceil(high * _STEPS) + 1)

    @property
    def top(self) -> int:
        return self.steps[-1]

    def bound(self, losses: dict[int, int], delta: float) -> float:
        values, draws = np.array(list(losses)) / _STEPS, self.per_row * self.pool
        counts = list(losses.values())
        return series_bound(values, counts, draws, self.withheld, self.top / _STEPS, delta)


@dataclass(frozen=True)
class Corrected(Ensemble):
    """All subsets, with corrected losses in place of their errors."""

    @property
    def method(self) -> str:
        return "series"

    @property
    def design(self) -> _Design:
        """Of the selected learner."""
        return _Design.of(self.plan, leading_learner(self.plan, self.members), self.evidence.units)

    def estimate(self, tally: Tally) -> float | None:
        total = sum(loss * count for loss, count in self._losses(tally).items()) / _STEPS
        draws = self.design.per_row * self.design.pool * tally.units / self.evidence.sampled
        return min(max(total / draws, 0.0), 1.0) if draws else None

    def bound(self, tally: Tally, delta: float, *, unselected: bool = False) -> float:
        weight, losses = 1 if unselected else 1 / self.tried, self._losses(tally)
        return self.on_base(tally, delta, lambda own: self.design.bound(losses, own * weight))

    def _losses(self, tally: Tally) -> Counter[int]:
        return Series().own(self).losses(tally.topic)


class Series(Route[Draws]):
    name = evidence_key = "series"
    subject = FULL_CLASSIFIER
    scheme = EverySubset.name
    takes_all_subsets = True
    estimate_meaning = "mistakes on withheld rows, corrected for the neighbours that a member lacks"
    price_meaning = None

    def suits(self, recipe: Recipe, shape: Shape) -> bool:
        """Where the plan is open, and G/ρ would be wider at the expected error."""
        pool, k = shape.units - (recipe.reserved or 0), _largest_k(recipe)
        is_open = not (recipe.scheme or recipe.tried("validation")) and recipe.method == "auto"
        if not (is_open and AllSubsets().suits(recipe, shape)):
            return False
        if k > MAX_SERIES_K or pool < _FEWEST_ROWS:
            return False
        error, delta = recipe.expected_error, 1 - recipe.confidence
        design = _Design(k, validation_size(_share(k), pool), pool)
        typical = {
            round(_TYPICAL_LOSS * _STEPS): round(error / _TYPICAL_LOSS * design.per_row * pool)
        }
        decisive = most_decisive(recipe, shape, EverySubset())
        return design.bound(typical, delta) < best_validation_size(pool, decisive, error, delta)[1]

    def default_share(self, recipe: Recipe, shape: Shape, scheme: Scheme, pool: int) -> float:
        return _share(_largest_k(recipe))

    def objections(self, plan: SettledPlan, units: int) -> Iterator[str]:
        yield from locality_objections(plan, self)
        yield from own_bound_objections(plan)
        design = _Design.of(plan, max(plan.learner, key=k_of), units)
        if design.k > MAX_SERIES_K:
            yield f"The series takes k up to {MAX_SERIES_K}. Use --route all-subsets."
        elif design.pool - design.withheld < design.k + ORDER or design.top > _HIGHEST_TOP * _STEPS:
            yield "Members keep too few rows for the series. Lower --validation, or omit --route."

    def refusal(self, plan: SettledPlan, topic: Topic) -> str | None:
        return AllSubsets().refusal(plan, topic)

    def gather(self, plan: SettledPlan, selected: Sequence[int], trained: Trained) -> Draws:
        learner, truth = leading_learner(plan, selected), trained.truth
        design = _Design.of(plan, learner, trained.splits.units)
        drawn = trained.corrected_losses(learner, ORDER, design.per_row)
        rows, draws = np.nonzero(drawn)
        steps = np.ceil(drawn[rows, draws] * _STEPS + 1e-6).clip(max=design.top).astype(int)
        rows += plan.reserved
        parts = list(_parts(truth.labels[rows], steps, None))
        for column, (codes, values) in truth.slices.items():
            for code in np.unique(codes[rows]):
                inside = codes[rows] == code
                parts += _parts(truth.labels[rows[inside]], steps[inside], (column, values[code]))
        return Draws(per_row=design.per_row, parts=tuple(parts))

    def ensemble(self, plan: SettledPlan, evidence: Validation) -> Corrected:
        return Corrected(plan, evidence)

    def misfits(self, ensemble: Ensemble, domain: Domain) -> Iterator[str]:
        design, draws = Corrected(ensemble.plan, ensemble.evidence).design, self.own(ensemble)
        if draws.per_row != design.per_row:
            yield f"The series takes {design.per_row} draws for each row, not {draws.per_row}."
        if not draws.is_possible(ensemble.evidence.class_units, domain, design.steps):
            yield "The series' losses are not possible draws for the table's rows."


def _largest_k(recipe: Recipe) -> int:
    return max(map(k_of, recipe.learner))


def _share(k: int) -> float:
    """The weights grow with the share and with k. This keeps the top under 6."""
    return round(0.25 * ((k + 1) / 2) ** (-2 / 3), 3)


def _parts(labels: NDArray, steps: NDArray, where: tuple[str, str] | None) -> Iterator[Part]:
    for label in np.unique(labels).tolist():
        values, counts = np.unique(steps[labels == label], return_counts=True)
        losses = tuple(zip(values.tolist(), counts.tolist(), strict=True))
        yield Part(label=label, slice=where, losses=losses)
