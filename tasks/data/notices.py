"""Notices that quote a file's cells. `inspect` shows them whole, and a bundle stores less."""

from collections.abc import Iterable


class _Quoting(str):
    private: tuple[str, ...] = ()


def quoting(notice: str, private: Iterable[str]) -> str:
    """The notice, marked with those of the values quoted in it that must not be stored."""
    marked = _Quoting(notice)
    marked.private = tuple(private)
    return marked


def prefixed(prefix: str, notice: str) -> str:
    """The notice after a prefix, and still marked."""
    return quoting(prefix + notice, _private_values(notice))


def storable(notice: str) -> str:
    """The notice as a certificate may hold it."""
    stored = str(notice)
    for value in _private_values(notice):
        stored = stored.replace(repr(value), "[hidden]")
    return stored if stored == notice else f"{stored} (`gibbscert inspect` shows what is hidden.)"


def _private_values(notice: str) -> tuple[str, ...]:
    return notice.private if isinstance(notice, _Quoting) else ()
