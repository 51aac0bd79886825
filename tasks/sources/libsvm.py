"""LIBSVM (SVMlight) files: a label, then `index:value` for each feature that is not zero."""

import re
from itertools import islice

import numpy as np
import pandas as pd

from ...configs.errors import InputError
from ..table.cells import Cells, check_size
from ..table.schema import Schema

_PAIR = r"\d+:[-+]?(?:[\d.]+(?:e[-+]?\d+)?|nan|inf)"
_ROW = re.compile(rf"(?:([^\s:,;]+)(?:\s+|$))?(?:qid:\d+\s*)?((?:{_PAIR}(?:\s+|$))*+)", re.I)


def is_libsvm(text: str) -> bool:
    lines = (line[0].strip() for line in re.finditer(r"^[^#\n]*[^#\s]", text, re.MULTILINE))
    rows = [_ROW.fullmatch(line) for line in islice(lines, 20)]
    with_pairs = [row for row in rows if row and row[2]]
    # Not every line, so that a damaged one is reported as such. The first could be a CSV header.
    return bool(with_pairs) and rows[0] is not None and 2 * sum(map(bool, rows)) > len(rows)


def read_libsvm(text: str, expected: Schema | None) -> Cells:
    """Columns are named by their index. Labels stay as written, where scikit-learn makes floats."""
    check_size(text.count("\n"), 1)
    labels, entries = [], []
    for number, line in enumerate(text.split("\n"), start=1):
        if not (line := line.partition("#")[0].strip()):
            continue
        if not (row := _ROW.fullmatch(line)):
            raise InputError(
                f"Line {number:,} is not a LIBSVM row, such as `+1 3:0.5 7:2`. Correct that line."
            )
        labels.append(row[1] or "")
        try:
            entries.append(np.array(row[2].replace(":", " ").split(), np.float64).reshape(-1, 2))
        except ValueError as error:
            raise InputError(f"Line {number:,} has a value that is no number ({error}).") from None

    indices, values = np.concatenate(entries).T
    # A later file need not reach the last index, nor start from the same one.
    trained = [int(c.name) for c in (expected.columns if expected else ()) if c.name.isdecimal()]
    first = min([1, int(indices.min()), *trained])
    last = max([int(indices.max()), *trained])
    check_size(len(labels), last - first + 1)
    matrix = np.zeros((len(labels), last - first + 1))
    rows = np.repeat(np.arange(len(labels)), [len(entry) for entry in entries])
    matrix[rows, indices.astype(np.intp) - first] = values

    names = pd.Index([str(index) for index in range(first, last + 1)])
    frame = pd.DataFrame(matrix, columns=names, copy=False).assign(label=labels)
    return Cells(frame, "LIBSVM", default_target="label")
