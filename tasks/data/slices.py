"""Put rows into slices: by a column's values, by bands of a number, or by two columns together."""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np
import pandas as pd

from ...configs.errors import InputError
from ...configs.limits import MAX_SLICES
from .cells import Cells, match_names
from .convert import columns_of, numbers_in
from .domain import Slicing, joined
from .schema import Schema, SliceColumn
from .spellings import MISSING_WORDS, category_of, spellings_of


def with_slice_words(schema: Schema, cells: Cells, names: list[str]) -> Schema:
    """Return the schema with a slice for each word such as NA in these columns.

    A feature reads such a word as missing, but in a column of regions it may be North America.
    """
    words = {
        name: tuple(sorted(found))
        for name, column in columns_of(cells, schema, names).items()
        if (found := MISSING_WORDS.intersection(spellings_of(column).texts))
    }
    return schema.model_copy(update={"slice_words": words})


def slices_of(
    cells: Cells, schema: Schema, names: Iterable[str], rows: np.ndarray
) -> dict[str, Slicing]:
    """Return, for each named slicing, the slice that each of these rows is in.

    Rows with no value are in the slice "". Raises InputError if there are too many slices.
    """
    return {name: _slicing(cells, schema, name, rows) for name in names}


def slicings_in(cells: Cells, schema: Schema, names: Iterable[str]) -> list[str]:
    """Return those of the named slicings whose columns the cells have."""

    def is_present(column: SliceColumn) -> bool:
        return bool(match_names([column.name], cells.frame.columns))

    return sorted(name for name in names if all(map(is_present, schema.sliced_by(name))))


def _slicing(cells: Cells, schema: Schema, name: str, rows: np.ndarray) -> Slicing:
    parts = [_by_one(cells, schema, column, rows) for column in schema.sliced_by(name)]
    codes, each = parts[0].codes, [[value] for value in parts[0].values]
    for part in parts[1:]:
        pairs = codes.astype(np.int64) * len(part.values) + part.codes
        present, codes = np.unique(pairs, return_inverse=True)
        places = (divmod(pair, len(part.values)) for pair in present.tolist())
        each = [[*each[first], part.values[second]] for first, second in places]
    if len(each) > MAX_SLICES:
        raise InputError(
            f"{name!r} has {len(each):,} values, and claims can be made by up to {MAX_SLICES:,}. "
            "Cut a number into a few bands, as in --by age:30,50, or add a column of ranges."
        )
    return Slicing(codes, tuple(map(joined, each)))


def _by_one(cells: Cells, schema: Schema, by: SliceColumn, rows: np.ndarray) -> Slicing:
    column = columns_of(cells, schema, [by.name])[by.name].take(rows)
    if by.cuts:
        return _in_bands(column, by.cuts, cells.decimal)
    words = schema.slice_words.get(by.name, ())
    texts = spellings_of(column).categories(
        lambda text: text if text in words else category_of(text) or ""
    )
    return Slicing(texts.cat.codes.to_numpy(), tuple(texts.cat.categories))


def band_names(cuts: tuple[float, ...]) -> list[str]:
    """Return the names of the bands that these cuts make, from the lowest. No cuts make none."""
    ends = [f"{cut:.15g}" for cut in cuts]
    between = (f"{low} to under {high}" for low, high in pairwise(ends))
    return [f"under {ends[0]}", *between, f"{ends[-1]} or more"] if cuts else []


def _in_bands(column: pd.Series, cuts: tuple[float, ...], decimal: str) -> Slicing:
    numbers, names = numbers_in(column, decimal), [*band_names(cuts), ""]
    bands = np.where(np.isnan(numbers), len(names) - 1, np.searchsorted(cuts, numbers, "right"))
    present, codes = np.unique(bands, return_inverse=True)
    return Slicing(codes, tuple(names[band] for band in present.tolist()))
