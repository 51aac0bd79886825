"""Formats that name every value themselves: Parquet, Arrow and JSON."""

import json
import re
from collections.abc import Iterator
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from ...configs.errors import InputError
from ..table.cells import Cells, check_size, unique_names
from ..table.spellings import text_of
from .grid import frame_of


def read_columnar(data: bytes) -> Cells:
    """A Parquet or an Arrow (Feather) file, with its own types."""
    name = "Parquet" if data.startswith(b"PAR1") else "Arrow"
    try:
        if name == "Parquet":
            file = pyarrow.parquet.ParquetFile(pa.BufferReader(data))
            check_size(file.metadata.num_rows, len(file.schema_arrow))
            table = file.read()
        else:
            table = pa.ipc.open_file(pa.BufferReader(data)).read_all()
            check_size(*table.shape)
    except (pa.ArrowException, OSError) as error:
        raise InputError(
            f"The {name} file is cut short or damaged ({error}). Copy it again."
        ) from None
    columns = {
        name: _series(column)
        for name, column in zip(unique_names(table.column_names), table.columns, strict=True)
        if not name.startswith("__index_level_")  # The row labels of the frame that was saved.
    }
    return Cells(pd.DataFrame(columns, copy=False), name)


def _series(column: pa.ChunkedArray) -> pd.Series:
    if pa.types.is_dictionary(column.type):
        # How a column is stored must not change how it is read.
        column = column.cast(column.type.value_type)
    return column.to_pandas(integer_object_nulls=True)


def is_json(text: str) -> bool:
    return bool(re.match(r'(?:\s*+(?:#|//|```).*+)*+\s*(?:\[\s*)?\{\s*["}]', text))


def read_json(text: str, decimal: str) -> Cells:
    """An object on each line, or one array of objects. Numbers stay as they were written."""
    decoder = json.JSONDecoder(
        parse_int=str, parse_float=lambda number: number.replace(".", decimal)
    )
    is_array = text.lstrip().startswith("[")
    check_size(0 if is_array else text.count("\n"), 1)
    records = _decode(decoder, text, 1) if is_array else list(_decode_lines(decoder, text))
    for number, record in enumerate(records, start=1):
        if not isinstance(record, dict):
            raise InputError(f"Row {number:,} is not a JSON object with named values.")
    if len(records) == 1 and not is_array:
        _refuse_frame_by_columns(records[0])
    rows = [dict(_flattened(record)) for record in records]
    names = list(dict.fromkeys(name for row in rows for name in row))
    check_size(len(rows), len(names))
    columns = [pa.array([row.get(name, "") for row in rows], pa.large_string()) for name in names]
    return Cells(frame_of(names, columns), "JSON" if is_array else "JSON Lines", decimal=decimal)


def _decode_lines(decoder: json.JSONDecoder, text: str) -> Iterator[Any]:
    for number, line in enumerate(text.split("\n"), start=1):
        if line.strip() and not line.lstrip().startswith(("#", "//", "```")):
            yield _decode(decoder, line, number)


def _decode(decoder: json.JSONDecoder, text: str, first_line: int) -> Any:
    try:
        return decoder.decode(text)
    except json.JSONDecodeError as error:
        raise InputError(
            f"Line {first_line + error.lineno - 1:,} is not valid JSON ({error.msg}). Each row "
            "must be a whole object on one line, or an object in one array."
        ) from None


def _flattened(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        elif isinstance(value, list):
            yield from _flattened(
                {str(at): item for at, item in enumerate(value)}, f"{prefix}{key}."
            )
        else:
            yield _encodable(prefix + key), _encodable(text_of(value))


def _encodable(text: str) -> str:
    """JSON can hold half an emoji, where a text was cut short, and Arrow cannot."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def _refuse_frame_by_columns(document: dict[str, Any]) -> None:
    if len(document) > 1 and all(isinstance(value, dict | list) for value in document.values()):
        raise InputError(
            "The file is one JSON object, and not an object for each row. "
            'From pandas, save it with to_json(orient="records", lines=True).'
        )
