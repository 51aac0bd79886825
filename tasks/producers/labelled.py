"""From cells to the table of a run, with the record of how it was read."""

import hashlib
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from ...configs.errors import InputError, counted
from ...configs.limits import MAX_CLASSES
from ...configs.plan import Recipe, ResolvedPlan
from ...configs.record import digest
from ..data.cells import Cells, storable
from ..data.convert import features_of, labels_of, required_groups
from ..data.dates import times_of
from ..data.domain import Slicing
from ..data.features import Features, take
from ..data.infer_schema import with_free_text
from ..data.numerals import numbers_of
from ..data.schema import Schema
from ..data.slices import slices_of, with_slice_words
from ..data.spellings import category_of, spellings_of
from ..data.table import Table, arrange
from ..data.timeline import Timeline, require_no_stray_times, timeline_of
from ..knn.near_duplicates import repeat_groups
from ..training.learner_columns import schema_for_learners
from .records import Data
from .slice_names import settled_slicings, slice_columns, slicings_of
from .time_plan import time_plan

FEWEST_UNITS = 5
_PROBED_ROWS = 100


@dataclass(frozen=True)
class Labelled:
    """The table of a run, with its record for the certificate."""

    table: Table
    data: Data
    cells: Cells | None = None
    """All that was read. After the checks, only rows in time order keep it, to be cut again."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """The keys of the plan that the table has settled: its periods, and its slices' names."""

    def with_notices(self, notices: Sequence[str]) -> "Labelled":
        """Return the same rows, with these further notices on record."""
        data = self.data.model_copy(update={"notices": (*self.data.notices, *notices)})
        return replace(self, data=data)


def read_labelled(cells: Cells, recipe: Recipe, name: str) -> Labelled:
    """Infer the columns' kinds, and return the labelled rows as a run arranges them."""
    schema, notices = schema_for_learners(cells, recipe)
    return labelled_by(schema, cells, recipe, name, notices, trains=True)


def labelled_by(
    schema: Schema, cells: Cells, recipe: Recipe, name: str, notices: list[str], *, trains: bool
) -> Labelled:
    """Return the labelled rows by a known schema. Raises InputError if no run could use them."""
    if schema.verbatim:
        schema = with_free_text(schema, cells, recipe)
    require_usable(schema)
    require_no_stray_times(cells, schema, recipe)
    schema, settings, why_window, of_times = time_plan(recipe, cells, schema, trains=trains)
    schema, slicings, of_slices = settled_slicings(recipe, cells, schema)
    settings |= slicings
    recipe = recipe.model_copy(update=settings)
    notices += [*of_times, *of_slices]
    schema = with_slice_words(schema, cells, slice_columns(recipe, schema))
    table = table_of(cells, schema, recipe)
    if dropped := int(labels_of(cells, schema).isna().sum()):
        left_out = f"Left out {counted(dropped, 'row')} with no label."
        notices.append(f"{left_out} The claims are about rows that get one.")
    if idle := len(cells.frame) - dropped - table.rows:
        where = "after --until" if table.periods else "in the gap or after the window"
        notices.append(f"Left out {counted(idle, 'row')} {where}.")
    notices += _time_hint(cells, schema)
    data = describe(table, name, cells.format).model_copy(
        update={
            "rows_without_label": dropped,
            "source_sha256": source_sha256(cells, table),
            "reading": cells.options,
            "why_window": why_window,
            "notices": tuple(map(storable, (*cells.notices, *notices))),
        }
    )
    return Labelled(table, data, cells, settings)


def table_of(cells: Cells, schema: Schema, recipe: Recipe) -> Table:
    """Return the labelled rows of these cells. An audit reads the data again through here."""
    labels = labels_of(cells, schema)
    is_labelled = labels.notna().to_numpy()
    rows, timeline = np.flatnonzero(is_labelled), None
    if schema.time is not None:
        rows, timeline = timeline_of(cells, schema, recipe, is_labelled)
    groups = timeline.blocks(recipe) if timeline else required_groups(cells, schema, rows)
    features = take(features_of(cells, schema), rows)
    slices = slices_of(cells, schema, slicings_of(recipe), rows)
    table = make_table(schema, features, labels.take(rows), groups, recipe, slices, timeline)
    return replace(table, file_rows=rows[table.file_rows])


