"""What the training columns looked like, so that a file that does not match gets a notice.

It never changes a prediction.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ..certificate.model_card import ColumnProfile
from ..data.features import Features

_MOST_WORDS = 50  # a column with more has new ones all the time
_MOST_COLUMNS = 1_000
_SURPRISING_SHARE = 0.2


def profile_of(features: Features) -> dict[str, ColumnProfile]:
    if not isinstance(features, pd.DataFrame):
        return {}
    profile = {}
    for name, column in features.iloc[:, :_MOST_COLUMNS].items():
        present, span, words = column.dropna(), None, None
        if column.dtype == "category" and present.nunique() <= _MOST_WORDS:
            words = tuple(sorted(present.unique()))
        elif column.dtype != "category" and len(present):
            span = (float(np.min(present)), float(np.max(present)))
        missing = 1 - len(present) / len(column)
        profile[str(name)] = ColumnProfile(missing=missing, span=span, words=words)
    return profile


def surprises(features: pd.DataFrame, profile: dict[str, ColumnProfile]) -> Iterator[str]:
    for name, known in profile.items():
        column = pd.Series(features[name])
        strange = column[:0]
        if known.words is not None:
            strange = column[column.notna() & ~column.isin(known.words)]
        elif known.span is not None:
            low, high = known.span
            strange = column[(column < 2 * low - high) | (column > 2 * high - low)]
        missing = float(np.mean(column.isna()))
        if len(strange) > _SURPRISING_SHARE * len(column):
            share, example = len(strange) / len(column), list(strange)[:1]
            yield f"{share:.0%} of {name!r} is unlike its training values, such as {example[0]!r}."
        elif len(column) >= 10 and missing > known.missing + 2 * _SURPRISING_SHARE:
            yield f"{missing:.0%} of {name!r} is missing, against {known.missing:.0%} in training."
