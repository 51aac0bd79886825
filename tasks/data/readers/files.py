"""Read a table from a file, a folder, a glob, a query or a sample. Start at `read_cells`.

A file's format is told by its content, and never by its name. The files of a folder or a glob are
stacked into one table, with a column for each level of folders named `key=value`.
"""

import glob
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

import numpy as np
import pandas as pd

from ....configs.errors import InputError, counted, listed, unknown
from ....configs.reading import FileOptions
from ....configs.source import Query, Source
from ..cells import Cells, check_size, match_names, prefixed
from ..numerals import numbers_of
from ..schema import Schema
from ..spellings import encode
from .binary_formats import read_columnar, read_statistical
from .csv_files import read_delimited
from .database import read_query
from .decoding import decode, path_advice, read_bytes
from .request import NoRows, Request
from .spreadsheets import read_workbook
from .text_formats import ARFF_START, JSON_START, is_libsvm, read_arff, read_json, read_libsvm

SAMPLE_PREFIX = "sklearn:"
SAMPLES = ("iris", "wine", "breast_cancer", "digits")

_WILDCARD = re.compile(r"[*?[]")
_HIDDEN = (".", "~$")  # The second is a spreadsheet's lock file.
_DOCUMENT = re.compile(
    r"((?i:readme|licen[cs]e)|(README|LICEN[CS]E)[-_][\w-]+)(?i:\.(md|txt|rst|html|pdf))?"
)
_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def read_cells(source: Source, options: FileOptions, expected: Schema | None = None) -> Cells:
    """Return the table in a file, a folder, a glob, a query, or a sample such as `sklearn:iris`.

    `expected` is the training table's schema, when these are later rows for the same model. Raises
    InputError, which names the source, if it cannot be read, and NoRows if it is empty.

    >>> read_cells("sklearn:iris", FileOptions()).frame.shape
    (150, 5)
    """
    if str(source).startswith(SAMPLE_PREFIX):
        return _read_sample(str(source).removeprefix(SAMPLE_PREFIX))
    if (options.skip_rows or 0) < 0:
        raise InputError(f"--skip-rows must be 0 or more, not {options.skip_rows}.")
    if isinstance(source, Query):
        with _about(source):
            return read_query(source)
    path = Path(source).expanduser()
    if (listing := _list_files(path)) is not None:
        return _stack_files(_read_files(list(listing.partitions), options, expected), listing)
    return _read_file(path, options, expected)


@contextmanager
def _about(source: Source) -> Iterator[None]:
    """Put the source's name before any InputError, since a run can read several sources."""
    try:
        yield
    except RecursionError:
        raise InputError(f"{source}: Its values are nested too deeply. Save flat rows.") from None
    except InputError as error:
        raise type(error)(f"{source}: {error}") from None


def _read_files(
    paths: list[Path], options: FileOptions, expected: Schema | None
) -> dict[Path, Cells]:
    """Read the files that have rows. A quiet week or an idle worker leaves a file with none."""
    parts = {}
    for path in paths:
        with suppress(NoRows):
            parts[path] = _read_file(path, options, expected)
    if not parts:
        raise NoRows(f"{paths[0].parent}: None of the files has a row. Export them again.")
    if len({cells.decimal for cells in parts.values()}) > 1:
        marked = [path for path, cells in parts.items() if cells.decimal == ","]
        for path in [path for path in parts if path not in marked]:
            if _has_decimal_points(parts[path].frame):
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


class _Listing(NamedTuple):
    partitions: dict[Path, dict[str, str]]
    """The files to read, in the order of their names, each with its partition."""
    left_out: list[str]
    """The files that are taken for no table, by their names alone."""


def _list_files(place: Path) -> _Listing | None:
    """Return the files of a folder or a glob, or None if `place` names just one file."""
    if place.is_dir():
        root, pattern = place, "**"
    elif _WILDCARD.search(str(place)) and not place.exists():
        depth = next(at for at, part in enumerate(place.parts) if _WILDCARD.search(part))
        root = Path(*place.parts[:depth])
        pattern = str(place.relative_to(root))
    else:
        return None
    # fsspec's glob would drop the rows in a linked folder, and add those in hidden folders.
    # Path.glob finds only folders with **.
    names = sorted(map(Path, glob.glob(pattern, root_dir=root, recursive=True)))  # noqa: PTH207
    files = [
        name for name in names if (root / name).is_file() and not name.name.startswith(_HIDDEN)
    ]
    found = {root / name: _partition(name) for name in files if _may_be_table(name)}
    if not found:
        error = NoRows if place.is_dir() else InputError
        raise error(f"{place}: No table is there. {path_advice()}")
    return _Listing(found, [str(name) for name in files if root / name not in found])


