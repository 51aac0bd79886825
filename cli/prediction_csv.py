"""The CSV that `predict` prints, in which no cell is a spreadsheet's formula."""

import csv
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from ..tasks.data.cells import Cells, match_names, unique_names
from ..tasks.data.spellings import PADDING, encode
from .output import complain, utf8_output

if TYPE_CHECKING:
    import numpy as np

# A sign alone, or a number, is a label. Anything else that starts so is a spreadsheet's formula.
_FORMULA = re.compile(r"[=@\t\r]|[+-](?!\d*\.?\d*(\d[eE][+-]?\d+)?\Z)", re.ASCII)


class KeyColumn(NamedTuple):
    """A column of identifiers, in which row `i` holds `texts[codes[i]]`."""

    name: str
    codes: "np.ndarray"
    texts: list[str]

    @classmethod
    def of(cls, cells: Cells, key: str) -> "KeyColumn":
        """Return the column as it was written. The draw tidies its spelling, and a join cannot."""
        name = match_names([key], cells.frame.columns)[key]
        codes, texts = encode(cells.frame.loc[:, name])
        return cls(name, codes, texts.to_pylist())


def print_predictions(
    classes: Sequence[str], labels: "np.ndarray", scores: "np.ndarray | None", key: KeyColumn | None
) -> None:
    """Print each row's class, which `labels` gives by its position, and any scores and key."""
    written = _protected(classes, "Labels")
    written.append("")  # for a row on which the model abstains
    header = ["prediction"]
    rows = ([written[label]] for label in labels.tolist())
    if scores is not None:
        header += [f"score_{label}" for label in classes]
        rows = (row + row_scores.tolist() for row, row_scores in zip(rows, scores, strict=True))
    keys = []
    if key is not None:  # last, so that a program that reads columns by position still finds them
        if (name := unique_names([*header, key.name])[-1]) != key.name:
            complain(f"Notice: The name {key.name!r} is taken, so the key is under {name!r}.", "")
        name, *keys = _protected([name, *key.texts], "Keys")
        header.append(name)
        rows = ([*row, keys[code]] for row, code in zip(rows, key.codes.tolist(), strict=True))
    # Some versions of Python leave a carriage return unquoted, where it would start another row.
    has_return = any("\r" in text for text in (*written, *keys))
    quoting = csv.QUOTE_NONNUMERIC if has_return else csv.QUOTE_MINIMAL
    writer = csv.writer(utf8_output(), lineterminator="\n", quoting=quoting)
    writer.writerow(header)
    writer.writerows(rows)


def _protected(texts: Sequence[str], what: str) -> list[str]:
    """Return the texts with an apostrophe before each formula, and say so if there is one."""
    # A spreadsheet may trim a cell before it looks at its first character.
    safe = [
        f"'{text}" if _FORMULA.match(text) or _FORMULA.match(text.lstrip(PADDING)) else text
        for text in texts
    ]
    if safe != list(texts):
        notice = f"{what} that a spreadsheet would run as formulas start with an apostrophe."
        complain(f"Notice: {notice}", "")
    return safe
