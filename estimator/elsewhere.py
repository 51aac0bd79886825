"""Certificates for members that were trained elsewhere. Their splits are taken on trust."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from ..configs.errors import InputError
from ..configs.learner import GIVEN
from ..configs.measures import OVERALL
from ..configs.phrases import listed
from ..configs.plan import SettledPlan
from ..configs.reading import Reading
from ..tasks.certificate.document import Certificate
from ..tasks.checks.check import require_no_objection
from ..tasks.checks.table_checks import check_predictions
from ..tasks.claims.evidence import Evidence
from ..tasks.data.cells import Cells, cells_from_frame
from ..tasks.data.convert import labels_of
from ..tasks.data.frames import as_pandas
from ..tasks.data.infer_schema import infer_schema
from ..tasks.data.readers.files import read_cells
from ..tasks.data.schema import Column, Schema
from ..tasks.data.table import Table, arrange, label_codes
from ..tasks.pipeline.gathering import with_tallies
from ..tasks.pipeline.issuing import issue_certificate
from ..tasks.predictions.counting import Predictions, Truth, count
from ..tasks.producers.labelled import Labelled, describe
from ..tasks.routes.selection import drawn_member, select
from ..tasks.routes.validation import Holdout
from .in_memory import warn_of


def certify_predictions(
    predictions: pd.DataFrame | str | Path,
    target: str,
    *,
    select: float = 1.0,
    confidence: float = 0.95,
    max_error: float | None = None,
    accept: str | Sequence[str] = (),
) -> tuple[Certificate, list[str]]:
    """Certify the Gibbs ensemble of the best members, and name them.

    The table has the true labels in `target`, and a column for every member that was tried, with
    its predictions on its validation rows and nothing on the rows that it was trained on.
    `select` is the fraction to keep, and must be fixed before the errors are seen.
    Raises InputError if a check objects that `accept` does not name.
    """
    reading = Reading(target=target, categorical=(target,))
    predictions = as_pandas(predictions)
    is_frame = isinstance(predictions, pd.DataFrame)
    cells = cells_from_frame(predictions) if is_frame else read_cells(predictions, reading)
    settings = {
        "select": select,
        "confidence": confidence,
        "max_error": max_error,
        "accept": accept,
    }
    table = _table(cells, infer_schema(cells, reading, keep_all=True)[0])
    names = table.schema.features
    plan = SettledPlan.checked(
        settings | {"learner": f"{GIVEN}members", "scheme": "external", "splits": len(names)},
        "argument",
    )
    checks = check_predictions(table, plan)
    require_no_objection(checks)
    evidence = _evidence(plan, table)
    data = describe(table, "predictions", cells.format)
    certificate = issue_certificate(plan, evidence, Labelled(table, data, checks), {})
    warn_of(certificate)
    return certificate, [names[member] for member in evidence.selected]


def _table(cells: Cells, schema: Schema) -> Table:
    """Each member's predictions are read just as the labels are."""
    labels, names = labels_of(cells, schema), [column.name for column in schema.columns]
    if not names or labels.isna().any():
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


def _evidence(plan: SettledPlan, table: Table) -> Evidence:
    assert isinstance(table.features, pd.DataFrame)
    truth, everyone = Truth.of(table, None), []
    for _, column in table.features.items():
        rows = np.flatnonzero(column.notna())
        everyone.append(Predictions(rows, label_codes(column, table.schema)[rows]))
    (members,) = count([OVERALL], truth, everyone)
    selected = select(plan, members)
    drawn, chosen = drawn_member(selected, table.seed), [everyone[member] for member in selected]
    evidence = Evidence(
        units=table.rows,
        class_units=tuple(table.class_counts.values()),
        members=members,
        selected=selected,
        by_class=(),
        holdout=Holdout(member=drawn, errors=members.errors[drawn], size=members.sizes[drawn]),
        splits_sha256=None,
    )
    return with_tallies(
        evidence, plan, table.domain, truth, lambda topics: count(topics, truth, chosen), chosen
    )
