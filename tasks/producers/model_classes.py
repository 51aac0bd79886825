"""Match the classes that a model answers with to the labels of a table. Nothing is guessed."""

import numpy as np
from numpy.typing import NDArray

from ...configs.errors import InputError, listed
from ..data.answers import classes_meant
from ..data.schema import Schema
from ..data.spellings import text_of
from ..models.pyfunc_model import NO_CLASS
from ..models.scoring import class_indices


def with_classes(schema: Schema, own: NDArray) -> Schema:
    """Return the schema with the model's `own` classes too, since a holdout may lack some.

    Raises InputError if it has none of them, or if they may be the labels' numbers in some order.
    """
    labels = schema.classes
    answer_map = {answer: name or NO_CLASS for answer, name in schema.answer_map.items()}
    classes = tuple(sorted({*labels, *answer_map.values()}))
    schema = schema.model_copy(update={"answer_map": answer_map, "classes": classes})
    places = class_indices(own, schema)
    answers = [text_of(value) for value in own]
    absent = [answer for answer, place in zip(answers, places, strict=True) if place < 0]
    never_given = set(labels) - {classes[place] for place in places if place >= 0}
    if len(own) and (len(absent) == len(own) or (never_given and _may_be_shifted(answers, schema))):
        raise InputError(
            f"The model answers {listed(sorted(answers))}, and the table's labels are "
            f"{listed(labels)}. Spell the labels as the model does, or say which label each answer "
            "stands for, as in --map 1=Yes,0=No."
        )
    return schema.model_copy(update={"classes": tuple(sorted({*classes, *absent}))})


def _may_be_shifted(answers: list[str], schema: Schema) -> bool:
    """Return whether the answers count from 0, and only some of them are accounted for.

    A model that answers 0, 1, 2 for the labels 1, 2, 3 would be matched wrongly by spelling.
    """
    answers = [answer for answer in answers if answer != NO_CLASS]
    if set(answers) != set(map(str, range(len(answers)))):
        return False
    if schema.answer_map:
        mapped = classes_meant(answers, schema.model_copy(update={"classes": ()}))
        return len(mapped) < len(answers)
    return bool((class_indices(np.array(answers), schema) < 0).any())
