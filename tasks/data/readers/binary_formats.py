"""Read the binary formats that store each column's type: Parquet, Arrow, Stata, SAS and SPSS."""

import io
import re

import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from ....configs.errors import InputError
from ..cells import Cells, check_size, unique_names
from ..schema import Schema
from .request import Request

_STATISTICAL_FORMATS = {
    rb"<stata_dta>|[h-s][\x01\x02]\x01\x00": ("Stata", "read_dta"),
    rb"\x00{12}\xc2\xea\x81\x60": ("SAS", "read_sas7bdat"),
    rb"HEADER RECORD\*{7}LIB": ("SAS transport", "read_xport"),
    rb"\$FL[23]": ("SPSS", "read_sav"),
}


def read_columnar(data: bytes, request: Request) -> Cells:
    """Return the table in a Parquet or Arrow file. Raises InputError if it is damaged."""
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
    """Give each field of a struct a column, unless a model was trained on the whole struct."""
    whole = expected.features if expected else ()
    while nested := [
        at
        for at, field in enumerate(table.schema)
        if pa.types.is_struct(field.type) and field.name not in whole
    ]:
        fields = table.select(nested[:1]).flatten()
        table = table.remove_column(nested[0])
        for place, (name, column) in enumerate(
            zip(fields.column_names, fields.columns, strict=True)
        ):
            table = table.add_column(nested[0] + place, name, column)
    return table


def read_statistical(data: bytes, request: Request) -> Cells | None:
    """Return the table in a Stata, SAS or SPSS file, or None if the bytes are none of these.

    A coded value is read as its label, as those programs show it. Raises InputError if the file is
    damaged.
    """
    if not (
        found := [format for start, format in _STATISTICAL_FORMATS.items() if re.match(start, data)]
    ):
        return None
    import pyreadstat

    name, reader = found[0]
    encoding = request.options.encoding
    request.settled["decimal"] = request.options.decimal or "."
    read = getattr(pyreadstat, reader)
    try:
        _, metadata = read(io.BytesIO(data), metadataonly=True, encoding=encoding)
        check_size(metadata.number_rows or 0, metadata.number_columns)
        frame, metadata = read(io.BytesIO(data), encoding=encoding)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise InputError(
            f"The {name} file cannot be read ({error}). Copy it again, or pass its --encoding."
        ) from None
    check_size(*frame.shape)
    for column, labels in metadata.variable_value_labels.items():
        frame[column] = _labelled(frame[column], labels)
    return Cells(frame, name, is_typed=True)


def _labelled(column: pd.Series, labels: dict[object, str]) -> pd.Series:
    """Replace codes by labels, unless only some have one, as where the age 99 is "refused"."""
    return column.map(labels) if column.dropna().isin(list(labels)).all() else column
