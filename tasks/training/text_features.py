"""Turn a column of free text into numbers, by hashes, so that a member stores no word.

Every step is one of scikit-learn's own classes, and is fitted on the member's training rows. A
replay fits them again, so the numbers here are part of the bundle's format.
"""

import math
from typing import Any

import numpy as np
import pandas as pd

from ..data.schema import Schema

# A linear member has a weight for each class and bucket. This many take 6 MB.
_MOST_WEIGHTS = 1_500_000
_FEWEST_BUCKETS, _MOST_BUCKETS = 2**10, 2**16
_MOST_CHARACTERS = 10_000_000  # in all the rows; beyond that, runs of four lengths fill the memory
_KEYWORD_BUCKETS = 2**15
_MOST_KEYWORDS, _MOST_KEYWORD_CELLS = 500, 30_000_000
_FALSE_KEYWORDS = 0.1  # expected in a column that says nothing about the label


def every_word(texts: pd.Series, schema: Schema) -> Any:
    """Return an unfitted step that gives the sparse TF-IDF of words and of runs of characters.

    `texts` are a member's training rows of one column. Only their length is used.
    """
    from sklearn.feature_extraction.text import TfidfTransformer
    from sklearn.pipeline import make_pipeline, make_union

    blocks = 2 * len(schema.free_text) * len(schema.classes)
    affordable = 2 ** int(math.log2(max(1, _MOST_WEIGHTS // blocks)))
    buckets = min(max(affordable, _FEWEST_BUCKETS), _MOST_BUCKETS)
    runs = (2, 5) if texts.str.len().sum() <= _MOST_CHARACTERS else (3, 3)
    hashers = (hashed_words(buckets), _hasher(buckets, analyzer="char_wb", ngram_range=runs))
    return make_union(
        *(make_pipeline(hasher, TfidfTransformer(sublinear_tf=True)) for hasher in hashers)
    )


def keywords(texts: pd.Series, labels: Any) -> Any:
    """Return an unfitted step that marks which of the most telling words a text has.

    It is for learners that need few columns. `texts` and `labels` are a member's training rows.
    Words that tell no more than chance are left out, so that idle comments do not blur the rest.
    """
    from sklearn.feature_selection import SelectKBest, chi2
    from sklearn.pipeline import make_pipeline

    hasher = hashed_words(_KEYWORD_BUCKETS).set_params(binary=True)
    chances = chi2(hasher.transform(texts), labels)[1]
    tested = max(1, int(np.isfinite(chances).sum()))
    telling = int((chances < _FALSE_KEYWORDS / tested).sum())
    count = max(1, min(telling, _MOST_KEYWORDS, _MOST_KEYWORD_CELLS // len(texts)))
    return make_pipeline(hasher, SelectKBest(chi2, k=count))


def hashed_words(buckets: int) -> Any:
    """Return a step that counts words, and pairs of words, in so many buckets."""
    return _hasher(buckets, ngram_range=(1, 2), token_pattern=r"\w+")


def with_small_weights(fitted: Any) -> Any:
    """Return a fitted pipeline, with any linear model's weights in single precision.

    That halves its file. It is done before the member is validated.
    """
    last = fitted.steps[-1][1]
    if isinstance(weights := vars(last).get("coef_"), np.ndarray):
        last.coef_ = weights.astype(np.float32)
    return fitted


def _hasher(buckets: int, **options: Any) -> Any:
    from sklearn.feature_extraction.text import HashingVectorizer

    return HashingVectorizer(n_features=buckets, alternate_sign=False, norm=None, **options)  # pyright: ignore[reportArgumentType]
