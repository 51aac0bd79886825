"""Formats that name every value themselves: Parquet, Arrow and JSON."""

import json
import re
from collections.abc import Iterator
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from ....configs.errors import InputError
from ..cells import Cells, check_size, unique_names
from ..schema import Schema
from ..spellings import text_of
from .grid import frame_of
from .request import Request

JSON_START = re.compile(r'(?:\s*+(?:#|//|```).*+)*+\s*(?:\[\s*)?\{\s*["}]|\s*\[\s*\]\s*\Z')


def read_columnar(data: bytes, request: Request) -> Cells:
    """A Parquet file, or an Arrow file or stream, with its own types."""
    request.settled["decimal"] = request.options.decimal or "."
    format = "Parquet" if data.startswith(b"PAR1") else "Arrow"
    try:
        if format == "Parquet":
            file = pyarrow.parquet.ParquetFile(pa.BufferReader(data))
            check_size(file.metadata.num_rows, len(file.schema_arrow))
            table = file.read()
        else:
            table = (pa.ipc.open_file if data[:1] == b"A" else pa.ipc.open_stream)(data).read_all()
    except (pa.ArrowException, OSError) as error:
        cause = f"The {format} file is cut short or damaged ({error})"
        raise InputError(f"{cause}. Copy it again.") from None
    table = _without_structs(table, request.expected)
    check_size(*table.shape)
    columns = {}
    for name, column in zip(unique_names(table.column_names), table.columns, strict=True):
        if pa.types.is_dictionary(column.type):  # How it is stored must not change how it is read.
            column = column.cast(column.type.value_type)
        if not name.startswith("__index_level_"):  # The row labels of the frame that was saved.
            columns[name] = column.to_pandas(integer_object_nulls=True)
    return Cells(pd.DataFrame(columns, copy=False), format, is_typed=True)


def _without_structs(table: pa.Table, expected: Schema | None) -> pa.Table:
    """Their fields become columns, as in JSON, unless a model was trained on the whole struct."""
    whole = expected.features if expected else ()
    while nested := [
        at
        for at, one in enumerate(table.schema)
        if pa.types.is_struct(one.type) and one.name not in whole
    ]:
        fields = table.select(nested[:1]).flatten()
        table = table.remove_column(nested[0])
        for place, (name, column) in enumerate(
            zip(fields.column_names, fields.columns, strict=True)
        ):
            table = table.add_column(nested[0] + place, name, column)
    return table


def read_json(text: str, request: Request) -> Cells:
    """An object on each line, or one array of objects. Numbers stay as they were written."""
    mark = request.settled["decimal"] = request.options.decimal or "."
    decoder = json.JSONDecoder(parse_int=str, parse_float=lambda number: number.replace(".", mark))
    is_array = text.lstrip().startswith("[")
    check_size(0 if is_array else text.count("\n"), 1)
    records = []
    for above, part in enumerate([text] if is_array else text.split("\n")):
        try:
            if part.strip() and not part.lstrip().startswith(("#", "//", "```")):
                records += decoder.decode(part) if is_array else [decoder.decode(part)]
        except json.JSONDecodeError as error:
            cause = f"Line {above + error.lineno:,} is not valid JSON ({error.msg})"
            raise InputError(f"{cause}. Write an object on each line, or one array.") from None
    lone = records[0].values() if len(records) == 1 and not is_array else []
    by_columns = len(lone) > 1 and all(isinstance(value, dict | list) for value in lone)
    if by_columns or not all(isinstance(record, dict) for record in records):
        raise InputError('The JSON is not an object for each row. In pandas, use orient="records".')
    rows = [dict(_flattened(record)) for record in records]
    names = list(dict.fromkeys(name for row in rows for name in row))
    check_size(len(rows), len(names))
    columns = [pa.array([row.get(name, "") for row in rows], pa.large_string()) for name in names]
    return Cells(frame_of(names, columns), "JSON" if is_array else "JSON Lines")


def _flattened(nest: dict[str, Any] | list[Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in nest.items() if isinstance(nest, dict) else enumerate(nest):
        if isinstance(value, dict | list):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield _encodable(f"{prefix}{key}"), _encodable(text_of(value))


def _encodable(text: str) -> str:
    """JSON can hold half an emoji, where a text was cut short, and Arrow cannot."""
    return text if text.isascii() else text.encode(errors="replace").decode()
