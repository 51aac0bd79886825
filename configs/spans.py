"""How a plan writes a length of time, `30d`, or a moment, `2024-01-31`."""

import datetime
import math
import re
from contextlib import suppress
from typing import Annotated, Any

from pydantic import BeforeValidator, ValidationInfo

from .errors import InputError, shown

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_DURATION = re.compile(r"([1-9]\d{0,7}) ?([smhdw])")
_TAKES_A_DATE = ("window", "until")


def seconds_in(text: object) -> int | None:
    """None unless it is a duration."""
    parts = _DURATION.fullmatch(str(text))
    return int(parts[1]) * _SECONDS[parts[2]] if parts else None


def moment_of(text: object) -> float | None:
    """Seconds since 1970, by UTC unless it has a zone. None unless it is a date."""
    with suppress(ValueError, OverflowError):
        if isinstance(text, str):
            moment = datetime.datetime.fromisoformat(text)
            return moment.replace(tzinfo=moment.tzinfo or datetime.UTC).timestamp()
    return None


def moment_text(seconds: float) -> str:
    """In UTC, as `moment_of` reads it."""
    moment = datetime.datetime(1970, 1, 1) + datetime.timedelta(seconds=seconds)
    return moment.isoformat(" ").removesuffix(" 00:00:00")


def _span(value: Any, field: ValidationInfo) -> Any:
    key = field.field_name
    if value is None or seconds_in(value):
        return value
    with suppress(TypeError, ValueError, OverflowError):
        if math.isfinite(number := float(value)) and (number > 0 or key in ("gap", "until")):
            return max(number, 0.0) if key == "gap" else number
    if key in _TAKES_A_DATE and moment_of(str(value)) is not None:
        return str(value)
    forms = ["a share such as 0.2"] * (key == "window") + ["a date"] * (key in _TAKES_A_DATE)
    raise InputError(
        f"{key} is {', '.join([*forms, 'a duration such as 12h, 30d or 2w'])}, or a number in "
        f"the time column's own unit, not {shown(value)}."
    )


Span = Annotated[str | float | None, BeforeValidator(_span)]
