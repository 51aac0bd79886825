"""What the training rows looked like, so that later rows are read alike, or get a warning."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from .features import Features
from .schema import ColumnProfile

_FEW_WORDS, _MOST_WORDS = 50, 1_000
_SELDOM_NEW = 0.05  # the share of words seen once, which is about the chance of a new one
_MOST_COLUMNS = 1_000
_SURPRISING_SHARE, _MORE_GAPS = 0.2, 0.4
_TRUTH_SPELLINGS = ({"0": "False", "1": "True"}, {"False": "0", "True": "1"})
_ADVICE = "Check the columns and their spellings: the bound may not cover these rows."


def profile_of(features: Features) -> dict[str, ColumnProfile]:
    """Empty for a sparse matrix."""
    if not isinstance(features, pd.DataFrame):
        return {}
    profile = {}
    for name, column in features.iloc[:, :_MOST_COLUMNS].items():
        present, span, words = column.dropna(), None, None
        if column.dtype == "category" and _has_settled_words(present):
            words = tuple(sorted(present.unique()))
        elif column.dtype != "category" and len(present):
            span = (float(np.min(present)), float(np.max(present)))
        missing = 1 - len(present) / len(column)
        profile[str(name)] = ColumnProfile(missing=missing, span=span, words=words)
    return profile


def as_trained(features: Any, profile: dict[str, ColumnProfile]) -> Features:
    """True and false spelt as in training, where they come as 1 and 0, or the other way round."""
    for name, known in profile.items():
        for spelling in _TRUTH_SPELLINGS:
            if known.words and set(known.words) <= set(spelling.values()):
                words = features[name].astype("str").replace(spelling)
                features = features.assign(**{name: words.astype("category")})
    return features


def surprise(features: Features, profile: dict[str, ColumnProfile]) -> str | None:
    """How these rows plainly differ from the training rows, if they do."""
    found = list(islice(_surprises(features, profile), 5))
    return " ".join([*found, _ADVICE]) if found else None


def _has_settled_words(present: pd.Series) -> bool:
    counts = present.value_counts()
    distinct, once = (counts > 0).sum(), (counts == 1).sum()
    return distinct <= _FEW_WORDS or (distinct <= _MOST_WORDS and once < _SELDOM_NEW * len(present))


def _surprises(features: Any, profile: dict[str, ColumnProfile]) -> Iterator[str]:
    for name, known in profile.items():
        column = features[name].array
        strange = np.flatnonzero(_is_strange(column, known))
        if len(strange) > _SURPRISING_SHARE * len(column):
            share, example = len(strange) / len(column), column[strange[:1]].tolist()[0]
            yield f"{share:.0%} of {name!r} is unlike its training values, such as {example!r}."
        elif len(column) >= 10 and (gaps := column.isna().mean()) > known.missing + _MORE_GAPS:
            yield f"{gaps:.0%} of {name!r} is missing, against {known.missing:.0%} in training."


def _is_strange(column: Any, known: ColumnProfile) -> np.ndarray:
    """On arrays, since a step of pandas on each column would outweigh a prediction."""
    if known.words is not None:
        words = set(known.words)
        is_new = [word not in words for word in column.categories.tolist()]
        return np.array([*is_new, False])[column.codes]  # the code of a gap is -1
    if known.span is None:
        return np.zeros(len(column), bool)
    (low, high), values = known.span, np.asarray(column)
    return (values < 2 * low - high) | (values > 2 * high - low)
