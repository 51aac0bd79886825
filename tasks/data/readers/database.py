"""Read the rows of an SQL query, through SQLAlchemy."""

from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

import pandas as pd

from ....configs.environment import redacted
from ....configs.errors import InputError
from ....configs.source import Query
from ...addresses import PROBE_SECONDS
from ..cells import Cells, check_size, unique_names
from .request import NoRows

if TYPE_CHECKING:
    from sqlalchemy import Connection

_BLOCK_ROWS = 10_000
_READ_ONLY = {"sqlite": "PRAGMA query_only = ON", "postgresql": "SET TRANSACTION READ ONLY"}


def read_query(query: Query) -> Cells:
    """Return the rows of a query, which is sent as written and never committed.

    Raises InputError if the database cannot be reached or the query fails, and NoRows if it gives
    no rows.
    """
    from sqlalchemy.exc import SQLAlchemyError

    if not query.text:
        raise InputError(
            "A database needs a query, as in --query 'SELECT * FROM customers'. "
            "If this is a file on the web, download it first."
        )
    with _connect(query) as connection:
        try:
            if guard := _READ_ONLY.get(connection.dialect.name):
                connection.exec_driver_sql(guard)
            as_written = connection.execution_options(no_parameters=True, stream_results=True)
            result = as_written.exec_driver_sql(query.text)
            names = unique_names(result.keys())
            rows = []
            for block in result.partitions(_BLOCK_ROWS):
                rows += block
                check_size(len(rows), len(names))
        except SQLAlchemyError as error:
            raise InputError(
                f"The query failed: {_cause(error)}. Correct --query, which must be one SELECT."
            ) from None
    if not rows:
        raise NoRows("The query gave no rows. Check its conditions, and the database's name.")
    # As nullable arrays, so that a whole number beside a NULL keeps all of its digits.
    written = pd.DataFrame(rows, columns=names, dtype=object)
    frame = pd.DataFrame({name: pd.array(column.to_numpy()) for name, column in written.items()})
    return Cells(frame, f"{connection.dialect.name} query")


def _connect(query: Query) -> "Connection":
    from sqlalchemy import NullPool, create_engine, make_url
    from sqlalchemy.exc import NoSuchModuleError, SQLAlchemyError

    url = make_url(query.whole_address)
    options: dict[str, Any] = {}
    if url.drivername in ("postgres", "postgresql", "postgresql+psycopg"):
        url = url.set(drivername="postgresql+psycopg")
        options["connect_timeout"] = PROBE_SECONDS
    file = url.database or ""
    if "uri" in url.query:  # as in sqlite:///file:shop.db?mode=ro&uri=true
        file = unquote(file.removeprefix("file:"))
    if url.get_backend_name() == "sqlite" and not Path(file).is_file():
        raise InputError(
            "There is no such file. Write sqlite:///relative.db or sqlite:////full.db."
        )
    try:
        return create_engine(url, poolclass=NullPool, connect_args=options).connect()
    except (ImportError, NoSuchModuleError) as error:
        raise InputError(
            f"There is no driver for it here ({error}). Install the one that SQLAlchemy names; "
            'for PostgreSQL, run this in the project\'s folder: pip install ".[postgres]"'
        ) from None
    except SQLAlchemyError as error:
        raise InputError(
            f"Cannot connect to the database: {_cause(error)}. Check that its server is running, "
            "and the address, user and password."
        ) from None


def _cause(error: Exception) -> str:
    return redacted(getattr(error, "orig", error)).strip().partition("\n")[0][:300].rstrip(".")
