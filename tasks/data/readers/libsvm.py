"""LIBSVM (SVMlight) files: a label, then `index:value` for each feature that is not zero."""

import re
from itertools import islice

import numpy as np
import pandas as pd

from ....configs.errors import InputError
from ..cells import Cells, check_size
from ..schema import Schema

_PAIR = r"\d+:[-+]?(?:[\d.]+(?:e[-+]?\d+)?|nan|inf)"
_ROW = re.compile(rf"(?:([^\s:,;]+)(?:\s+|$))?(?:qid:\d+\s*)?((?:{_PAIR}(?:\s+|$))*+)", re.I)
_BAD_NUMBER = re.compile(r"\.\d*\.|:[-+]?\.(?!\d)|\d{30}:")  # 1.2.3, a lone point, a vast index
_BEFORE_COMMENT = re.compile(r"^[^#\n]*[^#\s]", re.MULTILINE)


def is_libsvm(text: str) -> bool:
    """Whether most lines start as LIBSVM rows, and so does the first, unlike a CSV header."""
    rows = [_ROW.fullmatch(line[0].strip()) for line in islice(_BEFORE_COMMENT.finditer(text), 20)]
    return any(rows[0] and row and row[2] for row in rows) and 2 * rows.count(None) < len(rows)


def read_libsvm(text: str, expected: Schema | None) -> Cells:
    """Columns are named by their index. Labels stay as written, where scikit-learn makes floats."""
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
    trained = [int(c.name) for c in (expected.columns if expected else ()) if c.name.isdecimal()]
    first, last = min([1, int(indices.min()), *trained]), max([int(indices.max()), *trained])
    check_size(len(labels), last - first + 1)
    matrix = np.zeros((len(labels), last - first + 1))
    rows = np.repeat(np.arange(len(labels)), [len(entry) for entry in entries])
    matrix[rows, indices.astype(np.intp) - first] = values
    frame = pd.DataFrame(matrix, columns=pd.RangeIndex(first, last + 1).astype(str), copy=False)
    return Cells(frame.assign(label=labels), "LIBSVM", default_target="label")
