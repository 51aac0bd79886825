"""`HeldOut`: what models answered on rows that they had not seen. Every claim is made from one.

The producers make it, by training on splits, by asking a model that exists, or from columns of
answers. The evidence, the checks, a comparison and a monitor read it, and do not know which.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...configs.measures import ERROR, OVERALL, Outcomes, Topic
from ..models.rule import Rule, RuleChoice
from ..splits.splits import RowSplits
from .counting import Predictions, Truth, count
from .counts import Counts

_MOST_REMEMBERED = 5_000_000  # answers; any more are worked out again when they are wanted


class Member(NamedTuple):
    """One model of a run: a learner, trained on a split."""

    learner: str
    split: int


ONLY_MEMBER = Member("", 0)
"""The member of a HeldOut that has just one."""


class ExtraRows(NamedTuple):
    """Rows without labels, on which the members are compared with the certified model."""

    sha256: str
    groups: NDArray | None
    ask: Callable[[Member], Predictions]


class HeldOut:
    """Each member's answers on the rows that it had not seen, with the truth about those rows.

    A run can have 100,000 members, so each is asked only when it is needed. `splits` is None where
    we did not draw them.

    >>> truth = Truth(labels=np.array([0, 0, 1, 1]), costs=np.ones(2))
    >>> answers = Predictions(rows=np.array([1, 2, 3]), answers=np.array([0, 0, 1]))
    >>> HeldOut.given(truth, [answers]).errors_of(ONLY_MEMBER)
    (1, 3)
    """

    def __init__(
        self,
        truth: Truth,
        ask: Callable[[Member], Predictions],
        rule: Rule,
        splits: RowSplits | None = None,
        extra_rows: ExtraRows | None = None,
    ) -> None:
        self.truth = truth
        self.splits = splits
        self.extra_rows = extra_rows
        self._ask = ask
        self._remembered: dict[Member, Predictions] = {}
        self.answer_by(RuleChoice(rules=(rule,), passed=1))

    @staticmethod
    def given(truth: Truth, predictions: Sequence[Predictions]) -> "HeldOut":
        """Return a HeldOut of final answers. A member's split is its place among them."""
        return HeldOut(truth, lambda member: predictions[member.split], Rule())

    def answer_by(self, choice: RuleChoice) -> None:
        """Turn the members' scores into answers by the chosen rule from now on."""
        self.choice = choice
        self._errors: dict[Member, tuple[float, int]] = {}

    def own_answers(self, member: Member) -> Predictions:
        """Return the member's predictions on its held-out rows, before the rule is applied."""
        if found := self._remembered.get(member):
            return found
        found = self._ask(member)
        size = len(found.rows) if found.scores is None else found.scores.size
        if len(self._remembered) * size < _MOST_REMEMBERED:
            self._remembered[member] = found = found._replace(rows=found.rows.astype(np.int32))
        return found

    def answers(self, member: Member = ONLY_MEMBER) -> Predictions:
        """Return the member's predictions on its held-out rows, as the rule makes them."""
        return self.own_answers(member).by(self.choice.rule, self.truth.slices)

    def answers_on_extra_rows(self, member: Member) -> NDArray:
        """Return the member's answer for each row without a label, as the rule makes it."""
        assert self.extra_rows is not None
        return self.extra_rows.ask(member).by(self.choice.rule, {}).answers

    def mistakes(self, member: Member = ONLY_MEMBER) -> NDArray[np.bool_]:
        """Return which of its held-out rows the member gets wrong. No answer is a mistake."""
        rows, answers, _ = self.answers(member)
        return ERROR.loss(Outcomes(self.truth.labels[rows], answers), None)

    def costs(self, member: Member = ONLY_MEMBER) -> NDArray[np.float64]:
        """Return the cost of each of its held-out rows, as a share of the highest."""
        rows, answers, _ = self.answers(member)
        return self.truth.cost_of(Outcomes(self.truth.labels[rows], answers))

    def count(self, topics: Sequence[Topic], members: Sequence[Member]) -> list[Counts]:
        """Return, for each topic, the members' losses and numbers of rows."""
        return count(topics, self.truth, map(self.answers, members))

    def errors(self, members: Sequence[Member]) -> Counts:
        """Return the members' errors on all of their held-out units."""
        errors, sizes = zip(*map(self.errors_of, members), strict=True)
        losses = None if self.truth.groups is None else self.count([OVERALL], members)[0].losses
        return Counts(errors=errors, sizes=sizes, losses=losses)

    def errors_of(self, member: Member) -> tuple[float, int]:
        """Return one member's errors and its number of held-out units.

        A sweep asks for these at each of its points, so they are counted once.
        """
        if member not in self._errors:
            rows, answers, _ = self.answers(member)
            wrong = rows[answers != self.truth.labels[rows]]
            if self.truth.groups is None:
                self._errors[member] = len(wrong), len(rows)
            else:
                size = round(self.truth.weights[rows].sum())
                self._errors[member] = min(self.truth.weights[wrong].sum(), size), size
        return self._errors[member]
