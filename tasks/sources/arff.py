"""Weka's ARFF, dense or sparse. SciPy's reader refuses strings, sparse rows and stray spaces."""

import re

from ...configs.errors import InputError
from ..table.cells import Cells, check_size
from .grid import columns_of, frame_of

_QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*" """.strip()
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)", re.IGNORECASE)
_VALUE = re.compile(rf"(?:^|,)\s*((?:\d+\s+)?(?:{_QUOTED})(?=\s*(?:,|$))|[^,]*)\s*")


def is_arff(text: str) -> bool:
    return bool(re.match(r"(?:\s*+%.*+)*+\s*@(?:relation|attribute)\s", text, re.IGNORECASE))


def read_arff(text: str) -> Cells:
    """The values as written. Their types are guessed, as those of the file's CSV twin would be."""
    lines = (
        (number, stripped)
        for number, line in enumerate(text.split("\n"), start=1)
        if (stripped := line.strip()) and not stripped.startswith("%")
    )
    names, defaults = [], []
    for _, line in lines:
        if line.lower().startswith("@data"):
            break
        if attribute := _ATTRIBUTE.match(line):
            name, kind = attribute.groups()
            names.append(_unquoted(name))
            # A sparse row leaves out zeros, and a nominal attribute's zero is its first value.
            defaults.append(_unquoted(_split(kind.strip("{}"))[0]) if kind[:1] == "{" else "0")
    check_size(text.count("\n"), len(names))
    rows = [_row(line, number, defaults) for number, line in lines]
    if not names or not rows:
        raise InputError("The ARFF file needs @attribute lines, then @data and at least one row.")
    frame = frame_of(names, columns_of(rows, len(names)))
    return Cells(frame, "ARFF", default_target=str(frame.columns[-1]))


def _row(line: str, number: int, defaults: list[str]) -> list[str]:
    if line.startswith("{"):
        return _sparse_row(line, number, defaults)
    values = _split(line)
    if len(values) < len(defaults) or any(values[len(defaults) :]):
        raise InputError(
            f"Line {number:,} has {len(values)} values, but the file declares {len(defaults)} "
            "attributes. Correct that line."
        )
    return [_unquoted(value) for value in values]


def _sparse_row(line: str, number: int, defaults: list[str]) -> list[str]:
    row = list(defaults)
    for entry in filter(None, _split(line[1:].removesuffix("}"))):
        pair = re.fullmatch(r"(\d+)\s+(.+)", entry)
        if not pair or int(pair[1]) >= len(row) or not line.endswith("}"):
            raise InputError(
                f"Line {number:,} is not a sparse row such as {{0 1.5, 3 yes}}, with indices "
                f"below {len(row)}. Correct that line."
            )
        row[int(pair[1])] = _unquoted(pair[2])
    return row


def _split(line: str) -> list[str]:
    values = _VALUE.findall(line) if "'" in line or '"' in line else line.split(",")
    return [value.strip() for value in values]


def _unquoted(value: str) -> str:
    if len(value) > 1 and value[0] == value[-1] and value[0] in "'\"":
        return re.sub(r"""\\([\\'"%])""", r"\1", value[1:-1])
    return value
