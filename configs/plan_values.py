"""The kinds of value that plans share, such as a share or a length of time, each with its check."""

import datetime
import math
import re
from contextlib import suppress
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo

from .errors import InputError, shown
from .limits import LEAST_SHARE, MAX_ATTEMPTS, MAX_SPLITS

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_DURATION = re.compile(r"([1-9]\d{0,7}) ?([smhdw])")
_MONTHS = re.compile(r"([1-9]\d{0,2}) ?mo")
_TAKES_A_DATE = ("window", "until")


def seconds_in(text: object) -> int | None:
    """Return the seconds in a duration, or None if the text is not one.

    >>> seconds_in("2h"), seconds_in("soon")
    (7200, None)
    """
    parts = _DURATION.fullmatch(str(text))
    return int(parts[1]) * _SECONDS[parts[2]] if parts else None


def risk_of(confidence: float, attempts: int) -> float:
    """Return the chance of a false claim that each of so many attempts may take."""
    return round(1 - confidence, 15) / attempts


def duration_text(seconds: float) -> str:
    """Return a duration in the largest unit of which it is a whole number.

    >>> duration_text(1800)
    '30m'
    """
    unit = next((unit for unit in reversed(_SECONDS) if seconds % _SECONDS[unit] == 0), "s")
    return f"{seconds / _SECONDS[unit]:.15g}{unit}"


def months_in(text: object) -> int | None:
    """Return the calendar months in a text such as 3mo, or None if it is not one."""
    parts = _MONTHS.fullmatch(str(text))
    return int(parts[1]) if parts else None


def moment_of(text: object) -> float | None:
    """Return a date as seconds since 1970, or None if the text is not one.

    It is taken as UTC unless it has a zone.
    """
    with suppress(ValueError, OverflowError):
        if isinstance(text, str):
            moment = datetime.datetime.fromisoformat(text)
            return moment.replace(tzinfo=moment.tzinfo or datetime.UTC).timestamp()
    return None


def moment_text(seconds: float) -> str:
    """Return the moment as text in UTC, which `moment_of` reads back."""
    moment = datetime.datetime(1970, 1, 1) + datetime.timedelta(seconds=seconds)
    return moment.isoformat(" ").removesuffix(" 00:00:00")


def _span(value: Any, field: ValidationInfo) -> Any:
    key = field.field_name
    if value is None or seconds_in(value) or (key == "period" and months_in(value)):
        return value
    with suppress(TypeError, ValueError, OverflowError):
        if math.isfinite(number := float(value)) and (number > 0 or key in ("gap", "until")):
            return max(number, 0.0) if key == "gap" else number
    if key in _TAKES_A_DATE and moment_of(str(value)) is not None:
        return str(value)
    forms = ["a duration such as 12h, 30d or 2w"]
    if key in _TAKES_A_DATE:
        forms.insert(0, "a date")
    if key == "period":
        forms.append("months such as 1mo")
    if key == "window":
        forms.insert(0, "a share such as 0.2")
    raise InputError(
        f"{key} is {', '.join(forms)}, or a number in "
        f"the time column's own unit, not {shown(value)}."
    )


Span = Annotated[str | float | None, BeforeValidator(_span)]


def _selection(value: Any) -> Any:
    if value == "best-learner":
        return value
    try:
        if LEAST_SHARE <= float(value) <= 1:
            return float(value)
    except (TypeError, ValueError, OverflowError):
        pass
    raise InputError(
        f"select is 'best-learner' or a fraction up to 1, such as 0.25, not {shown(value)}."
    )


def _cutoff(value: Any, field: ValidationInfo) -> Any:
    with suppress(TypeError, ValueError, OverflowError):
        if value in (None, "auto") or 0 <= (value := float(value)) <= 1:
            return value
    raise InputError(f"{field.field_name} is a score from 0 to 1, or auto, not {shown(value)}.")


def registry_name(target: str) -> tuple[str, str]:
    """Split NAME or NAME@ALIAS into a name and an alias.

    Raises InputError if MLflow would refuse it.
    """
    parts = re.fullmatch(r"([\w. -]+)(?:@(?!latest$|v\d+$)([\w-]+))?", target, re.IGNORECASE)
    if parts is None:
        raise InputError(
            f"Cannot use {target!r} in MLflow's registry. Write NAME or NAME@ALIAS with letters, "
            "digits and dashes; MLflow keeps the aliases 'latest' and 'v1' for itself."
        )
    return parts[1], parts[2] or "certified"


def _leaves_some_risk(confidence: float) -> float:
    if round(1 - confidence, 15) == 0:
        raise InputError(f"A confidence of {confidence} leaves no risk. Lower it, such as to 0.99.")
    return confidence


def _not_vanishing(share: float, field: ValidationInfo) -> float:
    if share < LEAST_SHARE:
        raise InputError(f"{field.field_name}: {share} is next to nothing. Give a share like 0.2.")
    return share


Share = Annotated[float, Field(gt=0, lt=1), AfterValidator(_not_vanishing)]
ShareUpToAll = Annotated[float, Field(gt=0, le=1), AfterValidator(_not_vanishing)]
Cutoff = Annotated[Literal["auto"] | float | None, BeforeValidator(_cutoff)]
Confidence = Annotated[float, Field(ge=0.5, lt=1), AfterValidator(_leaves_some_risk)]
Attempts = Annotated[int, Field(ge=1, le=MAX_ATTEMPTS)]
Margin = Annotated[float, Field(ge=0)]
Alias = Annotated[str | None, AfterValidator(lambda name: name and "@".join(registry_name(name)))]
SplitCount = Annotated[int, Field(ge=1, le=MAX_SPLITS)]
Selection = Annotated[Literal["best-learner"] | float, BeforeValidator(_selection)]


def spellings_from(written: Any) -> dict[str, str] | None:
    """Return the class of each answer that a text or a mapping names.

    >>> spellings_from("1=Yes,0=No")
    {'0': 'No', '1': 'Yes'}
    """
    if written is None:
        return None
    if isinstance(written, dict):
        pairs = [
            (str(answer), "" if name is None else str(name)) for answer, name in written.items()
        ]
    else:
        # A comma separates two pairs only if an equals sign follows it.
        items = re.split(r",(?=[^=,]*=)", str(written))
        pairs = [tuple(part.strip() for part in item.split("=")) for item in items]
    if any(len(pair) != 2 or not pair[0] for pair in pairs) or len(
        {pair[0] for pair in pairs}
    ) < len(pairs):
        raise InputError(
            f"Cannot read the map {shown(written)}. Name each answer once, with its class as the "
            "labels spell it: --map 1=Yes,0=No."
        )
    return {pair[0]: pair[1] for pair in sorted(pairs)}
