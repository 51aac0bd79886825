"""From members' answers to their counts, for any topic."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...configs.by_class import Costs
from ...configs.measures import ERROR, Outcomes, Topic, recalls
from ..data.domain import Slicing
from ..models.rule import Rule
from .counts import GROUP_STEPS, Counts

if TYPE_CHECKING:
    from ..data.table import Table

_BLOCK_ENTRIES = 1_000_000


class Predictions(NamedTuple):
    """One member's answers on some rows of a table, and its scores if they were wanted."""

    rows: NDArray
    answers: NDArray
    scores: NDArray | None = None

    def by(self, rule: Rule, slices: Mapping[str, Slicing]) -> "Predictions":
        """Return these predictions with the answers that the rule makes of the scores."""
        slicing = None if rule.by is None else slices[rule.by].of(self.rows)
        return self._replace(answers=rule.answers(self.answers, self.scores, slicing))


@dataclass(frozen=True)
class Truth:
    """All that counting needs to know of a table."""

    labels: NDArray
    costs: NDArray
    """The highest that a row of each class can have."""
    groups: NDArray | None = None
    slices: Mapping[str, Slicing] = field(default_factory=dict)
    earlier: int = 0
    """The first so many rows are from before the window, and are no sample of the coming rows."""
    cost_matrix: NDArray | None = None
    """Of each answer to each class. With none, every wrong answer has its row's cost."""

    @classmethod
    def of(cls, table: "Table", costs: Costs | None) -> "Truth":
        """Return the truth about a table's rows, with the plan's costs by class."""
        earlier = table.rows - table.timeline.period.window_rows if table.timeline else 0
        domain = table.domain
        matrix = domain.cost_matrix(costs) if costs else None
        return cls(table.labels, domain.costs(costs), table.groups, table.slices, earlier, matrix)

    @property
    def classes(self) -> int:
        """How many there are."""
        return len(self.costs)

    def units_among_first(self, rows: int) -> int:
        """Return how many units the first so many rows make up."""
        return rows if self.groups is None else int(self.groups[:rows].max(initial=-1)) + 1

    def rightly(self, rows: NDArray | None = None) -> Predictions:
        """Return right answers to these rows or the whole sample, by which bases are counted."""
        rows = np.arange(self.earlier, len(self.labels)) if rows is None else rows
        return Predictions(rows, self.labels[rows])

    def cost_of(self, rows: Outcomes) -> NDArray[np.float64]:
        """Return each row's cost, as a share of the highest.

        No answer costs as much as the worst one, and a class that the model lacks as the cheapest.
        """
        costs = np.append(self.costs, self.costs.min())[rows.truth] * ERROR.loss(rows, None)
        if self.cost_matrix is not None:
            is_known = (rows.truth >= 0) & (rows.answer >= 0)
            costs = np.where(is_known, self.cost_matrix[rows.truth, rows.answer], costs)
        return costs / self.costs.max()

    def in_slice(self, topic: Topic, rows: NDArray) -> NDArray[np.bool_]:
        """Return which of these rows are in the topic's slice, and of its `given` class."""
        inside = (
            np.ones(len(rows), bool) if topic.given is None else self.labels[rows] == topic.given
        )
        if topic.slice is None:
            return inside
        (codes, values), value = self.slices[topic.slice[0]], str(topic.slice[1])
        return inside & (codes[rows] == (values.index(value) if value in values else -1))

    @cached_property
    def weights(self) -> NDArray[np.float64]:
        """Each row's share of its unit: 1, or with groups one over the group's size."""
        if self.groups is None:
            return np.ones(len(self.labels))
        return 1 / np.bincount(self.groups)[self.groups]

    @cached_property
    def class_units(self) -> tuple[int, ...]:
        """The number of sampled units that have a row of each class."""
        return tuple(own.sizes[0] for own in count(recalls(self.classes), self, [self.rightly()]))

    @cached_property
    def kinds(self) -> tuple[NDArray, NDArray]:
        """Rows of one group, class and slices are of one kind. A row of each, and each row's."""
        kind = self.labels.astype(np.int64) + 1
        leading = [slicing.codes for slicing in self.slices.values()]
        for codes in leading if self.groups is None else (*leading, self.groups):
            kind = np.unique(codes.astype(np.int64) * (kind.max() + 1) + kind, return_inverse=True)[
                1
            ]
        return np.unique(kind, return_index=True, return_inverse=True)[1:]


def count(topics: Sequence[Topic], truth: Truth, members: Iterable[Predictions]) -> list[Counts]:
    """Return, for each topic, each member's counts. A group's loss is its mean within the base.

    Where a measure averages the classes, each member has an entry for each class in turn.
    """
    found: list[list[tuple]] = [[] for _ in topics]
    for block in _blocks(truth, members):
        for topic, entries in zip(topics, found, strict=True):
            if topic.kind.ranks:
                entries += (_wrong_pairs(topic, truth, member) for member in block.members)
            else:
                labels = range(truth.classes) if topic.kind.averages_classes else [topic.label]
                parts = [_entries(block, truth, topic, label) for label in labels]
                entries += (entry for of_member in zip(*parts, strict=True) for entry in of_member)
    return [
        Counts(**dict(zip(Counts.model_fields, zip(*own, strict=True), strict=False)))
        for own in found
    ]


