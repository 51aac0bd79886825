"""Put a comparison's measure and slices into the terms of its table."""

import shlex
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ...configs.by_class import Costs
from ...configs.compared_measure import compared_measure
from ...configs.errors import InputError, counted, listed
from ...configs.job_plans import ComparePlan
from ...configs.measures import COST, ERROR, SYNONYMS, Topic
from ...configs.plan import Recipe
from ..certificate.claim_words import class_phrase
from ..data.cells import Cells, match_names
from ..data.convert import labels_of
from ..data.domain import Domain, Slicing
from ..data.features import Rows
from ..data.schema import Column, Schema
from ..data.slices import band_names, slices_of, with_slice_words
from ..producers.plan_names import in_table_terms
from ..producers.slice_names import settled_slicings, slice_columns

MOST_WITHOUT_LABEL = 0.02  # of the rows


class Yardstick(NamedTuple):
    """The measure of a comparison: what is counted, how the user typed it, and its name."""

    topic: Topic
    typed: str
    name: str


class Segments(NamedTuple):
    """The slices in which a challenger must hold its own."""

    slicings: Mapping[str, Slicing] = {}
    each: Sequence[tuple[tuple[str, str], dict[str, str]]] = ()
    """Each slice as a topic names it, and as a value for each of its columns."""
    notices: Sequence[str] = ()


def yardstick_of(
    plan: ComparePlan, schema: Schema, cost: Costs | None, positive: str | None = None
) -> Yardstick:
    """Return the plan's measure, which is by default the cost if there are costs, or the error.

    Its class is found as a requirement's is. Raises InputError if that is not exactly one.
    """
    typed = compared_measure(plan.measure or (COST if cost else ERROR).name)
    measure, classes = typed.kind, schema.classes
    if measure.is_costed and not cost:
        raise InputError(
            "A comparison by cost needs the costs. Certify the challenger with --cost Yes=5,No=1, "
            "or for two columns of answers pass that here."
        )
    if measure.is_percentage and plan.margin >= 1 and (plan.measure or plan.by):
        raise InputError(
            f"Any challenger is within a margin of {plan.margin:g}. Write 2 points as 0.02."
        )
    named = {"require": str(typed), "cost": cost, "positive": plan.positive or positive}
    recipe = in_table_terms(Recipe.checked(named), schema)
    label = recipe.requirements[0].label
    if label is None and measure.needs_class and (label := recipe.positive) is None:
        example = shlex.quote(f"{typed.measure}({classes[-1]})")
        raise InputError(
            f"Which class is {typed.measure} for? Name one of {listed(classes)}, as in "
            f"--measure {example}."
        )
    index = None if label is None else classes.index(label)
    name = measure.name if measure.is_costed else measure.title or measure.name
    if index is not None:
        if typed.is_of_negatives:
            index = 1 - index
        name += class_phrase(measure, classes[index])
    return Yardstick(
        Topic(measure=measure.name, label=index),
        typed.measure + ("" if typed.label is None else f"({typed.label})"),
        f"{typed.measure} ({name})" if typed.measure in SYNONYMS else name,
    )


def segments_of(plan: ComparePlan, cells: Cells, known: Schema, rows: Rows) -> Segments:
    """Return the plan's slices of these rows, by any columns of the cells.

    A slice that only other rows of the cells are in, or a band that none is in, is kept and empty.
    """
    if not plan.by:
        return Segments()
    schema = _with_every_column(known, cells)
    has_label = labels_of(cells, schema).notna().to_numpy()
    slicings, each, notices, unlabelled = {}, [], [], []
    for written in plan.by:
        recipe = Recipe.checked({"by": written})
        own, settings, of_values = settled_slicings(recipe, cells, schema, by_decides=True)
        if (name := settings["by"][0]) in slicings:
            continue
        own = with_slice_words(own, cells, slice_columns(recipe, own))
        whole = slices_of(cells, own, [name], np.arange(len(cells.frame)))[name]
        slicings[name] = whole.of(rows)
        domain = Domain({}, columns_of=own.slice_columns)
        found = [
            {column: str(part) for column, part in domain.described(name, value).items()}
            for value in whole.values
        ]
        sizes = np.bincount(whole.codes, minlength=len(found))
        lacking = np.bincount(whole.codes[~has_label], minlength=len(found))
        each += [((name, whole.values[at]), found[at]) for at in np.flatnonzero(sizes)]
        each += [
            ((name, band), {column.name: band})
            for column in own.sliced_by(name)
            for band in band_names(column.cuts)
            if all(where[column.name] != band for where in found)
        ]
        unlabelled += [
            (int(lacking[at]), int(sizes[at]), ", ".join(found[at].values()))
            for at in np.flatnonzero(lacking > MOST_WITHOUT_LABEL * sizes)
        ]
        notices += of_values
    if unlabelled:
        gaps, size, values = max(unlabelled, key=lambda own: own[0] / own[1])
        notices.append(
            f"Over {MOST_WITHOUT_LABEL:.0%} of the rows lack a label in "
            f"{counted(len(unlabelled), 'slice')}, such as {gaps:,} of {size:,} in {values!r}. "
            "The bounds there are about rows that get one."
        )
    notices.append("The gate says nothing about a category that does not occur in this table.")
    return Segments(slicings, each, notices)


def _with_every_column(known: Schema, cells: Cells) -> Schema:
    """Return a schema of the cells' own columns, since no model need know a slice's."""
    names = [str(name) for name in cells.frame.columns]
    target = match_names([known.target], names).values()
    categorical = match_names(known.named("categorical"), names).values()
    columns = (
        Column(name=name, kind="categorical" if name in categorical else "dropped")
        for name in names
        if name not in target
    )
    return Schema(columns=tuple(columns), target=known.target, classes=known.classes)
