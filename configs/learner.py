"""How a plan writes a learner: `name` or `name:option=value,option=value`.

Values with bars between them, as in `svm:C=1|10`, make a grid: a learner for each combination.
`blend(logistic + extra-trees)` is one learner, which takes the mean of its parts' probabilities.
"""

import ast
import itertools
import math
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from .errors import InputError, shown
from .limits import MAX_LEARNERS

NEIGHBOURS = "knn"
AUTO = "auto"
"""Stands for the candidates that suit the table."""
GIVEN = "given "
"""Starts the name of a learner that came as a Python object or as a column of answers."""
EXISTING = f"{GIVEN}model"
"""Stands for a model that was trained elsewhere."""
BLEND = "blend"

_BLEND = re.compile(rf"{BLEND}\((.*)\)", re.DOTALL)
_PLUS_BEFORE_NAME = re.compile(r"\+(?=\s*[A-Za-z])")
_WORDS = {"none": None, "null": None, "true": True, "false": False}
_BETWEEN_BARS = re.compile(r"""(?:'[^']*'|"[^"]*"|[^|])+""")
_COMMA_BEFORE_OPTION = re.compile(r",(?=\s*[A-Za-z_]\w*\s*=)")


@dataclass(frozen=True)
class LearnerSpec:
    """A learner's name and options. As a string, it is spelt in one canonical way."""

    name: str
    options: dict[str, Any]

    @classmethod
    def parse(cls, text: str) -> "LearnerSpec":
        """Return the learner that the text describes. Raises InputError if it cannot be read.

        >>> str(LearnerSpec.parse("knn: scale=none, k=3"))
        'knn:k=3,scale=none'
        """
        name, written = _parts(text)
        return cls(name, {key: _literal(value) for key, value in written.items()})

    def __str__(self) -> str:
        options = ",".join(f"{key}={_spelt(self.options[key])}" for key in sorted(self.options))
        return f"{self.name}:{options}" if options else self.name


def candidates(learner: Any) -> list[str]:
    """Return each learner of a grid, spelt one way. YAML may also give `{name: knn, k: 3}`.

    >>> candidates("svm:C=1|10")
    ['svm:C=1', 'svm:C=10']
    """
    if isinstance(learner, dict) and "name" in learner:
        options = (
            f"{key}={value if '|' in str(value) else _spelt(value)}"
            for key, value in learner.items()
            if key != "name"
        )
        learner = f"{learner['name']}:{','.join(options)}"
    if not isinstance(learner, str):
        raise InputError(f"A learner is written like knn:k=3, not {shown(learner)}.")
    if is_blend(learner):
        parts = list(map(candidates, blended(learner)))
        if len(parts) < 2 or any(len(part) > 1 for part in parts):
            raise InputError(
                f"Cannot read {shown(learner)}. A blend has two or more learners and no grid, as "
                "in blend(logistic + extra-trees)."
            )
        return [blend_of(part for (part,) in parts)]
    name, written = _parts(learner)
    if "|" in name:
        raise InputError(
            f"Bars go between an option's values. For {shown(name)}, list each learner."
        )
    if name == AUTO and written:
        raise InputError("The learner auto takes no options. Name the learner that they are for.")
    axes = {key: _alternatives(value) for key, value in written.items()}
    if (size := math.prod(map(len, axes.values()))) > MAX_LEARNERS:
        raise InputError(
            f"The grid of {name} has {size:,} learners, and the limit is {MAX_LEARNERS:,}. "
            "Give it fewer values."
        )
    points = itertools.product(*axes.values())
    return [str(LearnerSpec(name, dict(zip(axes, point, strict=True)))) for point in points]


def is_blend(learner: str) -> bool:
    """Return whether the learner is a blend of others."""
    return _BLEND.fullmatch(learner) is not None


def blend_of(parts: Iterable[str]) -> str:
    """Return the name of the blend of these learners."""
    return f"{BLEND}({' + '.join(parts)})"


def blended(learner: str) -> list[str]:
    """Return the parts of a blend. Any other learner is its own only part.

    >>> blended("blend(logistic:C=1e+3+tree)"), blended("tree")
    (['logistic:C=1e+3', 'tree'], ['tree'])
    """
    if found := _BLEND.fullmatch(learner):
        return [part.strip() for part in _PLUS_BEFORE_NAME.split(found[1])]
    return [learner]


def with_parts(learners: Iterable[str]) -> list[str]:
    """Return the learners and the parts of any blends, once each, with a blend after its parts."""
    return list(dict.fromkeys(name for own in learners for name in (*blended(own), own)))


def family_of(learner: str) -> str:
    """Return the learner's name without its options. All blends are one family."""
    return BLEND if is_blend(learner) else _parts(learner)[0]


@lru_cache(maxsize=4)
def families_of(learners: tuple[str, ...]) -> Counter[str]:
    """Return how many of the learners are in each family."""
    return Counter(map(family_of, learners))


def _parts(text: str) -> tuple[str, dict[str, str]]:
    """Return the name, and each option as it is written."""
    # Neither has options of its own, and a given one may be a column's name with any mark.
    if text.startswith(GIVEN) or is_blend(text):
        return text, {}
    name, _, rest = (part.strip() for part in text.partition(":"))
    attribute, _, after = rest.partition(":")
    if "=" not in attribute and attribute.isidentifier():  # the `module:attribute` spelling
        name, rest = f"{name}.{attribute}", after
    options = {}
    for item in filter(None, _COMMA_BEFORE_OPTION.split(rest)):
        key, equals, value = (part.strip() for part in item.partition("="))
        if not equals or not key.isidentifier():
            raise InputError(
                f"Cannot read {item!r} in the learner {text!r}. "
                "Write options as name=value, as in knn:k=3,scale=none."
            )
        options[key] = value
    return name, options


def _alternatives(written: str) -> list[Any]:
    """Return the values between the bars.

    A bar inside quotes is part of the value.
    """
    values = _BETWEEN_BARS.findall(written) or [""]
    if "|".join(values) != written:
        raise InputError(f"The grid {shown(written)} has an empty value. Write it like 1|10|100.")
    if len(values) > 1 and any(map(_has_open_bracket, values)):
        raise InputError(
            f"The grid {shown(written)} has a bar inside brackets. Put it between whole values, "
            "as in {'yes':1}|{'yes':5}."
        )
    return [_literal(value.strip()) for value in values]


def _has_open_bracket(value: str) -> bool:
    return value.lstrip().startswith(("(", "[", "{")) and isinstance(_literal(value.strip()), str)


def _literal(text: str) -> Any:
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text
    except (TypeError, MemoryError, RecursionError):
        raise InputError(
            f"Cannot read the learner's option {shown(text)}. Write a number, a word, or a plain "
            "list or dictionary, such as class_weight={'yes':5}."
        ) from None


def _spelt(value: Any) -> str:
    if value is None or isinstance(value, bool):
        return str(value).lower()
    is_word = isinstance(value, str) and "|" not in value and _literal(value) == value
    return value if is_word else repr(value)
