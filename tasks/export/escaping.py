"""Keep a user's text, such as a class or a file's name, from being read as anything but text."""

import re

# No dialect gives these a meaning inside a line. An underscore is safe only between two letters or
# digits, a percent sign only after a digit, and a colon only at the end of a word.
_HARMLESS = re.compile(
    r"""(?:[^\W_]|[^\x00-\x7f]|[-+=/.,;?'"()]|(?<=[^\W_])_(?=[^\W_])|(?<=\d)%)*:?"""
)
_LINKED = re.compile(r"www\.|\bG[HL]-\d", re.IGNORECASE)


def printable(text: str) -> str:
    r"""Return the text on one line, with each unprintable character spelt as Python spells it.

    That covers every character that XML forbids, and those that reverse the direction of text.

    >>> print(printable("two\nlines\x00"))
    two\nlines\x00
    """
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def inline_markdown(text: str) -> str:
    """Return Markdown that shows the text as it is, anywhere but at the start of a line.

    A word that could be markup becomes code. Backslashes would not do, since GitHub finds
    mentions and references after it has removed them.

    >>> inline_markdown("recall of '@ann' in my_table.csv")
    "recall of `'@ann'` in my_table.csv"
    """
    return " ".join(
        word if _HARMLESS.fullmatch(word) and not _LINKED.search(word) else _as_code(word)
        for word in printable(text).split(" ")
    )


def _as_code(word: str) -> str:
    fence = "`" * (1 + max(map(len, re.findall("`+", word)), default=0))
    padding = " " if "`" in word else ""
    return f"{fence}{padding}{word}{padding}{fence}"
