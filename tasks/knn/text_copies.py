"""Rows that share a free text, whatever its case, spacing and punctuation.

`--group-repeats` splits by these sets, so the rules here are part of the bundle's format.
"""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ..data.features import Rows
from ..data.fingerprint import row_digests
from ..data.free_text import folded_text, words_in
from ..data.table import Table

_FEWEST_WORDS = 4  # different people do write shorter texts alike
_FEWEST_STOCK_ROWS, _STOCK_SHARE = 10, 0.1
_PUNCTUATION = re.compile(r"""[.,;:!?'"()\u2018\u2019\u201c\u201d\u2026\u3002-]""")


class TextCopies(NamedTuple):
    """How a table's rows repeat each other's texts. Rows with one number belong together."""

    whole: Rows
    """A number for each row, shared with the rows that are equal to it in every feature."""
    shared: Rows
    """A number for each row, shared with its copies and the rows that have one of its texts."""
    has_own_text: NDArray[np.bool_]
    """Whether the row has a text that is neither empty nor a stock answer, such as "thanks"."""


def text_copies(table: Table) -> TextCopies:
    """Return the sets of copies in a table that has free text. No label has a say."""
    assert isinstance(table.features, pd.DataFrame)
    features, alone = table.features.copy(deep=False), -1 - np.arange(table.rows)
    has_own_text, keys = np.zeros(table.rows, bool), []
    for name in table.schema.free_text:
        written = features[name].cat
        plain = pd.Categorical([*map(_bare, written.categories), ""])  # the code of a gap is -1
        features[name] = column = plain.take(written.codes.to_numpy())
        words = np.array([len(words_in(text)) for text in column.categories])[column.codes]
        rows = np.bincount(column.codes)[column.codes]
        is_long = words >= _FEWEST_WORDS
        is_stock = (rows >= _FEWEST_STOCK_ROWS) & (~is_long | (rows > _STOCK_SHARE * table.rows))
        has_own_text |= (words > 0) & ~is_stock
        keys.append(np.where(is_long & ~is_stock, column.codes, alone))
    whole = np.unique(row_digests(features), return_inverse=True)[1]
    return TextCopies(whole, joined(np.where(has_own_text, whole, alone), *keys), has_own_text)


def joined(*keys: NDArray) -> Rows:
    """Return a number for each row, shared with the rows that any of these keys ties it to."""
    rows = np.arange(len(keys[0]))
    firsts = []
    for key in keys:
        _, first, inverse = np.unique(key, return_index=True, return_inverse=True)
        firsts.append(first[inverse])
    ends = (np.tile(rows, len(keys)), np.concatenate(firsts))
    graph = sparse.coo_array((np.ones(len(ends[0])), ends), shape=(len(rows), len(rows)))
    return connected_components(graph, directed=False)[1].astype(np.intp)


def _bare(text: str) -> str:
    return folded_text(_PUNCTUATION.sub(" ", text)) or folded_text(text)
