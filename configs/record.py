"""The base of every plan and stored record."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any, Self, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from .errors import InputError, shown, unknown


class Record(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """An immutable value that is stored as JSON and accepts no unknown keys."""

    @classmethod
    def checked(cls, values: Mapping[str, Any], key_kind: str = "plan key") -> Self:
        """Validate what a user wrote, and explain every mistake in their terms."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            by_key = {problem["loc"][:1]: problem for problem in error.errors()}
            lines = [cls._explain(problem, key_kind) for problem in by_key.values()]
            raise InputError("\n".join(lines)) from None

    @classmethod
    def _explain(cls, problem: ErrorDetails, key_kind: str) -> str:
        key = str(problem["loc"][0]) if problem["loc"] else ""
        if problem["type"] == "extra_forbidden":
            return str(unknown(key_kind, key, cls.model_fields))
        if problem["type"] == "literal_error":
            choices = _choices(cls.model_fields[key].annotation)
            return str(unknown(key, str(problem["input"]), choices))
        if problem["type"] == "value_error":
            return problem["msg"].removeprefix("Value error, ")
        rule = f"{key}: {problem['msg'].replace('Input', 'it')}, not {shown(problem['input'])}."
        return f"{rule} Write 5% as 0.05." if problem.get("ctx") == {"lt": 1} else rule


def _choices(annotation: Any) -> list[str]:
    if isinstance(annotation, str):
        return [annotation]
    return [choice for part in get_args(annotation) for choice in _choices(part)]


def digest(*values: Any) -> str:
    """Return the SHA-256 of values that JSON can hold."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()


def as_tuple(value: Any) -> Any:
    """Let a plan give one item where it may give a list."""
    return value if isinstance(value, list | tuple) else (value,)
