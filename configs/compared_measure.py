"""Which measures two models can be compared by, and how a plan writes one, as in `recall(Yes)`."""

import re

from .errors import InputError, shown
from .measures import GAP, RATIO, Measure
from .requirement import Requirement, measure_named

_WRITTEN = re.compile(r"([A-Za-z][\w-]*) *(?:\((.+)\))?", re.DOTALL)
_ACROSS_SLICES = re.compile(rf"({GAP}|{RATIO})\b", re.IGNORECASE)


def compared_measure(text: str) -> Requirement:
    """Return the measure and its class, as a requirement whose limit means nothing.

    Raises InputError unless a difference in that measure is proved.

    >>> compared_measure("False_Alarms(Yes)")
    Requirement(measure='false-alarms', label='Yes', column=None, limit=0)
    """
    if across := _ACROSS_SLICES.match(text.strip()):
        raise InputError(
            f"No difference in a {across[1].lower()} is proved, since it is a function of several "
            "slices' rates. Compare by the rate itself, and add --by COL to test each slice."
        )
    if not (parts := _WRITTEN.fullmatch(text.strip())):
        raise InputError(
            f"Cannot read the measure {shown(text)}. Write it as in 'recall(Yes)', and give any "
            "limit with --margin and any column with --by."
        )
    found = Requirement(measure_named(parts[1]), parts[2] and parts[2].strip(), None, 0)
    if reason := _why_unproved(found.kind):
        raise InputError(f"No difference in {found.measure} is proved, since {reason}")
    return found


def _why_unproved(measure: Measure) -> str | None:
    """Return a reason and a cure, unless the measure is a mean loss over rows that both share."""
    if measure.model_decides_base:
        return (
            "each model's answers decide which rows count, so the two are not scored on the same "
            "rows. Compare by 'recall(CLASS)' or 'false-alarms(CLASS)', or weigh both by cost."
        )
    if measure.ranks:
        return (
            "it is about pairs of rows, and is no mean of the rows' losses. Compare the answers, "
            "by 'recall(CLASS)', 'false-alarms(CLASS)' or cost."
        )
    if measure.averages_classes:
        return (
            "it is a mean of several classes' rates. Compare by 'recall(CLASS)' for each class, "
            "or by a cost that weighs the rare classes more."
        )
    if measure.value(0.25) not in (0.25, 0.75):
        return "it is not linear in the rows' mean loss. Compare by error or cost."
    return None
