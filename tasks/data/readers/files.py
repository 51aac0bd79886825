"""Read a table from its source. A file's format is told by its content, and never by its name."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from ....configs.errors import InputError, unknown
from ....configs.settings import FileOptions
from ....configs.source import Query, Source
from ..cells import Cells
from ..schema import Schema
from .arff import ARFF_START, read_arff
from .database import read_query
from .decoding import decode
from .delimited import read_delimited
from .libsvm import is_libsvm, read_libsvm
from .many_files import files_of, has_decimal_points, joined
from .request import NoRows, Request
from .spreadsheets import read_workbook
from .statistical import read_statistical
from .structured import JSON_START, read_columnar, read_json
from .unpack import read_bytes

SAMPLE_PREFIX = "sklearn:"
SAMPLES = ("iris", "wine", "breast_cancer", "digits")


def read_cells(source: Source, options: FileOptions, expected: Schema | None = None) -> Cells:
    """The table in a file, a folder, a glob, a query, or a sample such as `sklearn:iris`.

    `expected` is the training table's schema, when these are later rows for the same model.
    """
    if str(source).startswith(SAMPLE_PREFIX):
        return _read_sample(str(source).removeprefix(SAMPLE_PREFIX))
    if (options.skip_rows or 0) < 0:
        raise InputError(f"--skip-rows must be 0 or more, not {options.skip_rows}.")
    if isinstance(source, Query):
        with _about(source):
            return read_query(source)
    path = Path(source).expanduser()
    if (listing := files_of(path)) is not None:
        return joined(_read_files(list(listing.partitions), options, expected), listing)
    return _read_file(path, options, expected)


@contextmanager
def _about(source: Source) -> Iterator[None]:
    """A run can read several sources, so each complaint says which one it is about."""
    try:
        yield
    except RecursionError:
        raise InputError(f"{source}: Its values are nested too deeply. Save flat rows.") from None
    except InputError as error:
        raise type(error)(f"{source}: {error}") from None


def _read_files(
    paths: list[Path], options: FileOptions, expected: Schema | None
) -> dict[Path, Cells]:
    """Those that have rows, since a quiet week or an idle worker leaves a file with none."""
    parts = {}
    for path in paths:
        with suppress(NoRows):
            parts[path] = _read_file(path, options, expected)
    if not parts:
        raise NoRows(f"{paths[0].parent}: None of the files has a row. Export them again.")
    if len({cells.decimal for cells in parts.values()}) > 1:
        marked = [path for path, cells in parts.items() if cells.decimal == ","]
        for path in parts.keys() - marked:
            if has_decimal_points(parts[path].frame):
                raise InputError(
                    f"{marked[0]} has decimal commas, and {path} has points. Save them alike."
                )
            parts[path] = replace(parts[path], decimal=",")
    return parts


def _read_file(path: Path, options: FileOptions, expected: Schema | None) -> Cells:
    request = Request(options, expected)
    with _about(path):
        cells, compressions = _read_content(path, request)
        if cells.frame.empty:
            raise NoRows("The file has no rows of data. Export it again.")
    found = FileOptions(**request.settled)
    return replace(
        cells,
        format=", ".join(filter(None, [cells.format, found.encoding, *compressions])),
        notices=tuple(request.notices),
        decimal=found.decimal or ".",
        has_header=found.header is not False,
        options=found,
    )


def _read_content(path: Path, request: Request) -> tuple[Cells, list[str]]:
    data, compressions = read_bytes(path)
    if (cells := _read_binary(data, request)) is not None:
        return cells, compressions
    text = decode(data, request)
    del data  # as large as the text, and the cells are yet to come
    return _read_text(text, request), compressions


def _read_binary(data: bytes, request: Request) -> Cells | None:
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return read_workbook(data, request)
    if data.startswith((b"PAR1\x15", b"ARROW1\0", b"\xff\xff\xff\xff")):
        return read_columnar(data, request)
    return read_statistical(data, request)


def _read_text(text: str, request: Request) -> Cells:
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
