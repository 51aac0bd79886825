"""The producer for members that were trained elsewhere on splits of this very table.

Each has a column of predictions, which is empty on the rows that it was trained on. The splits are
taken on trust.
"""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from ...configs.errors import InputError, listed
from ...configs.learner import GIVEN
from ...configs.plan import Plan, Recipe, ResolvedPlan
from ...configs.reading import Reading
from ..data.cells import Cells
from ..data.convert import labels_of
from ..data.infer_schema import infer_schema
from ..data.schema import Column, Schema
from ..data.table import Table, arrange, label_codes
from ..predictions.counting import Predictions, Truth
from ..predictions.held_out import HeldOut
from ..splits.schemes import External
from .labelled import Labelled, describe
from .producer import Producer, Workplace, Workshop


@dataclass(frozen=True)
class ExternalSplits(Producer):
    """A table whose features are the members' answers."""

    scheme = External.name

    @classmethod
    def of(cls, cells: Cells, reading: Reading) -> "ExternalSplits":
        """Take every column but the target for a member's. Raises InputError if one cannot be."""
        table = _table(cells, infer_schema(cells, reading, keep_all=True)[0])
        return cls(Labelled(table, describe(table, "predictions", cells.format), cells))

    @property
    def names(self) -> list[str]:
        """The members' columns, in the order of their numbers."""
        return self.labelled.table.schema.features

    def with_learners(self, plan: Plan) -> tuple[Plan, Self]:
        members = {"learner": (f"{GIVEN}members",), "splits": len(self.names)}
        return plan.model_copy(update=members), self

    def at_work(self, plan: ResolvedPlan, workplace: Workplace) -> AbstractContextManager[Workshop]:
        return nullcontext(Workshop(lambda splits: self.held_out_in_advance(plan)))

    def held_out_in_advance(self, plan: Recipe) -> HeldOut:
        table, members = self.labelled.table, []
        assert isinstance(table.features, pd.DataFrame)
        for _, column in table.features.items():
            rows = np.flatnonzero(column.notna())
            members.append(Predictions(rows, label_codes(column, table.schema)[rows]))
        return HeldOut.given(Truth.of(table, None), members)


def _table(cells: Cells, schema: Schema) -> Table:
    """Return a table in which each member's predictions are read just as the labels are."""
    labels = labels_of(cells, schema)
    names = [column.name for column in schema.columns]
    if not names or labels.empty or labels.isna().any():
        raise InputError("Give a label in every row, and a column of predictions for each member.")
    columns = {name: labels_of(cells, schema.model_copy(update={"target": name})) for name in names}
    for name, column in columns.items():
        unread = cells.frame.loc[column.isna(), name]
        if words := sorted(set(unread.dropna().astype(str).str.strip()) - {""}):
            raise InputError(
                f"Column {name!r} holds {words[0]!r}. If the member was trained on those rows, "
                "leave the cells empty; if it gave no answer, write a wrong class."
            )
    strangers = [
        name
        for name, column in columns.items()
        if column.count() and column.dropna().isin(schema.classes).mean() < 0.5
    ]
    if strangers:
        raise InputError(
            f"Most values in {listed(strangers)} are not classes of {schema.target!r}. Give "
            "predicted classes, spelt as the labels are, and leave other columns out."
        )
    kinds = tuple(Column(name=name, kind="categorical") for name in names)
    return arrange(
        schema.model_copy(update={"columns": kinds}), pd.DataFrame(columns), labels, None, None
    )
