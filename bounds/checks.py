"""Check the arguments of the public bounds.

Each check returns its value in the type that the mathematics expects, or raises a ValueError that
names the argument, its rule and its value.
"""

import math
from collections.abc import Collection
from difflib import get_close_matches
from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]

# The allowance for numerical error grows with the size, and has been checked up to here.
MAX_SIZE = 10**10


def brief(value: object) -> str:
    """Return `repr(value)`, but a power of ten for an integer too large for Python to print."""
    if isinstance(value, int) and value.bit_length() > 64:
        return f"{'-' if value < 0 else ''}10**{math.log10(abs(value)):.2f}"
    return repr(value)


def refusal(name: str, rule: str, value: object) -> ValueError:
    """Return the ValueError that says that the argument `name` must be `rule`."""
    shown = value.item() if isinstance(value, np.generic) else value
    return ValueError(f"{name} must be {rule}, got {brief(shown)}")


def whole(name: str, value: float, *, least: int, most: int | None = None) -> int:
    """Return the value as an int. Raises ValueError unless it is whole and within the limits."""
    is_whole = isinstance(value, Integral) or (isinstance(value, float) and value.is_integer())
    if isinstance(value, bool) or not is_whole:
        raise refusal(name, "a whole number", value)
    if int(value) < least:
        raise refusal(name, f"at least {brief(least)}", value)
    if most is not None and int(value) > most:
        raise refusal(name, f"at most {brief(most)}", value)
    return int(value)


def between(name: str, value: float, least: float, most: float) -> float:
    """Return the value as a float. Raises ValueError unless least ≤ value ≤ most."""
    if not (_is_number(value) and least <= value <= most):
        raise refusal(name, f"a number from {least} to {most}", value)
    return float(value)


def size(value: int, name: str = "size") -> int:
    """Return a number of rows. Raises ValueError unless it is whole, and from 0 to MAX_SIZE."""
    return whole(name, value, least=0, most=MAX_SIZE)


def hypotheses(value: int, selected: int) -> int:
    """Return the number of members tried. Raises ValueError if it is less than `selected`."""
    value = whole("hypotheses", value, least=1)
    if value < selected:
        raise refusal("hypotheses", f"at least the number selected, {brief(selected)}", value)
    return value


def delta(value: float) -> float:
    """Return a probability of failure. Raises ValueError unless 0 < value < 1."""
    if not (_is_number(value) and 0 < value < 1):
        raise refusal("delta", "strictly between 0 and 1", value)
    return float(value)


def fraction(value: float) -> float:
    """Return a share of the members. Raises ValueError unless 0 < value ≤ 1."""
    if not (_is_number(value) and 0 < value <= 1):
        raise refusal("fraction", "above 0 and at most 1", value)
    return float(value)


def side(value: str) -> str:
    """Return the side of a bound. Raises ValueError unless it is "upper" or "lower"."""
    return choice("side", value, ("upper", "lower"))


def choice(name: str, value: str, choices: Collection[str]) -> str:
    """Return the value. Raises ValueError, suggesting the nearest choice, if it is not one."""
    if isinstance(value, str) and value in choices:
        return value
    message = str(refusal(name, f"one of {', '.join(choices)}", value))
    if nearest := get_close_matches(str(value).lower(), choices, n=1, cutoff=0.5):
        message += f". Did you mean {nearest[0]!r}?"
    raise ValueError(message)


def per_member(name: str, values: ArrayLike, *, members: int | None = None) -> Floats:
    """Return an array with a number for each selected member.

    Raises ValueError unless all are finite and at least 0, and there are `members` of them if that
    is given.
    """
    try:
        array = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError, OverflowError):
        raise refusal(name, "a list of numbers", values) from None
    if array.ndim != 1 or array.size == 0:
        raise refusal(name, "a flat list with a number for each selected member", values)
    if members is not None and array.size != members:
        raise refusal(f"len({name})", f"len(errors), which is {members}", array.size)
    each(name, array, np.isfinite(array) & (array >= 0), "finite and at least 0")
    return array


def each(name: str, values: Floats, holds: NDArray[np.bool_], rule: str) -> None:
    """Raise ValueError for the first of the values at which `holds` is false."""
    if not holds.all():
        index = int(np.argmin(holds))
        value = float(values[index])
        raise refusal(f"{name}[{index}]", rule, int(value) if value.is_integer() else value)


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)
