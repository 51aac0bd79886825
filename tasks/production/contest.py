"""The result of a comparison, and the same in words."""

from typing import Literal

from ...bounds import round_up
from ...bounds.rounding import confidence_percent
from ...configs.errors import counted
from ...configs.record import Record
from ..certificate.claim_words import slice_text

Outcome = Literal["met", "looks-worse", "too-few-rows", "no-rows"]
"""Only the first passes. With the second, even the estimate is beyond the limit."""


class Difference(Record, frozen=True):
    """The challenger's measure less the champion's, on all rows or in one slice.

    The figures are None if no row is in the measure's base.
    """

    slice: dict[str, str]
    """A value for each of its columns. It is empty for all rows."""
    rows: int
    """Those in the measure's base."""
    units: int
    challenger_estimate: float | None = None
    champion_estimate: float | None = None
    difference: float | None = None
    bound: float | None = None
    limit: float
    outcome: Outcome

    @property
    def is_met(self) -> bool:
        """Whether the bound is on the good side of the limit."""
        return self.outcome == "met"

    @property
    def name(self) -> str:
        """The slice in words, such as "region is 'north'"."""
        return slice_text(self.slice) or "overall"

    @property
    def size(self) -> str:
        """Its rows, and any groups, in words."""
        groups = f" in {counted(self.units, 'group')}" if self.units != self.rows else ""
        return counted(self.rows, "row") + groups


class Contest(Record, frozen=True):
    """With chance `confidence`, `bound` holds for the challenger's measure less the champion's."""

    challenger: str
    champion: str
    measure: str
    """As it was typed, such as "error" or "recall(Yes)"."""
    measure_name: str
    """In words, with its class."""
    is_percentage: bool
    side: Literal["upper", "lower"]
    """Each bound is a lower one where more of the measure is better."""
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
    """The overall bound meets its limit, and so does that of each slice."""
    overall: Difference
    by: tuple[str, ...] = ()
    slices: tuple[Difference, ...] = ()
    """The worst comes first."""
    notices: tuple[str, ...] = ()
    promoted: bool = False
    report: str | None = None
    """The path of the page, once it is written."""

    def amount(self, value: float, sign: str = "") -> str:
        """Return a value of the measure as text, in its own unit. With "+", it has its sign."""
        return f"{value:{sign}.2%}" if self.is_percentage else f"{value:{sign}.4g}"

    def bound_text(self, bound: float) -> str:
        """Return a bound on a difference as text, rounded to the safe side."""
        safe = round_up(bound, 4) if self.side == "upper" else 0 - round_up(-bound, 4)
        return f"{safe:+.2%}" if self.is_percentage else f"{safe:+.4f}"

    @property
    def side_text(self) -> str:
        """The words that come before a bound."""
        return "at most" if self.side == "upper" else "at least"

    @property
    def failed(self) -> list[Difference]:
        """The slices that fail the gate, the worst first."""
        return [own for own in self.slices if not own.is_met]

    @property
    def in_brief(self) -> list[str]:
        """The verdict, then the claims that it rests on."""
        ours, theirs = map(self.amount, (self.challenger_estimate, self.champion_estimate))
        claim = (
            f"On {self.overall.size}, its {self.measure_name} is {ours} against {theirs}. With "
            f"{confidence_percent(self.confidence)} confidence"
            f"{', at every look' if self.growing else ''}, the difference is {self.side_text} "
            f"{self.bound_text(self.bound)}."
        )
        if not self.slices:
            return [self._verdict(), claim]
        risk = (
            "The gate needs every bound to meet its limit, so each has the whole confidence. "
            "The bounds hold one at a time, and not all together."
        )
        return [self._verdict_with_slices(), claim, self._worst_slice(), risk]

    def _verdict(self) -> str:
        is_ahead = self.bound < 0 if self.side == "upper" else self.bound > 0
        within = self.margin and not is_ahead
        aim = f"within {self.amount(self.margin)} of" if within else "better than"
        return (
            f"The challenger {'is' if self.better else 'was not shown to be'} {aim} the champion."
        )

    def _verdict_with_slices(self) -> str:
        over = f" by over {self.amount(self.margin)}" if self.margin else ""
        if self.better:
            return f"The challenger is better than the champion, and in no slice worse{over}."
        some = f"{len(self.failed):,} of {counted(len(self.slices), 'slice')}"
        doubt = f"may be worse{over} in {some}"
        if self.overall.is_met:
            return f"The challenger fails the gate: it is better overall, but {doubt}."
        also = f", and {doubt}" if self.failed else ""
        return f"The challenger fails the gate: it was not shown to be better overall{also}."

    def _worst_slice(self) -> str:
        worst = self.slices[0]
        if worst.difference is None or worst.bound is None:
            return (
                f"Where {worst.name}, no labelled row counts towards the {self.measure_name}, so "
                "nothing can be shown. Give rows of that slice, or use wider slices."
            )
        found = (
            f"Where {worst.name}, the difference is {self.amount(worst.difference, '+')} on "
            f"{worst.size}, and {self.side_text} {self.bound_text(worst.bound)}, against a limit "
            f"of {self.amount(worst.limit, '+' if worst.limit else '')}."
        )
        if worst.is_met:
            return f"{found} No slice is closer to its limit."
        if worst.outcome == "looks-worse":
            return f"{found} The challenger looks worse there than the limit allows."
        return (
            f"{found} The estimate is within the limit, but the rows are too few to show it. "
            "Give more rows, or use wider slices."
        )
