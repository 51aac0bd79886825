"""Other libraries' tables as pandas's, and back."""

from importlib import import_module
from typing import Any

import pandas as pd
import pyarrow as pa

from .schema import Container


def container_of(rows: Any) -> Container:
    """The kind of object that holds this table."""
    if isinstance(rows, pa.Table | pa.RecordBatch):
        return "arrow"
    if hasattr(rows, "columns"):
        return "polars" if type(rows).__module__.startswith("polars.") else "frame"
    return "array"


def as_pandas(rows: Any) -> Any:
    """A polars or Arrow table or column as pandas's. Anything else is left as it is."""
    if type(rows).__module__.startswith("polars.") and hasattr(rows, "to_arrow"):
        if not hasattr(rows, "columns"):
            return as_pandas(rows.to_frame()).iloc[:, 0]
        rows = rows.to_arrow()
    if isinstance(rows, pa.Array | pa.ChunkedArray):
        return _series(rows)
    if isinstance(rows, pa.Table | pa.RecordBatch):
        return pd.concat(map(_series, rows.columns), axis="columns", keys=rows.column_names)
    return rows


def in_container(frame: pd.DataFrame, container: Container) -> Any:
    """The way back, for a user's own learner."""
    if container == "column":
        return frame.iloc[:, 0]
    if container == "array":
        return frame.to_numpy()
    if container == "frame":
        return frame
    table = pa.Table.from_pandas(frame, preserve_index=False)
    if container == "arrow":
        return table
    polars = import_module("polars")
    ordered = (own for _, own in frame.select_dtypes("category").items() if own.cat.ordered)
    enums = {own.name: polars.Enum(own.cat.categories.tolist()) for own in ordered}
    return polars.from_arrow(table).cast(enums)


def _series(column: Any) -> pd.Series:
    """Arrow lets whole numbers and truths have gaps, so they must not turn into floats."""
    if pa.types.is_nested(column.type):
        return pd.Series(column.to_pylist(), dtype=object)
    is_exact = pa.types.is_integer(column.type) or pa.types.is_boolean(column.type)
    if is_exact and column.null_count:
        return column.to_pandas(types_mapper=pd.ArrowDtype)
    return column.to_pandas()
