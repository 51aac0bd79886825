"""Tell free text from names and addresses, and give the copies of a text one spelling."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

MANY_TEXTS = 20
_WORDS, _WORDS_IF_NAMED = 5, 3
_FEWEST_ROWS_OF_A_CATEGORY, _MOST_CATEGORIES = 10, 500
_SAMPLE, _SAMPLED_CHARACTERS = 2_000, 1_000
_LEAST_PLAIN = 0.5
_NUMBERS_IN_AN_ADDRESS, _MOST_WORDS_IN_AN_ADDRESS = 0.2, 15
_NEARLY_ALL = 0.9

# Chinese, Japanese and Thai put no spaces between words, which have about two characters.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]{{1,2}}|[^\s{_UNSPACED}]+")
_CODE = re.compile(r"[\d@_/\\=]")
_TEXT_NAME = re.compile(
    r"(^|_)(text|message|comment|review|description|title|headline|subject|body|question|query"
    r"|sentence|utterance|summary|note|tweet|feedback|remark|prompt)s?$"
)
_PERSONAL_NAME = re.compile(
    r"(^|_)((full|first|last|sur|user)?names?|addr(ess)?(_line)?|street|location|e?mail_address"
    r"|phone|url|path|user_?agent|authors?|id)_?\d*$"
)


def folded_text(text: str) -> str:
    """Return the text in one case and with single spaces.

    The fingerprint is taken of this, so it is part of the bundle's format.

    >>> folded_text("  Where is  my CARD? ")
    'where is my card?'
    """
    return " ".join(text.casefold().split())


def words_in(text: str) -> list[str]:
    """Return what stands between the text's spaces, or its pairs of characters if it uses none."""
    return _WORD.findall(text)


def is_wordy(name: str, texts: Sequence[str], counts: NDArray) -> bool:
    """Return whether a column's values are too long and too varied to be categories.

    `texts` are its distinct values, and `counts` the number of rows that hold each.
    """
    if len(texts) < MANY_TEXTS:
        return False
    # Neither copies of each text nor one stock answer in most rows makes categories of them.
    rare = int((counts < _FEWEST_ROWS_OF_A_CATEGORY).sum())
    if 2 * rare <= len(texts) <= _MOST_CATEGORIES:
        return False
    fewest = _WORDS_IF_NAMED if _TEXT_NAME.search(_in_snake_case(name)) else _WORDS
    return bool(np.mean([len(words) for words in _sample(texts)]) >= fewest)


def is_prose(name: str, texts: Sequence[str]) -> bool:
    """Return whether a wordy column holds sentences, and not names, addresses or codes.

    >>> is_prose("x", ["Where is my new card?"]), is_prose("x", ["12 Elm Road, Leeds LS1 4AP"])
    (True, False)
    """
    if _TEXT_NAME.search(_in_snake_case(name)):
        return True
    if _PERSONAL_NAME.search(_in_snake_case(name)):
        return False
    sample = _sample(texts)
    lengths = np.array([len(words) for words in sample])
    codes = np.array([sum(bool(_CODE.search(word)) for word in words) for words in sample])
    is_like_an_address = (
        (codes > 0).mean() >= _NEARLY_ALL
        and codes.sum() >= _NUMBERS_IN_AN_ADDRESS * lengths.sum()
        and lengths.mean() <= _MOST_WORDS_IN_AN_ADDRESS
    )
    plain = sum(
        not (word.istitle() or _CODE.search(word)) for words in sample for word in words[1:]
    )
    return not is_like_an_address and bool(plain >= _LEAST_PLAIN * (lengths - 1).sum())


def _sample(texts: Sequence[str]) -> list[list[str]]:
    """Return the words of some of the texts, which the order of the rows has no say in."""
    chosen = sorted(texts)[:: 1 + len(texts) // _SAMPLE]
    return [words_in(text[:_SAMPLED_CHARACTERS]) for text in chosen]


def _in_snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|\W+", "_", name).lower().strip("_")
