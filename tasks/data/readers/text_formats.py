"""Read the text formats other than CSV: JSON, Weka's ARFF and LIBSVM.

SciPy's ARFF reader refuses strings, sparse rows and stray spaces, and scikit-learn's LIBSVM reader
turns labels into floats, so both formats are parsed here.
"""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ....configs.errors import InputError
from ..cells import Cells, check_size
from ..schema import Schema
from ..spellings import text_of
from .grid import columns_of, frame_of
from .request import Request

JSON_START = re.compile(r'(?:\s*+(?:#|//|```).*+)*+\s*(?:\[\s*)?\{\s*["}]|\s*\[\s*\]\s*\Z')

ARFF_START = re.compile(r"(?:\s*+%.*+)*+\s*@(?:relation|attribute)\s", re.IGNORECASE)
# The parts of an ARFF file.
_QUOTED = r"""(?:'(?:\\.|[^'\\\n])*'|"(?:\\.|[^"\\\n])*")"""
_ATTRIBUTE = re.compile(rf"(?im)^[ \t]*@attribute\s+({_QUOTED}|[^\s{{]+)[ \t]*(?:\{{(.*)\}})?")
_COMMENT = re.compile(rf"({_QUOTED})|(?<!\S)%.*")
_VALUE = re.compile(rf"(?:^|,)\s*((?:\d+\s+)?{_QUOTED}(?=\s*(?:,|$))|[^,]*)\s*")
_TABBED, _SPACED = (re.compile(rf"{_QUOTED}|[^,\s][^,{gap}]*") for gap in (r"\t", r"\s"))

# The parts of a LIBSVM file.
_PAIR = r"\d+:[-+]?(?:[\d.]+(?:e[-+]?\d+)?|nan|inf)"
_ROW = re.compile(rf"(?:([^\s:,;]+)(?:\s+|$))?(?:qid:\d+\s*)?((?:{_PAIR}(?:\s+|$))*+)", re.I)
_BAD_NUMBER = re.compile(r"\.\d*\.|:[-+]?\.(?!\d)|\d{30}:")  # 1.2.3, a lone point, a vast index
_BEFORE_COMMENT = re.compile(r"^[^#\n]*[^#\s]", re.MULTILINE)


def read_json(text: str, request: Request) -> Cells:
    """Return the table in JSON Lines, or in one array of objects. Numbers stay as written.

    Nested values become columns such as `size.cm`. Raises InputError for any other JSON.
    """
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
    """Replace half an emoji, which JSON can hold where a text was cut, and Arrow cannot."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def read_arff(text: str) -> Cells:
    """Return the values of a dense or sparse ARFF file as written, to be typed as CSV is.

    Raises InputError if the file has no attributes, or a row does not fit them.
    """
    head, *body = re.split(r"(?im)^[ \t]*@data.*", _COMMENT.sub(r"\1", text), maxsplit=1)
    if not body or not (attributes := _ATTRIBUTE.findall(head)):
        raise InputError("The ARFF file needs @attribute lines, then @data and at least one row.")
    width = len(attributes)
    check_size(text.count("\n"), width)
    # A sparse row leaves out zeros, and a nominal attribute's zero is its first value.
    zeros = [_VALUE.findall(nominal or "0")[0] for _, nominal in attributes]
    rows = []
    for number, written in enumerate(body[0].split("\n"), start=head.count("\n") + 1):
        if line := written.strip():
            values = (
                _sparse_arff_values(line, zeros) if line[0] == "{" else _arff_values(line, width)
            )
            if len(values) < width or any(values[width:]):
                raise InputError(f"Line {number:,} has {len(values)} values, not {width}. Fix it.")
            rows.append(list(map(_unquoted, values)))
    frame = frame_of([_unquoted(name) for name, _ in attributes], columns_of(rows, width))
    return Cells(frame, "ARFF", default_target=str(frame.columns[-1]))


def _arff_values(line: str, width: int) -> list[str]:
    """Split a row at commas. Tabs, then spaces, count only if that gives too few values."""
    for pattern in (_VALUE, _TABBED, _SPACED):
        if len(values := pattern.findall(line)) >= width:
            return values
    return _VALUE.findall(line)


def _sparse_arff_values(line: str, zeros: list[str]) -> list[str]:
    pairs = [entry.split(maxsplit=1) for entry in _VALUE.findall(line[1:-1]) if entry]
    given = dict(pair for pair in pairs if len(pair) == 2)
    values = [given.pop(str(at), zero) for at, zero in enumerate(zeros)]
    if given or line[-1] != "}" or any(len(pair) != 2 for pair in pairs):
        raise InputError(f"The row {line[:50]!r} is not like {{0 1.5, 3 yes}}. Check its indices.")
    return values


def _unquoted(value: str) -> str:
    value = value.strip()
    if len(value) > 1 and value[0] == value[-1] and value[0] in "'\"":
        return re.sub(r"""\\([\\'"%])""", r"\1", value[1:-1])
    return value


def is_libsvm(text: str) -> bool:
    """Return whether most lines are LIBSVM rows, and so is the first, unlike a CSV header."""
    rows = [_ROW.fullmatch(line[0].strip()) for line in islice(_BEFORE_COMMENT.finditer(text), 20)]
    return any(rows[0] and row and row[2] for row in rows) and 2 * rows.count(None) < len(rows)


def read_libsvm(text: str, expected: Schema | None) -> Cells:
    """Return a LIBSVM file as a dense table, with each feature named by its index.

    A row is a label, then `index:value` for each feature that is not zero. Raises InputError for
    any other line.
    """
    check_size(text.count("\n"), 1)
    labels, entries = [], []
    for line in _BEFORE_COMMENT.finditer(text):
        if not (row := _ROW.fullmatch(line[0].strip())) or _BAD_NUMBER.search(row[2]):
            number = text.count("\n", 0, line.start()) + 1
            raise InputError(f"Line {number:,} is not a LIBSVM row. Write it as `+1 3:0.5 7:2`.")
        labels.append(row[1] or "")
        entries.append(np.array(row[2].replace(":", " ").split(), np.float64).reshape(-1, 2))
    indices, values = np.concatenate(entries).T
    # A later file need not reach the last index, nor start from the same one.
    known = expected.columns if expected else ()
    trained = [int(column.name) for column in known if column.name.isdecimal()]
    first = min([1, int(indices.min()), *trained])
    last = max([int(indices.max()), *trained])
    check_size(len(labels), last - first + 1)
    matrix = np.zeros((len(labels), last - first + 1))
    rows = np.repeat(np.arange(len(labels)), [len(entry) for entry in entries])
    matrix[rows, indices.astype(np.intp) - first] = values
    frame = pd.DataFrame(matrix, columns=pd.RangeIndex(first, last + 1).astype(str), copy=False)
    return Cells(frame.assign(label=labels), "LIBSVM", default_target="label")
