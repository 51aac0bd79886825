"""Read a table from a file, whose format is told by its content and never by its name."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...configs.errors import InputError, unknown
from ...configs.reading import FileOptions
from ..table.cells import Cells, cells_from_frame
from ..table.schema import Schema
from .arff import is_arff, read_arff
from .delimited import read_delimited
from .libsvm import is_libsvm, read_libsvm
from .spreadsheets import read_workbook
from .structured import is_json, read_columnar, read_json
from .unpack import decode, read_bytes

SAMPLE_PREFIX = "sklearn:"
SAMPLES = ("iris", "wine", "breast_cancer", "digits")

_COLUMNAR_MAGIC = (b"PAR1\x15", b"ARROW1\0")
_WORKBOOK_MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_cells(source: str | Path, options: FileOptions, expected: Schema | None = None) -> Cells:
    """The table in a local file, or one of scikit-learn's samples, such as `sklearn:iris`.

    `expected` is the training table's schema, when this is a later file for the same model.
    """
    if str(source).startswith(SAMPLE_PREFIX):
        return _read_sample(str(source).removeprefix(SAMPLE_PREFIX))
    if re.match(r"\w{2,}://", str(source)):
        raise InputError(f"{source}: Only local files are read. Download it first.")
    if (options.skip_rows or 0) < 0:
        raise InputError(f"--skip-rows must be 0 or more, not {options.skip_rows}.")
    try:
        data, compressions = read_bytes(Path(source).expanduser())
        cells = _read_content(data, options, expected)
        if cells.frame.empty:
            raise InputError("The file has no rows of data. Export it again.")
    except InputError as error:
        # A run can read several files, so each complaint says which one it is about.
        raise InputError(f"{source}: {error}") from None
    return replace(cells, format=", ".join([cells.format, *compressions]))


def _read_content(data: bytes, options: FileOptions, expected: Schema | None) -> Cells:
    if data.startswith(_WORKBOOK_MAGIC):
        return read_workbook(data, options, expected)
    if data.startswith(_COLUMNAR_MAGIC):
        return replace(read_columnar(data), decimal=options.decimal or ".")
    text, encoding, notices = decode(data, options.encoding)
    cells = _read_text(text, options, expected)
    return replace(cells, format=f"{cells.format}, {encoding}", notices=(*notices, *cells.notices))


def _read_text(text: str, options: FileOptions, expected: Schema | None) -> Cells:
    if not text or text.isspace():
        raise InputError("The file is empty. Export it again.")
    if options.separator is not None:
        return read_delimited(text, options, expected)
    if re.match(r"\s*<(!doctype|html|\?xml)", text, re.IGNORECASE):
        raise InputError("The file is a web page or XML. Download the raw table, or save as CSV.")
    if text.startswith("version https://git-lfs"):
        raise InputError("The file is a Git LFS pointer. Fetch the table with `git lfs pull`.")
    if is_json(text):
        try:
            return read_json(text, options.decimal or ".")
        except RecursionError:
            raise InputError("The JSON is nested too deeply. Save flat rows.") from None
    if is_arff(text):
        return read_arff(text)
    if is_libsvm(text):
        return read_libsvm(text, expected)
    return read_delimited(text, options, expected)


def _read_sample(name: str) -> Cells:
    if name not in SAMPLES:
        raise unknown("scikit-learn sample", name, SAMPLES)
    from sklearn import datasets  # A second's import, which reading a file should not pay.

    sample = getattr(datasets, f"load_{name}")(as_frame=True)
    labels = np.asarray(sample.target_names).astype(str)[sample.target]
    cells = cells_from_frame(sample.data.assign(label=labels))
    return replace(cells, format="scikit-learn sample", default_target="label")
