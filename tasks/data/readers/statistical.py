"""The files of Stata, SAS and SPSS."""

import io
import re

import pandas as pd

from ....configs.errors import InputError
from ..cells import Cells, check_size
from .request import Request

_FORMATS = {
    rb"<stata_dta>|[h-s][\x01\x02]\x01\x00": ("Stata", "read_dta"),
    rb"\x00{12}\xc2\xea\x81\x60": ("SAS", "read_sas7bdat"),
    rb"HEADER RECORD\*{7}LIB": ("SAS transport", "read_xport"),
    rb"\$FL[23]": ("SPSS", "read_sav"),
}


def read_statistical(data: bytes, request: Request) -> Cells | None:
    """None if it is none of these. A coded value is read as its label, as their users see it."""
    if not (found := [format for start, format in _FORMATS.items() if re.match(start, data)]):
        return None
    import pyreadstat

    (name, reader), encoding = found[0], request.options.encoding
    request.settled["decimal"] = request.options.decimal or "."
    read = getattr(pyreadstat, reader)
    try:
        _, about = read(io.BytesIO(data), metadataonly=True, encoding=encoding)
        check_size(about.number_rows or 0, about.number_columns)
        frame, about = read(io.BytesIO(data), encoding=encoding)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise InputError(
            f"The {name} file cannot be read ({error}). Copy it again, or pass its --encoding."
        ) from None
    check_size(*frame.shape)
    for column, labels in about.variable_value_labels.items():
        frame[column] = _labelled(frame[column], labels)
    return Cells(frame, name, is_typed=True)


def _labelled(column: pd.Series, labels: dict[object, str]) -> pd.Series:
    """Unless only some values have a label, as where 99 means "refused" in a column of ages."""
    return column.map(labels) if column.dropna().isin(list(labels)).all() else column
