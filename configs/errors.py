"""The failures that we explain with no traceback, and the phrases that their messages share."""

import difflib
import reprlib
from collections.abc import Iterable


class GibbscertError(Exception):
    """A run could not finish. The message names the cause and the cure."""


class InputError(GibbscertError, ValueError):
    """The data, the plan or the bundle cannot be used as given."""


class ServerLost(GibbscertError):
    """Prefect's server refused a running command, or went away."""


class StoreFailed(GibbscertError):
    """A call to MLflow failed, and may work if it is made again."""


def shown(value: object) -> str:
    """Return a value for a message, cut short if it is long or deep."""
    try:
        return reprlib.repr(value)
    except ValueError:  # Python prints no integer of thousands of digits
        return "a huge number"


def unknown(kind: str, name: str, valid: Iterable[str]) -> InputError:
    """Return the error for a misspelt name, which offers the nearest valid one."""
    names = list(valid)
    by_folded = {candidate.casefold(): candidate for candidate in names}
    nearest = difflib.get_close_matches(name.casefold(), by_folded, n=1, cutoff=0.5)
    if "," in name and all(part.strip() in names for part in name.split(",")):
        return InputError(f"Unknown {kind} {name!r}. To give several, repeat the flag.")
    if nearest:
        return InputError(f"Unknown {kind} {name!r}. Did you mean {by_folded[nearest[0]]!r}?")
    listed = ", ".join(map(repr, names[:20])) + (", …" if len(names) > 20 else "")
    return InputError(f"Unknown {kind} {name!r}. Choose from: {listed}.")


def listed(names: Iterable[str], most: int = 8) -> str:
    """Return the first few names, quoted for a message."""
    quoted = [repr(name) for name in names]
    rest = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def counted(count: int, noun: str) -> str:
    """Return a count with its noun.

    >>> counted(1, "row"), counted(2000, "row")
    ('1 row', '2,000 rows')
    """
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
