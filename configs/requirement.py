"""How a plan writes a requirement, such as `recall(Yes) by region>=0.75`."""

import math
import re
from dataclasses import dataclass, field, replace
from typing import Any

from .errors import InputError, listed, shown, unknown
from .measures import COMPARED, GAP, MEASURES, RATIO, SYNONYMS, Measure, measure_of

_LIMIT = r" *(<=|>=) *(\d*\.?\d+(?:e-?\d+)?) *(%?)"
_MEASURE = r"([A-Za-z][\w-]*) *(?:\((.+?)\))?"
_BY = r"(?: +by +(.+?))?"
_PLAIN = re.compile(f"(){_MEASURE}{_BY}{_LIMIT}", re.DOTALL)
_ACROSS = re.compile(rf"(?i:({GAP}|{RATIO})) *\( *{_MEASURE} *\){_BY}{_LIMIT}", re.DOTALL)


@dataclass(frozen=True)
class Requirement:
    """A limit on one measure, for one class or all, and for each value of a column or none."""

    measure: str
    label: str | None
    column: str | None
    limit: float
    across: str | None = field(default=None, repr=False)
    """The word gap or ratio, if the limit is on how the measure differs between slices."""

    @property
    def of_rows(self) -> Measure:
        """The measure that its name stands for, which may be a synonym."""
        return (
            SYNONYMS[self.measure].measure if self.measure in SYNONYMS else MEASURES[self.measure]
        )

    @property
    def is_of_negatives(self) -> bool:
        """Whether it is about the class that is not the positive one, as specificity is."""
        return self.measure in SYNONYMS and SYNONYMS[self.measure].is_of_negatives

    @property
    def kind(self) -> Measure:
        """The measure that the limit is on."""
        return measure_of(f"{self.across}({self.of_rows.name})") if self.across else self.of_rows

    @property
    def sign(self) -> str:
        """The side of the limit that the measure must be on."""
        return ">=" if self.kind.higher_is_better else "<="

    @classmethod
    def parse(cls, text: Any) -> "Requirement":
        """Return the requirement that the text states.

        Raises InputError unless it compares a measure the right way with a possible limit.

        >>> Requirement.parse("recall(Yes) by region >= 75%")
        Requirement(measure='recall', label='Yes', column='region', limit=0.75)
        """
        written = text.strip() if isinstance(text, str) else ""
        parts = _ACROSS.fullmatch(written) or _PLAIN.fullmatch(written)
        if not parts:
            raise InputError(
                f"Cannot read the requirement {shown(text)}. Write it in quotes, with <= or >=, as "
                "in 'recall(Yes)>=0.75' or 'error by region<=0.2'."
            )
        across, name, label, column, sign, number, percent = parts.groups()
        if name.lower() in (GAP, RATIO):
            raise InputError(
                "Name the measure inside the brackets and the column after them, as in "
                "'gap(recall(Yes)) by sex<=0.1' or 'ratio(flagged(Yes)) by sex>=0.8'."
            )
        limit = float(f"{float(number) / (100 if percent else 1):.15g}")
        found = cls(
            measure_named(name), label and label.strip(), column, limit, across.lower() or None
        )
        if across and found.of_rows not in COMPARED:
            names = listed([measure.name for measure in COMPARED], len(COMPARED))
            raise InputError(f"No {found.across} of {name} is proved. There is one for {names}.")
        limited = found.across or found.measure
        if across and column is None:
            example = replace(found, column="sex")
            raise InputError(f"Say across which column, as in '{example}'.")
        if sign != found.sign:
            raise InputError(f"A requirement on {limited} is written with {found.sign}.")
        if not math.isfinite(limit) or (limit > 1 and not found.kind.is_costed):
            raise InputError(f"{limited} is between 0 and 1, not {number}. Write 75% as 0.75.")
        return found

    def __str__(self) -> str:
        measure = self.measure + ("" if self.label is None else f"({self.label})")
        measure = f"{self.across}({measure})" if self.across else measure
        column = "" if self.column is None else f" by {self.column}"
        return f"{measure}{column}{self.sign}{self.limit:.15g}"


def measure_named(name: str) -> str:
    """Return the name of a measure or a synonym, from any case and with dashes or underscores.

    Raises InputError for an unknown one.
    """
    if (measure := name.lower().replace("_", "-")) in MEASURES or measure in SYNONYMS:
        return measure
    raise unknown("measure", name, [*MEASURES, *SYNONYMS, GAP, RATIO])
