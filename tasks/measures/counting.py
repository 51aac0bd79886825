"""From members' answers to the counts that a bound is made from."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from ...configs.record import Record
from .measure import MEASURES, Outcomes, Topic

Count = Annotated[int, Field(ge=0)]
Loss = Annotated[float, Field(ge=0)]
"""A number of errors; with groups, a sum of the groups' mean errors."""
Rate = Annotated[float, Field(ge=0, le=1)]

_BLOCK_ENTRIES = 1_000_000


class Counts(Record, frozen=True):
    """Each member's loss, and the number of its validation units in the base."""

    errors: tuple[Loss, ...]
    sizes: tuple[Count, ...]

    def of(self, places: Sequence[int]) -> "Counts":
        """Those of some of the members."""
        return Counts(**{key: tuple(own[place] for place in places) for key, own in self})

    @property
    def rates(self) -> NDArray[np.float64]:
        """A member with no validation rows counts as always wrong."""
        sizes = np.array(self.sizes)
        return np.divide(self.errors, sizes, out=np.ones(len(sizes)), where=sizes > 0)

    @property
    def mean_rate(self) -> float | None:
        """Over the members that have validation rows, if any has."""
        rates = [k / n for k, n in zip(self.errors, self.sizes, strict=True) if n]
        return math.fsum(rates) / len(rates) if rates else None

    def is_possible(self, members: int, *, whole: bool) -> bool:
        """Whether so many members could have these counts."""
        if not len(self.errors) == len(self.sizes) == members:
            return False
        errors = np.array(self.errors)
        return bool((errors <= self.sizes).all() and not (whole and (errors % 1).any()))


class Predictions(NamedTuple):
    """One member's answers on some rows of a table."""

    rows: NDArray
    answers: NDArray


@dataclass(frozen=True)
class Truth:
    """All that counting needs to know of a table."""

    labels: NDArray
    classes: int
    groups: NDArray | None

    @property
    def perfect(self) -> Predictions:
        """Every row, answered rightly. Its counts' sizes are those of the table's bases."""
        return Predictions(np.arange(len(self.labels)), self.labels)


def count(topics: Sequence[Topic], truth: Truth, members: Iterable[Predictions]) -> list[Counts]:
    """For each topic, each member's counts. A group's loss is its mean within the base."""
    errors, sizes = [[] for _ in topics], [[] for _ in topics]
    for block in _blocks(truth, members):
        for place, topic in enumerate(topics):
            member, loss, weight = _units(block, topic, grouped=truth.groups is not None)
            sizes[place] += np.bincount(member, weight, block.members).astype(int).tolist()
            errors[place] += np.bincount(member, weight * loss, block.members).tolist()
    return [Counts(errors=tuple(k), sizes=tuple(n)) for k, n in zip(errors, sizes, strict=True)]


def mean_over_units(values: NDArray, groups: NDArray | None) -> tuple[float, int]:
    """The mean of the units' means, and the number of units."""
    if groups is None:
        return float(values.mean()), len(values)
    unit = np.unique(groups, return_inverse=True)[1]
    means = np.bincount(unit, values) / np.bincount(unit)
    return float(means.mean()), len(means)


class _Block(NamedTuple):
    """Some members' rows, with those that no measure could tell apart merged into one entry."""

    members: int
    member: NDArray
    group: NDArray
    outcomes: Outcomes
    rows: NDArray


def _blocks(truth: Truth, members: Iterable[Predictions]) -> Iterator[_Block]:
    groups = np.zeros(len(truth.labels), np.int64) if truth.groups is None else truth.groups
    shape = (int(groups.max()) + 1, truth.classes, truth.classes)
    of_rows = (groups * shape[1] + truth.labels) * shape[2]

    def merged(found: list[tuple[NDArray, NDArray]]) -> _Block:
        keys, rows = map(np.concatenate, zip(*found, strict=True))
        member = np.repeat(np.arange(len(found)), [len(own) for own, _ in found])
        group, label, answer = np.unravel_index(keys, shape)
        return _Block(len(found), member, group, Outcomes(label, answer), rows)

    found, entries = [], 0
    for rows, answers in members:
        found.append(np.unique(of_rows[rows] + answers, return_counts=True))
        if (entries := entries + len(found[-1][0])) > _BLOCK_ENTRIES:
            yield merged(found)
            found, entries = [], 0
    if found:
        yield merged(found)


def _units(block: _Block, topic: Topic, *, grouped: bool) -> tuple[NDArray, NDArray, NDArray]:
    """The units in the topic's base: whose they are, their loss, and how many are alike."""
    measure = MEASURES[topic.measure]
    base = np.flatnonzero(measure.base(block.outcomes, topic.label))
    loss = measure.loss(Outcomes(*(part[base] for part in block.outcomes)))
    member, rows = block.member[base], block.rows[base]
    if not grouped:
        return member, loss, rows
    starts = (np.diff(member, prepend=-1) != 0) | (np.diff(block.group[base], prepend=-1) != 0)
    unit = np.cumsum(starts) - 1
    means = np.bincount(unit, rows * loss) / np.bincount(unit, rows)
    return member[starts], means, np.ones(len(means))
