"""Measure what the model of each of a sweep's points takes to train, store and run."""

import time
from collections import Counter
from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from ...configs.plan import ResolvedPlan
from ..certificate.document import TIMED_ROWS, Footprint
from ..claims.evidence import Evidence
from ..data.features import take
from ..data.table import Table
from ..knn.members import NeighbourMembers
from ..models.served import draws
from ..predictions.held_out import Member
from ..producers.producer import Workshop
from ..routes.selection import counted_members, member_at, shipped_members
from ..splits.splits import Splits

_MOST_TRIES, _SECONDS_FOR_TRIES = 5, 0.03


class _Sample(NamedTuple):
    """What was measured on one of a learner's members."""

    shared_bytes: int
    """Of k-NN's rows, which a model stores once for all of its members."""
    seconds_for_batch: float
    """Of the work that all the members share, which is k-NN's search."""
    seconds_for_call: Callable[[int], float]
    """Gives the time that one member takes for so many rows."""


class Footprints:
    """The footprints of one sweep's points.

    Loading every member of every point would take longer than the sweep. So one member of each
    learner is timed, and stands for the others.
    """

    def __init__(self, workshop: Workshop, table: Table) -> None:
        self._workshop = workshop
        self._table = table
        self._batch = take(table.features, np.arange(TIMED_ROWS) % table.rows)
        self._samples: dict[tuple[Splits, str], _Sample] = {}

    def of(self, plan: ResolvedPlan, evidence: Evidence) -> Footprint:
        """Return the footprint of the model that this point would ship."""
        splits = Splits.of(plan, self._table.units, self._table.seed)
        choices = shipped_members(plan, evidence)
        shipped = [Member(learner, split or 0) for learner, split in choices]
        validated = (member_at(plan, number) for number in counted_members(plan, evidence.race))
        effort = partial(self._workshop.effort, splits)
        for member in shipped:
            if (splits, member.learner) not in self._samples:
                self._samples[splits, member.learner] = self._sample(splits, member)

        learners = Counter(member.learner for member in shipped)
        samples = {learner: self._samples[splits, learner] for learner in learners}
        calls, rows = _calls(plan, len(shipped), is_every_subset=choices[0][1] is None)
        return Footprint(
            members=len(shipped),
            train_seconds=sum(effort(member).seconds for member in {*validated, *shipped}),
            model_bytes=sum(effort(member).stored_bytes for member in shipped)
            + max(sample.shared_bytes for sample in samples.values()),
            predict_seconds=sum(
                sample.seconds_for_batch
                + calls * learners[learner] / len(shipped) * sample.seconds_for_call(rows)
                for learner, sample in samples.items()
            ),
        )

    def _sample(self, splits: Splits, member: Member) -> _Sample:
        members = self._workshop.served(splits, [member])[member.learner]
        ready = partial(members.answer, self._batch)
        ask = partial(ready(), member.split)
        ask(np.arange(1))  # This loads the member, which a server does only once.
        return _Sample(
            shared_bytes=members.rows.saved_bytes() if isinstance(members, NeighbourMembers) else 0,
            seconds_for_batch=_seconds(ready),
            seconds_for_call=cache(lambda rows: _seconds(partial(ask, np.arange(rows)))),
        )


def _calls(plan: ResolvedPlan, members: int, *, is_every_subset: bool) -> tuple[float, int]:
    """Return how many members a batch asks on average, and about how many rows it asks each."""
    if not draws(plan.subject):
        return members, TIMED_ROWS
    if is_every_subset:
        return TIMED_ROWS, 1
    drawn = members * (1 - (1 - 1 / members) ** TIMED_ROWS)
    return drawn, round(TIMED_ROWS / drawn)


def _seconds(work: Callable[[], object]) -> float:
    """Return the least time of a few tries, which is the one that other work disturbed least."""
    tries: list[float] = []
    while len(tries) < _MOST_TRIES and sum(tries) < _SECONDS_FOR_TRIES:
        started = time.perf_counter()
        work()
        tries.append(time.perf_counter() - started)
    return min(tries)