def unit_losses(
    topic: Topic, truth: Truth, predictions: Predictions, units: NDArray
) -> tuple[NDArray, NDArray[np.float64]]:
    """Return the rows' `units` that are in the topic's base, in order, and their losses."""
    rows, answers, _ = predictions
    outcomes = Outcomes(truth.labels[rows], answers)
    base = topic.kind.base(outcomes, topic.label) & truth.in_slice(topic, rows)
    losses = _losses(topic, truth, outcomes)[base]
    return np.unique(units[base]), topic.kind.of_group(unit_means(losses, units[base]))


def is_graded(topic: Topic, *, grouped: bool) -> bool:
    """Return whether the topic's loss has more than two values, so that its counts list them."""
    return (grouped or topic.kind.is_costed) and not topic.kind.ranks


def mean_over_units(values: NDArray, groups: NDArray | None) -> tuple[float, int]:
    """Return the mean of the units' means, and the number of units."""
    means = unit_means(values, groups)
    return float(means.mean()), len(means)


def unit_means(values: NDArray, groups: NDArray | None) -> NDArray[np.float64]:
    """Return each row's value, or each group's mean in the order of the groups' numbers."""
    if groups is None:
        return values.astype(np.float64)
    unit = np.unique(groups, return_inverse=True)[1]
    return np.bincount(unit, values) / np.bincount(unit)


class _Block(NamedTuple):
    """Some members' rows. Those that no measure could tell apart are merged into one entry."""

    members: list[Predictions]
    member: NDArray
    example: NDArray
    outcomes: Outcomes
    rows: NDArray


def _blocks(truth: Truth, members: Iterable[Predictions]) -> Iterator[_Block]:
    (examples, kinds), answers = truth.kinds, truth.classes + 1
    held, found, size = [], [], 0

    def merged() -> _Block:
        keys, rows = map(np.concatenate, zip(*found, strict=True))
        member = np.repeat(np.arange(len(found)), [len(own) for own, _ in found])
        example = examples[keys // answers]
        return _Block(
            held, member, example, Outcomes(truth.labels[example], keys % answers - 1), rows
        )

    for member in members:
        held.append(member)
        found.append(
            np.unique(kinds[member.rows] * answers + member.answers + 1, return_counts=True)
        )
        if (size := size + len(member.rows)) > _BLOCK_ENTRIES:
            yield merged()
            held, found, size = [], [], 0
    if found:
        yield merged()


def _losses(topic: Topic, truth: Truth, outcomes: Outcomes) -> NDArray[np.float64]:
    if topic.kind.is_costed:
        return truth.cost_of(outcomes)
    return topic.kind.loss(outcomes, topic.label).astype(float)


def _entries(block: _Block, truth: Truth, topic: Topic, label: int | None) -> list[tuple]:
    """Return each member's fields of Counts."""
    measure, members = topic.kind, len(block.members)
    base = np.flatnonzero(measure.base(block.outcomes, label))
    base = base[truth.in_slice(topic, block.example[base])]
    outcomes = Outcomes(*(part[base] for part in block.outcomes))
    member = block.member[base]
    alike = block.rows[base]
    loss = _losses(topic, truth, outcomes)
    rounded = loss
    if truth.groups is not None:
        group = truth.groups[block.example[base]]
        starts = (np.diff(member, prepend=-1) != 0) | (np.diff(group, prepend=-1) != 0)
        unit = np.cumsum(starts) - 1
        loss = measure.of_group(np.bincount(unit, alike * loss) / np.bincount(unit, alike))
        member, alike = member[starts], np.ones(len(loss), int)
        rounded = np.abs(np.ceil(loss * GROUP_STEPS * (1 - 1e-12))) / GROUP_STEPS
    fields = [
        np.bincount(member, alike * loss, members).tolist(),
        np.bincount(member, alike, members).astype(int).tolist(),
    ]
    if is_graded(topic, grouped=truth.groups is not None):
        values, which = np.unique(rounded, return_inverse=True)
        table = np.bincount(member * len(values) + which, alike, members * len(values)).astype(int)
        rows = table.reshape(members, len(values))
        fields.append(
            [
                tuple(zip(values[row > 0].tolist(), row[row > 0].tolist(), strict=True))
                for row in rows
            ]
        )
    return list(zip(*fields, strict=True))


def _wrong_pairs(topic: Topic, truth: Truth, member: Predictions) -> tuple[float, int]:
    """Return the mean number of wrongly ranked pairs, over all ways to pair the smaller class off.

    A tie is half a wrong pair, and with no scores every pair is a tie. A row whose score is
    NaN is wrong in every pair.
    """
    inside = truth.in_slice(topic, member.rows)
    scores = np.zeros(len(inside)) if member.scores is None else member.scores[:, topic.label]
    is_own = truth.labels[member.rows] == topic.label
    scores = np.where(np.isnan(scores), np.where(is_own, -np.inf, np.inf), scores)
    own = np.sort(scores[inside & is_own])
    others = scores[inside & ~is_own]
    wrong = sum(int(np.searchsorted(own, others, side).sum()) for side in ("left", "right")) / 2  # pyright: ignore[reportArgumentType, reportCallIssue]
    return wrong / max(len(own), len(others), 1), min(len(own), len(others))
