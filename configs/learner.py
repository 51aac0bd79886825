"""How a plan writes a learner: `name` or `name:option=value,option=value`."""

import ast
import re
from dataclasses import dataclass
from typing import Any, Literal

from .errors import InputError, shown
from .limits import MAX_ROWS
from .record import Record

NEIGHBOURS = "knn"
GIVEN = "given "
"""Starts the name of a learner that came as a Python object and has no import path."""

_WORDS = {"none": None, "null": None, "true": True, "false": False}
_COMMA_BEFORE_OPTION = re.compile(r",(?=\s*[A-Za-z_]\w*\s*=)")


class NeighbourOptions(Record, frozen=True):
    """The options of `knn`."""

    k: int = 1
    metric: Literal["euclidean", "manhattan", "cosine"] = "euclidean"
    scale: Literal["standard", "none"] = "standard"


@dataclass(frozen=True)
class LearnerSpec:
    name: str
    options: dict[str, Any]

    @classmethod
    def parse(cls, text: str) -> "LearnerSpec":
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
            options[key] = _literal(value)
        return cls(name, options)

    def __str__(self) -> str:
        options = ",".join(f"{key}={_spelt(self.options[key])}" for key in sorted(self.options))
        return f"{self.name}:{options}" if options else self.name


def canonical(learner: Any) -> str:
    """One spelling for each learner. YAML may also give `{name: knn, k: 3}`."""
    if isinstance(learner, dict) and "name" in learner:
        options = {str(key): value for key, value in learner.items() if key != "name"}
        learner = str(LearnerSpec(str(learner["name"]), options))
    if not isinstance(learner, str):
        raise InputError(f"A learner is written like knn:k=3, not {shown(learner)}.")
    return str(LearnerSpec.parse(learner))


def neighbour_options(learner: str) -> NeighbourOptions | None:
    """The options of a k-NN learner, or None for any other learner."""
    spec = LearnerSpec.parse(learner)
    if spec.name != NEIGHBOURS:
        return None
    written = {key: "none" if value is None else value for key, value in spec.options.items()}
    options = NeighbourOptions.checked(written, "knn option")
    if not 1 <= options.k <= MAX_ROWS:
        raise InputError(f"k must be at least 1 and at most the rows, not {shown(options.k)}.")
    return options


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
    return value if isinstance(value, str) and _literal(value) == value else repr(value)
