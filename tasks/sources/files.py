"""Read a table from a file, whose format is told by its content and never by its name."""

import re
from dataclasses import replace
from pathlib import Path

from ...configs.errors import InputError, unknown
from ...configs.reading import FileOptions
from ..table.cells import Cells
from ..table.schema import Schema
from .arff import ARFF_START, read_arff
from .decoding import decode
from .delimited import read_delimited
from .libsvm import is_libsvm, read_libsvm
from .request import Request
from .spreadsheets import read_workbook
from .structured import JSON_START, read_columnar, read_json
from .unpack import read_bytes

SAMPLE_PREFIX = "sklearn:"
SAMPLES = ("iris", "wine", "breast_cancer", "digits")


def read_cells(source: str | Path, options: FileOptions, expected: Schema | None = None) -> Cells:
    """The table in a local file, or one of scikit-learn's samples, such as `sklearn:iris`.

    `expected` is the training table's schema, when this is a later file for the same model.
    """
    if str(source).startswith(SAMPLE_PREFIX):
        return _read_sample(str(source).removeprefix(SAMPLE_PREFIX))
    if (options.skip_rows or 0) < 0:
        raise InputError(f"--skip-rows must be 0 or more, not {options.skip_rows}.")
    request = Request(options, expected)
    try:
        data, compressions = read_bytes(Path(source).expanduser())
        cells = _read_content(data, request)
        if cells.frame.empty:
            raise InputError("The file has no rows of data. Export it again.")
    except RecursionError:
        raise InputError(f"{source}: Its values are nested too deeply. Save flat rows.") from None
    except InputError as error:
        # A run can read several files, so each complaint says which one it is about.
        raise InputError(f"{source}: {error}") from None
    found = FileOptions(**request.settled)
    return replace(
        cells,
        format=", ".join(filter(None, [cells.format, found.encoding, *compressions])),
        notices=tuple(request.notices),
        decimal=found.decimal or ".",
        has_header=found.header is not False,
        options=found,
    )


def _read_content(data: bytes, request: Request) -> Cells:
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return read_workbook(data, request)
    if data.startswith((b"PAR1\x15", b"ARROW1\0", b"\xff\xff\xff\xff")):
        return read_columnar(data, request)
    text = decode(data, request)
    if request.options.separator is None:
        if re.match(r"\s*<(!doctype|html|\?xml)|version https://git-lfs", text, re.IGNORECASE):
            raise InputError("This is a web page, XML or Git LFS pointer. Download the raw table.")
        if JSON_START.match(text):
            return read_json(text, request)
        if ARFF_START.match(text):
            return read_arff(text)
        if is_libsvm(text):
            return read_libsvm(text, request.expected)
    return read_delimited(text, request)


def _read_sample(name: str) -> Cells:
    if name not in SAMPLES:
        raise unknown("scikit-learn sample", name, SAMPLES)
    from sklearn import datasets  # A second's import, which reading a file should not pay.

    sample = getattr(datasets, f"load_{name}")(as_frame=True)
    frame = sample.data.assign(label=sample.target_names[sample.target].astype(str))
    return Cells(frame, "scikit-learn sample", default_target="label")
