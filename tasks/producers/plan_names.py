"""Put the classes that a plan names into the table's own spelling."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from ...configs.by_class import ANSWERED_AS, Costs
from ...configs.errors import InputError, listed, unknown
from ...configs.measures import FALSE_ALARMS, FLAGGED, SYNONYMS
from ...configs.plan import Recipe
from ...configs.requirement import Requirement
from ..data.domain import Domain
from ..data.schema import Schema
from ..data.spellings import meaning_of

Named = TypeVar("Named", bound=Recipe)

# YAML reads all of these as true or false.
_YAML_WORDS = {"true": ("yes", "on", "y"), "false": ("no", "off", "n")}
_USUALLY_POSITIVE = (1.0, "true", "yes", "y", "positive")
_ROUNDING = 1e-9


def in_table_terms(recipe: Named, schema: Schema) -> Named:
    """Return the recipe in the table's spelling, with a positive class if a threshold needs one.

    Raises InputError for a class that the table lacks.
    """
    classes = schema.classes
    required = [_requirement(requirement, recipe, schema) for requirement in recipe.requirements]
    costs = recipe.cost and _costs(recipe.cost, classes)
    domain = Domain(dict.fromkeys(classes, 1))
    if not (highest := domain.costs(costs)).any():
        raise InputError("Every cost is 0. Give --cost at least one class that matters.")
    threshold = "auto" if recipe.threshold_by and recipe.threshold is None else recipe.threshold
    positive = None if recipe.positive is None else _class(recipe.positive, classes)
    if positive is None and recipe.score is not None:
        positive = _class_of_scores(classes)
    naming = required
    if any(_speaks_of_positives(own) and own.label is None for own in required):
        # A limit or a cost on the other class must not turn a sensitivity into a specificity.
        naming = [own for own in required if own.measure in SYNONYMS]
        highest = np.ones(len(classes))
    if positive is None and threshold is not None:
        positive = _likely_positive(naming, highest, classes, "--threshold")
    named = {
        "require": tuple(str(_of_positives(own, naming, positive, classes)) for own in required),
        "cost": costs,
        "prevalence": recipe.prevalence and _shares(recipe.prevalence, classes),
        "positive": positive,
        "threshold": threshold,
    }
    return recipe.model_copy(update=named)


def with_answer_map(schema: Schema, recipe: Recipe) -> Schema:
    """Return the schema with the plan's `map`. Raises InputError if that names an unknown class."""
    pairs = (recipe.map or {}).items()
    answer_map = {answer: name and _class(name, schema.classes) for answer, name in pairs}
    return schema.model_copy(update={"answer_map": answer_map})


def _requirement(wanted: Requirement, recipe: Recipe, schema: Schema) -> Requirement:
    measure = wanted.of_rows
    if wanted.label is not None and not measure.takes_class:
        raise InputError(f"{wanted.measure} is about all the classes. Leave out ({wanted.label}).")
    if measure.is_costed and recipe.cost is None:
        raise InputError("A requirement on cost needs the costs, as in --cost Yes=5,No=1.")
    label = None if wanted.label is None else _class(wanted.label, schema.classes)
    return replace(wanted, label=label)


def _of_positives(
    wanted: Requirement, naming: list[Requirement], positive: str | None, classes: tuple[str, ...]
) -> Requirement:
    """Return the requirement with the positive class, if its measure always speaks of that one."""
    if not _speaks_of_positives(wanted):
        return wanted
    if wanted.is_of_negatives and len(classes) > 2:
        raise InputError(
            f"{wanted.measure} is for two classes, and there are {len(classes):,}. Require the "
            "recall, precision or false-alarms of a class."
        )
    if wanted.label is not None and not wanted.is_of_negatives:
        return wanted
    positive = positive or _likely_positive(naming, np.ones(len(classes)), classes, wanted.measure)
    if wanted.label not in (None, positive):
        raise InputError(
            f"The positive class is {positive!r}, so {wanted.measure}({wanted.label}) could mean "
            f"two things. Write {wanted.measure} with no class, or pass --positive."
        )
    return replace(wanted, label=positive)


def _speaks_of_positives(wanted: Requirement) -> bool:
    return wanted.measure in SYNONYMS or wanted.of_rows in (FLAGGED, FALSE_ALARMS)


def _costs(written: Costs, classes: tuple[str, ...]) -> Costs:
    """Return the costs by class, with each pair such as `cat->dog` in its true class's row."""
    of_class: dict[str, float] = {}
    of_answer: dict[str, dict[str, float]] = {}
    for name, own in written.items():
        if name not in classes and ANSWERED_AS in name and not isinstance(own, Mapping):
            name, _, answer = (part.strip() for part in name.partition(ANSWERED_AS))
            own = {answer: own}
        if isinstance(own, Mapping):
            row = of_answer.setdefault(_class(name, classes), {})
            row |= {_class(answer, classes): cost for answer, cost in own.items()}
        else:
            of_class[_class(name, classes)] = own
    rows = {
        label: {answer: of_class.get(label, 1.0) for answer in classes if answer != label} | row
        for label, row in of_answer.items()
    }
    return {**of_class, **rows}


def _shares(written: Mapping[str, float], classes: tuple[str, ...]) -> dict[str, float]:
    shares = {_class(name, classes): share for name, share in written.items()}
    others, rest = len(classes) - len(shares), 1 - math.fsum(shares.values())
    if others > 1 or len(shares) < len(written):
        raise InputError(
            f"--prevalence needs a share for each class, or all but one, of {listed(classes)}."
        )
    if rest < _ROUNDING if others else abs(rest) > _ROUNDING:
        raise InputError(
            f"The shares in --prevalence add up to {1 - rest:g}. Make all the classes' add up to 1."
        )
    return shares


def _class(name: str, classes: tuple[str, ...]) -> str:
    meanings = {meaning_of(name), *_YAML_WORDS.get(name.lower(), ())}
    alike = (
        [name] if name in classes else [label for label in classes if meaning_of(label) in meanings]
    )
    if len(alike) != 1:
        raise unknown("class", name, classes)
    return alike[0]


def _class_of_scores(classes: tuple[str, ...]) -> str:
    """Return the class that a column of scores is for. A requirement says nothing about that."""
    usual = [label for label in classes if meaning_of(label) in _USUALLY_POSITIVE]
    if len(usual) != 1:
        raise InputError(
            f"Which class is --score for? Pass --positive with one of {listed(classes)}."
        )
    return usual[0]


def _likely_positive(
    required: list[Requirement], costs: NDArray, classes: tuple[str, ...], needed_for: str
) -> str:
    for candidates in (
        {own.label for own in required if own.label is not None and not own.is_of_negatives},
        {label for label, cost in zip(classes, costs, strict=True) if cost == costs.max()},
        {
            label
            for label in classes
            if len(classes) == 2 and meaning_of(label) in _USUALLY_POSITIVE
        },
    ):
        if len(candidates) == 1:
            return candidates.pop()
    raise InputError(
        f"Which class is {needed_for} for? Pass --positive with one of {listed(classes)}."
    )
