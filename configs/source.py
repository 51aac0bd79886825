"""How a plan names its rows: by a path, or by a database's address and a query.

An address is cut down to the parts that are known to be safe as the plan is made. The whole of it
waits here, in this process alone, so nothing that stores, logs or prints a plan can give it away.
"""

import hmac
import re
import secrets
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from pydantic import BeforeValidator, ValidationInfo

from .environment import SAFE_OPTIONS, never_show
from .errors import InputError

if TYPE_CHECKING:
    from sqlalchemy import URL

MLFLOW_ADDRESSES = ("models:/", "runs:/")
_ADDRESS = re.compile(r"[a-z][\w+]+:/|(jdbc|odbc):|(.*[;\s])?(password|pwd)\s*=", re.IGNORECASE)
"""A URL, or a driver's own connection string, which must not be quoted as if it were a path."""
_PLAIN = re.compile(r"[\w .,:/\\@$+-]*")
"""Text with no room for a further setting, such as `;PWD=…`."""
_HIDDEN = "hidden"
"""The option that stands for all that was taken out of an address, besides a password."""
_PROCESS_KEY = secrets.token_bytes(32)
_whole_addresses: dict[str, str] = {}


class Query(NamedTuple):
    """A database's address and the query to put to it."""

    address: str
    """With no secret."""
    text: str | None

    @property
    def whole_address(self) -> str:
        """The address with its secrets. Give it to the driver, and to nothing else."""
        if self.address in _whole_addresses:
            return _whole_addresses[self.address]
        if re.search(f"[?&]{_HIDDEN}=", self.address):  # without them it may be another database
            raise InputError(
                "Some of this address's options may be secret, so they stayed in the process that "
                "made the plan. Send the path of the plan's YAML file instead of the plan."
            )
        return self.address

    def __str__(self) -> str:
        return self.address


Source = str | Path | Query


def is_address(text: object) -> bool:
    """Return whether the text names a server or a database, and so is no path."""
    return bool(_ADDRESS.match(str(text)))


def source_of(place: str | Path, query: str | None) -> Source:
    """Return a database's address together with the query, or a path as it is."""
    return Query(without_password(place), query) if is_address(place) else place


def source_name(place: str) -> str:
    """Return what a certificate calls the rows: a file's or a database's own name."""
    return Path(place.partition("?")[0] if is_address(place) else place).name or place


def require_query_is_used(query: str | None, *places: object) -> None:
    """Raise InputError for a query with no database to put it to."""
    if query is not None and not any(map(is_address, places)):
        raise InputError("--query is for a database's address. For a file, leave it out.")


def without_password(place: Any) -> Any:
    """Return an address with only its safe parts. Anything else is left as it is."""
    if not is_address(place) or place in _whole_addresses:
        return place
    from sqlalchemy import make_url
    from sqlalchemy.exc import ArgumentError

    try:
        url = make_url(place)
        if "@" in f"{url.host}{url.database}" and url.host:
            raise ValueError
    except (ArgumentError, ValueError):
        raise InputError(
            "Cannot read the database's address. Write it as postgresql://USER:PASSWORD@HOST/NAME "
            "or sqlite:///FILE, with any @ or / in the password as %40 or %2F. A JDBC or ODBC "
            "connection string must be rewritten in that form."
        ) from None
    safe = _safe_parts(url)
    if url.password is None and safe == url:
        return place
    if safe != url.difference_update_query(["password"]):
        # The tag tells two databases apart. It is keyed, so that nobody can test guesses on it.
        tag = hmac.new(_PROCESS_KEY, place.encode(), "sha256").hexdigest()[:12]
        safe = safe.update_query_dict({_HIDDEN: tag})
    for key in url.query.keys() - safe.query.keys():
        never_show(*url.normalized_query[key])
    shown = safe.render_as_string(hide_password=True)
    _whole_addresses[shown] = place
    return shown


def _safe_parts(url: "URL") -> "URL":
    """Return the address with only its harmless parts.

    Drivers take secrets under any name, so only what is known to hold none is kept.
    """
    options = {
        key: url.query[key]
        for key, values in url.normalized_query.items()
        if key.lower() in (*SAFE_OPTIONS, _HIDDEN) and all(map(_PLAIN.fullmatch, values))
    }
    names = {"username": url.username, "host": url.host, "database": url.database}
    if url.get_backend_name() == "sqlite":
        del names["database"]  # it is a path, which may hold any character
    masked = {part: "***" for part, name in names.items() if not _PLAIN.fullmatch(name or "")}
    return url.set(query=options, **masked)  # pyright: ignore[reportArgumentType]


def path_or_address(place: Any) -> Any:
    """Return the place as a Path, or an address without its secrets."""
    return (
        Path(place) if isinstance(place, str) and not is_address(place) else without_password(place)
    )


def _only_files(place: Any, field: ValidationInfo) -> Any:
    if is_address(place):
        raise InputError(f"{field.field_name} takes a file, and no address. Export the rows first.")
    return place


Place = Annotated[str, BeforeValidator(without_password)]
"""A file, a folder, a glob or a database's address."""
OnlyFiles = BeforeValidator(_only_files)
