"""How a monitor knows a key, a group or a row again, after another program has saved the file."""

import re
from decimal import Decimal

import numpy as np
import pandas as pd

from ..data.fingerprint import Digests, row_digests
from ..data.timeline import as_names
from ..pipeline.new_rows import NewRows

_NUMBER = re.compile(r"[+-]?(\d+|\d{1,3}(,\d{3})+)(\.0+)?|\d(\.\d+)?[eE]\+\d\d?", re.ASCII)
_UUID = re.compile(r"[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}", re.IGNORECASE)


def canonical_names(names: pd.Series) -> pd.Series:
    """Return the categories with one spelling for `001`, `1.0` and `1`, and one case for a UUID."""
    renamed = pd.Categorical([_canonical(name) for name in names.cat.categories])
    return pd.Series(renamed.take(names.cat.codes.to_numpy(), allow_fill=True))


def name_digests(names: pd.Series) -> Digests:
    """Return the SHA-256 of each row's name."""
    return row_digests(pd.DataFrame({"name": names}))


def content_digests(rows: NewRows, *names: pd.Series) -> Digests:
    """Return the SHA-256 of each row's cells and names, blind to a fraction's last digits."""
    features = {name: _rounded(column) for name, column in pd.DataFrame(rows.features).items()}
    times = [] if rows.times is None else [as_names(rows.times)]
    labels = as_names(rows.truth.labels.astype(np.float64))
    return row_digests(pd.DataFrame(features), labels, *times, *names)


def _canonical(name: str) -> str:
    if _NUMBER.fullmatch(name):
        return re.sub(r"\.0+$", "", f"{Decimal(name.replace(',', '')):f}")
    return name.lower() if _UUID.fullmatch(name) else name


def _rounded(column: pd.Series) -> pd.Series:
    """Spreadsheets keep 15 digits, and pandas may read the 17th wrong."""
    if column.dtype == "category":
        return column
    with np.errstate(over="ignore"):
        return column.where(column % 1 == 0, column.astype(np.float32).astype(np.float64))
