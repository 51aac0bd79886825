"""Read what a plan makes claims by: `region`, two columns as `sex*region`, bands as `age:30,50`."""

import re
import shlex
from dataclasses import replace
from typing import Any

import numpy as np

from ...configs.errors import InputError, unknown
from ...configs.plan import Recipe
from ..data.cells import Cells, match_names
from ..data.convert import columns_of
from ..data.numerals import numbers_of
from ..data.schema import Schema, SliceColumn

_NUMBER = r" *-?\d*\.?\d+(?:e[-+]?\d+)? *"
_BANDS = re.compile(rf"(.+):({_NUMBER}(?:,{_NUMBER})*)", re.DOTALL)
_MOST_VALUES = 20  # of a number, beyond which bands are more use
_QUARTILES = (0.25, 0.5, 0.75)


def slicings_of(recipe: Recipe) -> list[str]:
    """Return all that the recipe makes claims by, as it writes them."""
    required = (requirement.column for requirement in recipe.requirements)
    return sorted({*recipe.by, *filter(None, (*required, recipe.threshold_by))})


def slice_columns(recipe: Recipe, schema: Schema) -> list[str]:
    """Return the columns that claims are made by. Raises InputError if the table lacks one."""
    return sorted({own.name for name in slicings_of(recipe) for own in _columns(name, schema)})


def settled_slicings(
    recipe: Recipe, cells: Cells, schema: Schema, *, by_decides: bool = False
) -> tuple[Schema, dict[str, Any], list[str]]:
    """Return the schema with the recipe's slicings, the plan's keys that name them, and notices.

    A column of many fractions is cut into bands. Raises InputError if a verdict would rest on them.
    With `by_decides`, as in a comparison, it rests on the slices of the recipe's `by` too.
    """
    names, slicings, notices = {}, {}, []
    deciding = {recipe.threshold_by, *(own.column for own in recipe.requirements)}
    for written in slicings_of(recipe):
        named = tuple(_columns(written, schema))
        found = [_banded(column, cells, schema) for column in named]
        columns = tuple(column for column, _ in found)
        notices += (notice for _, notice in found if notice and notice not in notices)
        names[written] = name = "*".join(map(_text, columns))
        # A band's own claim holds whether or not it is made, but a gate must be fixed beforehand.
        if columns != named and (by_decides or written in deciding):
            raise InputError(
                "A gate or a threshold by a number needs bands that you name. In place of "
                f"{written!r}, write the cuts that matter to you, as in {name!r}."
            )
        if len(columns) > 1 or any(column.cuts for column in columns):
            slicings[name] = columns
    required = (
        replace(own, column=own.column and names[own.column]) for own in recipe.requirements
    )
    settings = {
        "by": tuple(
            dict.fromkeys(names[name] for name in (*recipe.by, recipe.threshold_by) if name)
        ),
        "require": tuple(map(str, required)),
        "threshold_by": recipe.threshold_by and names[recipe.threshold_by],
    }
    return schema.model_copy(update={"slicings": slicings}), settings, notices


def _columns(written: str, schema: Schema) -> list[SliceColumn]:
    """Return the columns of one slicing. A column's own name wins over any other reading."""
    names = [*(column.name for column in schema.columns), *filter(None, [schema.group])]

    def column_of(part: str) -> SliceColumn:
        name, cuts = part, ()
        if not match_names([part], names) and (bands := _BANDS.fullmatch(part)):
            name, cuts = bands[1], tuple(sorted({float(cut) for cut in bands[2].split(",")}))
        if found := match_names([name], names):
            return SliceColumn(name=found[name], cuts=cuts)
        if match_names([name], [schema.target]):
            raise InputError(
                f"{name!r} is the target. Each class has its recall already: drop `by`."
            )
        raise unknown("column", name, names)

    parts = [written] if match_names([written], names) else map(str.strip, written.split("*"))
    columns = list(map(column_of, parts))
    if len({column.name for column in columns}) < len(columns):
        raise InputError(f"{written!r} names one column twice. Name two different ones.")
    return columns


def _banded(column: SliceColumn, cells: Cells, schema: Schema) -> tuple[SliceColumn, str | None]:
    values, stray = numbers_of(columns_of(cells, schema, [column.name])[column.name], cells.decimal)
    values = values[np.isfinite(values)]
    if column.cuts and stray.any():
        raise InputError(
            f"Column {column.name!r} has more than numbers, so it has no bands. Leave out the cuts."
        )
    is_number = not stray.any() and column.name not in schema.named("categorical")
    if column.cuts or not is_number or len(np.unique(values)) <= _MOST_VALUES:
        return column, None
    cuts = sorted({float(f"{cut:.2g}") for cut in np.quantile(values, _QUARTILES)})
    banded = SliceColumn(name=column.name, cuts=tuple(cuts))
    written = shlex.quote(_text(banded))
    if (values % 1 == 0).all():  # Whole numbers may be codes, of which each is a slice.
        return column, f"Each value of {column.name!r} is a slice. For bands, write {written}."
    return banded, f"Cut {column.name!r} into bands, as {written} does. You can name other cuts."


def _text(column: SliceColumn) -> str:
    cuts = ",".join(f"{cut:.15g}" for cut in column.cuts)
    return f"{column.name}:{cuts}" if cuts else column.name
