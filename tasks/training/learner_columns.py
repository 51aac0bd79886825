"""Which columns a plan's learners are given, since they differ in what they make of free text."""

import shlex

from ...configs.errors import InputError
from ...configs.learner import AUTO, NEIGHBOURS, LearnerSpec, blended
from ...configs.plan import Recipe
from ..data.cells import Cells
from ..data.infer_schema import infer_schema, with_free_text, with_text_as_written
from ..data.schema import Schema
from .learners import BUILT_IN


def schema_for_learners(
    cells: Cells, recipe: Recipe, *, keep_all: bool = False
) -> tuple[Schema, list[str]]:
    """Return the schema of a table to train on, and notices of what was guessed.

    Free text stays as written if a learner is the user's own, and is left out if one is k-NN.
    Raises InputError if k-NN would have to read it, and as `infer_schema` does.
    """
    names = {
        LearnerSpec.parse(part).name for learner in recipe.learner for part in blended(learner)
    }
    has_neighbours = NEIGHBOURS in names
    schema, notices = infer_schema(cells, recipe, keep_all=keep_all, finds_text=not has_neighbours)
    if keep_all and (recipe.text or not has_neighbours):
        schema = with_free_text(schema, cells, recipe)
    if has_neighbours:
        _require_no_text_for_neighbours(schema)
    if names - {AUTO, *BUILT_IN}:
        schema = with_text_as_written(schema)
    return schema, notices


def _require_no_text_for_neighbours(schema: Schema) -> None:
    if unread := schema.free_text or ([] if schema.features else schema.named("text")):
        cure = "Use --learner linear-svm, or name no learner"
        if len(schema.features) > len(schema.free_text):
            cure += f", or pass --drop {shlex.quote(unread[0])} in place of --text"
        raise InputError(f"The learner knn cannot read the free text in {unread[0]!r}. {cure}.")
