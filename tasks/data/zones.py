"""Read the zone at the end of a time stamp: an offset, an abbreviation or an IANA name."""

import datetime
import re
from zoneinfo import ZoneInfo

_HOURS_AHEAD = {
    **{"": 0, "Z": 0, "UT": 0, "UTC": 0, "GMT": 0},
    **{"WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "MSK": 3},
    **{"EST": -5, "EDT": -4, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7},
    **{"AKST": -9, "AKDT": -8, "HST": -10, "BRT": -3, "WAT": 1, "CAT": 2, "SAST": 2, "EAT": 3},
    **{"PKT": 5, "HKT": 8, "SGT": 8, "JST": 9, "KST": 9, "NZST": 12, "NZDT": 13},
    **{"AWST": 8, "ACST": 9.5, "ACDT": 10.5, "AEST": 10, "AEDT": 11},
}
"""Those with several common meanings, such as CST, IST and BST, are left out on purpose."""
# A name after an offset, as in +0100 (CET) or +01:00[Europe/Paris], adds nothing to it.
_OFFSET = re.compile(
    r"(?:UTC|GMT)? ?([+-])([01]?\d)(?::?([0-5]\d))?(?: ?\(.*\)|\[.*\]| [A-Z]{3,5})?"
)


def zone_of(text: str) -> datetime.tzinfo | None:
    """Return the zone that a text names, or None if it names none, or several. "" is UTC.

    >>> str(zone_of("GMT+0530")), str(zone_of("Asia/Kolkata")), zone_of("IST")
    ('UTC+05:30', 'Asia/Kolkata', None)
    """
    if parts := _OFFSET.fullmatch(text.upper()):
        ahead = datetime.timedelta(hours=int(parts[2]), minutes=int(parts[3] or 0))
        return datetime.timezone(-ahead if parts[1] == "-" else ahead)
    name = text.strip("[]()")
    if (hours := _HOURS_AHEAD.get(name.upper())) is not None:
        return datetime.timezone(datetime.timedelta(hours=hours))
    if not re.fullmatch(r"[A-Za-z]+(/[\w+-]+){1,2}", name):
        return None
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        return None