def _stack_files(parts: Mapping[Path, Cells], listing: _Listing) -> Cells:
    """Put the files one below the other. Raises InputError unless they have the same columns."""
    frames = {}
    for path, cells in parts.items():
        partition = listing.partitions[path]
        added = {key: value for key, value in partition.items() if key not in cells.frame}
        frames[path] = cells.frame.assign(**added)
    first = next(iter(parts))
    names = list(frames[first].columns)
    check_size(sum(map(len, frames.values())), len(names))
    aligned = [_with_names(frame, names, path, first) for path, frame in frames.items()]
    columns = {name: _stack_column([pd.Series(frame[name]) for frame in aligned]) for name in names}
    formats = "; ".join(dict.fromkeys(cells.format for cells in parts.values()))
    return replace(
        parts[first],
        frame=pd.DataFrame(columns),
        format=f"{counted(len(parts), 'file')} of {formats}",
        notices=tuple(dict.fromkeys(_folder_notices(parts, listing))),
    )


def _with_names(frame: pd.DataFrame, names: list[str], path: Path, first: Path) -> pd.DataFrame:
    """Respell the columns of the file at `path` as the first file's `names`."""
    found = match_names(names, frame.columns)
    differences = []
    if lacking := [name for name in names if name not in found]:
        differences.append(f"lacks {listed(lacking)}")
    if extra := [name for name in frame.columns if name not in found.values()]:
        differences.append(f"adds {listed(extra)}")
    if differences:
        raise InputError(
            f"The files' columns differ: beside {first}, {path} {' and '.join(differences)}. "
            "Give them the same columns, or name only the files that belong together."
        )
    return frame.rename(columns={written: name for name, written in found.items()})


def _folder_notices(parts: Mapping[Path, Cells], listing: _Listing) -> Iterator[str]:
    for path, cells in parts.items():
        yield from (prefixed(f"{path.name}: ", notice) for notice in cells.notices)
    if empty := [path.name for path in listing.partitions if path not in parts]:
        yield f"Left out {listed(empty, 3)}, with no rows of data."
    if listing.left_out:
        yield (
            f"Left out {listed(listing.left_out)}. READMEs, licences and names that start with _ "
            "are taken for no table. If one holds rows, rename it."
        )


def _has_decimal_points(frame: pd.DataFrame) -> bool:
    """Return whether some column of numbers has a fraction, when a point is the mark."""
    columns = (numbers_of(column, ".") for _, column in frame.items())
    return any(
        not stray.any() and (values[np.isfinite(values)] % 1).any() for values, stray in columns
    )


def _stack_column(pieces: list[pd.Series]) -> pd.Series:
    """Join a column's pieces, as text if their dtypes differ: pandas would round or recast."""
    if len({piece.dtype for piece in pieces}) > 1:
        encoded = map(encode, pieces)
        pieces = [pd.Series(texts.take(codes).to_pandas(), dtype="str") for codes, texts in encoded]
    return pd.concat(pieces, ignore_index=True)


def _may_be_table(name: Path) -> bool:
    """Return False for documents, and for records such as Spark's _SUCCESS and _delta_log."""
    is_record = any(part.startswith("_") and "=" not in part for part in name.parts)
    return not is_record and not _DOCUMENT.fullmatch(name.name)


def _partition(name: Path) -> dict[str, str]:
    """Return the keys and values of the `key=value` folders above a file.

    The values stay text, like any other cell. pyarrow.dataset would read `code=01` as the number 1,
    and takes only one format in a folder.
    """
    pairs = (map(unquote, part.split("=", 1)) for part in name.parent.parts if "=" in part)
    return {key: "" if value == _NO_PARTITION else value for key, value in pairs}


def read_later_file(
    source: Source, schema: Schema, training: FileOptions, given: FileOptions | None = None
) -> Cells:
    """Read other rows for the same model: as `given` says, by guessing, or as its table was."""
    options = given.model_dump(include=set(FileOptions.model_fields)) if given else {}
    if any(value is not None for value in options.values()):
        return read_cells(source, FileOptions(**options), schema)
    try:
        return read_cells(source, FileOptions(decimal=training.decimal), schema)
    except InputError:
        if isinstance(source, Query):
            raise
        return read_cells(source, training, schema)
