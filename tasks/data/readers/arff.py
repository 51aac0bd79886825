"""Weka's ARFF, dense or sparse. SciPy's reader refuses strings, sparse rows and stray spaces."""

import re

from ....configs.errors import InputError
from ..cells import Cells, check_size
from .grid import columns_of, frame_of

ARFF_START = re.compile(r"(?:\s*+%.*+)*+\s*@(?:relation|attribute)\s", re.IGNORECASE)
_QUOTED = r"""(?:'(?:\\.|[^'\\\n])*'|"(?:\\.|[^"\\\n])*")"""
_ATTRIBUTE = re.compile(rf"(?im)^[ \t]*@attribute\s+({_QUOTED}|[^\s{{]+)[ \t]*(?:\{{(.*)\}})?")
_COMMENT = re.compile(rf"({_QUOTED})|(?<!\S)%.*")
_VALUE = re.compile(rf"(?:^|,)\s*((?:\d+\s+)?{_QUOTED}(?=\s*(?:,|$))|[^,]*)\s*")
_TABBED, _SPACED = (re.compile(rf"{_QUOTED}|[^,\s][^,{gap}]*") for gap in (r"\t", r"\s"))


def read_arff(text: str) -> Cells:
    """The values as written. Their types are guessed, as those of the file's CSV twin would be."""
    head, *body = re.split(r"(?im)^[ \t]*@data.*", _COMMENT.sub(r"\1", text), maxsplit=1)
    if not body or not (attributes := _ATTRIBUTE.findall(head)):
        raise InputError("The ARFF file needs @attribute lines, then @data and at least one row.")
    check_size(text.count("\n"), width := len(attributes))
    # A sparse row leaves out zeros, and a nominal attribute's zero is its first value.
    zeros = [_VALUE.findall(nominal or "0")[0] for _, nominal in attributes]
    rows = []
    for number, written in enumerate(body[0].split("\n"), start=head.count("\n") + 1):
        if line := written.strip():
            values = _sparse_values(line, zeros) if line[0] == "{" else _values(line, width)
            if len(values) < width or any(values[width:]):
                raise InputError(f"Line {number:,} has {len(values)} values, not {width}. Fix it.")
            rows.append(list(map(_unquoted, values)))
    frame = frame_of([_unquoted(name) for name, _ in attributes], columns_of(rows, width))
    return Cells(frame, "ARFF", default_target=str(frame.columns[-1]))


def _values(line: str, width: int) -> list[str]:
    """Tabs, and then spaces, part values only if commas give too few: `New York` is one."""
    for pattern in (_VALUE, _TABBED, _SPACED):
        if len(values := pattern.findall(line)) >= width:
            return values
    return _VALUE.findall(line)


def _sparse_values(line: str, zeros: list[str]) -> list[str]:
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