def make_table(
    schema: Schema,
    features: Features,
    labels: pd.Series,
    groups: pd.Series | None,
    recipe: Recipe,
    slices: Mapping[str, Slicing] | None = None,
    timeline: Timeline | None = None,
) -> Table:
    """Arrange and group the rows. Raises InputError if there are too few rows or groups."""
    _require_enough(len(labels), "labelled row")
    table = arrange(schema, features, labels, groups, recipe.seed, slices, timeline)
    if recipe.group_repeats:
        of_any_size = not isinstance(recipe, ResolvedPlan) or recipe.repeats_of_any_size
        table = table.grouped_by(repeat_groups(table, of_any_size=of_any_size))
    _require_enough(table.units, "group")
    return table


def describe(table: Table, name: str, file_format: str) -> Data:
    """Return a table's record, without what only its file could tell."""
    return Data(
        name=name,
        format=file_format,
        rows=table.rows,
        units=table.units,
        rows_without_label=0,
        class_counts=table.class_counts,
        columns=table.schema,
        sha256=table.sha256,
        source_sha256=table.sha256,
        layout_sha256=table.layout_sha256,
        slices={
            name: dict(zip(own.values, np.bincount(own.codes).tolist(), strict=True))
            for name, own in table.slices.items()
        },
        slices_sha256=table.slices_sha256,
        period=table.timeline and table.timeline.period,
        periods=table.periods,
        window_class_counts=_window_class_counts(table),
        notices=(),
    )


def _window_class_counts(table: Table) -> dict[str, int] | None:
    if table.timeline is None:
        return None
    return replace(table, labels=table.labels[table.timeline.in_window]).class_counts


def require_usable(schema: Schema) -> None:
    """Raise InputError unless there are features, and a sensible number of classes."""
    target, classes = schema.target, schema.classes
    if len(classes) < 2:
        found = f"only one class, {classes[0]!r}" if classes else "no labels"
        raise InputError(
            f"The target {target!r} has {found}, and a classifier needs two. Check --target."
        )
    if len(classes) > MAX_CLASSES:
        raise InputError(
            f"The target {target!r} has {len(classes):,} different values, and the limit is "
            f"{MAX_CLASSES:,} classes. Check --target; if it is continuous, cut it into ranges."
        )
    if not schema.features:
        raise InputError(
            "No column is left to predict from. `gibbscert inspect` says why each was left out; "
            "--numeric, --categorical or --text keeps one."
        )


def _time_hint(cells: Cells, schema: Schema) -> list[str]:
    probe = cells.frame.head(_PROBED_ROWS).drop(columns=schema.target)
    dated = (str(name) for name, own in probe.items() if times_of(str(name), own) is not None)
    if schema.time is not None or (name := next(dated, None)) is None:
        return []
    return [
        f"Column {name!r} tells the time, and the rows were shuffled. If the model is for later "
        f"rows, pass --time {shlex.quote(name)} to certify it for those."
    ]


def _require_enough(count: int, noun: str) -> None:
    if count < FEWEST_UNITS:
        raise InputError(
            f"Too few rows: the table has {counted(count, noun)}, and at least {FEWEST_UNITS} are "
            "needed. `gibbscert size` says how many a useful bound takes."
        )


def source_sha256(cells: Cells, table: Table) -> str:
    """Return the digest by which attempts on one table are counted, whichever columns they use."""
    return digest(_cells_sha256(cells), sorted(table.class_counts.values()))


def _cells_sha256(cells: Cells) -> str:
    """Return a digest that is blind to order, to names, and to what the plan makes of the cells."""
    digests = []
    for _, column in cells.frame.items():
        values, stray = numbers_of(column, cells.decimal)
        if stray.any():
            counts = spellings_of(column).categories(category_of).value_counts()
            digests.append(digest(sorted(counts.items())))
        elif len(present := np.sort(values[~np.isnan(values)]) + 0.0):
            digests.append(hashlib.sha256(present.tobytes()).hexdigest())
    return digest(sorted(digests))
