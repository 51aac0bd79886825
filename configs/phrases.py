"""Counts and lists as messages put them."""

from collections.abc import Iterable


def listed(names: Iterable[str], most: int = 8) -> str:
    """The first few names, quoted for a message."""
    quoted = [repr(name) for name in names]
    rest = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def counted(count: int, noun: str) -> str:
    """Such as "1 row" or "2,000 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
