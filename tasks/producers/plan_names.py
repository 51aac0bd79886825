"""Put the classes and columns that a plan names into the table's own spelling."""

from dataclasses import replace
from typing import TypeVar

from ...configs.errors import InputError, listed, unknown
from ...configs.measures import MEASURES
from ...configs.plan import Recipe
from ...configs.requirement import Requirement
from ..data.cells import match_names
from ..data.schema import Schema
from ..data.spellings import meaning_of

Named = TypeVar("Named", bound=Recipe)

# YAML reads all of these as true or false.
_YAML_WORDS = {"true": ("yes", "on", "y"), "false": ("no", "off", "n")}
_USUALLY_POSITIVE = (1.0, "true", "yes", "y", "positive")


def slice_columns(recipe: Recipe, schema: Schema) -> list[str]:
    """Return the columns that claims are made by.

    Raises InputError for one that the table lacks.
    """
    asked = [
        *recipe.by,
        *(requirement.column for requirement in recipe.requirements if requirement.column),
    ]
    return sorted({_column(name, schema) for name in asked})


def in_table_terms(recipe: Named, schema: Schema) -> Named:
    """Return the recipe in the table's spelling, with a positive class if a threshold needs one.

    Raises InputError for a class or a column that the table lacks.
    """
    classes = schema.classes
    required = [_requirement(requirement, recipe, schema) for requirement in recipe.requirements]
    costs = recipe.cost and {_class(label, classes): cost for label, cost in recipe.cost.items()}
    if costs and not any(costs.get(label, 1) for label in classes):
        raise InputError("Every cost is 0. Give --cost at least one class that matters.")
    positive = None if recipe.positive is None else _class(recipe.positive, classes)
    if positive is None and recipe.score is not None:
        positive = _class_of_scores(classes)
    if positive is None and recipe.threshold is not None:
        positive = _likely_positive(required, costs or {}, classes)
    by = tuple(dict.fromkeys(_column(name, schema) for name in recipe.by))
    named = {"require": tuple(map(str, required)), "cost": costs, "positive": positive, "by": by}
    return recipe.model_copy(update=named)


def with_answer_map(schema: Schema, recipe: Recipe) -> Schema:
    """Return the schema with the plan's `map`. Raises InputError if that names an unknown class."""
    pairs = (recipe.map or {}).items()
    answer_map = {answer: name and _class(name, schema.classes) for answer, name in pairs}
    return schema.model_copy(update={"answer_map": answer_map})


def _requirement(wanted: Requirement, recipe: Recipe, schema: Schema) -> Requirement:
    measure = MEASURES[wanted.measure]
    if wanted.label is not None and not measure.takes_class:
        raise InputError(f"{wanted.measure} is about all the classes. Leave out ({wanted.label}).")
    if measure.is_costed and recipe.cost is None:
        raise InputError("A requirement on cost needs the costs, as in --cost Yes=5,No=1.")
    label = None if wanted.label is None else _class(wanted.label, schema.classes)
    return replace(wanted, label=label, column=wanted.column and _column(wanted.column, schema))


def _class(name: str, classes: tuple[str, ...]) -> str:
    meanings = {meaning_of(name), *_YAML_WORDS.get(name.lower(), ())}
    alike = (
        [name] if name in classes else [label for label in classes if meaning_of(label) in meanings]
    )
    if len(alike) != 1:
        raise unknown("class", name, classes)
    return alike[0]


def _column(name: str, schema: Schema) -> str:
    names = [*(column.name for column in schema.columns), *filter(None, [schema.group])]
    if found := match_names([name], names):
        return found[name]
    if match_names([name], [schema.target]):
        raise InputError(f"{name!r} is the target. Each class has its recall already: drop `by`.")
    raise unknown("column", name, names)


def _class_of_scores(classes: tuple[str, ...]) -> str:
    """Return the class that a column of scores is for. A requirement says nothing about that."""
    usual = [label for label in classes if meaning_of(label) in _USUALLY_POSITIVE]
    if len(usual) != 1:
        raise InputError(
            f"Which class is --score for? Pass --positive with one of {listed(classes)}."
        )
    return usual[0]


def _likely_positive(
    required: list[Requirement], costs: dict[str, float], classes: tuple[str, ...]
) -> str:
    dearest = max(costs.get(label, 1) for label in classes)
    for candidates in (
        {wanted.label for wanted in required if wanted.label is not None},
        {label for label in classes if costs.get(label, 1) == dearest},
        {
            label
            for label in classes
            if len(classes) == 2 and meaning_of(label) in _USUALLY_POSITIVE
        },
    ):
        if len(candidates) == 1:
            return candidates.pop()
    raise InputError(
        f"Which class is --threshold for? Pass --positive with one of {listed(classes)}."
    )
