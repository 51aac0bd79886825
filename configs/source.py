"""How a plan names its rows: by a path, or by a database's address and a query.

A password is taken out of an address as the plan is made, and waits here, in this process alone.
So nothing that stores, logs or prints a plan can give it away.
"""

import re
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import BeforeValidator, ValidationInfo

from .errors import InputError

MLFLOW_ADDRESSES = ("models:/", "runs:/")
_ADDRESS = re.compile(r"[a-z][\w+]+:/", re.IGNORECASE)
_SECRET = re.compile("pass|pwd|secret|token|key|odbc_connect", re.IGNORECASE)
_whole_addresses: dict[str, str] = {}


class Query(NamedTuple):
    address: str
    """With no password."""
    text: str | None

    @property
    def whole_address(self) -> str:
        """For the driver, and for nothing else."""
        return _whole_addresses.get(self.address, self.address)

    def __str__(self) -> str:
        return self.address


Source = str | Path | Query


def is_address(text: object) -> bool:
    """Whether it starts like a URL, and so is no path."""
    return bool(_ADDRESS.match(str(text)))


def source_of(place: str | Path, query: str | None) -> Source:
    """The query goes with an address only."""
    return Query(without_password(place), query) if is_address(place) else place


def source_name(place: str) -> str:
    """What a certificate calls the rows: a file's or a database's own name."""
    return Path(place.partition("?")[0] if is_address(place) else place).name or place


def require_query_is_used(query: str | None, *places: object) -> None:
    """Raise InputError for a query with no database to put it to."""
    if query is not None and not any(map(is_address, places)):
        raise InputError("--query is for a database's address. For a file, leave it out.")


def without_password(place: Any) -> Any:
    """Anything but an address is left as it is."""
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
            "or sqlite:///FILE, with any @ or / in the password as %40 or %2F."
        ) from None
    secrets = [key for key in url.query if _SECRET.search(key)]
    if url.password is None and not secrets:
        return place
    shown = url.difference_update_query(secrets).render_as_string(hide_password=True)
    _whole_addresses[shown] = place
    return shown


def path_or_address(place: Any) -> Any:
    """A Path, unless it is an address."""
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
