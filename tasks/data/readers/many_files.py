"""A folder or a glob as one table, with a column for each level of folders named `key=value`."""

import glob
import os
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

import numpy as np
import pandas as pd

from ....configs.errors import InputError, counted, listed
from ..cells import Cells, check_size, match_names
from ..notices import prefixed
from ..numerals import numbers_of
from ..spellings import encode
from .request import NoRows

_HIDDEN = (".", "~$")  # The second is a spreadsheet's lock file.
_DOCUMENT = re.compile(
    r"((?i:readme|licen[cs]e)|(README|LICEN[CS]E)[-_][\w-]+)(?i:\.(md|txt|rst|html|pdf))?"
)
_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"


class Listing(NamedTuple):
    partitions: dict[Path, dict[str, str]]
    """The files to read, in the order of their names, each with its partition."""
    left_out: list[str]
    """The files that are taken for no table, by their names alone."""


def files_of(place: Path) -> Listing | None:
    """The files of a folder or a glob. None if this names just one file."""
    if place.is_dir():
        root, pattern = place, "**"
    elif re.search(r"[*?[]", str(place)) and not place.exists():
        depth = next(at for at, part in enumerate(place.parts) if re.search(r"[*?[]", part))
        root, pattern = Path(*place.parts[:depth]), os.sep.join(place.parts[depth:])  # noqa: PTH118
    else:
        return None
    names = sorted(map(Path, glob.glob(pattern, root_dir=root, recursive=True)))  # noqa: PTH207 (Path's ** finds no file)
    files = [one for one in names if (root / one).is_file() and not one.name.startswith(_HIDDEN)]
    found = {root / name: _partition(name) for name in files if _may_be_table(name)}
    if not found:
        cure = f"Name a file, a folder or a glob. Paths start from {Path.cwd()}."
        raise (NoRows if place.is_dir() else InputError)(f"{place}: No table is there. {cure}")
    return Listing(found, [str(name) for name in files if root / name not in found])


def joined(parts: Mapping[Path, Cells], listing: Listing) -> Cells:
    """One below the other. Raises InputError unless they have the same columns."""
    partitions = listing.partitions
    frames = {
        path: cells.frame.assign(
            **{key: value for key, value in partitions[path].items() if key not in cells.frame}
        )
        for path, cells in parts.items()
    }
    first = next(iter(parts))
    names = list(frames[first].columns)
    check_size(sum(map(len, frames.values())), len(names))
    for path, frame in frames.items():
        found = match_names(names, frame.columns)
        lacking = [name for name in names if name not in found]
        extra = [name for name in frame.columns if name not in found.values()]
        if lacking or extra:
            differences = {"lacks": lacking, "adds": extra}
            how = [f"{verb} {listed(own)}" for verb, own in differences.items() if own]
            raise InputError(
                f"The files' columns differ: beside {first}, {path} {' and '.join(how)}. "
                "Give them the same columns, or name only the files that belong together."
            )
        frames[path] = frame.rename(columns={own: name for name, own in found.items()})
    columns = {name: _stacked([pd.Series(one[name]) for one in frames.values()]) for name in names}
    notices = dict.fromkeys(
        prefixed(f"{path.name}: ", one) for path in parts for one in parts[path].notices
    )
    if idle := [path.name for path in partitions if path not in parts]:
        notices[f"Left out {listed(idle, 3)}, with no rows of data."] = None
    if listing.left_out:
        notice = (
            f"Left out {listed(listing.left_out)}. READMEs, licences and names that start with _ "
            "are taken for no table. If one holds rows, rename it."
        )
        notices[notice] = None
    formats = "; ".join(dict.fromkeys(cells.format for cells in parts.values()))
    return replace(
        parts[first],
        frame=pd.DataFrame(columns),
        format=f"{counted(len(parts), 'file')} of {formats}",
        notices=tuple(notices),
    )


def has_decimal_points(frame: pd.DataFrame) -> bool:
    """Whether some column of numbers has a fraction, when a point is the mark."""
    columns = (numbers_of(column, ".") for _, column in frame.items())
    return any(
        not stray.any() and (values[np.isfinite(values)] % 1).any() for values, stray in columns
    )


def _stacked(pieces: list[pd.Series]) -> pd.Series:
    """Pieces of different types meet as text, where pandas would round or reinterpret them."""
    if len({piece.dtype for piece in pieces}) > 1:
        encoded = map(encode, pieces)
        pieces = [pd.Series(texts.take(codes).to_pandas(), dtype="str") for codes, texts in encoded]
    return pd.concat(pieces, ignore_index=True)


def _may_be_table(name: Path) -> bool:
    """Spark and its kin keep their own records under names such as _SUCCESS and _delta_log."""
    is_record = any(part.startswith("_") and "=" not in part for part in name.parts)
    return not is_record and not _DOCUMENT.fullmatch(name.name)


def _partition(name: Path) -> dict[str, str]:
    pairs = (map(unquote, part.split("=", 1)) for part in name.parent.parts if "=" in part)
    return {key: "" if value == _NO_PARTITION else value for key, value in pairs}
